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

from nbspark.engine.seam import Batches, Dataset
from nbspark.outputs.destinations import Files
from nbspark.outputs.lines import as_lines, content_of, header
from nbspark.outputs.rows import WRITTEN, Rows, Totals, add_up, attach_totals, sum_reports, totals_of
from nbspark.outputs.staging import staged
from nbspark.spark.frames import to_frame

_BLOCKS = pa.schema({"lines": pa.string()})


@dataclass(frozen=True)
class RemoteFiles(Files):
    """Always a folder, with a part file for each partition."""

    own_columns: StructType | None = None  # the input's, if it is a DataFrame

    def write(self, rows: Rows) -> Totals:
        name = self.file_format.name
        compression = self.file_format.compression
        with staged(self.target, self.overwrite) as result:
            if name == "parquet":
                return save(
                    rows.dataset,
                    lambda frame: frame.write.parquet(result.uri, compression=compression),
                    self.own_columns,
                )
            blocks = as_lines(rows, name).map(partial(_blocks, header(rows.dataset.schema.names, name)), _BLOCKS)
            return save(blocks, lambda frame: frame.write.text(result.uri, _text_codec(compression, frame)))


def save(dataset: Dataset, write: Callable[[DataFrame], None], own_columns: StructType | None = None) -> Totals:
    """Have Spark write the dataset's rows, and return their totals.

    Each task adds one row that holds its totals. Spark observes those rows, and drops them before it writes.
    """
    fields = [field.with_nullable(True) for field in dataset.schema]
    report = f"_nbspark_{uuid.uuid4().hex}"
    with_report = pa.schema([*fields, (report, pa.string())])

    def add_report(batches: Batches) -> Iterator[pa.RecordBatch]:
        totals: Totals = Counter()
        for batch in add_up(batches, totals):
            yield pa.record_batch([*batch.columns, pa.nulls(batch.num_rows, pa.string())], schema=with_report)
        no_values = [pa.nulls(1, field.type) for field in fields]
        yield pa.record_batch([*no_values, [json.dumps(totals)]], schema=with_report)

    observation = Observation()
    frame = to_frame(dataset.map(add_report, with_report), own_columns)
    frame = frame.observe(observation, F.collect_list(report).alias("reports"))
    write(frame.where(F.col(report).isNull()).drop(report))
    return sum_reports(observation.get["reports"])


def _blocks(start: bytes, lines: Batches) -> Iterator[pa.RecordBatch]:
    """The lines of each batch as one value. Spark's text writer puts back the last line end."""
    yield attach_totals(_block(start), {WRITTEN: 0})
    for batch in lines:
        yield attach_totals(_block(content_of(batch).to_pybytes()), totals_of(batch))


def _block(content: bytes) -> pa.RecordBatch:
    return pa.record_batch([[content[:-1]] if content else []], schema=_BLOCKS)


def _text_codec(compression: str | None, frame: DataFrame) -> str | None:
    """Spark has had its own Zstandard codec for text since 4.1."""
    is_old = frame.sparkSession.version.startswith(("3.", "4.0."))
    return "org.apache.hadoop.io.compress.ZStandardCodec" if compression == "zstd" and is_old else compression
