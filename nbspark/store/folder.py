"""A model folder, for reading.

versions/000003.json     commit records: a version exists once its record does
data/000003-<random>/    what the run that aimed at version 3 wrote; later versions may use it too
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbspark.errors import ModelError, listed
from nbspark.files.locations import Location
from nbspark.store.manifest import Manifest

LEASE = "lease.json"  # in a run's folder until the run has committed
WEIGHTS = "weights.parquet"


@dataclass(frozen=True)
class Folder:
    root: Location

    def versions(self) -> list[int]:
        names = (entry.name for entry in (self.root / "versions").entries())
        return sorted(int(name[:-5]) for name in names if re.fullmatch(r"\d{6,}\.json", name))

    def latest(self) -> int:
        return max(self.versions(), default=0)

    def runs(self) -> Iterator[tuple[int, str]]:
        """The version that each run aimed at, and its path."""
        for entry in (self.root / "data").entries():
            if found := re.fullmatch(r"(\d{6,})-[0-9a-f]{12}", entry.name):
                yield int(found[1]), f"data/{entry.name}"

    def record_file(self, version: int) -> Location:
        return self.root / "versions" / f"{version:06d}.json"

    def record(self, version: int) -> Manifest:
        file = self.record_file(version)
        try:
            return Manifest.from_bytes(file.read(), file)
        except (FileNotFoundError, NotADirectoryError):
            raise ModelError(f"{self.root} has no version {version}. It has: {listed(self.versions())}.") from None

    def open(self, version: int | None = None) -> Manifest:
        """The given version or else the current one, once all of its files are seen to be there."""
        runs, versions = list(self.runs()), self.versions()  # in this order, in case a run commits meanwhile
        if version is None:
            self._refuse_lost_record(runs, max(versions, default=0))
        if not versions:
            raise ModelError(f"There is no model at {self.root}. Check --model, or make one with nbspark train.")
        record = self.current(versions) if version is None else self.record(version)
        self.verify(record)
        return record

    def current(self, versions: list[int]) -> Manifest:
        """The newest version that can score, or the newest of all where none can."""
        records = (self.record(version) for version in reversed(versions))
        return next((record for record in records if record.weights), None) or self.record(versions[-1])

    def verify(self, record: Manifest) -> None:
        for path, size in record.sizes().items():
            if (found := self.size_of(path)) != size:
                problem = f"has {found:,} bytes instead of {size:,}" if found else "is missing"
                raise ModelError(
                    f"The model is damaged: {self.root / path} {problem}. Restore it, or use an earlier --version."
                )

    def size_of(self, path: str) -> int:
        parent, _, name = path.rpartition("/")
        if name == WEIGHTS:
            return sum(entry.size for entry in (self.root / parent).entries() if entry.name == name)
        return sum(entry.size for entry in (self.root / path).entries() if entry.name.endswith(".parquet"))

    def _refuse_lost_record(self, runs: list[tuple[int, str]], latest: int) -> None:
        """Without this, losing the newest record would quietly bring back the version before."""
        for version, path in runs:
            names = {entry.name for entry in (self.root / path).entries()} if version > latest else set()
            if WEIGHTS in names and LEASE not in names and self.latest() < version:
                raise ModelError(
                    f"The model is damaged: {self.record_file(version)} is missing. "
                    "Restore it, or go back with: nbspark refit --version N"
                )
