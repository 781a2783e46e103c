"""Documents as the workflows see them, whether they come from files, a table in memory or a DataFrame."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.engine.seam import Batches, Dataset, Engine
from nbspark.errors import InputError
from nbspark.files.locations import Location
from nbspark.inputs.layout import Layout
from nbspark.labels.spelling import LabelType
from nbspark.options.inputs import ColumnSettings
from nbspark.options.tokens import TokenSettings

BAD_ROWS = pa.schema({"file": pa.string(), "line": pa.int64(), "problem": pa.string(), "row": pa.string()})


class Corpus(ABC):
    """Nothing is read until one of its datasets is computed, and malformed rows are met only then."""

    files: Sequence[Location] = ()  # every file that is read

    def __init__(self, engine: Engine, layout: Layout) -> None:
        self.engine = engine
        self.layout = layout

    @property
    def columns(self) -> ColumnSettings:
        return self.layout.columns

    @property
    def label_type(self) -> LabelType:
        return self.layout.label_type

    @property
    def is_tokenized(self) -> bool:
        return self.layout.is_tokenized

    @property
    def is_weighted(self) -> bool:
        return self.columns.weight_col is not None

    @property
    def shards(self) -> list[str] | None:
        """The file that each partition of `rows` and `json_lines` comes from, where each comes from one."""
        return None

    def check_tokenizer(self, tokens: TokenSettings) -> None:
        if self.is_tokenized and tokens.tokenizer != "tokens":
            raise InputError(
                f"The text column holds arrays of tokens, but the {tokens.tokenizer} tokenizer takes text."
            )

    @abstractmethod
    def rows(self) -> Dataset:
        """Every row and column, in order, with the values unchanged."""

    @abstractmethod
    def documents(self, origin: bool = False) -> Dataset:
        """The `text`, the spelled `label` and any `weight` of each row. `origin` adds where each row came from."""

    def json_lines(self, reserved: Collection[str] = ()) -> Dataset | None:
        """Each `record` as it came, and its `text`, if the input is all JSON Lines. A reserved key is an error."""
        return None

    def bad_rows(self) -> Dataset:
        """The malformed rows that --skip-bad-rows goes past. This reads the input again."""
        return self.engine.scan([], BAD_ROWS)

    def notes(self) -> dict[str, int]:
        """What reading met or passed over, for the summary."""
        return {}

    def _documents_from(self, rows: Dataset, origin: bool) -> Dataset:
        """For rows that belong to no file, whose origin is their place in their partition."""
        step = partial(_to_documents, self.layout, origin)
        return rows.map_numbered(step, self.layout.document_schema(origin))


def numbered_rows(prefix: str, before: int, count: int) -> pa.Array:
    """The origins of `count` rows that follow `before` others. Rows are numbered from 1."""
    numbers = pa.array(np.arange(before + 1, before + count + 1)).cast(pa.string())
    return pc.binary_join_element_wise(prefix, numbers, "")


def _to_documents(layout: Layout, origin: bool, partition: int, batches: Batches) -> Iterator[pa.RecordBatch]:
    before = 0
    for batch in batches:
        origins = numbered_rows(f"partition {partition}, row ", before, batch.num_rows) if origin else None
        yield layout.documents_of(batch, origins)
        before += batch.num_rows
