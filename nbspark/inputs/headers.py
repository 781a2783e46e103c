"""The header of a CSV file or a sheet, and the rows that fit under it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from nbspark.errors import InputError, listed
from nbspark.inputs.columns import check_columns, missing_columns, unique_names
from nbspark.inputs.parts import ReadOptions, shown, strings
from nbspark.spark.corpus import printable

Row = list[str]


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    cells: Row | None  # as typed; None where the file has no header
    named: int  # the columns after so many have no name

    def fitted(self, row: Row) -> Row | str:
        """The row at the header's width, where no text is lost or moved by that, or else what is wrong with it."""
        width = len(self.names)
        if row == self.cells and width > 1:
            return "repeats the header"
        if len(row) < self.named or not is_blank(row[width:]):
            return f"has {len(row)} field{'s' * (len(row) > 1)} where the first row has {width}"
        return row[:width] + [""] * (width - len(row))


def header_of(first: Row, later: Iterable[tuple[int, Row]], request: ReadOptions, path: str) -> Header:
    """`later` holds the next rows, each with the number of lines above it, in case the first is a title."""
    if request.settings.no_header:
        return Header(_numbers(first, request, path), None, len(first))
    cells = [cell.strip() for cell in first]
    if missing_columns(cells, request):
        raise _no_header(first, later, request, path)
    check_columns(cells, request, printable(path))
    named = max(at for at, cell in enumerate(cells, 1) if cell)
    names = [cell or f"column_{at}" for at, cell in enumerate(cells, 1)]
    return Header(unique_names(names, first=[*request.settings.text_col, request.settings.label_col]), first, named)


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def columns_of(rows: Sequence[Row]) -> list[pa.Array]:
    return [strings(cells) for cells in zip(*rows, strict=True)]


def _numbers(first: Row, request: ReadOptions, path: str) -> list[str]:
    numbers = [str(number) for number in range(1, len(first) + 1)]
    missing = missing_columns(numbers, request)
    if missing and (len(first), missing) != (1, [("text", "--text-col")]):  # an only column is the text
        name, flag = missing[0]
        raise InputError(
            f"Column '{name}' not found. With --no-header, {printable(path)} has: {listed(numbers)}, from its first "
            f"row [{_shown_row(first)}]. Set {flag} to a number; if that row is a title, set --skip-rows."
        )
    return numbers


def _no_header(first: Row, later: Iterable[tuple[int, Row]], request: ReadOptions, path: str) -> InputError:
    for above, row in later:
        if not missing_columns(row, request):
            return InputError(
                f"{printable(path)} starts with the row [{_shown_row(first)}], and its header is on line {above + 1}. "
                f"Set --skip-rows {above}."
            )
    name, flag = missing_columns(first, request)[0]
    hint = "Set --encoding utf-16-le or utf-16-be" if "\0" in "".join(first) else f"Set {flag}"
    return InputError(
        f"Column '{name}' not found. The first row of {printable(path)} has: {_shown_row(first)}. {hint}. "
        "If that row is data, set --no-header and give columns by number; if it is a title, set --skip-rows; "
        "if this is no table, set --format."
    )


def _shown_row(row: Row) -> str:
    cells = [cell if cell.isprintable() and 0 < len(cell) < 40 and "," not in cell else shown(cell, 60) for cell in row]
    return listed(cells)
