"""The rows that are to be written, and the figures that are added up on their way."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from nbspark.engine.seam import Batches, Dataset, Engine, Split

Totals = Counter[str]
WRITTEN = "written"  # the number of rows
_TOTALS_KEY = b"nbspark.totals"


class Rows(NamedTuple):
    dataset: Dataset
    shards: Sequence[str] | None = None  # the input file of each partition
    has_records: bool = False  # whether the first column holds JSON objects, to which the other columns are added

    @classmethod
    def of_table(cls, table: pa.Table, engine: Engine) -> Rows:
        return cls(engine.scan([Split(partial(iter, table.to_batches()), table.nbytes)], table.schema))


def attach_totals(batch: pa.RecordBatch, totals: Mapping[str, int]) -> pa.RecordBatch:
    """Figures travel with their batch to the writer. Only a task that succeeds reports them, so they stay exact."""
    return batch.replace_schema_metadata({_TOTALS_KEY: json.dumps(totals)})


def totals_of(batch: pa.RecordBatch) -> dict[str, int]:
    return {WRITTEN: batch.num_rows} | json.loads((batch.schema.metadata or {}).get(_TOTALS_KEY, "{}"))


def add_up(batches: Batches, totals: Totals) -> Iterator[pa.RecordBatch]:
    """Pass the batches on, and add their figures to `totals`."""
    for batch in batches:
        totals.update(totals_of(batch))
        yield batch


def sum_reports(reports: Iterable[str]) -> Totals:
    """The sum of the tasks' totals, which arrive as JSON."""
    totals: Totals = Counter()
    for report in reports:
        totals.update(json.loads(report))
    return totals
