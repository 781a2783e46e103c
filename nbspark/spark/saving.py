"""Rows that only Spark's own writers can store: those bound for a table, HDFS or an object store."""

import json
import struct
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
from nbspark.files.locations import Location
from nbspark.outputs.destinations import Files
from nbspark.outputs.guards import is_part_file
from nbspark.outputs.lines import as_lines, content_of, header
from nbspark.outputs.parts import make_folder_of
from nbspark.outputs.rows import WRITTEN, Rows, Totals, add_up, attach_totals, sum_reports, totals_of
from nbspark.outputs.staging import staged
from nbspark.spark.frames import to_frame

_BLOCKS = pa.schema({"block": pa.binary()})
# Spark cannot write Zstandard text without Hadoop's native library, so the blocks are compressed here. This header of
# a skippable frame (RFC 8878, 3.1.2) makes every decoder pass over the line end that Spark adds to each.
_SKIP_ONE_BYTE = struct.pack("<II", 0x184D2A50, 1)


@dataclass(frozen=True)
class RemoteFiles(Files):
    """Always a folder, with a part file for each partition."""

    own_columns: StructType | None = None  # the input's, if it is a DataFrame

    def write(self, rows: Rows) -> Totals:
        compression = self.file_format.compression
        with staged(self.target, self.overwrite) as result:
            if self.file_format.name != "parquet":
                return self._write_text(rows, result)
            return save(
                rows.dataset, lambda frame: frame.write.parquet(result.uri, compression=compression), self.own_columns
            )

    def _write_text(self, rows: Rows, result: Location) -> Totals:
        name = self.file_format.name
        is_zstd = self.file_format.compression == "zstd"
        folder = result.parent / "text"

        def write(blocks: DataFrame) -> None:
            text = blocks.select(F.col("block").cast("string"))
            text.write.text(folder.uri, "none" if is_zstd else self.file_format.compression or "none")

        to_blocks = partial(_blocks, header(rows.dataset.schema.names, name), is_zstd)
        totals = save(as_lines(rows, name).map(to_blocks, _BLOCKS), write)
        # Spark ends the names in .txt, which would hide the format from the next reader.
        parts = sorted(filter(is_part_file, folder.names()), key=lambda part: (int(part.split("-")[1]), part))
        make_folder_of([folder / part for part in parts], result, self.file_format)
        return totals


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
    reports = F.concat_ws("\n", F.collect_list(report))  # Spark 4.0 cannot hand an observed list to Python
    frame = frame.observe(observation, reports.alias("reports"))
    write(frame.where(F.col(report).isNull()).drop(report))
    return sum_reports(observation.get["reports"].splitlines())


def _blocks(start: bytes, is_zstd: bool, lines: Batches) -> Iterator[pa.RecordBatch]:
    yield attach_totals(_block(start, is_zstd), {WRITTEN: 0})
    for batch in lines:
        yield attach_totals(_block(content_of(batch).to_pybytes(), is_zstd), totals_of(batch))


def _block(content: bytes, is_zstd: bool) -> pa.RecordBatch:
    """Whole lines as one value, after which Spark's text writer will put a line end."""
    if is_zstd:
        return pa.record_batch([[pa.compress(content, "zstd", asbytes=True) + _SKIP_ONE_BYTE]], schema=_BLOCKS)
    return pa.record_batch([[content[:-1]] if content else []], schema=_BLOCKS)
