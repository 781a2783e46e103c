"""What predictions hold, and how results are written."""

from dataclasses import dataclass

from nbspark.errors import InputError
from nbspark.options.base import Options, option

OUTPUT_FORMATS = ("parquet", "csv", "tsv", "jsonl")


@dataclass(frozen=True)
class PredictSettings(Options):
    top_labels: int | None = option(None, int, "Add the K likeliest labels.", minimum=1, metavar="K")
    threshold: float = option(0.0, float, "Predict null below this probability.", minimum=0, maximum=1, metavar="P")
    probabilities: bool = option(False, bool, "Add the probability of every class.")
    prefix: str = option("", str, "Put this before the new columns' names, where the input has them already.")


@dataclass(frozen=True)
class OutputSettings(Options):
    output: str | None = option(None, str, "Where to write; the extension sets the format.", metavar="PATH")
    output_format: str | None = option(None, str, "Format of the output, whatever its name.", choices=OUTPUT_FORMATS)
    output_table: str | None = option(None, str, "Write this catalog table instead of files.", metavar="NAME")
    overwrite: bool = option(False, bool, "Replace an existing output once the new one is complete.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output is not None and self.output_table is not None:
            raise InputError("Give --output or --output-table, not both.")
