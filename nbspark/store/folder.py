"""A model folder, for reading.

versions/000003.json     manifests: a version exists once its manifest does
data/000003-<random>/    what the run that aimed at version 3 wrote; later versions may use it too
claims/                  empty, except while runs compete for a version number
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from nbspark.errors import ModelError, listed
from nbspark.files.locations import Location
from nbspark.store.manifest import Manifest

# The files in a run's folder, beside its tables of counts.
LEASE = "lease.json"  # until the run has committed
PROPOSAL = "proposal.json"  # its manifest, until that moves to versions/
WEIGHTS = "weights.parquet"


def run_path(version: int, run: str) -> str:
    """Where, within the model folder, the run with this random name writes."""
    return f"data/{version:06d}-{run}"


@dataclass(frozen=True)
class Folder:
    root: Location

    def versions(self) -> list[int]:
        matches = (re.fullmatch(r"(\d{6,})\.json", name) for name in (self.root / "versions").names())
        return sorted(int(found[1]) for found in matches if found)

    def latest(self) -> int:
        """The highest version number, or 0. It never goes down, since `prune` keeps the newest version."""
        return max(self.versions(), default=0)

    def runs(self) -> Iterator[tuple[int, str]]:
        """The version that each run aimed at, and its path."""
        for name in (self.root / "data").names():
            if found := re.fullmatch(r"(\d{6,})-[0-9a-f]{12}", name):
                yield int(found[1]), f"data/{name}"

    def manifest_file(self, version: int) -> Location:
        return self.root / "versions" / f"{version:06d}.json"

    def manifest(self, version: int) -> Manifest:
        file = self.manifest_file(version)
        try:
            return Manifest.from_bytes(file.read(), file)
        except FileNotFoundError, NotADirectoryError:
            raise ModelError(f"{self.root} has no version {version}. It has: {listed(self.versions())}.") from None

    def open(self, version: int | None = None) -> Manifest:
        """The given version or else the current one, once all of its files are seen to be there."""
        while True:
            runs = list(self.runs())  # before the versions, in case a run commits meanwhile
            versions = self.versions()
            try:
                return self._open(version, runs, versions)
            except ModelError:
                if self.versions() == versions:  # or else `prune` may have taken the version while we read it
                    raise

    def current(self, versions: list[int]) -> Manifest:
        """The newest version that can score, or the newest of all where none can."""
        manifests = (self.manifest(version) for version in reversed(versions))
        return next((manifest for manifest in manifests if manifest.weights), None) or self.manifest(versions[-1])

    def verify(self, manifest: Manifest) -> None:
        for path, size in manifest.sizes().items():
            if (found := self.size_of(path)) != size:
                problem = f"has {found:,} bytes instead of {size:,}" if found else "is missing"
                raise ModelError(
                    f"The model is damaged: {self.root / path} {problem}. Restore it, or use an earlier --version."
                )

    def size_of(self, path: str) -> int:
        """The bytes of the weights file or of a table of counts. 0 if it is missing."""
        if not path.endswith(WEIGHTS):
            return sum(entry.size for entry in (self.root / path).entries() if entry.name.endswith(".parquet"))
        with suppress(FileNotFoundError):
            return (self.root / path).size()
        return 0

    def _open(self, version: int | None, runs: list[tuple[int, str]], versions: list[int]) -> Manifest:
        if version is None:
            self._refuse_lost_manifest(runs, max(versions, default=0))
        if not versions:
            raise ModelError(f"There is no model at {self.root}. Check --model, or make one with nbspark train.")
        manifest = self.current(versions) if version is None else self.manifest(version)
        self.verify(manifest)
        return manifest

    def _refuse_lost_manifest(self, runs: list[tuple[int, str]], latest: int) -> None:
        """Without this, losing the newest manifest would quietly bring back the version before."""
        for version, path in runs:
            names = (self.root / path).names() if version > latest else []
            if WEIGHTS in names and LEASE not in names and self.latest() < version:
                raise ModelError(
                    f"The model is damaged: {self.manifest_file(version)} is missing. "
                    "Restore it, or go back with: nbspark refit --version N"
                )
