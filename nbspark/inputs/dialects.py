"""The delimiter and the quoting of a delimited file. A wrong guess shows as malformed rows."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from nbspark.errors import InputError
from nbspark.inputs.columns import missing_columns
from nbspark.inputs.headers import Row, is_blank
from nbspark.inputs.parts import LONGEST_ROW, ReadOptions, shown
from nbspark.inputs.quoting import are_whole_rows, encloses, stray_quotes
from nbspark.spark.corpus import printable

_DELIMITERS = ",;\t|"
_ROWS_JUDGED = 20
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


def detect(lines: Sequence[str], request: ReadOptions, delimiter: str | None, usual: str, path: str) -> Dialect:
    """`delimiter` is the one that the user or the file states, and `usual` the one that its extension suggests."""
    settings = request.settings
    quote = '"' if settings.quote is None else settings.quote
    delimiters = [delimiter] if delimiter else sorted(_DELIMITERS, key=lambda other: other != usual)
    candidates = [Dialect(one, quote, settings.escape or "") for one in delimiters if one != quote]
    if settings.no_header:
        candidates = _without_rivals(candidates, lines, path)
    elif fitting := [one for one in candidates if _has_header(one, lines, request)]:
        candidates = [max(fitting, key=lambda one: len(_first_rows(one, lines, 1)[0]))]
    if settings.quote is None:
        text = "".join(lines)
        candidates += [replace(one, quote="'") for one in candidates if encloses(text, one.delimiter, "'")]
    candidates = [one for one in candidates if _is_regular(one, lines)] or candidates
    dialect = _most_consistent(candidates, lines) if len(candidates) > 1 else candidates[0]
    return replace(dialect, spaced=_is_spaced(_first_rows(dialect, lines, _ROWS_JUDGED if settings.no_header else 1)))


def _without_rivals(candidates: list[Dialect], lines: Sequence[str], path: str) -> list[Dialect]:
    """Where two delimiters both give a regular table, the score of either says nothing."""
    regular = [one for one in candidates if _is_regular(one, lines)]
    if regular and regular[0] is candidates[0] and regular[0].delimiter == "\t":
        return regular[:1]
    if len(regular) > 1:
        first = next(line for line in lines if line.strip())
        choices = " or ".join(repr(one.delimiter) for one in regular)
        raise InputError(f"{printable(path)} could be split at {choices}; it starts {shown(first)}. Set --delimiter.")
    return candidates


def _is_regular(dialect: Dialect, lines: Sequence[str]) -> bool:
    """Whether the sample is a table of several columns, with no quote out of place."""
    if dialect.delimiter == "\t" and are_whole_rows(lines, max((line.count("\t") for line in lines), default=0) + 1):
        return True
    rows = list(islice(dialect.sampled(lines), _ROWS_JUDGED))
    widths = {len(row) for _, row, _ in rows}
    if len(widths) != 1 or widths == {1}:
        return False
    return dialect.quote != '"' or not stray_quotes("".join(lines[: rows[-1][2]]), dialect.delimiter, '"')


def _has_header(dialect: Dialect, lines: Sequence[str], request: ReadOptions) -> bool:
    rows = _first_rows(replace(dialect, spaced=dialect.delimiter != " "), lines, 1)
    return any(not missing_columns(row, request) for row in rows)


def _first_rows(dialect: Dialect, lines: Sequence[str], count: int) -> list[Row]:
    return [row for _, row, _ in islice(dialect.sampled(lines), count)]


def _is_spaced(rows: Sequence[Row]) -> bool:
    cells = [cell for row in rows for cell in row[1:] if cell]
    return bool(cells) and all(cell.startswith(" ") for cell in cells)


def _most_consistent(candidates: Sequence[Dialect], lines: Sequence[str]) -> Dialect:
    """By CleverCSV's measure. The first candidate wins a tie."""
    from clevercsv.detect_pattern import pattern_score  # slow to import, and most files name their columns
    from clevercsv.dialect import SimpleDialect

    sample = "".join(line if len(line) < _SAMPLE_SIZE else line[:_SAMPLE_SIZE] + "\n" for line in lines)

    def score(dialect: Dialect) -> float:
        quotes = [dialect.quote, ""] if (dialect.delimiter, dialect.quote) == ("\t", '"') else [dialect.quote]
        return max(pattern_score(sample, SimpleDialect(dialect.delimiter, quote, dialect.escape)) for quote in quotes)

    return max(candidates, key=score)
