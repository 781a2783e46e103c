"""Which format each file has, and which columns its path gives."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from nbspark.errors import InputError, printable, shown
from nbspark.files.locations import is_remote
from nbspark.inputs import columnar, delimited, json_records, lines, sheets
from nbspark.inputs.columns import header_key
from nbspark.inputs.compression import COMPRESSED_SUFFIX, content_name, unpacked
from nbspark.inputs.decoding import top_lines
from nbspark.inputs.listing import InputFile, Listing, is_description
from nbspark.inputs.sources import Reader, ReadOptions, Source, whole_characters

Result = TypeVar("Result")

READERS: dict[str, Reader] = {
    "csv": delimited.READER,
    "tsv": delimited.READER,
    "json": json_records.READER,
    "jsonl": json_records.READER,
    "parquet": columnar.PARQUET_READER,
    "orc": columnar.ORC_READER,
    "arrow": columnar.ARROW_READER,
    "xlsx": sheets.READER,
    "fasttext": lines.FASTTEXT_READER,
    "lines": lines.PLAIN_READER,
    "folders": lines.DOCUMENT_READER,
}
TYPED_FORMATS = ("csv", "tsv", "xlsx")  # whose cells people type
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
_FORMAT_OF = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions}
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
_JOB_OUTPUT = re.compile(r"part-(\w-)?\d{5}|\d{6}_\d")  # as Spark and Hive name their files
_BESIDE_ARROW = ("dataset_info.json", "dataset_dict.json", "state.json")  # as Hugging Face's datasets saves them
_REMOTE_THREADS = 16


def sources_of(listing: Listing, request: ReadOptions) -> list[Source]:
    """Each file to read. Those that turn out not to be data are added to `listing.skipped`."""
    sources = []
    for files in listing.files:
        for is_in_folder, run in groupby(files, key=lambda file: file.inside and file.given):
            sources += _of_one_place(list(run), bool(is_in_folder), listing, request)
    sources = look_at_each(lambda source: _with_format(source, request), sources)
    return sources if request.settings.format else _without_misnamed(sources, request)


def look_at_each(look: Callable[[Source], Result], sources: Sequence[Source]) -> list[Result]:
    """Remote files are looked at side by side, because nearly all the time goes in waiting."""
    if not any(is_remote(source.name) for source in sources):
        return [look(source) for source in sources]
    with ThreadPoolExecutor(_REMOTE_THREADS) as threads:
        return list(threads.map(look, sources))


def _of_one_place(files: list[InputFile], is_in_folder: bool, listing: Listing, request: ReadOptions) -> list[Source]:
    """The files of one folder are either all tables or all documents."""
    chosen = request.settings.format
    tables = _without_companions(files) or files
    if chosen == "folders" or (chosen is None and is_in_folder and _are_documents(tables, request)):
        return _documents(files, request)
    listing.skipped |= {file.location for file in files} - {file.location for file in tables}
    return [_source(file, chosen or "", file.partition | _label_from_path(file, request)) for file in tables]


def _source(file: InputFile, name: str, constants: dict[str, str | None]) -> Source:
    return Source(file.name, file.size, name, file.location.open, constants)


def _without_companions(files: list[InputFile]) -> list[InputFile]:
    """Leave out what describes the tables, and a job's empty marker such as _DONE."""
    extensions = {_extension(file.location.name) for file in files if not is_description(file.location.name)}

    def is_companion(file: InputFile) -> bool:
        name = file.location.name
        could_be_class = name.startswith("licen") and _extension(name) in extensions  # as in billing.txt, license.txt
        is_marker = name.startswith("_") and not file.size
        is_about_arrow = name in _BESIDE_ARROW and "arrow" in extensions
        return is_marker or is_about_arrow or (len(file.inside) < 2 and is_description(name) and not could_be_class)

    return [file for file in files if not is_companion(file)]


def _are_documents(files: Sequence[InputFile], request: ReadOptions) -> bool:
    def is_table(file: InputFile) -> bool:
        name = file.inside[-1]
        return _extension(name) in _FORMAT_OF or name.lower().endswith(".zip") or bool(_JOB_OUTPUT.match(name))

    table = next(filter(is_table, files), None)
    other = next((file for file in files if not is_table(file)), None)
    if table and other:
        raise InputError(
            f"{files[0].given} holds both tables, such as {shown('/'.join(table.inside))}, and other files, such "
            f"as {shown('/'.join(other.inside))}. Pick some with a glob, or set --format (folders: a document a file)."
        )
    if table or _asks_for_table(request) or request.settings.label_from:
        return False
    with unpacked(_source(files[0], "", {})) as stream:
        return stream.read(9) != b"__label__"


def _documents(files: Sequence[InputFile], request: ReadOptions) -> list[Source]:
    """In data/train/spam/1.txt the class is the nearest folder, and in data/spam/2024/1.txt it is not."""
    settings = request.settings
    deep = next((file for file in files if len(file.inside) > 2 and settings.format is None), None)
    if deep and request.labelled:
        raise InputError(
            f"{printable(deep.name)} lies more than one folder deep, so its class is unclear. Give the folder that "
            f"holds the class folders, or set --format folders to take {deep.inside[0]!r} as the class."
        )
    has_labels = request.labelled or not (deep or all(len(file.inside) == 1 for file in files))
    sources = []
    for file in files:
        if whole_characters(file.name) != file.name:
            raise InputError(f"The name of {file.name!r} is not valid UTF-8. Rename it, for example with convmv.")
        folder = file.inside[0] if len(file.inside) > 1 else None if file.is_loose else file.location.parent.name
        label = _label_from_path(file, request) or ({settings.label_col: folder} if has_labels else {})
        sources.append(_source(file, "folders", {**label, "path": file.name}))
    return sources


def _label_from_path(file: InputFile, request: ReadOptions) -> dict[str, str | None]:
    """A file's name loses only the extensions of formats, so that reviews.neg and reviews.pos stay apart."""
    settings = request.settings
    if settings.label_from is None:
        return {}
    if settings.label_from == "folder":
        return {settings.label_col: file.location.parent.name}
    name = COMPRESSED_SUFFIX.sub("", file.location.name)
    stem = name.rpartition(".")[0] if _extension(name) in (*_FORMAT_OF, "txt", "text") else name
    return {settings.label_col: stem or name}


def _extension(name: str) -> str:
    unpacked_name = COMPRESSED_SUFFIX.sub("", name.lower())
    return unpacked_name.rpartition(".")[2] if "." in unpacked_name else ""


def _with_format(source: Source, request: ReadOptions) -> Source:
    """From --format, or else the extension, or else how the file starts."""
    if source.format == "folders":
        return source
    if _ARCHIVE.search(source.name):
        raise InputError(f"{printable(source.name)} is an archive. Unpack it.")
    if found := _OTHER_COMPRESSION.search(source.name):
        raise InputError(
            f"{printable(source.name)} is compressed as {found[0]}, and nbspark reads gzip, zstd, bzip2, xz and zip. "
            "Unpack it."
        )
    name = source.format or _FORMAT_OF.get(_extension(content_name(source))) or _by_content(source, request)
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
    top = [] if _asks_for_table(request) else top_lines(source, request.settings)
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
    needs_columns = len(request.required(source)) > 1 or _asks_for_table(request)
    return "tsv" if not top or needs_columns else _lines_or_table(source, top)


def _asks_for_table(request: ReadOptions) -> bool:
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
