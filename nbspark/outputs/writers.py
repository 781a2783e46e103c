"""One writer for each format. These run in the workers, on both engines."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nbspark.engine.seam import Batches
from nbspark.errors import InputError, printable
from nbspark.outputs.lines import content_of
from nbspark.outputs.values import as_text

ROW_GROUP_BYTES = 32 * 2**20
GZIP_LEVEL = 4  # about three times as fast as the usual 6, for a file that is a few percent larger


def write_parquet(path: Path, batches: Batches, schema: pa.Schema, compression: str | None) -> None:
    with pa.OSFile(str(path), "wb") as file, _parquet_writer(file, schema, compression) as writer:
        for row_group in _row_groups(batches):
            writer.write_table(row_group)


def write_text(path: Path, start: bytes, lines: Batches, compression: str | None) -> None:
    """Write a file, or a piece of one. Compressed pieces can be joined as they are, like plain ones."""
    with _open(path, compression) as file:
        file.write(start)
        for batch in lines:
            file.write(content_of(batch))


def check_writable(schema: pa.Schema, format_name: str) -> None:
    """Refuse, before any work, a column whose type the format cannot hold."""
    for field in schema:
        try:
            if format_name == "parquet":
                _parquet_writer(pa.BufferOutputStream(), pa.schema([field]), None).close()
            else:
                as_text(pa.nulls(1, field.type))
        except pa.ArrowNotImplementedError:
            raise InputError(
                f"Column '{printable(field.name)}' holds {printable(str(field.type))}, which cannot be written as "
                f"{format_name}. Choose another --output-format, or leave the column out of the input."
            ) from None


def _open(path: Path, compression: str | None) -> Any:
    if compression == "gzip":
        return gzip.open(path, "wb", GZIP_LEVEL)  # Arrow's stream has only the slowest level
    return pa.output_stream(str(path), compression)


def _parquet_writer(sink: pa.NativeFile, schema: pa.Schema, compression: str | None) -> pq.ParquetWriter:
    return pq.ParquetWriter(sink, schema, compression=compression or "snappy")


def _row_groups(batches: Batches) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= ROW_GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held = []
            size = 0
    if held:
        yield pa.Table.from_batches(held)
