"""The options that say how to read inputs and write outputs."""

from dataclasses import dataclass

from nbspark.options import Options, option


@dataclass(frozen=True)
class ColumnSettings(Options):
    text_col: tuple[str, ...] = option(
        ("text",), str, "Column of the text; repeat it to join several.", repeats=True, metavar="NAME"
    )
    label_col: str = option("label", str, "Column of the label.", metavar="NAME")


@dataclass(frozen=True)
class InputSettings(ColumnSettings):
    encoding: str = option("utf-8", str, "Encoding of text files, such as gb18030, big5 or cp1252.", metavar="NAME")


@dataclass(frozen=True)
class OutputSettings(Options):
    output: str | None = option(None, str, "Where to write; the extension sets the format.", metavar="PATH")
    overwrite: bool = option(False, bool, "Replace an existing output once the new one is complete.")
