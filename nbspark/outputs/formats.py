"""What an output's name and flags say about its files."""

import os
import re
from typing import NamedTuple

from nbspark.errors import InputError
from nbspark.options.outputs import OutputSettings

_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_USUAL_SUFFIXES = {None: "", "gzip": ".gz", "zstd": ".zst"}
# Parquet under one of these extensions would mislead whoever opens it.
_OTHER_FORMATS = re.compile(r"\.(xlsx?|ods|txt|orc|avro|html?|xml|md|bz2|xz|lz4|zip|tar|db|sqlite|feather|arrow)")


class FileFormat(NamedTuple):
    name: str  # one of OUTPUT_FORMATS
    compression: str | None = None
    is_folder: bool = False

    @property
    def extension(self) -> str:
        """Parquet compresses its pages, so its name does not show the compression."""
        return ".parquet" if self.name == "parquet" else f".{self.name}{_USUAL_SUFFIXES[self.compression]}"


def named_format(path: str) -> str | None:
    """The format that a path's extension names, with or without compression."""
    return _FORMATS.get(_extensions(path)[0])


def format_of(settings: OutputSettings) -> FileFormat:
    path = settings.output or ""
    extension, compression_suffix = _extensions(path)
    name = settings.output_format or _FORMATS.get(extension, "parquet")
    named_compression = _COMPRESSIONS.get(compression_suffix)
    is_other_format = not settings.output_format and _OTHER_FORMATS.fullmatch(extension)
    if is_other_format or (name == "parquet" and named_compression):
        raise InputError(
            f"nbspark does not write {extension}{compression_suffix} files. End --output in .parquet, .csv, .tsv or "
            ".jsonl, or set --output-format. All but Parquet may have .gz or .zst after that."
        )
    compression = settings.compression or named_compression
    is_unnamed = extension not in _FORMATS and not named_compression
    is_folder = name == "parquet" or path.endswith(("/", os.sep)) or (is_unnamed and compression is not None)
    if named_compression not in (None, compression):
        raise InputError(
            f"--output {path} does not suit --compression {compression}. End it in {_USUAL_SUFFIXES[compression]}."
        )
    return FileFormat(name, compression, is_folder)


def _extensions(path: str) -> tuple[str, str]:
    """The extension of the format and that of the compression. Either may be empty."""
    stem, last = os.path.splitext(path.rstrip("/").lower())
    return (os.path.splitext(stem)[1], last) if last in _COMPRESSIONS else (last, "")
