"""What the driver, which looks at the top of each file, hands to the executors, which parse all of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from typing import NamedTuple

import pyarrow as pa

from nbspark.options.inputs import InputSettings

BATCH_SIZE = 1 << 22  # characters parsed at a time
LONGEST_ROW = 1 << 28
TOO_LONG = f"is longer than the limit of {LONGEST_ROW:,} characters"


@dataclass(frozen=True)
class ReadOptions:
    settings: InputSettings
    labelled: bool

    @property
    def required(self) -> list[tuple[str, str]]:
        """The columns that the input must have, each with the flag that names it."""
        texts = [(name, "--text-col") for name in self.settings.text_col]
        return [*texts, (self.settings.label_col, "--label-col")] if self.labelled else texts


class BadRow(NamedTuple):
    line: int
    problem: str
    text: str
    remedy: str = "Mend it"


Parsed = Iterator[list[pa.Array] | BadRow]


@dataclass(frozen=True)
class FilePlan:
    """One file, and how to parse it into the columns of `schema`."""

    name: str
    size: int
    schema: pa.Schema
    parse: Callable[[BufferedReader], Parsed]
    constants: Mapping[str, str | None] = field(default_factory=dict)  # columns that its path gives
    spill: Sequence[str] = ()  # the unnamed columns at the end of its header


def string_schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in names])


def strings(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        return pa.array([value and whole_characters(value) for value in values], pa.string())


def whole_characters(text: str) -> str:
    """JSON allows half of a surrogate pair, as left by cutting an emoji in two. Arrow does not."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shown(text: str, most: int = 160) -> str:
    """Text from a file, for a message: short, on one line, and with control characters escaped."""
    text = text.rstrip("\r\n")
    return repr(text[:most]) + ("..." if len(text) > most else "")
