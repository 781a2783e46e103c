"""The options that say how to read inputs."""

import io
from dataclasses import dataclass

from nbspark.errors import InputError
from nbspark.options.base import Options, flag, option

INPUT_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "orc", "arrow", "xlsx", "fasttext", "lines", "folders")
# Characters that are awkward to type in a shell. An empty one turns quoting off.
_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "none": ""}


@dataclass(frozen=True)
class ColumnSettings(Options):
    text_col: tuple[str, ...] = option(
        ("text",), str, "Column of the text; repeat it to join several.", repeats=True, metavar="NAME"
    )
    label_col: str = option("label", str, "Column of the label, or of a list of labels.", metavar="NAME")
    weight_col: str | None = option(None, str, "Column of how much each document counts.", metavar="NAME")
    label_sep: str | None = option(None, str, "Split each label here into several, such as at a comma.", metavar="TEXT")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.text_col:
            raise InputError("--text-col must name a column.")
        if self.label_sep == "":
            raise InputError("--label-sep is empty. Give what stands between two labels, such as a comma.")
        if self.label_sep is not None:
            object.__setattr__(self, "label_sep", _CHARACTER_NAMES.get(self.label_sep.lower()) or self.label_sep)

    def flags(self, labelled: bool = True) -> dict[str, str]:
        """The columns that an input must have, each with the flag that names it."""
        flags = dict.fromkeys(self.text_col, "--text-col")
        if labelled:
            flags.setdefault(self.label_col, "--label-col")
        if labelled and self.weight_col is not None:
            flags.setdefault(self.weight_col, "--weight-col")
        return flags


@dataclass(frozen=True)
class InputSettings(ColumnSettings):
    format: str | None = option(None, str, "Format of the input, where its name misleads.", choices=INPUT_FORMATS)
    encoding: str = option("utf-8", str, "Encoding of text files, such as gb18030, big5 or cp1252.", metavar="NAME")
    encoding_errors: str = option(
        "strict", str, "Stop at bytes that do not decode, or replace them with U+FFFD.", choices=("strict", "replace")
    )
    delimiter: str | None = option(
        None, str, "What stands between fields, or 'tab'. Detected if unset.", metavar="TEXT"
    )
    quote: str | None = option(None, str, "Character around fields, or 'none'. Detected if unset.", metavar="CHAR")
    escape: str | None = option(None, str, "Character before a quote inside a field, such as \\.", metavar="CHAR")
    skip_rows: int = option(0, int, "Lines to skip at the top of each file, such as a title.", minimum=0, metavar="N")
    no_header: bool = option(False, bool, "The first row is data; columns go by number, from 1.")
    sheet: str | None = option(None, str, "Sheet of a workbook that has several.", metavar="NAME")
    label_from: str | None = option(
        None, str, "Take the label from the name of each file, or of its folder.", choices=("file", "folder")
    )
    table: str | None = option(None, str, "Read this catalog table instead of files.", metavar="NAME")
    where: str | None = option(None, str, "Read only the rows that meet this SQL condition.", metavar="SQL")
    exact_labels: bool = option(False, bool, "Keep labels apart that differ only in case, width or Unicode form.")
    skip_bad_rows: str | None = option(None, str, "Go on past malformed rows, and write them here.", metavar="PATH")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_encoding(self.encoding)
        names = [name for name in ("delimiter", "quote", "escape") if getattr(self, name) is not None]
        for name in names:
            object.__setattr__(self, name, _character(name, getattr(self, name)))
        characters = [getattr(self, name) for name in names if getattr(self, name)]
        if len(set(characters)) < len(characters):
            raise InputError(f"--delimiter, --quote and --escape must differ, but they are {characters}.")


def _check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError, ValueError:
        raise InputError(f"--encoding {encoding!r} is unknown. Use a name such as gb18030, big5 or cp1252.") from None


def _character(name: str, value: str) -> str:
    characters = _CHARACTER_NAMES.get(value.lower(), value)
    if "\r" in characters or "\n" in characters:
        raise InputError(f"{flag(name)} cannot hold a line break.")
    if name == "delimiter" and not characters:
        raise InputError(f"--delimiter must be one or more characters, not {value!r}.")
    if name != "delimiter" and len(characters) > 1:
        raise InputError(f"{flag(name)} must be one character, not {value!r}.")
    return characters
