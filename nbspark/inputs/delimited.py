"""CSV and TSV, parsed by Python's csv module in its strict mode."""

import csv
import re
from collections.abc import Generator
from dataclasses import dataclass, replace
from io import BufferedReader, TextIOWrapper

from nbspark.errors import InputError
from nbspark.inputs.decoding import lines_after, top_lines
from nbspark.inputs.dialects import Dialect, detect
from nbspark.inputs.headers import Header, Row, columns_of, header_of, is_blank
from nbspark.inputs.listing import InputFile
from nbspark.inputs.parts import BATCH_SIZE, LONGEST_ROW, TOO_LONG, BadRow, FilePlan, Parsed, ReadOptions, string_schema
from nbspark.inputs.quoting import Quotes, are_whole_rows, judge_tab_quotes
from nbspark.spark.corpus import printable

_REMEDY = "Mend it, set --delimiter, --quote or --escape"
_ONE_OR_MORE = "starts either one quoted row or several rows with bare quotes"
_QUOTE_REMEDY = "Set --quote none or --quote '\"'"
_UNCLOSED = "unexpected end of data"


def plan(file: InputFile, request: ReadOptions, usual: str = ",") -> FilePlan | None:
    settings = request.settings
    with file.open() as stream:
        lines = top_lines(stream, settings)
    skipped, delimiter = settings.skip_rows, settings.delimiter
    if stated := lines and re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.I):  # Excel's convention
        lines, skipped, delimiter = lines[1:], skipped + 1, delimiter or stated[1]
    dialect = detect(lines, request, delimiter, usual, file.name)
    may_be_bare = settings.quote is None and (dialect.delimiter, dialect.quote, dialect.escape) == ("\t", '"', "")
    rows = (_for_first_row(dialect, lines) if may_be_bare else dialect).sampled(lines)
    if (first := next(rows, None)) is None:
        if any("\0" in line for line in lines):  # which the csv module of Python 3.10 refuses
            raise InputError(f"{printable(file.name)} starts with NUL characters. Set --encoding, such as utf-16-le.")
        return None
    header = header_of(first[1], ((skipped + before, row) for before, row, _ in rows), request, file.name)
    parser = _Parser(settings.encoding, skipped + (0 if settings.no_header else first[2]), header, dialect, may_be_bare)
    schema = string_schema(header.names)
    return FilePlan(file.name, file.size, schema, parser.parse, file.partition, header.names[header.named :])


def _for_first_row(dialect: Dialect, lines: list[str]) -> Dialect:
    """A bare quote at the start of the first row would hide its tabs."""
    first = next((line for line in lines if line.strip()), "")
    is_bare = '"' in first and judge_tab_quotes(lines, first.count("\t") + 1) is Quotes.BARE
    return replace(dialect, quote="") if is_bare else dialect


@dataclass(frozen=True)
class _Parser:
    encoding: str
    skipped: int
    header: Header
    dialect: Dialect
    may_be_bare: bool

    def parse(self, stream: BufferedReader) -> Parsed:
        text = lines_after(stream, self.encoding, self.skipped)
        if not self.may_be_bare:
            return self._blocks(text)
        quotes = judge_tab_quotes(text, len(self.header.names))
        text.detach()  # or discarding it would close the stream
        stream.seek(0)
        dialect = replace(self.dialect, quote="") if quotes is Quotes.BARE else self.dialect
        settled = replace(self, dialect=dialect, may_be_bare=quotes is Quotes.UNSURE)
        return settled._blocks(lines_after(stream, self.encoding, self.skipped))

    def _blocks(self, text: TextIOWrapper) -> Parsed:
        """A row that a block cuts short is parsed again with the next, which is at least as long: linear time."""
        before = self.skipped
        lines: list[str] = []
        while True:
            carried = sum(map(len, lines))
            more = text.readlines(max(BATCH_SIZE, carried)) if carried <= LONGEST_ROW else []
            lines += more
            if not lines:
                return
            rows: list[Row] = []
            used = yield from self._block(lines, before, rows, is_last=not more)
            if rows:
                yield columns_of(rows)
            lines, before = lines[used:], before + used

    def _block(self, lines: list[str], before: int, rows: list[Row], *, is_last: bool) -> Generator[BadRow, None, int]:
        """Add the good rows to `rows`, yield the bad ones, and return how many lines they took."""
        width, cells, is_unsure, at = len(self.header.names), self.header.cells, self.may_be_bare, 0
        while at < len(lines):
            start, reader = at, self.dialect.reader(map(lines.__getitem__, range(at, len(lines))))
            try:
                for row in reader:
                    end = start + reader.line_num
                    if is_unsure and end > at + 1 and are_whole_rows(lines[at:end], width):
                        yield BadRow(before + at + 1, _ONE_OR_MORE, "".join(lines[at:end]), _QUOTE_REMEDY)
                    elif len(row) == width and row != cells and row[0].strip():
                        rows.append(row)
                    elif problem := self._add_unusual(row, rows):
                        yield BadRow(before + at + 1, problem, "".join(lines[at:end]), _REMEDY)
                    at = end
            except csv.Error as error:
                if str(error) == _UNCLOSED and not (is_last and at == 0):
                    break
                # Only its first line is given up, so that a stray quote cannot take later rows with it.
                yield BadRow(before + at + 1, _problem(error), lines[at], _REMEDY)
                at += 1
        return at

    def _add_unusual(self, row: Row, rows: list[Row]) -> str | None:
        if is_blank(row) and not (row == [""] and len(self.header.names) == 1):  # a lone "" is an empty document
            return None
        fitted = self.header.fitted(row)
        if isinstance(fitted, str):
            return fitted
        rows.append(fitted)
        return None


def _problem(error: csv.Error) -> str:
    if str(error) == _UNCLOSED:
        return "opens a quote that is never closed"
    if "expected after" in str(error):
        return "has a quote that is unclosed, or is not doubled inside its field"
    return TOO_LONG if "field limit" in str(error) else f"cannot be parsed ({error})"
