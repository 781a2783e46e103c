"""The delimiter and the quoting of a delimited file. A wrong guess shows as malformed rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from nbspark.spark.reading.columns import missing_columns
from nbspark.spark.reading.headers import Row, is_blank
from nbspark.spark.reading.parts import LONGEST_ROW, Request

_DELIMITERS = ",;\t|"
_SAMPLE_SIZE = 1 << 15


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str = ""
    spaced: bool = False  # a space follows each delimiter

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def sampled(self, lines: Sequence[str]) -> Iterator[tuple[int, Row, int]]:
        """The rows of a sample that are not blank, each with the numbers of lines before it and up to its end."""
        reader, before = self.reader(lines, strict=False), 0
        with suppress(csv.Error):  # the executor that parses the whole file reports it
            for row in reader:
                if not is_blank(row):
                    yield before, row, reader.line_num
                before = reader.line_num


def detect(lines: Sequence[str], request: Request, delimiter: str | None, usual: str) -> Dialect:
    """`delimiter` is the one that the user or the file states, and `usual` the one that its extension suggests."""
    settings = request.settings
    quote = '"' if settings.quote is None else settings.quote
    delimiters = [delimiter] if delimiter else sorted(_DELIMITERS, key=lambda other: other != usual)
    candidates = [Dialect(one, quote, settings.escape or "") for one in delimiters if one != quote]
    fitting = [] if settings.no_header else [one for one in candidates if _has_header(one, lines, request)]
    if fitting:
        dialect = max(fitting, key=lambda one: len(_first_rows(one, lines, 1)[0]))
    else:
        if settings.quote is None and _is_quoted("".join(lines), "".join(delimiters), "'"):
            candidates += [replace(one, quote="'") for one in candidates]
        dialect = _most_consistent(candidates, lines, is_open=settings.quote is None)
    return replace(dialect, spaced=_is_spaced(_first_rows(dialect, lines, 20 if settings.no_header else 1)))


def has_bare_quotes(lines: Iterable[str], width: int) -> bool:
    """Whether the quotes of tab-separated text are plain characters, judged from where the first one stands."""
    sample: list[str] = []
    size = 0
    for line in lines:
        if sample or '"' in line:
            sample.append(line)
            size += len(line)
        if size > 32 * _SAMPLE_SIZE:
            break
    rows = [line for line in sample if line.strip()]
    if all(line.count("\t") == width - 1 for line in rows) and width > 1:
        # Every line is a whole row, so a quote that only a later line closes would swallow rows.
        return not all(_is_quoted(line, "\t", '"') for line in rows if '"' in line)
    return not _is_quoted("".join(sample), "\t", '"')


def _is_quoted(text: str, delimiters: str, quote: str) -> bool:
    """Whether more quotes enclose whole fields than stand elsewhere."""
    inside = f"[^{re.escape(delimiters)}\r\n]"
    field = f"{quote}(?<!{inside}{quote})[^{quote}]*(?:{quote}{quote}[^{quote}]*)*{quote}(?!{inside})"
    rest, enclosed = re.subn(field, "", text)
    return 2 * enclosed > rest.count(quote)


def _has_header(dialect: Dialect, lines: Sequence[str], request: Request) -> bool:
    rows = _first_rows(replace(dialect, spaced=dialect.delimiter != " "), lines, 1)
    return any(not missing_columns(row, request) for row in rows)


def _first_rows(dialect: Dialect, lines: Sequence[str], count: int) -> list[Row]:
    return [row for _, row, _ in islice(dialect.sampled(lines), count)]


def _is_spaced(rows: Sequence[Row]) -> bool:
    cells = [cell for row in rows for cell in row[1:] if cell]
    return bool(cells) and all(cell.startswith(" ") for cell in cells)


def _most_consistent(candidates: Sequence[Dialect], lines: Sequence[str], *, is_open: bool) -> Dialect:
    """By CleverCSV's measure. The first candidate wins a tie."""
    from clevercsv.detect_pattern import pattern_score  # slow to import, and most files name their columns
    from clevercsv.dialect import SimpleDialect

    sample = "".join(line if len(line) < _SAMPLE_SIZE else line[:_SAMPLE_SIZE] + "\n" for line in lines)

    def score(dialect: Dialect) -> float:
        quotes = [dialect.quote, ""] if is_open and dialect.delimiter == "\t" else [dialect.quote]
        return max(pattern_score(sample, SimpleDialect(dialect.delimiter, quote, dialect.escape)) for quote in quotes)

    return max(candidates, key=score)
