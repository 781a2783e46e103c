"""Datasets on Spark. Steps pile up in Python until a DataFrame is needed, and then run in one `mapInArrow`."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import ArrayType, IntegerType, StructType

from nbspark.engine.seam import Batches, Dataset, NumberedStep, Step
from nbspark.files.locations import Location
from nbspark.spark.compat import arrow_fields, estimated_bytes, runs_here
from nbspark.spark.daemon import settle_worker
from nbspark.spark.failures import explained
from nbspark.spark.partitioning import key_for_each_partition

BYTES_PER_FILE_TASK = 2**27  # Spark's own default
BYTES_PER_POOLED_TASK = 2**29  # a longer task adds up more before the shuffle, but costs more to run again
MAX_DIRECTLY_GATHERED = 8  # partitions
_WRITE_OPTIONS = {
    "compression": "none",  # the blocks are compressed already
    "parquet.enable.dictionary": "false",
    "parquet.page.size.row.check.min": "1",  # rows are large, so size up each page and row group at every row
    "parquet.page.size.row.check.max": "1",
}


class SparkDataset(Dataset):
    """A DataFrame, and the step that its batches are still to pass through."""

    def __init__(
        self,
        engine: Any,
        frame: DataFrame,
        step: NumberedStep | None = None,
        schema: pa.Schema | None = None,
        origin: Dataset | None = None,
    ) -> None:
        """`origin` is a dataset with the same partitions, which knows their number and size better than the frame."""
        self.engine = engine
        self._frame = frame
        self._step = step
        self._origin = origin
        if schema is not None:
            self.schema = schema

    @cached_property
    def schema(self) -> pa.Schema:  # type: ignore[override]
        return arrow_fields(self._frame.schema)

    @cached_property
    def input_size(self) -> int:  # type: ignore[override]
        return self._origin.input_size if self._origin else estimated_bytes(self._frame)

    @cached_property
    def partitions(self) -> int:  # type: ignore[override]
        """Asking Spark for the true number would run the frame's shuffles one more time."""
        if self._origin:
            return self._origin.partitions
        return max(self.engine.parallelism, self.input_size // BYTES_PER_FILE_TASK)

    def to_frame(self, spark_schema: StructType | None = None) -> DataFrame:
        """`spark_schema` can say what Arrow's schema cannot, such as a column's comment."""
        if self._step is None:
            return self._frame
        step = self._step
        spark_schema = spark_schema or from_arrow_schema(self.schema, prefer_timestamp_ntz=True)
        wire_schema = arrow_fields(spark_schema)

        def run(batches: Batches) -> Iterator[pa.RecordBatch]:
            settle_worker()
            context = TaskContext.get()
            for batch in step(context.partitionId() if context else 0, batches):
                # Arrow refuses to cast a null vector even to its own type.
                typed = zip(batch.columns, wire_schema.types, strict=True)
                columns = [column if column.type == kind else column.cast(kind) for column, kind in typed]
                yield pa.record_batch(columns, wire_schema.names)

        return self._frame.mapInArrow(run, spark_schema)

    def map_numbered(self, step: NumberedStep, schema: pa.Schema) -> Dataset:
        before = self._step or (lambda _, batches: iter(batches))
        return SparkDataset(self.engine, self._frame, lambda at, rows: step(at, before(at, rows)), schema, self)

    def pooled(self) -> Dataset:
        """A cluster keeps Spark's own tasks, because it may gain executors while the job runs."""
        if not runs_here(self._frame.sparkSession):
            return self
        pooled = SparkDataset(self.engine, self._frame.coalesce(self.engine.parallelism), self._step, self.schema, self)
        pooled.partitions = self.engine.parallelism
        return pooled

    def group_by(self, key: str, groups: int) -> Dataset:
        """Sorted and streamed: applyInArrow would hold a whole group in memory."""
        tasks = min(self.engine.parallelism, groups)
        # One string is a single call to the JVM, and unlike SQL it does not wait for Spark to load its parser.
        keys = F.split(F.lit(",".join(map(str, key_for_each_partition(tasks)))), ",").cast(ArrayType(IntegerType()))
        in_turn = keys[F.col(key) % tasks]
        grouped = self._of(self.to_frame().repartition(tasks, in_turn).sortWithinPartitions(key))
        grouped.partitions = tasks
        return grouped

    def union(self, others: Sequence[Dataset]) -> Dataset:
        frames = [self.to_frame(), *(other.to_frame() for other in others)]  # type: ignore[attr-defined]
        joined = self._of(reduce(lambda above, below: above.union(below), frames))
        joined.partitions = sum(part.partitions for part in (self, *others))
        joined.input_size = sum(part.input_size for part in (self, *others))
        return joined

    def between(self, key: str, start: int, stop: int) -> Dataset:
        return self._of(self.to_frame().where(F.col(key).between(start, stop - 1)))

    def cached(self) -> Dataset:
        return self._of(self.to_frame().persist())

    def release(self) -> None:
        self._frame.unpersist()

    @explained()
    def detached(self) -> Dataset:
        return self._of(self.to_frame().localCheckpoint(eager=True))

    @explained()
    def collect(self) -> list[pa.RecordBatch]:
        return self.to_frame().toArrow().to_batches()  # `collect` would pickle binary columns, which is slow

    @explained()
    def write(self, folder: Location) -> None:
        """Only Spark can write to a remote folder."""
        if folder.local_path:
            return super().write(folder)
        self.to_frame().write.options(**_WRITE_OPTIONS).parquet(folder.uri)

    def gathered(self, shrink: Step) -> list[pa.RecordBatch]:
        if self.partitions <= MAX_DIRECTLY_GATHERED and runs_here(self._frame.sparkSession):
            return self.collect()
        return self._of(self.to_frame().repartition(1)).map(shrink, self.schema).collect()

    def _of(self, frame: DataFrame) -> SparkDataset:
        return SparkDataset(self.engine, frame, schema=self.schema, origin=self)


class SplitDataset(SparkDataset):
    """Splits that the workers read for themselves. Spark hands out only their numbers, so no row enters the JVM."""

    def __init__(self, engine: Any, sizes: Sequence[int], read: Callable[[int], Batches], schema: pa.Schema) -> None:
        def read_numbered(_: int, numbers: Batches) -> Iterator[pa.RecordBatch]:
            for batch in numbers:
                for number in batch.column(0).to_pylist():
                    yield from read(number)

        super().__init__(engine, engine.spark.range(len(sizes), numPartitions=len(sizes) or 1), read_numbered, schema)
        self._sizes = sizes
        self._read = read
        self.partitions = len(sizes)
        self.input_size = sum(sizes)

    def map_numbered(self, step: NumberedStep, schema: pa.Schema) -> Dataset:
        read = self._read
        return SplitDataset(self.engine, self._sizes, lambda number: step(number, read(number)), schema)

    def pooled(self) -> Dataset:
        cores = self.engine.parallelism
        waves = math.ceil(self.input_size / BYTES_PER_POOLED_TASK / cores) or 1
        tasks = _balanced(self._sizes, min(waves * cores, len(self._sizes)))
        read = self._read

        def read_task(task: int) -> Iterator[pa.RecordBatch]:
            for number in tasks[task]:
                yield from read(number)

        sizes = [sum(self._sizes[number] for number in task) for task in tasks]
        return SplitDataset(self.engine, sizes, read_task, self.schema)


def _balanced(sizes: Sequence[int], count: int) -> list[list[int]]:
    """The splits in `count` groups of about equal size: each goes to the lightest group, the largest split first."""
    groups: list[list[int]] = [[] for _ in range(count)]
    loads = [(0, group) for group in range(count)]
    for number in sorted(range(len(sizes)), key=lambda number: -sizes[number]):
        load, group = loads[0]
        groups[group].append(number)
        heapq.heapreplace(loads, (load + sizes[number] + 1, group))
    return groups
