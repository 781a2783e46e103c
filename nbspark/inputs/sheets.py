"""Workbooks, read by calamine. Cells become text, as they would in a CSV export."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from itertools import dropwhile, islice
from typing import Any

import pyarrow as pa

from nbspark.errors import InputError, listed, printable, require
from nbspark.inputs.compression import seekable
from nbspark.inputs.headers import TOP_ROWS, Header, TopRow, filled_width, find_header, header_position
from nbspark.inputs.sources import BadRow, Parsed, Reader, ReadOptions, Source, strings

MAX_WORKBOOK_BYTES = 2**30  # once unpacked
_BATCH_ROWS = 2000
_ODS_CONTENT = "content.xml"
_ODS_CELL_MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")')


def peek(source: Source, request: ReadOptions) -> pa.Schema | None:
    sheet = _choose_sheet(source, request)
    header = _header(sheet, source, request)
    return header and header.schema


def read(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    sheet = _choose_sheet(source, request)
    if (header := _header(sheet, source, request)) is None:
        return
    top = header.row.line if header.row else 0
    rows = dropwhile(lambda row: row.line <= top, _rows(sheet, request))
    while batch := list(islice(rows, _BATCH_ROWS)):
        good = []
        for row in batch:
            if problem := header.problem(row.cells):
                yield BadRow(row.line, problem, "\t".join(row.cells))
            else:
                good.append(row.cells)
        if good:
            yield pa.record_batch([strings(cells) for cells in zip(*good, strict=True)], names=list(header.names))


READER = Reader(peek, read)


def _header(sheet: Any, source: Source, request: ReadOptions) -> Header | None:
    return find_header(islice(_rows(sheet, request), TOP_ROWS), source, request) if sheet else None


def _choose_sheet(source: Source, request: ReadOptions) -> Any:
    """The only sheet with cells, or else the only one with the required columns. None if all are empty."""
    sheets = [sheet for sheet in _load_sheets(source, request.settings.sheet) if sheet.height]
    if len(sheets) < 2:
        return sheets[0] if sheets else None
    tops = [list(islice(_rows(sheet, request), TOP_ROWS)) for sheet in sheets]
    required = request.required(source)
    fitting = [sheet for sheet, top in zip(sheets, tops, strict=True) if header_position(top, required) is not None]
    if len(fitting) == 1 and not request.settings.no_header:
        return fitting[0]
    names = listed(repr(sheet.name) for sheet in sheets)
    none_fits = "" if fitting or request.settings.no_header else f" None has the columns {listed(required)}."
    raise InputError(f"{printable(source.name)} has several sheets: {names}.{none_fits} Set --sheet.")


def _load_sheets(source: Source, wanted: str | None) -> list[Any]:
    calamine = require("python_calamine", "xlsx")
    path = printable(source.name)
    with seekable(source) as stream:
        content = BytesIO(stream.read())
    try:
        is_ods = False
        if zipfile.is_zipfile(content):
            archive = zipfile.ZipFile(content)
            is_ods = _ODS_CONTENT in archive.namelist()
            _check_archive(archive, path)
        content.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(content)
        if wanted is not None and wanted not in book.sheet_names:
            names = listed(map(repr, book.sheet_names))
            raise InputError(f"{path} has no sheet {wanted!r}, only {names}. Set --sheet.")
        chosen = [name for name in book.sheet_names if wanted in (None, name)]
        return [book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in chosen]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a readable workbook ({str(error)!r}). Save it again, or set --format."
        ) from None


def _check_archive(archive: zipfile.ZipFile, path: str) -> None:
    """Refuse a workbook that is too large, or an .ods whose merged cells calamine would read as blanks."""
    if sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml")) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path} expands to over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
    if _ODS_CONTENT in archive.namelist() and _ODS_CELL_MERGED_DOWN.search(archive.read(_ODS_CONTENT)):
        raise InputError(f"{path} has cells that span rows, which nbspark cannot read in .ods. Save it as .xlsx.")


def _rows(sheet: Any, request: ReadOptions) -> Iterator[TopRow]:
    """The rows that are not blank, after --skip-rows. All are equally wide."""
    for line, values in islice(enumerate(_unmerged(sheet), 1), request.settings.skip_rows, None):
        if filled_width(cells := [_text(value) for value in values]):
            yield TopRow(cells, line, line)


def _unmerged(sheet: Any) -> list[list]:
    """A cell merged down several rows, as a shared label often is, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in _merged_ranges(sheet):
        for row in rows[top + 1 : bottom + 1]:
            if any(cell != "" for cell in row):
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _merged_ranges(sheet: Any) -> list:
    """calamine knows of none in an .ods, and says so with an error."""
    try:
        return sheet.merged_cell_ranges
    except require("python_calamine", "xlsx").CalamineError:
        return []


def _text(value: object) -> str:
    """A workbook keeps 5 as 5.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
