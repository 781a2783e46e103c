"""Guessing the delimiter and the quoting from the top of a file. A wrong guess shows as malformed rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from nbspark.errors import InputError, printable, shown
from nbspark.inputs.csv_parser import END, PROBLEM, START, WIDTH, Dialect, Rows, parse
from nbspark.inputs.headers import TOP_ROWS, TopRow, header_position
from nbspark.inputs.quoting import Quotes, encloses, judge_tab_quotes, stray_quotes
from nbspark.inputs.sources import ReadOptions, Source
from nbspark.inputs.spans import line_spans

_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Sample:
    """The first lines of a file, and their rows under any dialect."""

    content: bytes
    first_line: int
    is_whole_file: bool
    _parsed: dict[Dialect, list[Rows]] = field(default_factory=dict)

    @cached_property
    def line_starts(self) -> np.ndarray:
        return line_spans(self.content)[0]

    @cached_property
    def lines(self) -> list[str]:
        return [line.decode() for line in self.content.splitlines(keepends=True)]

    def parsed(self, dialect: Dialect) -> list[Rows]:
        if dialect not in self._parsed:
            self._parsed[dialect] = list(parse(self.content, dialect, is_last=self.is_whole_file))
        return self._parsed[dialect]

    def top_rows(self, dialect: Dialect, count: int = TOP_ROWS) -> Iterator[TopRow]:
        """The first rows that are not blank. A malformed one is cut at every delimiter."""
        found = ((rows, at) for rows in self.parsed(dialect) for at in np.flatnonzero(rows.is_filled))
        return (self._top_row(rows, int(at)) for rows, at in islice(found, count))

    def _top_row(self, rows: Rows, at: int) -> TopRow:
        row = rows.table[at]
        cells = rows.text(at).rstrip("\r\n").split(rows.dialect.delimiter) if row[PROBLEM] else rows.cells(at)
        before, through = self.line_starts.searchsorted([row[START], row[END]]).tolist()
        return TopRow(cells, self.first_line + before, self.first_line + through - 1)


def detect(sample: Sample, source: Source, request: ReadOptions, delimiter: str | None) -> Dialect:
    """`delimiter` is the one that the user or the file states. Among equals, the file's extension decides."""
    settings = request.settings
    usual = "\t" if source.format == "tsv" else ","
    quote = '"' if settings.quote is None else settings.quote
    delimiters = [delimiter] if delimiter else sorted(_DELIMITERS.replace(quote, ""), key=lambda other: other != usual)
    delimiters = [one for one in delimiters if one == delimiters[0] or one.encode() in sample.content]
    candidates = [Dialect(one, quote, settings.escape or "") for one in delimiters]
    if settings.quote is None:
        candidates = [_bare_if_likely(one, sample) for one in candidates]
    if settings.no_header:
        candidates = _without_rivals(candidates, sample, source.name)
    if settings.quote is None:
        candidates += [replace(one, quote="'") for one in candidates if _has_single_quotes(one, sample)]
    if not settings.no_header:
        candidates = _with_best_header(candidates, sample, list(request.required(source)))
    dialect = candidates[0] if len(candidates) == 1 else max(candidates, key=lambda one: _regularity(one, sample))
    if settings.no_header:
        rows = list(sample.top_rows(dialect))
    else:
        at = header_position(sample.top_rows(_spaced(dialect)), request.required(source)) or 0
        rows = list(islice(sample.top_rows(dialect), at, at + 1))
    cells = [cell for row in rows for cell in row.cells[1:] if cell]
    return _spaced(dialect) if cells and all(cell.startswith(" ") for cell in cells) else dialect


def may_have_bare_quotes(dialect: Dialect) -> bool:
    """Programs that write tabs often quote nothing, so that any quotes belong to the text."""
    return dialect.delimiter == "\t" and dialect.quote in ('"', "") and not dialect.escape


def _bare_if_likely(dialect: Dialect, sample: Sample) -> Dialect:
    if not may_have_bare_quotes(dialect) or b"\t" not in sample.content:
        return dialect
    width = next(line for line in sample.lines if "\t" in line).count("\t") + 1
    return replace(dialect, quote="") if judge_tab_quotes(sample.lines, width) is Quotes.BARE else dialect


def _has_single_quotes(dialect: Dialect, sample: Sample) -> bool:
    openings = (f"{before}'".encode() for before in (dialect.delimiter, "\n", "\r"))
    opens_a_field = sample.content.startswith(b"'") or any(opening in sample.content for opening in openings)
    return opens_a_field and encloses(sample.content.decode(), dialect.delimiter, "'")


def _spaced(dialect: Dialect) -> Dialect:
    return replace(dialect, is_spaced=not dialect.delimiter.startswith(" "))


def _with_best_header(candidates: list[Dialect], sample: Sample, required: Sequence[str]) -> list[Dialect]:
    """Those with the delimiter under which the header comes first, and then is widest. All, if none has a header."""
    for count in (1, TOP_ROWS):
        ranks = {}
        for dialect in candidates:
            rows = list(sample.top_rows(_spaced(dialect), count))
            if (at := header_position(rows, required)) is not None:
                ranks[dialect] = (rows[at].line, -len(rows[at].cells))
        if ranks:
            best = min(ranks, key=ranks.__getitem__)
            return [dialect for dialect in ranks if dialect.delimiter == best.delimiter]
    return candidates


def _without_rivals(candidates: list[Dialect], sample: Sample, path: str) -> list[Dialect]:
    """With no header, two delimiters that both give a regular table leave no way to choose."""
    regular = [one for one in candidates if _regularity(one, sample) == (1, True)]
    if regular and regular[0] is candidates[0] and regular[0].delimiter == "\t":
        return regular[:1]
    if len(regular) > 1:
        first = next(line for line in sample.lines if line.strip())
        choices = " or ".join(repr(one.delimiter) for one in regular)
        raise InputError(f"{printable(path)} could be split at {choices}; it starts {shown(first)}. Set --delimiter.")
    return candidates


def _regularity(dialect: Dialect, sample: Sample) -> tuple[float, bool]:
    """The share of rows with the commonest width above one, and whether no double quote is out of place."""
    tables = [rows.table[rows.is_filled] for rows in sample.parsed(dialect)]
    widths = Counter(width for table in tables for width in table[:, WIDTH].tolist())
    commonest = max((count for width, count in widths.items() if width > 1), default=0)
    parsed = sample.content[: max((table[-1, END] for table in tables if len(table)), default=0)].decode()
    has_strays = dialect.quote == '"' and dialect.delimiter != "\t" and stray_quotes(parsed, dialect.delimiter, '"')
    return commonest / max(widths.total(), 1), not has_strays
