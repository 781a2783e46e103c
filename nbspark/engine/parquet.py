"""Parquet as both engines open it, and as they write blocks of counts to it."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy from pyarrow import parquet


def open_parquet(stream: Any, **options: Any) -> Any:
    """A damaged page is an error where the file has checksums."""
    return parquet.ParquetFile(stream, page_checksum_verification=True, **options)


def write_blocks(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """The file appears only once it is whole, so a task that Spark runs twice does no harm."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}  # blocks are compressed
    with draft.open("wb") as file, parquet.ParquetWriter(file, schema, **plain) as writer:
        for batch in batches:
            # A row group each, so that a reader holds one block at a time.
            writer.write_table(pa.Table.from_batches([batch]).cast(schema), row_group_size=1)
    draft.replace(path)
