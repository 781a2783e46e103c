"""Rows that only Spark's own writers can store: those bound for a table, HDFS or an object store."""

import json
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from nbspark.engine.seam import Batches, Dataset, Step
from nbspark.outputs.destinations import Files
from nbspark.outputs.lines import as_lines, content_of, header
from nbspark.outputs.rows import Rows, Totals, add_up, sum_reports
from nbspark.outputs.staging import staged
from nbspark.spark.compat import text_codec
from nbspark.spark.frames import to_frame

_BLOCKS = pa.schema({"lines": pa.string()})


@dataclass(frozen=True)
class RemoteFiles(Files):
    """Always a folder, with a part file for each partition."""

    own_columns: StructType | None = None  # the input's columns, where Spark knows more of them than Arrow can say

    def write(self, rows: Rows) -> Totals:
        name, compression, _ = self.file_format
        with staged(self.target, self.overwrite) as result:
            if name == "parquet":
                return save(rows.dataset, lambda frame: frame.write.parquet(result.uri, compression=compression))
            blocks = partial(_blocks, header(rows.dataset.schema.names, name))
            codec = text_codec(compression)
            return save(as_lines(rows, name), lambda frame: frame.write.text(result.uri, codec), blocks, _BLOCKS)


def save(
    dataset: Dataset, write: Callable[[DataFrame], None], step: Step = iter, schema: pa.Schema | None = None
) -> Totals:
    """Have Spark write the dataset's rows, after a last step that gives them `schema`, and return their totals.

    Each task adds one row that holds its totals. Spark observes those rows, and drops them before it writes.
    """
    fields = [field.with_nullable(True) for field in schema or dataset.schema]
    report = f"_nbspark_{uuid.uuid4().hex}"
    with_report = pa.schema([*fields, (report, pa.string())])

    def add_report(batches: Batches) -> Iterator[pa.RecordBatch]:
        totals: Totals = Counter()
        for batch in step(add_up(batches, totals)):
            yield pa.record_batch([*batch.columns, pa.nulls(batch.num_rows, pa.string())], schema=with_report)
        yield pa.record_batch([*(pa.nulls(1, field.type) for field in fields), [json.dumps(totals)]], schema=with_report)

    observation = Observation()
    frame = to_frame(dataset.map(add_report, with_report)).observe(observation, F.collect_list(report).alias("reports"))
    write(frame.where(F.col(report).isNull()).drop(report))
    return sum_reports(observation.get["reports"])


def _blocks(start: bytes, lines: Batches) -> Iterator[pa.RecordBatch]:
    """Many lines as one value. Spark's text writer puts back the last line end."""
    if start:
        yield pa.record_batch([[start[:-1]]], schema=_BLOCKS)
    for batch in lines:
        if batch.num_rows:
            yield pa.record_batch([[content_of(batch)[:-1].to_pybytes()]], schema=_BLOCKS)
