"""What the reader of each format is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from typing import NamedTuple

import pyarrow as pa

from nbspark.errors import InputError, printable, shown
from nbspark.inputs.columns import header_key
from nbspark.options.inputs import InputSettings

BATCH_BYTES = 2**23  # reading a batch pushes the tables of terms out of the cache, so smaller ones are slower
SPLIT_BYTES = 2**25
MAX_BATCH_ROWS = 2**15
MAX_ROW_BYTES = 2**27  # of a line, a row of CSV, or a file that is one document
MAX_WHOLE_BYTES = 2**28  # of a file that must be held in memory to be parsed
TOO_LONG = f"is longer than the limit of {MAX_ROW_BYTES:,} bytes"


@dataclass(frozen=True)
class Source:
    """A file, or a part of one."""

    name: str
    size: int
    format: str
    open: Callable[[], BufferedReader]  # gives the bytes as they are stored, from the start of the file
    constants: Mapping[str, str | None] = field(default_factory=dict)  # columns that the file's path gives
    part: range | None = None  # the bytes or row groups to read; None for all


@dataclass(frozen=True)
class ReadOptions:
    settings: InputSettings
    labelled: bool

    def required(self, source: Source) -> dict[str, str]:
        """The columns that the file itself must have, each with the flag that names it."""
        from_path = set(map(header_key, source.constants))
        flags = self.settings.flags(self.labelled)
        return {name: flag for name, flag in flags.items() if flag == "--text-col" or header_key(name) not in from_path}


class BadRow(NamedTuple):
    line: int
    problem: str
    text: str
    remedy: str = "Mend it"

    def refusal(self, path: str) -> InputError:
        return InputError(
            f"Line {self.line} of {printable(path)} {self.problem}: {shown(self.text)}. "
            f"{self.remedy}, or go on without such rows with --skip-bad-rows PATH."
        )


Parsed = Iterator[pa.RecordBatch | BadRow]


class Reader(NamedTuple):
    """How one format is read."""

    # The file's columns, from a look at its top, or None if it is empty. A missing required column is an error.
    peek: Callable[[Source, ReadOptions], pa.Schema | None]
    # The file's rows. The schema is its own, with the types that all the files share. With none, only the required
    # columns are wanted, and the others may be left out.
    read: Callable[[Source, ReadOptions, pa.Schema | None], Parsed]
    # The columns in full, for formats in which the top of a file does not tell everything.
    survey: Callable[[Source, ReadOptions], pa.Schema | None] | None = None
    # The parts that a large file can be read in, given about how many bytes each should hold.
    parts: Callable[[Source, ReadOptions, int], Sequence[range]] | None = None


def batch_rows(rows: int, size: int, batch_bytes: int = BATCH_BYTES, max_rows: int = MAX_BATCH_ROWS) -> int:
    """How many rows make a batch, where `rows` of them take `size` bytes."""
    return max(1, min(max_rows, rows * batch_bytes // max(size, 1)))


def string_schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in names])


def strings(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        return pa.array([value and whole_characters(value) for value in values], pa.string())


def whole_characters(text: str) -> str:
    """The text with U+FFFD for each half of a surrogate pair, such as is left by cutting an emoji in two."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
