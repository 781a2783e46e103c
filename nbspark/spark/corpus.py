"""Documents as the workflows see them, whether a reader or the caller made the DataFrame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, AtomicType, BinaryType, DataType, NullType, StringType, StructField

from nbspark.errors import InputError, listed
from nbspark.labels.classes import LabelType
from nbspark.options.inputs import ColumnSettings
from nbspark.options.tokens import TokenSettings

# Column metadata that marks labels typed by people: spellings that differ in case, width or form are one class.
TYPED_LABELS = "nbspark.typed"


@dataclass(frozen=True)
class Corpus:
    """`frame` holds the input's own columns, and `columns` says which of them are the text and the label."""

    frame: DataFrame
    columns: ColumnSettings
    # What reading met (spilled text, skipped rows), for the summary. Call it after the frame has been computed.
    notes: Callable[[], dict[str, Any]] = field(default=dict)

    @classmethod
    def of(cls, docs: "DataFrame | Corpus", columns: ColumnSettings) -> "Corpus":
        if isinstance(docs, Corpus):
            return docs
        if not hasattr(docs, "mapInArrow"):
            raise InputError(f"Expected a Spark DataFrame, not {type(docs).__name__}. nbspark.read makes one.")
        return cls(docs, columns)

    @property
    def is_tokenized(self) -> bool:
        return any(isinstance(found.dataType, ArrayType) for found in self._text_fields())

    def check_tokenizer(self, tokens: TokenSettings) -> None:
        if self.is_tokenized and tokens.tokenizer != "tokens":
            raise InputError(
                f"The text column holds arrays of tokens, but the {tokens.tokenizer} tokenizer takes text."
            )

    def text(self) -> Column:
        """The document: a string or, where the input is already tokenized, an array of strings."""
        fields = self._text_fields()
        if self.is_tokenized:
            if not all(isinstance(found.dataType, ArrayType) for found in fields):
                raise InputError("--text-col names both text and arrays of tokens. Give columns of one kind.")
            return F.concat(*(F.coalesce(column(found.name).cast("array<string>"), F.array()) for found in fields))
        parts = [column(found.name).cast("string") for found in fields]
        return parts[0] if len(parts) == 1 else F.concat_ws("\n", *parts)

    def label_field(self) -> StructField:
        found = self._find(self.columns.label_col, "--label-col")
        if not _is_plain(found.dataType) or isinstance(found.dataType, BinaryType):
            kind = found.dataType.simpleString()
            raise InputError(f"Column '{found.name}' holds {kind}, but a document has one label. Set --label-col.")
        if found in self._text_fields():
            raise InputError(f"Column '{found.name}' is both the text and the label. Set --text-col or --label-col.")
        return found

    @property
    def label_type(self) -> LabelType:
        found = self.label_field()
        return LabelType(found.dataType.simpleString(), bool(found.metadata.get(TYPED_LABELS)))

    def labelled(self) -> DataFrame:
        """The text and the label's spelling, which is all that workers need. A NaN label is no label."""
        label = column(self.label_field().name)
        if self.label_type.kind in ("float", "double"):
            label = F.when(~F.isnan(label), label)
        return self.frame.select(self.text().alias("text"), label.cast("string").alias("label"))

    def _text_fields(self) -> list[StructField]:
        fields = [self._find(name, "--text-col") for name in self.columns.text_col]
        for found in fields:
            kind = found.dataType
            if not (isinstance(kind.elementType, StringType) if isinstance(kind, ArrayType) else _is_plain(kind)):
                raise InputError(f"Column '{found.name}' holds {kind.simpleString()}, not text. Set --text-col.")
        return fields

    def _find(self, name: str, flag: str) -> StructField:
        return self.frame.schema.fields[find_column(self.frame.columns, name, flag)]


def column(name: str) -> Column:
    """The column of exactly this name, dots and backticks included."""
    return F.col("`" + name.replace("`", "``") + "`")


def header_key(name: str) -> str:
    """Headers that differ only in case or spacing name the same column."""
    return "_".join(name.casefold().split())


def find_column(names: Sequence[str], wanted: str, flag: str, holder: str = "The input") -> int:
    exact = [at for at, name in enumerate(names) if name == wanted]
    found = exact or [at for at, name in enumerate(names) if header_key(name) == header_key(wanted)]
    if not found:
        raise InputError(f"Column '{wanted}' not found. {holder} has: {listed(map(printable, names))}. Set {flag}.")
    if len(found) > 1:
        raise InputError(f"{holder} has {len(found)} columns named '{wanted}'. Rename all but one, or set {flag}.")
    return found[0]


def printable(name: str) -> str:
    """A name from the user's files, for a message: it cannot break the line or drive the terminal."""
    return name if name.isprintable() else repr(name)


def _is_plain(kind: DataType) -> bool:
    return isinstance(kind, AtomicType | NullType)
