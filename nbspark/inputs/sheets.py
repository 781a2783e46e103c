"""Spreadsheets, read by calamine. Cells become text, as they would in a CSV export."""

from collections.abc import Iterator
from functools import partial
from io import BufferedReader, BytesIO
from itertools import islice
from typing import Any

from nbspark.errors import InputError, listed
from nbspark.inputs.headers import Header, Row, columns_of, header_of, is_blank
from nbspark.inputs.listing import InputFile
from nbspark.inputs.parts import BadRow, FilePlan, Parsed, ReadOptions, string_schema
from nbspark.options.inputs import InputSettings
from nbspark.spark.corpus import printable

_BATCH_ROWS = 2000


def plan(file: InputFile, request: ReadOptions) -> FilePlan | None:
    with file.open() as stream:
        rows = _rows(file.name, request.settings, stream)
        if (first := next(rows, None)) is None:
            return None
    header = header_of(first[1], islice(rows, 100), request, file.name)
    parse = partial(_parse, file.name, request.settings, header)
    return FilePlan(
        file.name, file.size, string_schema(header.names), parse, file.partition, header.names[header.named :]
    )


def _parse(path: str, settings: InputSettings, header: Header, stream: BufferedReader) -> Parsed:
    rows = islice(_rows(path, settings, stream), 0 if settings.no_header else 1, None)
    while batch := list(islice(rows, _BATCH_ROWS)):
        good = []
        for above, row in batch:
            fitted = header.fitted(row)
            if isinstance(fitted, str):
                yield BadRow(above + 1, fitted, "\t".join(row))
            else:
                good.append(fitted)
        if good:
            yield columns_of(good)


def _rows(path: str, settings: InputSettings, stream: BufferedReader) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, each with the number of rows above it."""
    for above, cells in islice(enumerate(_sheet(printable(path), settings.sheet, stream)), settings.skip_rows, None):
        if not is_blank(row := [_text(cell) for cell in cells]):
            yield above, row


def _sheet(path: str, wanted: str | None, stream: BufferedReader) -> list[list]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise InputError(f"Reading {path} needs an extra: pip install python-calamine.") from None
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(stream.read()))
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(
                f"{path} has no sheet {wanted!r}, only {listed(map(repr, book.sheet_names))}. Set --sheet."
            )
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names if wanted in (None, name)]
    except CalamineError as error:
        raise InputError(
            f"{path} is not a readable workbook ({str(error)!r}). Save it again, or set --format."
        ) from None
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) > 1:
        raise InputError(f"{path} has several sheets: {listed(repr(sheet.name) for sheet in filled)}. Set --sheet.")
    return _unmerged(filled[0]) if filled else []


def _unmerged(sheet: Any) -> list[list]:
    """A cell merged down several rows, as a shared label often is, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            if any(cell != "" for cell in row):
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: object) -> str:
    """A workbook keeps 5 as 5.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
