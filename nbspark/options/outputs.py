"""What predictions hold, and how results are written."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from nbspark.errors import InputError
from nbspark.options.base import Options, option

OUTPUT_FORMATS = ("parquet", "csv", "tsv", "jsonl")
COMPRESSIONS = ("gzip", "zstd")
_CONDITION = re.compile(r"\s*(\S.*?)\s*([<>]=?)\s*([0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?)\s*")


class Condition(NamedTuple):
    """A test of one class's probability, such as good>=0.7."""

    label: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Condition:
        found = _CONDITION.fullmatch(text)
        if not found or float(found[3]) > 1:
            raise InputError(
                f"--keep takes a label, one of >= > <= <, and a probability from 0 to 1, not {text!r}. "
                "Put it in quotes, as in --keep 'good>=0.7'."
            )
        return cls(found[1], found[2], float(found[3]))


@dataclass(frozen=True)
class PredictSettings(Options):
    top_labels: int | None = option(None, int, "Add the K likeliest labels.", minimum=1, metavar="K")
    threshold: float = option(0.0, float, "Predict null below this probability.", minimum=0, maximum=1, metavar="P")
    probabilities: bool = option(False, bool, "Add the probability of every class.")
    keep: tuple[str, ...] = option(
        (), str, "Write only the rows that pass, as in 'good>=0.7'; may repeat.", repeats=True, metavar="CONDITION"
    )
    prefix: str = option("", str, "Put this before the new columns' names, where the input has them already.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.conditions()

    def conditions(self) -> list[Condition]:
        return [Condition.parse(text) for text in self.keep]


@dataclass(frozen=True)
class OutputSettings(Options):
    output: str | None = option(
        None, str, "Where to write. The extension sets the format, and a final / makes a folder.", metavar="PATH"
    )
    output_format: str | None = option(None, str, "Format of the output, whatever its name.", choices=OUTPUT_FORMATS)
    output_table: str | None = option(None, str, "Write this catalog table instead of files.", metavar="NAME")
    overwrite: bool = option(False, bool, "Replace an existing output once the new one is complete.")
    compression: str | None = option(None, str, "Compress the output's files.", choices=COMPRESSIONS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output is not None and self.output_table is not None:
            raise InputError("Give --output or --output-table, not both.")
        if self.output_table is not None and self.compression:
            raise InputError("--compression applies to --output. A table is compressed as its catalog says.")
