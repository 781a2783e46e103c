"""The engine for local files: threads in this process, which spill to disk what does not fit in memory."""

import math
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from nbspark.engine.parquet import open_parquet
from nbspark.engine.seam import (
    MIN_MODEL_MEMORY,
    Batches,
    BatchFunction,
    Courier,
    Dataset,
    Engine,
    NumberedStep,
    Progress,
    Split,
)
from nbspark.engine.spill import SpillingStore
from nbspark.engine.threads import Job, Partition, map_ahead, share_out
from nbspark.errors import ModelError
from nbspark.files import machine
from nbspark.files.locations import Location, locate

MEMORY_PER_THREAD = 2**30  # the most that counting takes
MIN_BYTES_PER_THREAD = 2**18  # on less input than this, a second thread costs more than it saves


class LocalEngine(Engine):
    name = "local"

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads or max(min(machine.cores(), machine.memory() // MEMORY_PER_THREAD), 1)
        self._rows_read = 0
        self._bytes_read = 0
        self._bytes_to_read = 0

    @property
    def parallelism(self) -> int:
        return self._threads

    @property
    def model_memory(self) -> int:
        """An eighth of the memory, since fitting holds several copies of the terms at once."""
        return max(machine.memory() // 8, MIN_MODEL_MEMORY)

    def progress(self) -> Progress | None:
        if self._bytes_read >= self._bytes_to_read:
            return None
        return Progress(f"Read {self._rows_read:,} rows", self._bytes_read / self._bytes_to_read)

    def locate(self, path: str | os.PathLike[str]) -> Location:
        return locate(path)

    def scan(self, splits: Sequence[Split], schema: pa.Schema) -> Dataset:
        size = sum(split.size for split in splits)

        def plan(_: Job) -> list[Partition]:
            self._rows_read = self._bytes_read = 0
            self._bytes_to_read = size
            return [partial(self._read_split, split) for split in splits]

        return LocalDataset(self, schema, len(splits), size, plan)

    def read(self, folder: Location, schema: pa.Schema) -> Dataset:
        entries = [entry for entry in sorted(folder.entries()) if entry.name.endswith(".parquet")]
        partitions: list[Partition] = [partial(_read_blocks, folder / entry.name, schema) for entry in entries]
        return LocalDataset(self, schema, len(partitions), sum(entry.size for entry in entries), lambda _: partitions)

    def share[Value](self, value: Value) -> Callable[[], Value]:
        return lambda: value

    def courier(self) -> Courier:
        return _LocalCourier()

    def _read_split(self, split: Split) -> Iterator[pa.RecordBatch]:
        for batch in split.read():
            self._rows_read += batch.num_rows
            yield batch
        self._bytes_read += split.size


class _LocalCourier(Courier):
    """Threads share their memory, so only a ticket travels and the object is never copied."""

    def __init__(self) -> None:
        self._held: dict[bytes, object] = {}

    def pack(self, value: object) -> Iterator[bytes]:
        ticket = uuid.uuid4().bytes
        self._held[ticket] = value
        yield ticket

    def unpack(self, pieces: Iterable[bytes]) -> Any:
        return self._held.pop(b"".join(pieces))


@dataclass(frozen=True)
class LocalDataset(Dataset):
    engine: Engine
    schema: pa.Schema
    partitions: int
    input_size: int
    plan: Callable[[Job], list[Partition]]  # does whatever must finish first, and gives the partitions to run

    def map_numbered(self, step: NumberedStep, schema: pa.Schema) -> Dataset:
        def plan(job: Job) -> list[Partition]:
            def mapped(number: int, partition: Partition) -> Batches:
                return step(number, job.stoppable(partition))

            return [partial(mapped, number, partition) for number, partition in enumerate(self.plan(job))]

        return replace(self, schema=schema, plan=plan)

    def map_batches(self, function: BatchFunction, schema: pa.Schema) -> Dataset:
        threads = math.ceil(self.engine.parallelism / max(self.partitions, 1))
        if threads == 1:
            return super().map_batches(function, schema)
        return self.map(partial(map_ahead, function, threads=threads), schema)

    def pooled(self) -> Dataset:
        workers = min(self.engine.parallelism, self.input_size // MIN_BYTES_PER_THREAD + 1)
        return replace(self, partitions=workers, plan=lambda job: share_out(self.plan(job), workers))

    def group_by(self, key: str, groups: int) -> Dataset:
        def plan(job: Job) -> list[Partition]:
            store = SpillingStore()

            def distribute(_: int, batches: Batches) -> None:
                for batch in batches:
                    for row, group in enumerate(batch.column(key).to_pylist()):
                        store.add(group, batch.slice(row, 1))

            job.run(self.plan(job), distribute)
            return [partial(store.read, group) for group in range(groups)]

        return replace(self, partitions=groups, plan=plan)

    def union(self, others: Sequence[Dataset]) -> Dataset:
        parts = [part for part in (self, *others) if isinstance(part, LocalDataset)]
        assert len(parts) == len(others) + 1, "datasets of different engines cannot be joined"
        return replace(
            self,
            partitions=sum(part.partitions for part in parts),
            input_size=sum(part.input_size for part in parts),
            plan=lambda job: [partition for part in parts for partition in part.plan(job)],
        )

    def between(self, key: str, start: int, stop: int) -> Dataset:
        def select(batches: Batches) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                keys = batch.column(key).to_pylist()
                yield from (batch.slice(row, 1) for row, value in enumerate(keys) if start <= value < stop)

        return self.map(select, self.schema)

    def cached(self) -> Dataset:
        store = SpillingStore()

        def keep(number: int, batches: Batches) -> None:
            for batch in batches:
                store.add(number, batch)

        count = len(self._run(keep))
        return replace(self, plan=lambda _: [partial(store.read, number) for number in range(count)])

    def release(self) -> None:
        """The store goes with the last dataset that uses it."""

    def detached(self) -> Dataset:
        return self.cached()

    def collect(self) -> list[pa.RecordBatch]:
        return [batch for batches in self._run(lambda _, batches: list(batches)) for batch in batches]

    def _run[Value](self, consume: Callable[[int, Batches], Value]) -> list[Value]:
        job = Job(self.engine.parallelism)
        return job.run(self.plan(job), consume)


def _read_blocks(file: Location, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """A column that the file lacks is null, as on Spark."""
    with file.open() as stream:
        try:
            for batch in open_parquet(stream).iter_batches(batch_size=1, use_threads=False):
                columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                yield pa.record_batch([columns.get(f.name, pa.nulls(1, f.type)) for f in schema], schema=schema)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if getattr(error, "errno", None):  # the disk failed, not the file
                raise
            raise ModelError(
                f"The model is damaged: {file} cannot be read. Restore it, or use an earlier --version."
            ) from None
