"""The options that say how to read inputs and write outputs."""

import io
from dataclasses import dataclass

from nbspark.errors import InputError
from nbspark.options.base import Options, flag, option

INPUT_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "orc", "xlsx", "fasttext", "lines", "folders")
# Characters that are awkward to type in a shell. An empty one turns quoting off.
_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "none": ""}


@dataclass(frozen=True)
class ColumnSettings(Options):
    text_col: tuple[str, ...] = option(
        ("text",), str, "Column of the text; repeat it to join several.", repeats=True, metavar="NAME"
    )
    label_col: str = option("label", str, "Column of the label.", metavar="NAME")


@dataclass(frozen=True)
class InputSettings(ColumnSettings):
    format: str | None = option(None, str, "Format of the input, where its name misleads.", choices=INPUT_FORMATS)
    encoding: str = option("utf-8", str, "Encoding of text files, such as gb18030, big5 or cp1252.", metavar="NAME")
    delimiter: str | None = option(None, str, "Character between fields, or 'tab'. Detected if unset.", metavar="CHAR")
    quote: str | None = option(None, str, "Character around fields, or 'none'. Detected if unset.", metavar="CHAR")
    escape: str | None = option(None, str, "Character before a quote inside a field, such as \\.", metavar="CHAR")
    skip_rows: int = option(0, int, "Lines to skip at the top of each file, such as a title.", minimum=0, metavar="N")
    no_header: bool = option(False, bool, "The first row is data; columns go by number, from 1.")
    sheet: str | None = option(None, str, "Sheet of a workbook that has several.", metavar="NAME")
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
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is unknown. Use a name such as gb18030, big5 or cp1252.") from None


def _character(name: str, value: str) -> str:
    character = _CHARACTER_NAMES.get(value.lower(), value)
    if len(character) > 1 or character in ("\r", "\n") or (name == "delimiter" and not character):
        raise InputError(f"{flag(name)} must be one character, not {value!r}.")
    return character
