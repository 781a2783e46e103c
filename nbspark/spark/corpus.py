"""A DataFrame as a corpus."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, StringType, StructType

from nbspark.engine.seam import Dataset, Engine
from nbspark.errors import InputError
from nbspark.inputs.columns import find_path
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.layout import Layout
from nbspark.labels.spelling import LabelType
from nbspark.options.inputs import ColumnSettings
from nbspark.spark.compat import arrow_type
from nbspark.spark.frames import from_frame

# Keys of a label column's metadata, for each way to match spellings other than "plain".
MATCHING_KEYS = {"folded": "nbspark.typed", "exact": "nbspark.exact"}
_FILES = "_nbspark_files"


def frame_corpus(engine: Engine, frame: DataFrame, columns: ColumnSettings, matching: str | None = None) -> Corpus:
    """A frame that `nbspark.read` returned leads back to its files, so that its text never passes through the JVM."""
    if not hasattr(frame, "mapInArrow"):
        raise InputError(f"Expected a Spark DataFrame, not {type(frame).__name__}. nbspark.read makes one.")
    corpus = FrameCorpus(engine, frame, columns, matching)
    if (behind := _behind(frame)) and (files := behind.corpus(engine, columns)):
        return _ReadCorpus(files, corpus)
    return corpus


def rows_behind(frame: DataFrame) -> Dataset | None:
    """The very rows of a frame that `nbspark.read` returned, so that a step can run in the task that reads them."""
    behind = _behind(frame)
    return behind and behind.rows()


class FilesBehind(NamedTuple):
    """The ways from a frame back to its files. Each gives None where the files would not give the same."""

    corpus: Callable[[Engine, ColumnSettings], Corpus | None]
    rows: Callable[[], Dataset | None]

    def attach(self, frame: DataFrame) -> DataFrame:
        """Any transformation of the frame makes a new one, which has no way back."""
        setattr(frame, _FILES, self)
        return frame


def _behind(frame: DataFrame) -> FilesBehind | None:
    behind = vars(frame).get(_FILES)
    return None if behind is None or frame.is_cached else behind


class FrameCorpus(Corpus):
    def __init__(self, engine: Engine, frame: DataFrame, columns: ColumnSettings, matching: str | None = None) -> None:
        schema = arrow_schema(frame)
        super().__init__(engine, Layout(columns, schema, matching or _matching(frame, schema, columns.label_col)))
        self.frame = frame

    def rows(self) -> Dataset:
        return from_frame(self.engine, self.frame, self.layout.schema)

    def documents(self, origin: bool = False) -> Dataset:
        schema = self.layout.schema
        paths = dict.fromkeys(find_path(schema, name, flag) for name, flag in self.columns.flags().items())
        wanted = self.frame.select([column(*path).alias(".".join(path)) for path in paths])
        return self._documents_from(from_frame(self.engine, wanted, arrow_schema(wanted)), origin)


class _ReadCorpus(Corpus):
    """The documents come from the files, and the rows from the frame that was read from them."""

    def __init__(self, files: Corpus, frame: FrameCorpus) -> None:
        super().__init__(frame.engine, frame.layout)
        self.files = files.files
        self._files = files
        self._frame = frame

    @property
    def label_type(self) -> LabelType:
        return self._files.label_type

    def rows(self) -> Dataset:
        return self._frame.rows()

    def documents(self, origin: bool = False) -> Dataset:
        return self._files.documents(origin)

    def notes(self) -> dict[str, int]:
        return self._files.notes()


def column(*path: str) -> Column:
    """The column of exactly this name, dots and backticks included, or the field that the path leads to."""
    return F.col(".".join("`" + name.replace("`", "``") + "`" for name in path))


def text_column(frame: DataFrame, columns: ColumnSettings) -> Column:
    """What `Layout.text_of` gives, as an expression: a string, or an array of strings if the text is tokenized."""
    layout = Layout(columns, arrow_schema(frame))
    parts = [column(*find_path(layout.schema, name, "--text-col")) for name in columns.text_col]
    if layout.is_tokenized:
        return F.concat(*(F.coalesce(part.cast(ArrayType(StringType())), F.array()) for part in parts))
    texts = [part.cast(StringType()) for part in parts]
    return texts[0] if len(texts) == 1 else F.concat_ws("\n", *texts)


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return pa.schema((field.name, _arrow_type(field.dataType)) for field in frame.schema)


def _arrow_type(kind: DataType) -> pa.DataType:
    """A type that Arrow lacks matters only if its column is used, and then an empty struct is refused."""
    with suppress(TypeError, NotImplementedError):
        return arrow_type(kind)
    fields = kind.fields if isinstance(kind, StructType) else []
    return pa.struct((field.name, _arrow_type(field.dataType)) for field in fields)


def _matching(frame: DataFrame, schema: pa.Schema, label_col: str) -> str:
    with suppress(InputError):
        metadata = frame.schema[find_path(schema, label_col, "--label-col")[0]].metadata
        return next((matching for matching, key in MATCHING_KEYS.items() if metadata.get(key)), "plain")
    return "plain"
