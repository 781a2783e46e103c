"""Writing a version: everything goes into the run's own folder, and the commit record comes last."""

import json
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone

import psutil

from nbspark.errors import ConflictError
from nbspark.files.locations import Location
from nbspark.store.folder import LEASE, WEIGHTS, Folder
from nbspark.store.manifest import Manifest, Table, Weights


@dataclass
class PendingVersion:
    folder: Folder
    parent: int
    path: str
    may_be_committed: bool = False

    def location(self, name: str) -> Location:
        return self.folder.root / self.path / name

    def sealed(self, name: str, shards: int, tokens: int, renames: dict[str, str]) -> Table:
        """The table that has just been written here, made durable and rid of Hadoop's marker files."""
        for entry in self.location(name).entries():
            file = self.location(name) / entry.name
            file.sync() if entry.name.endswith(".parquet") else file.delete()
        return Table(f"{self.path}/{name}", self.folder.size_of(f"{self.path}/{name}"), shards, tokens, renames)

    def adopt(self, source: Folder, record: Manifest, prefix: str = "") -> Manifest:
        """Copy the batches of another folder's version here, so that this model does not depend on that one."""
        tables = [self.copy(source, batch.table, f"batch-{prefix}{at}") for at, batch in enumerate(record.batches)]
        return replace(record, batches=[replace(b, table=t) for b, t in zip(record.batches, tables, strict=True)])

    def copy(self, source: Folder, table: Table, name: str) -> Table:
        for entry in (source.root / table.path).entries():
            (self.location(name) / entry.name).write((source.root / table.path / entry.name).read())
        return replace(table, path=f"{self.path}/{name}")

    def write_weights(self, packed: bytes, terms: int) -> Weights:
        self.location(WEIGHTS).write(packed)
        return Weights(f"{self.path}/{WEIGHTS}", len(packed), terms)

    def commit(self, record: Manifest) -> Manifest:
        created = datetime.now(timezone.utc).isoformat(timespec="seconds")
        record = replace(record, version=self.parent + 1, parent=self.parent, created=created)
        # A claim alone would not do: the next number is free again once its version has been pruned.
        if self.folder.latest() == self.parent:
            self.folder.verify(record)
            self.may_be_committed = True  # an interrupted claim may have landed, so leave its files to `prune`
            self.may_be_committed = self.folder.record_file(record.version).claim(record.to_bytes())
        if not self.may_be_committed:
            raise ConflictError(
                f"Another run changed {self.folder.root} first. Nothing of this run was saved: run it again."
            )
        self.location(LEASE).delete()
        return record


@contextmanager
def pending_version(folder: Folder, base: int | None = None) -> Iterator[PendingVersion]:
    """A run that aims at the next version. Its lease keeps `prune` off its files, and off version `base`."""
    parent = folder.latest()
    draft = PendingVersion(folder, parent, f"data/{parent + 1:06d}-{uuid.uuid4().hex[:12]}")
    made = [place for place in (folder.root / "data", folder.root) if not place.exists()]
    try:
        draft.location(LEASE).write(json.dumps(this_process() | {"base": base}).encode())
        yield draft
    finally:
        if not draft.may_be_committed:
            with suppress(Exception):  # the failure that brought us here is the one to report
                draft.location(WEIGHTS).delete()  # weights without a lease would look like a lost record
                (folder.root / draft.path).delete()
                for place in made:
                    place.delete_if_empty()


def this_process() -> dict[str, object]:
    """Containers may share a host name but not their process numbers, so the first process's start is part of it."""
    machine = f"{socket.gethostname()} {psutil.Process(min(psutil.pids())).create_time():.0f}"
    return {"machine": machine, "pid": psutil.Process().pid}
