"""Which format each file has, and the reader of each format."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from nbspark.errors import InputError, printable, shown
from nbspark.files.locations import is_remote
from nbspark.inputs import columnar, delimited, json_records, lines, parquet, sheets
from nbspark.inputs.columns import header_key
from nbspark.inputs.compression import COMPRESSED_SUFFIX, content_name, unpacked
from nbspark.inputs.decoding import top_lines
from nbspark.inputs.sources import Reader, ReadOptions, Source

READERS: dict[str, Reader] = {
    "csv": delimited.READER,
    "tsv": delimited.READER,
    "json": json_records.READER,
    "jsonl": json_records.READER,
    "parquet": parquet.READER,
    "orc": columnar.ORC_READER,
    "arrow": columnar.ARROW_READER,
    "xlsx": sheets.READER,
    "fasttext": lines.FASTTEXT_READER,
    "lines": lines.PLAIN_READER,
    "folders": lines.DOCUMENT_READER,
}
HAND_TYPED_FORMATS = ("csv", "tsv", "xlsx")  # people type their cells, so spellings vary
JSON_FORMATS = ("json", "jsonl")
COLUMNAR_FORMATS = ("parquet", "orc", "arrow")

_EXTENSIONS = {
    "csv": ("csv",),
    "tsv": ("tsv", "tab"),
    "json": ("json", "jsonl", "ndjson"),
    "parquet": ("parquet", "pq"),
    "orc": ("orc",),
    "arrow": ("arrow", "arrows", "feather", "ipc"),
    "xlsx": ("xlsx", "xlsm", "xls", "ods"),
}
FORMAT_OF = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions}
_SIGNATURES = re.compile(
    rb"(?P<parquet>PAR1\x15)|(?P<orc>ORC[\x00-\x1f])|(?P<arrow>ARROW1\0\0|\xff{4}..\0\0)"
    rb"|(?P<xlsx>PK\x03\x04|\xd0\xcf\x11\xe0)",
    re.S,
)
_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|tbz2?|txz|7z|rar)$", re.I)
_OTHER_COMPRESSION = re.compile(r"\.(lz4|snappy|lzo|lzma|br|deflate|z)$", re.I)
_OTHER_FORMATS = {
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"%PDF-": "a PDF file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"SEQ[\x01-\x06]": "a Hadoop sequence file",
    rb"FEA1\0": "a Feather file of version 1",
}
_REMOTE_THREADS = 16


def look_at_each[Result](look: Callable[[Source], Result], sources: Sequence[Source]) -> list[Result]:
    """Remote files are looked at side by side, because nearly all the time goes in waiting."""
    if not any(is_remote(source.name) for source in sources):
        return [look(source) for source in sources]
    with ThreadPoolExecutor(_REMOTE_THREADS) as threads:
        return list(threads.map(look, sources))


def with_formats(sources: Sequence[Source], request: ReadOptions) -> list[Source]:
    found = look_at_each(lambda source: _with_format(source, request), sources)
    return found if request.settings.format else _without_misnamed(found, request)


def extension_of(name: str) -> str:
    unpacked_name = COMPRESSED_SUFFIX.sub("", name.lower())
    return unpacked_name.rpartition(".")[2] if "." in unpacked_name else ""


def _with_format(source: Source, request: ReadOptions) -> Source:
    """From --format, or else the extension, or else how the file starts."""
    if source.format == "folders":
        return source
    if _ARCHIVE.search(source.name):
        raise InputError(f"{printable(source.name)} is an archive. Unpack it.")
    if (found := _OTHER_COMPRESSION.search(source.name)) and not _by_signature(source):
        raise InputError(
            f"{printable(source.name)} is compressed as {found[0]}, and nbspark reads gzip, zstd, bzip2, xz and zip. "
            "Unpack it."
        )
    name = source.format or FORMAT_OF.get(extension_of(content_name(source))) or _by_content(source, request)
    return replace(source, format=name)


def _without_misnamed(sources: list[Source], request: ReadOptions) -> list[Source]:
    """Files of other formats are often named .csv. Of remote files, the first speaks for all."""
    found: dict[str, str | None] = {}
    checked = []
    for source in sources:
        if source.format in ("csv", "tsv"):
            place = source.format if is_remote(source.name) else source.name
            if place not in found:
                found[place] = _by_signature(source) or ("fasttext" if _is_fasttext(source, request) else None)
            source = replace(source, format=found[place] or source.format)
        checked.append(source)
    return checked


def _is_fasttext(source: Source, request: ReadOptions) -> bool:
    top = [] if asks_for_table(request) else top_lines(source, request.settings)
    return bool(top) and re.match(r"__label__[^\s,;|]+\s", top[0]) is not None


def _by_signature(source: Source) -> str | None:
    """The binary format that the file starts as, if any. One that nbspark does not read is an error."""
    with unpacked(source) as stream:
        start = stream.read(4096)
    if other := next((kind for pattern, kind in _OTHER_FORMATS.items() if re.match(pattern, start)), None):
        raise _unread_format(source, other)
    found = _SIGNATURES.match(start)
    return found and found.lastgroup


def _unread_format(source: Source, kind: str) -> InputError:
    path = printable(source.name)
    return InputError(f"{path} is {kind}, which nbspark does not read. Save it as CSV, JSON Lines or Parquet.")


def _by_content(source: Source, request: ReadOptions) -> str:
    if binary := _by_signature(source):
        return binary
    top = top_lines(source, request.settings)
    if next((line for line in top if not line.startswith("%")), "").lower().startswith("@relation "):
        raise _unread_format(source, "an ARFF file")
    if top and re.match(r'\s*(\[\s*)?\{\s*"|\s*(\[\s*\{?|\{)\s*$', top[0]):
        return "json"
    if top and lines.FASTTEXT_LABEL.search(top[0]):
        return "fasttext"
    needs_columns = len(request.required(source)) > 1 or asks_for_table(request)
    return "tsv" if not top or needs_columns else _lines_or_table(source, top)


def asks_for_table(request: ReadOptions) -> bool:
    settings = request.settings
    return settings.no_header or settings.delimiter is not None or settings.text_col != ("text",)


def _lines_or_table(source: Source, top: Iterable[str]) -> str:
    first, *others = top
    cells = [header_key(cell).strip('"') for cell in re.split(r"[,;\t|]", first)]
    if "text" in cells and "label" in cells:
        return "tsv"
    if "text" in cells or all("\t" in line for line in (first, *others)):
        raise InputError(
            f"{printable(source.name)} could be plain lines or a table; it starts {shown(first)}. "
            "Set --format lines, or --format csv (with --no-header and --text-col N if that line is data)."
        )
    return "lines"
