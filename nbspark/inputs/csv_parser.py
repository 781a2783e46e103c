"""A strict parser of delimited text in UTF-8. Arrow's own would let a stray quote swallow rows in silence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.inputs import sources
from nbspark.inputs.spans import CR, LF, SPACE, after_line_break, as_array, find_any
from nbspark.jit import borrowing, kernel, signed, u

MAX_FIELDS = 2**17  # parsed at a time, and so in one row

# What is wrong with a row.
NO_PROBLEM, UNCLOSED, STRAY_QUOTE, TOO_LONG, TOO_WIDE = range(5)
PROBLEMS = {
    UNCLOSED: "opens a quote that is never closed",
    STRAY_QUOTE: "has a quote that is unclosed, or is not doubled inside its field",
    TOO_LONG: f"opens a quote that is not closed within {sources.MAX_ROW_BYTES:,} bytes",
    TOO_WIDE: f"has more than {MAX_FIELDS:,} fields",
}
# How a field is written.
BARE, QUOTED, ESCAPED = range(3)
# The columns of the kernel's tables of fields (START, END, FORM) and of rows (all but FORM).
START, END, FORM = range(3)
FIRST_FIELD, WIDTH, FILLED, PROBLEM = range(2, 6)


@dataclass(frozen=True)
class Dialect:
    """With an escape, fields are read as Spark reads them: it counts only in quotes, before a quote or itself."""

    delimiter: str
    quote: str = '"'
    escape: str = ""
    is_spaced: bool = False  # a space follows each delimiter

    @property
    def marks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return as_array(self.delimiter.encode()), as_array(self.quote.encode()), as_array(self.escape.encode())


class Rows(NamedTuple):
    """Consecutive rows of a block. A row with a problem is only its first line, and has no fields."""

    content: bytes
    dialect: Dialect
    # rows x 6. FILLED is a row's width without the blank fields at its end.
    table: np.ndarray
    fields: np.ndarray  # fields x 3

    @property
    def is_filled(self) -> np.ndarray:
        """Whether each row has text or a problem. Blank lines and bare delimiters have neither."""
        return (self.table[:, FILLED] > 0) | (self.table[:, PROBLEM] > 0)

    def column(self, number: int, rows: np.ndarray) -> pa.Array:
        """One field of each of these rows. It is empty in a row that is too short to have it."""
        table = self.table[rows]
        return self._strings(np.where(number < table[:, WIDTH], table[:, FIRST_FIELD] + number, -1))

    def cells(self, row: int) -> list[str]:
        return self._strings(self.table[row, FIRST_FIELD] + np.arange(self.table[row, WIDTH])).to_pylist()

    def text(self, row: int) -> str:
        return self.content[self.table[row, START] : self.table[row, END]].decode()

    def _strings(self, fields: np.ndarray) -> pa.Array:
        spans = self.fields[fields] * (fields >= 0)[:, None]
        copied = pa.allocate_buffer(int((spans[:, END] - spans[:, START]).sum()))
        offsets = np.zeros(len(fields) + 1, np.int32)
        _copy_fields(as_array(self.content), spans, *self.dialect.marks, np.frombuffer(copied, np.uint8), offsets)
        return pa.StringArray.from_buffers(len(fields), pa.py_buffer(offsets), copied)


def parse(content: bytes, dialect: Dialect, *, is_last: bool) -> Iterator[Rows]:
    """The rows of whole lines. Unless no more lines follow, it stops before a row that they leave unfinished."""
    data, at = as_array(content), 0
    room = min(MAX_FIELDS, len(content) + 1)
    while at < len(content):
        table, fields = np.empty((room // 2 + 1, 6), np.int64), np.empty((room, 3), np.int64)
        limit = 0 if is_last else sources.MAX_ROW_BYTES
        count = _find_rows(data, at, limit, *dialect.marks, dialect.is_spaced, table, fields)
        if not count:
            return
        at = int(table[count - 1, END])
        yield Rows(content, dialect, table[:count], fields)


@borrowing
def _is_at(data: np.ndarray, at: int, mark: np.ndarray) -> bool:
    """Whether the mark starts here. An empty mark is nowhere."""
    matched = 0
    while matched < mark.size and at + matched < data.size and data[u(at + matched)] == mark[u(matched)]:
        matched += 1
    return (matched == mark.size) & (matched > 0)


@borrowing
def _first_byte(mark: np.ndarray, otherwise: int) -> int:
    return signed(mark[0]) if mark.size else otherwise


@borrowing
def _ends_line(data: np.ndarray, at: int) -> bool:
    return at >= data.size or data[u(at)] == LF or data[u(at)] == CR


@borrowing
def _escape_at(data: np.ndarray, at: int, delimiter: np.ndarray, quote: np.ndarray, escape: np.ndarray) -> tuple:
    """How many bytes here are an escape, and how many after them it protects. Both are 0 if there is none."""
    if _is_at(data, at, escape):
        after = at + escape.size
        if _is_at(data, after, escape):
            return escape.size, escape.size
        if _is_at(data, after, quote):
            return escape.size, quote.size
        if not quote.size and _is_at(data, after, delimiter):
            return escape.size, delimiter.size
        if not quote.size and _ends_line(data, after):
            return escape.size, after_line_break(data, after) - after
    elif _is_at(data, at, quote) and _is_at(data, at + quote.size, quote):
        return quote.size, quote.size
    return 0, 0


@borrowing
def _is_blank(data: np.ndarray, at: int, end: int) -> bool:
    """Whether there are only controls and spaces, among them the no-break and the ideographic space."""
    while at < end:
        if data[u(at)] <= SPACE:
            at += 1
        elif data[u(at)] == 0xC2 and data[u(at + 1)] == 0xA0:
            at += 2
        elif data[u(at)] == 0xE3 and data[u(at + 1)] == 0x80 and data[u(at + 2)] == 0x80:
            at += 3
        else:
            break
    return at >= end


@borrowing
def _find_field(data: np.ndarray, at: int, delimiter: np.ndarray, quote: np.ndarray, escape: np.ndarray) -> tuple:
    """The start, end and form of the field at `at`, the position of what follows it, and any problem."""
    is_quoted = _is_at(data, at, quote)
    form = QUOTED if is_quoted else BARE
    at += quote.size if is_quoted else 0
    start = at
    escapes = is_quoted or not quote.size
    closer = signed(quote[0]) if is_quoted else signed(delimiter[0])
    escaper = _first_byte(escape, closer) if escapes else closer
    while True:
        at = find_any(data, at, data.size, closer, escaper, closer if is_quoted else LF, closer if is_quoted else CR)
        if at >= data.size:
            ends_in_escape = form == ESCAPED and at > start and _ends_line(data, at - 1)
            return start, at, form, at, UNCLOSED if is_quoted or ends_in_escape else NO_PROBLEM
        dropped, protected = _escape_at(data, at, delimiter, quote, escape) if escapes else (0, 0)
        if dropped:
            form = ESCAPED
            at += dropped + protected
        elif is_quoted and _is_at(data, at, quote):
            break
        elif not is_quoted and (_ends_line(data, at) or _is_at(data, at, delimiter)):
            return start, at, form, at, NO_PROBLEM
        else:
            at += 1
    after = at + quote.size
    while not (_ends_line(data, after) or _is_at(data, after, delimiter)):
        if data[u(after)] != SPACE:
            return start, at, form, after, STRAY_QUOTE
        after += 1
    return start, at, form, after, NO_PROBLEM


@kernel
def _find_rows(
    data: np.ndarray,
    at: int,
    limit: int,
    delimiter: np.ndarray,
    quote: np.ndarray,
    escape: np.ndarray,
    is_spaced: bool,
    rows: np.ndarray,
    fields: np.ndarray,
) -> int:
    """Fill the tables from `at` on, and count the rows. A row may wait for more data until it has `limit` bytes."""
    count = used = 0
    while at < data.size and count < len(rows):
        row_start = at
        width = filled = 0
        while True:
            while is_spaced and at < data.size and data[u(at)] == SPACE:
                at += 1
            start, end, form, at, problem = _find_field(data, at, delimiter, quote, escape)
            if used + width == len(fields):
                problem = TOO_WIDE
            if problem:
                break
            fields[used + width, START] = start
            fields[used + width, END] = end
            fields[used + width, FORM] = form
            width += 1
            if not _is_blank(data, start, end):
                filled = width
            if _ends_line(data, at):
                break
            at += delimiter.size
        if (problem == TOO_WIDE and used) or (problem == UNCLOSED and data.size - row_start < limit):
            break
        if problem:  # only its first line is given up, so that a stray quote cannot take later rows with it
            at = find_any(data, row_start, data.size, LF, CR, LF, CR)
            width = filled = 0
        at = after_line_break(data, at)
        rows[count, START] = row_start
        rows[count, END] = at
        rows[count, FIRST_FIELD] = used if width else 0
        rows[count, WIDTH] = width
        rows[count, FILLED] = filled
        rows[count, PROBLEM] = TOO_LONG if problem == UNCLOSED and limit else problem
        count += 1
        used += width
    return count


@kernel
def _copy_fields(
    data: np.ndarray,
    fields: np.ndarray,
    delimiter: np.ndarray,
    quote: np.ndarray,
    escape: np.ndarray,
    copied: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Copy the fields one after another, without their escapes, and note where each ends."""
    quoter = _first_byte(quote, LF)
    escaper = _first_byte(escape, LF)
    size = 0
    for number in range(len(fields)):
        at = fields[number, START]
        end = fields[number, END]
        protected = 0
        while at < end:
            stop = end
            if fields[number, FORM] == ESCAPED:
                stop = find_any(data, at + protected, end, quoter, escaper, quoter, escaper)
            for step in range(stop - at):
                copied[u(size + step)] = data[u(at + step)]
            size += stop - at
            dropped, protected = _escape_at(data, stop, delimiter, quote, escape) if stop < end else (0, 0)
            at = stop + dropped
            protected = max(protected, 1)
        offsets[number + 1] = size
