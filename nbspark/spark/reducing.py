"""Adding up one small Python object per partition, on the cluster. They are pickled in flight, and never stored."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

FilePlan = TypeVar("FilePlan")
Batches = Iterable[pa.RecordBatch]


def reduced(
    frame: DataFrame, summarize: Callable[[Batches], FilePlan], total: Callable[[Iterable[FilePlan]], FilePlan]
) -> FilePlan:
    """`total` of each partition's summary. Only that one result reaches the driver."""

    def each(batches: Batches) -> Iterator[pa.RecordBatch]:
        yield _row(summarize(batches))

    def together(batches: Batches) -> Iterator[pa.RecordBatch]:
        yield _row(total(pickle.loads(cell.as_buffer()) for batch in batches for cell in batch.column(0)))

    rows = frame.mapInArrow(each, "part binary").repartition(1).mapInArrow(together, "part binary").collect()
    return total(pickle.loads(row[0]) for row in rows)


def _row(part: Any) -> pa.RecordBatch:
    return pa.record_batch([pa.array([pickle.dumps(part)], pa.binary())], ["part"])
