"""The seam between the steps of a job and the engine that runs them.

A step is a function from Arrow batches to Arrow batches. Steps are written once, above this seam. Below it are two
engines: threads in this process, and Spark. On Spark a step is pickled, so it must not hold an engine or a dataset.
"""

import os
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from nbspark.engine.parquet import write_blocks
from nbspark.files.locations import Location

Batches = Iterable[pa.RecordBatch]
Step = Callable[[Batches], Iterator[pa.RecordBatch]]
BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]
NumberedStep = Callable[[int, Batches], Iterator[pa.RecordBatch]]

MAX_PIECE_BYTES = 2**23  # Spark bounds the size of a row
MIN_MODEL_MEMORY = 2**29  # bytes that a model may take, however small the machine or the driver
_PICKLED = pa.schema({"value": pa.binary()})


class Split(NamedTuple):
    """A piece of input that one worker reads from start to end."""

    read: Callable[[], Batches]
    size: int  # roughly how many bytes it holds


class Progress(NamedTuple):
    description: str
    share_done: float


class Courier:
    """Carries a large Python object from a step to the driver, as pieces of bytes that rows can hold."""

    def pack(self, value: object) -> Iterator[bytes]:
        """Compressed, because the bytes are copied a dozen times on their way."""
        sink = pa.BufferOutputStream()
        with pa.CompressedOutputStream(sink, "zstd") as stream:
            pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
        reader = pa.BufferReader(sink.getvalue())
        return iter(lambda: reader.read(MAX_PIECE_BYTES), b"")

    def unpack(self, pieces: Iterable[bytes]) -> Any:
        with pa.CompressedInputStream(pa.BufferReader(b"".join(pieces)), "zstd") as stream:
            return pickle.load(stream)


class Engine(ABC):
    name: str  # "local" or "spark", as the summary shows it

    @property
    @abstractmethod
    def parallelism(self) -> int:
        """How many partitions are worked on at once."""

    @property
    @abstractmethod
    def model_memory(self) -> int:
        """The bytes that a model may take, unless the user says otherwise."""

    @abstractmethod
    def progress(self) -> Progress | None:
        """How far the running work has come, where the engine can tell. Any thread may ask."""

    @abstractmethod
    def locate(self, path: str | os.PathLike[str]) -> Location:
        """The file or folder that a path names on this engine."""

    @abstractmethod
    def scan(self, splits: Sequence[Split], schema: pa.Schema) -> Dataset:
        """A partition for each split, in order."""

    @abstractmethod
    def read(self, folder: Location, schema: pa.Schema) -> Dataset:
        """The rows that `Dataset.write` left in a folder."""

    @abstractmethod
    def share[Value](self, value: Value) -> Callable[[], Value]:
        """A getter that steps can call. The value is sent to each worker, and unpickled there, only once."""

    def courier(self) -> Courier:
        return Courier()


class Dataset(ABC):
    """A lazy stream of batches, in partitions. Nothing runs until it is cached, collected or written."""

    engine: Engine
    schema: pa.Schema
    partitions: int  # an estimate, where only Spark knows
    input_size: int  # roughly how many bytes of input the rows come from; 0 where that is not known

    @abstractmethod
    def map_numbered(self, step: NumberedStep, schema: pa.Schema) -> Dataset:
        """Run the step on each partition, with the partition's number. Consecutive steps run in the same task."""

    @abstractmethod
    def pooled(self) -> Dataset:
        """The same batches in any order, in about as few partitions as keep every worker busy.

        The steps so far still see one of the old partitions at a time.
        """

    @abstractmethod
    def group_by(self, key: str, groups: int) -> Dataset:
        """Bring together the rows with the same `key`, a whole number from 0 to `groups` - 1.

        Each key's rows are consecutive in one partition. Memory stays bounded however many there are.
        """

    @abstractmethod
    def union(self, others: Sequence[Dataset]) -> Dataset:
        """This dataset's partitions, and then those of the others, which have the same schema."""

    @abstractmethod
    def between(self, key: str, start: int, stop: int) -> Dataset:
        """The rows with start <= key < stop."""

    @abstractmethod
    def cached(self) -> Dataset:
        """The same rows, computed only once. Call `release` on the result to free them."""

    @abstractmethod
    def release(self) -> None:
        """Free what `cached` holds."""

    @abstractmethod
    def detached(self) -> Dataset:
        """Compute the rows now, and hold them with no way back to their source until the result is dropped."""

    @abstractmethod
    def collect(self) -> list[pa.RecordBatch]:
        """Every batch, in order."""

    def write(self, folder: Location) -> None:
        """Write rows that hold large compressed blocks into a new folder, as Parquet files. The workers open it."""
        path, schema = folder.local_path, self.schema
        assert path is not None

        def write_part(number: int, batches: Batches) -> Iterator[pa.RecordBatch]:
            write_blocks(path / f"part-{number:05d}.parquet", schema, batches)
            yield from ()

        self.pooled().map_numbered(write_part, schema).collect()

    def map(self, step: Step, schema: pa.Schema) -> Dataset:
        return self.map_numbered(lambda _, batches: step(batches), schema)

    def map_batches(self, function: BatchFunction, schema: pa.Schema) -> Dataset:
        """Apply a function to each batch, in order. The engine may work on several batches of a partition at once."""
        return self.map(lambda batches: map(function, batches), schema)

    def reduce[Value](
        self, summarize: Callable[[Batches], Value], combine: Callable[[Iterable[Value]], Value]
    ) -> Value:
        """Summarize each partition as one Python object, and combine those. `combine` also takes an empty list."""

        def summarize_partition(batches: Batches) -> Iterator[pa.RecordBatch]:
            yield _pickled(summarize(batches))

        def combine_partition(batches: Batches) -> Iterator[pa.RecordBatch]:
            yield _pickled(combine(_unpickled(batches)))

        summaries = self.map(summarize_partition, _PICKLED).gathered(combine_partition)
        return combine(_unpickled(summaries))

    def gathered(self, shrink: Step) -> list[pa.RecordBatch]:
        """`collect`. An engine with many partitions first shrinks all their rows together, away from the driver."""
        return self.collect()


def _pickled(value: object) -> pa.RecordBatch:
    """Pickles only travel between the workers of one job. None is ever stored."""
    return pa.record_batch([[pickle.dumps(value)]], schema=_PICKLED)


def _unpickled(batches: Batches) -> Iterator:
    return (pickle.loads(cell.as_buffer()) for batch in batches for cell in batch.column(0))
