"""Which format each file has: from --format, its extension, the folder it lies in, or how it starts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from nbspark.errors import InputError
from nbspark.inputs.decoding import top_lines
from nbspark.inputs.lines import FASTTEXT_LABEL
from nbspark.inputs.listing import InputFile
from nbspark.inputs.parts import ReadOptions, shown
from nbspark.spark.corpus import header_key, printable

_EXTENSIONS = {"csv": "csv", "tsv": "tsv", "tab": "tsv", "json": "json", "jsonl": "json", "ndjson": "json"}
_EXTENSIONS |= {"parquet": "parquet", "pq": "parquet", "orc": "orc", "xlsx": "xlsx", "xlsm": "xlsx"}
_EXTENSIONS |= {"xls": "xlsx", "ods": "xlsx"}
_ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz|7z|rar|bz2|xz|zst|lz4|snappy)$", re.I)
_DESCRIPTION = re.compile(r"(readme|licen[cs]e)\b", re.I)
_JOB_OUTPUT = re.compile(r"part-(\w-)?\d{5}|\d{6}_\d")  # as Spark and Hive name their files


def with_formats(files: Sequence[InputFile], request: ReadOptions) -> list[InputFile]:
    groups = (list(group) for _, group in groupby(files, key=lambda file: file.given.uri))
    return [file for group in groups for file in _of_one_path(group, request)]


def _of_one_path(files: list[InputFile], request: ReadOptions) -> list[InputFile]:
    """The files of one folder are either all tables or all documents."""
    chosen = request.settings.format
    if files[0].inside and chosen != "folders":
        tables = [file for file in files if not _is_beside_tables(file)] or files
        if chosen is None and _are_documents(tables, request):
            chosen = "folders"
        else:
            files = tables
    return [replace(file, format=chosen or _by_extension(file) or _by_content(file, request)) for file in files]


def _is_beside_tables(file: InputFile) -> bool:
    """A description of the folder, or a job's empty marker such as _DONE."""
    is_marker = file.inside[-1].startswith("_") and not file.size
    return is_marker or (len(file.inside) == 1 and bool(_DESCRIPTION.match(file.inside[0])))


def _are_documents(files: Sequence[InputFile], request: ReadOptions) -> bool:
    tables = [file for file in files if _by_extension(file) or _JOB_OUTPUT.match(file.inside[-1])]
    if tables and len(tables) < len(files):
        names = {file.name for file in tables}
        other = next(file for file in files if file.name not in names)
        raise InputError(
            f"{files[0].given} holds both tables, such as {shown('/'.join(tables[0].inside))}, and other files, such "
            f"as {shown('/'.join(other.inside))}. Pick some with a glob, or set --format (folders: a document a file)."
        )
    return not (tables or _asks_for_table(request) or _starts_as_fasttext(files[0]))


def _starts_as_fasttext(file: InputFile) -> bool:
    with file.open() as stream:
        return stream.read(9) == b"__label__"


def _by_extension(file: InputFile) -> str | None:
    name = file.location.name.lower().removesuffix(".gz")
    return _EXTENSIONS.get(name.rpartition(".")[2]) if "." in name else None


def _by_content(file: InputFile, request: ReadOptions) -> str:
    if _ARCHIVE.search(file.name):
        raise InputError(f"{printable(file.name)} is an archive, or compressed by other means than gzip. Unpack it.")
    with file.open() as stream:
        start = stream.peek(4)
        if found := re.match(rb"(?P<parquet>PAR1\x15)|(?P<orc>ORC[\x00-\x1f])|(?P<xlsx>PK\x03\x04)", start):
            return str(found.lastgroup)
        lines = [line for line in top_lines(stream, request.settings) if line.strip()]
    if lines and re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*$', lines[0]):
        return "json"
    if lines and FASTTEXT_LABEL.search(lines[0]):
        return "fasttext"
    return "tsv" if not lines or request.labelled or _asks_for_table(request) else _lines_or_table(file, lines)


def _asks_for_table(request: ReadOptions) -> bool:
    settings = request.settings
    return settings.no_header or settings.delimiter is not None or settings.text_col != ("text",)


def _lines_or_table(file: InputFile, lines: Sequence[str]) -> str:
    cells = [header_key(cell).strip('"') for cell in re.split(r"[,;\t|]", lines[0])]
    if "text" in cells and "label" in cells:
        return "tsv"
    if "text" in cells or all("\t" in line for line in lines):
        raise InputError(
            f"{printable(file.name)} could be plain lines or a table; it starts {shown(lines[0])}. "
            "Set --format lines, or --format csv (with --no-header and --text-col N if that line is data)."
        )
    return "lines"
