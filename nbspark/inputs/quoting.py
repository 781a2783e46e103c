"""Whether quotes enclose fields or are plain characters, as they often are in tab-separated text."""

import re
from collections.abc import Iterable
from enum import Enum
from itertools import dropwhile

QUOTE_SAMPLE_BYTES = 2**20


class Quotes(Enum):
    BARE = "plain characters"
    ENCLOSING = "around fields, which may hold line ends"
    UNSURE = "around fields, but so far every line has been a whole row"


def judge_tab_quotes(lines: Iterable[str], width: int) -> Quotes:
    """Judged from the stretch that starts at the first quote, however late in the file that is."""
    sample, size = [], 0
    for line in dropwhile(lambda line: '"' not in line, lines):
        sample.append(line)
        if (size := size + len(line)) > QUOTE_SAMPLE_BYTES:
            break
    text = "".join(sample)
    if not are_whole_rows(sample, width):
        return Quotes.ENCLOSING if encloses(text, "\t", '"') else Quotes.BARE
    if not stray_quotes(text, "\t", '"'):
        return Quotes.UNSURE
    # No writer that quotes leaves a stray one, so a few outweigh many fields that merely start and end with a quote.
    enclosed, stray = map(sum, zip(*(_tally(line + "\n", "\t", '"') for line in sample), strict=True))
    return Quotes.UNSURE if enclosed > 3 * stray else Quotes.BARE


def are_whole_rows(lines: Iterable[str], width: int) -> bool:
    return width > 1 and all(line.count("\t") == width - 1 for line in lines if line.strip())


def encloses(text: str, delimiters: str, quote: str) -> bool:
    """Whether more quotes enclose whole fields than stand elsewhere. The sample may end inside a field."""
    enclosed, stray = max(_tally(text, delimiters, quote), _tally(text + quote, delimiters, quote))
    return 2 * enclosed > stray


def stray_quotes(text: str, delimiters: str, quote: str) -> int:
    return _tally(text, delimiters, quote)[1]


def _tally(text: str, delimiters: str, quote: str) -> tuple[int, int]:
    """How many fields the quote encloses, and how many quotes are left."""
    inside = f"[^{re.escape(delimiters)}\r\n]"
    field = f"{quote}(?<!{inside}{quote})[^{quote}]*(?:{quote}{quote}[^{quote}]*)*{quote}(?!{inside})"
    rest, enclosed = re.subn(field, "", text)
    return enclosed, rest.count(quote)
