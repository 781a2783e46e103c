"""Writing a version: everything goes into the run's own folder, and the manifest comes last."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from nbspark.errors import ConflictError, ModelError, NbsparkError
from nbspark.files.locations import Location
from nbspark.store.claims import claim_version, finish_interrupted_claim
from nbspark.store.folder import LEASE, PROPOSAL, WEIGHTS, Folder, run_path
from nbspark.store.leases import Lease
from nbspark.store.manifest import Manifest, Table, Weights


@dataclass
class PendingVersion:
    folder: Folder
    parent: int  # the latest version when the run began
    run: str  # a random name
    may_be_committed: bool = False

    @property
    def path(self) -> str:
        return run_path(self.parent + 1, self.run)

    def location(self, name: str) -> Location:
        return self.folder.root / self.path / name

    def seal(self, name: str) -> tuple[str, int]:
        """Make a table that has just been written durable, and remove Hadoop's markers. Returns its path and bytes."""
        table = self.location(name)
        for file in (table / file_name for file_name in table.names()):
            if file.name.endswith(".parquet"):
                file.sync()
            else:
                file.delete()
        path = f"{self.path}/{name}"
        return path, self.folder.size_of(path)

    def adopt(self, source: Folder, manifest: Manifest, prefix: str = "") -> Manifest:
        """Copy the batches of another folder's version here, so that this model does not depend on that one."""
        batches = [
            replace(batch, table=self.copy(source, batch.table, f"batch-{prefix}{number}"))
            for number, batch in enumerate(manifest.batches)
        ]
        return replace(manifest, batches=batches)

    def copy(self, source: Folder, table: Table, name: str) -> Table:
        """The two folders may be on different file systems, so each file passes through the local disk."""
        original = source.root / table.path
        with tempfile.TemporaryDirectory() as scratch:
            for file_name in original.names():
                (original / file_name).download(Path(scratch, "part"))
                (self.location(name) / file_name).upload(Path(scratch, "part"))
        return replace(table, path=f"{self.path}/{name}")

    def write_weights(self, packed: bytes, terms: int) -> Weights:
        self.location(WEIGHTS).write(packed)
        return Weights(f"{self.path}/{WEIGHTS}", len(packed), terms)

    def commit(self, manifest: Manifest) -> Manifest:
        """Make this the next version, or raise ConflictError if another run has."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        manifest = replace(manifest, version=self.parent + 1, created=created)
        if self.is_overtaken():
            raise self.conflict()
        self.folder.verify(manifest)
        content = manifest.to_bytes()
        self.location(PROPOSAL).write(content)
        self._sync_folders()
        self.may_be_committed = True  # from here another run may finish the commit, so the files must stay
        if claim_version(self.folder, manifest.version, self.run) != self.run:
            self._check_won(manifest.version, content)
        with suppress(OSError):  # the version is committed, and `prune` removes a lease that stays
            self.location(LEASE).delete()
        return manifest

    def is_overtaken(self) -> bool:
        return self.folder.latest() > self.parent

    def conflict(self) -> ConflictError:
        return ConflictError(
            f"Another run changed {self.folder.root} first. Nothing of this run was saved: run it again."
        )

    def _check_won(self, version: int, content: bytes) -> None:
        """Read the manifest back: a rival may have committed ours, or a move that reported failure may have landed."""
        try:
            committed = self.folder.manifest_file(version).read()
        except FileNotFoundError:
            raise ConflictError(
                f"Another run changed {self.folder.root}, and version {version} is already pruned. Run this again."
            ) from None
        if committed != content:
            self.may_be_committed = False
            raise self.conflict()

    def _sync_folders(self) -> None:
        """After a power cut, a manifest must not be there without the files that it names."""
        own = self.folder.root / self.path
        tables = [own / entry.name for entry in own.entries() if entry.is_folder]
        for folder in (*tables, own, own.parent):
            folder.sync()


@contextmanager
def pending_version(folder: Folder, base: int | None = None) -> Iterator[PendingVersion]:
    """A run that aims at the next version. Its lease keeps `prune` off its files, and off version `base`."""
    finish_interrupted_claim(folder)
    pending = PendingVersion(folder, folder.latest(), uuid.uuid4().hex[:12])
    new_folders = [place for place in (folder.root / "data", folder.root) if not place.exists()]
    try:
        Lease.of_this_process(base).write(pending.location(LEASE))
        yield pending
    except Exception as error:
        # Once a run is overtaken, `prune` may take the files that it reads. The lost race is then the real cause.
        may_be_missing_file = isinstance(error, ModelError) or not isinstance(error, NbsparkError)
        if may_be_missing_file and not pending.may_be_committed and pending.is_overtaken():
            raise pending.conflict() from error
        raise
    finally:
        if not pending.may_be_committed:
            with suppress(Exception):  # the failure that brought us here is the one to report
                pending.location(WEIGHTS).delete()  # weights without a lease would look like a lost manifest
                (folder.root / pending.path).delete()
                for place in new_folders:
                    place.delete_if_empty()
