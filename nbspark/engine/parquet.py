"""Opening a Parquet file so that a damaged page is an error, where the file has checksums."""

from typing import Any

import pyarrow as pa


def open_parquet(stream: Any, **options: Any) -> Any:
    """pyarrow can verify checksums from version 15 on."""
    from pyarrow import parquet  # slow to import

    if pa.cpp_version_info.major >= 15:
        options["page_checksum_verification"] = True
    return parquet.ParquetFile(stream, **options)
