"""The rows that are to be written."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from nbspark.engine.seam import Batches, Dataset, Engine, Split

# Figures that are added up while rows are written. Only a task that succeeds reports its own, so they are exact.
Totals = Counter[str]
Conversion = Callable[[Batches, Totals], Iterator[pa.RecordBatch]]
WRITTEN = "written"


@dataclass(frozen=True)
class Rows:
    source: Dataset
    schema: pa.Schema  # after `convert`
    convert: Conversion  # runs in the task that reads and writes the rows, and counts them as WRITTEN
    shards: Sequence[object] | None = None  # the input file of each partition
    has_records: bool = False  # whether the first column holds JSON objects, to which the other columns are added

    @classmethod
    def of(cls, dataset: Dataset) -> "Rows":
        return cls(dataset, dataset.schema, _count_rows)

    @classmethod
    def of_table(cls, table: pa.Table, engine: Engine) -> "Rows":
        batches = table.to_batches()
        return cls.of(engine.scan([Split(partial(iter, batches), table.nbytes)], table.schema))


def _count_rows(batches: Batches, totals: Totals) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        totals[WRITTEN] += batch.num_rows
        yield batch
