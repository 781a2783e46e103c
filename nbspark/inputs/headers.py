"""The header of a CSV file or a sheet: where it is, and which rows fit under it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from nbspark.errors import InputError, listed, printable, shown
from nbspark.inputs.columns import find_column, header_key, unique_names
from nbspark.inputs.sources import ReadOptions, Source, string_schema

TOP_ROWS = 40  # how far down a header is looked for
UNNAMED_AT_END = b"nbspark.unnamed_at_end"  # in the metadata of a schema: how many of its last columns have no name


class TopRow(NamedTuple):
    """One of the first rows that are not blank."""

    cells: list[str]
    line: int
    last_line: int


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    row: TopRow | None  # None where the file has no header
    named: int  # the columns after so many have no name

    @property
    def schema(self) -> pa.Schema:
        unnamed = len(self.names) - self.named
        return string_schema(self.names).with_metadata({UNNAMED_AT_END: str(unnamed)} if unnamed else {})

    def fits(self, width: Any, filled: Any) -> Any:
        """Whether rows fit with no text lost or moved. `filled` is a row's width without the blank cells at its end."""
        return (width >= self.named) & (filled <= len(self.names))

    def problem(self, cells: list[str]) -> str | None:
        """What is wrong with a row, if anything."""
        if self.row and len(self.names) > 1 and [cells[0].lstrip("\ufeff"), *cells[1:]] == self.row.cells:
            return "repeats the header"
        if not self.fits(len(cells), filled_width(cells)):
            first = "header" if self.row and self.row.line > 1 else "first row"
            return f"has {len(cells)} field{'s' * (len(cells) > 1)} where the {first} has {len(self.names)}"
        return None


def find_header(top: Iterable[TopRow], source: Source, request: ReadOptions) -> Header | None:
    """The first row that names the required columns, where any above it can only be a title or comments."""
    required, path = request.required(source), printable(source.name)
    rows = []
    for row in top:
        rows.append(row)
        if request.settings.no_header or not _missing(row.cells, required):
            break
    if not rows:
        return None
    if request.settings.no_header:
        return Header(_numbered_names(rows[0].cells, required, path), None, len(rows[0].cells))
    at = header_position(rows, required)
    if at is None:
        raise _no_header(rows[0].cells, required, path)
    if at and not _is_title(rows[:at], rows[at], request.settings.text_col):
        raise InputError(
            f"{path} starts with the row [{_shown_row(rows[0].cells)}], and its header is on line {rows[at].line}. "
            f"If the rows above that are not data, set --skip-rows {rows[at].line - 1}."
        )
    cells = [cell.strip() for cell in rows[at].cells]
    for name, flag in required.items():
        find_column(cells, name, flag, path)
    names = [cell or f"column_{number}" for number, cell in enumerate(cells, 1)]
    return Header(unique_names(names, first=request.settings.flags()), rows[at], filled_width(cells))


def header_position(rows: Iterable[TopRow], required: Iterable[str]) -> int | None:
    return next((at for at, row in enumerate(rows) if not _missing(row.cells, required)), None)


def filled_width(cells: Sequence[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)


def _is_title(above: Sequence[TopRow], header: TopRow, text_col: Sequence[str]) -> bool:
    """Rows that are shaped like the table, have a text, and run straight into its header could as well be data."""
    first = above[0].cells
    filled = sum(bool(cell.strip()) for cell in first)
    is_shaped_alike = filled_width(first) == filled_width(header.cells) and filled >= min(2, len(header.cells))
    places = [at for at, cell in enumerate(header.cells) if header_key(cell) in map(header_key, text_col)]
    has_text = any(filled_width(row.cells[at : at + 1]) for row in above for at in places)
    is_set_apart = above[-1].last_line < header.line - 1 or first[0].startswith("#")
    return is_set_apart or not (is_shaped_alike and has_text)


def _missing(cells: Sequence[str], required: Iterable[str]) -> list[str]:
    keys = set(map(header_key, cells))
    return [name for name in required if header_key(name) not in keys]


def _numbered_names(first: list[str], required: Mapping[str, str], path: str) -> list[str]:
    numbers = [str(number) for number in range(1, len(first) + 1)]
    missing = _missing(numbers, required)
    is_only_text = missing == ["text"] and len(first) == 1
    if missing and not is_only_text:
        raise InputError(
            f"Column '{missing[0]}' not found. With --no-header, {path} has: {listed(numbers)}, from its first row "
            f"[{_shown_row(first)}]. Set {required[missing[0]]} to a number; if that row is a title, set --skip-rows."
        )
    return numbers


def _no_header(first: list[str], required: Mapping[str, str], path: str) -> InputError:
    name = _missing(first, required)[0]
    remedy = "Set --encoding utf-16-le or utf-16-be" if "\0" in "".join(first) else f"Set {required[name]}"
    if required[name] == "--label-col":
        remedy += ", or --label-from if the file's name or folder is the label"
    return InputError(
        f"Column '{name}' not found. The first row of {path} has: {_shown_row(first)}. {remedy}. "
        "If that row is data, set --no-header and give columns by number; if it is a title, set --skip-rows; "
        "if this is no table, set --format."
    )


def _shown_row(row: list[str]) -> str:
    cells = [cell if cell.isprintable() and 0 < len(cell) < 40 and "," not in cell else shown(cell, 60) for cell in row]
    return listed(cells)
