"""CSV and TSV."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.inputs import sources
from nbspark.inputs.columns import path_to
from nbspark.inputs.csv_parser import (
    END,
    FILLED,
    FIRST_FIELD,
    FORM,
    PROBLEM,
    PROBLEMS,
    QUOTED,
    START,
    WIDTH,
    Dialect,
    Rows,
    parse,
)
from nbspark.inputs.decoding import SAMPLE_BYTES, Block, LineCounter, blocks
from nbspark.inputs.dialects import Sample, detect, may_have_bare_quotes
from nbspark.inputs.headers import Header, find_header
from nbspark.inputs.quoting import QUOTE_SAMPLE_BYTES, Quotes, are_whole_rows, judge_tab_quotes
from nbspark.inputs.sources import BadRow, Parsed, Reader, ReadOptions, Source
from nbspark.inputs.spans import as_array, line_spans

_REMEDY = "Mend it, set --delimiter, --quote or --escape"
_UNCLEAR_QUOTE = "opens a quote that may enclose the next lines, or may be part of the text"
_QUOTE_REMEDY = "Set --quote '\"' if it encloses them, set --quote none if it is text"
_EXCEL_DELIMITER = re.compile(rb'"?sep=(.)"?[,;\t]* *(\r\n?|\n)', re.I)


class _Shape(NamedTuple):
    """What the top of a file tells about the rest."""

    dialect: Dialect
    header: Header


def peek(source: Source, request: ReadOptions) -> pa.Schema | None:
    shape = _find_shape(source, request)
    return shape and shape.header.schema


def read(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    if (shape := _find_shape(source, request)) is None:
        return
    header = shape.header
    wanted = list(header.names)
    if schema is None:
        wanted = [path[0] for name in request.required(source) if (path := path_to(header.schema, name))]
    numbers = [number for number, name in enumerate(header.names) if name in wanted]
    counter = LineCounter(source, request.settings)
    for rows, offset, quotes in _rows(source, request, shape):
        is_kept = _is_row(rows, header)
        for at, problem, remedy in _problems(rows, header, is_kept, quotes is Quotes.UNSURE):
            is_kept[at] = False
            yield BadRow(counter.line_at(offset + int(rows.table[at, START])), problem, rows.text(at), remedy)
        if (kept := np.flatnonzero(is_kept)).size:
            yield pa.RecordBatch.from_pydict({header.names[number]: rows.column(number, kept) for number in numbers})


READER = Reader(peek, read)


def _find_shape(source: Source, request: ReadOptions) -> _Shape | None:
    """The sample grows until it holds a whole row."""
    settings = request.settings
    upcoming = blocks(source, settings, SAMPLE_BYTES)
    content, skipped, delimiter = b"", settings.skip_rows, settings.delimiter
    while True:
        more = _take(upcoming, 4 * len(content) + SAMPLE_BYTES // 2, sources.MAX_ROW_BYTES - len(content))
        content += b"".join(block.content for block in more)
        if skipped == settings.skip_rows and (stated := _EXCEL_DELIMITER.match(content)):
            content = content[stated.end() :]
            delimiter = delimiter or stated[1].decode()
            skipped += 1
        sample = Sample(content, skipped + 1, is_whole_file=not more)
        dialect = detect(sample, source, request, delimiter)
        if header := find_header(sample.top_rows(dialect), source, request):
            return _Shape(dialect, header)
        if not more:
            return None


def _take(upcoming: Iterator[Block], size: int, limit: int) -> list[Block]:
    """The next blocks, until they hold `size` bytes or pass the limit."""
    taken, total = [], 0
    while total < min(size, limit) and (block := next(upcoming, None)):
        taken.append(block)
        total += len(block.content)
    return taken


def _rows(source: Source, request: ReadOptions, shape: _Shape) -> Iterator[tuple[Rows, int, Quotes | None]]:
    """The rows below the header, with the offset of their block and the verdict on quotes between tabs.

    A row that a block cuts short is parsed again with at least as much more, so that the time stays linear.
    """
    settings, dialect, header = request.settings, shape.dialect, shape.header
    top = header.row.last_line if header.row else settings.skip_rows + _states_delimiter(source, request)
    upcoming = blocks(source, replace(settings, skip_rows=top))
    must_judge = settings.quote is None and may_have_bare_quotes(dialect)
    quotes = None
    rest = Block(b"", 0)
    while True:
        more = _take(upcoming, len(rest.content) + 1, max(sources.MAX_ROW_BYTES - len(rest.content), 1))
        pieces = [rest, *more] if rest.content else more
        if not pieces:
            return
        block = Block(b"".join(piece.content for piece in pieces), pieces[0].offset)
        if must_judge and quotes is None and b'"' in block.content:
            ahead = list(islice(upcoming, 1))
            upcoming = chain(ahead, upcoming)
            quotes = _judge_quotes([block, *ahead], len(header.names))
            dialect = replace(dialect, quote="" if quotes is Quotes.BARE else '"')
        used = 0
        for rows in parse(block.content, dialect, is_last=not more):
            used = int(rows.table[-1, END])
            yield rows, block.offset, quotes
        rest = block.after(used)


def _states_delimiter(source: Source, request: ReadOptions) -> bool:
    return bool(_EXCEL_DELIMITER.match(next(blocks(source, request.settings, SAMPLE_BYTES)).content))


def _judge_quotes(ahead: list[Block], width: int) -> Quotes:
    content = b"".join(block.content for block in ahead)
    first = content.index(b'"')
    start = max(content.rfind(b"\n", 0, first), content.rfind(b"\r", 0, first)) + 1
    stop = content.find(b"\n", start + QUOTE_SAMPLE_BYTES) + 1 or len(content)
    return judge_tab_quotes([line.decode() for line in content[start:stop].splitlines(keepends=True)], width)


def _is_row(rows: Rows, header: Header) -> np.ndarray:
    """Blank lines and bare delimiters are no rows. But where there is one column, a lone "" is an empty document."""
    table = rows.table
    is_row = rows.is_filled
    if len(header.names) == 1:
        is_row |= (table[:, WIDTH] == 1) & (rows.fields[table[:, FIRST_FIELD], FORM] == QUOTED)
    return is_row


def _problems(rows: Rows, header: Header, is_row: np.ndarray, is_unsure: bool) -> Iterator[tuple[int, str, str]]:
    """The malformed rows, each with its problem and remedy. Only the few that could be so are looked at one by one."""
    table = rows.table
    is_suspect = ~header.fits(table[:, WIDTH], table[:, FILLED]) | _may_repeat_header(rows, header)
    if is_unsure:
        starts, _ = line_spans(rows.content)
        is_suspect |= starts.searchsorted(table[:, END]) - starts.searchsorted(table[:, START]) > 1
    for at in np.flatnonzero(is_row & is_suspect).tolist():
        lines = re.split("\r\n?|\n", rows.text(at).rstrip("\r\n"))
        if table[at, PROBLEM]:
            yield at, PROBLEMS[table[at, PROBLEM]], _REMEDY
        elif is_unsure and len(lines) > 1 and are_whole_rows(lines, len(header.names)):
            yield at, _UNCLEAR_QUOTE, _QUOTE_REMEDY
        elif problem := header.problem(rows.cells(at)):
            yield at, problem, _REMEDY


def _may_repeat_header(rows: Rows, header: Header) -> np.ndarray:
    """Whether a row's last named field is the header's. The first field may differ by a byte-order mark."""
    is_possible = rows.table[:, WIDTH] == len(header.names)
    if header.row is None or len(header.names) == 1:
        return np.zeros_like(is_possible)
    name = header.row.cells[header.named - 1].encode()
    candidates = np.flatnonzero(is_possible)
    spans = rows.fields[rows.table[candidates, FIRST_FIELD] + header.named - 1]
    is_alike = (spans[:, END] - spans[:, START] == len(name)) | (spans[:, FORM] > QUOTED) & (b'"' in name)
    for at, byte in enumerate(name.partition(b'"')[0]):
        is_alike[is_alike] = as_array(rows.content).take(spans[is_alike, START] + at, mode="clip") == byte
    is_possible[candidates] = is_alike
    return is_possible
