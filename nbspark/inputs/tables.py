"""A pandas or Arrow table in memory, as a corpus."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.engine.seam import Batches, Dataset, Engine, Split
from nbspark.inputs.columns import header_key
from nbspark.inputs.corpus import Corpus, numbered_rows
from nbspark.inputs.layout import Layout
from nbspark.inputs.sources import SPLIT_BYTES, batch_rows, strings, whole_characters
from nbspark.inputs.widening import conform, plain_type
from nbspark.options.inputs import ColumnSettings


def is_table(data: object) -> bool:
    """Whether `table_corpus` takes it. This never imports pandas."""
    return isinstance(data, pa.Table | pa.RecordBatch) or _is_pandas(data) or hasattr(data, "__arrow_c_stream__")


def table_corpus(engine: Engine, table: Any, columns: ColumnSettings, matching: str = "plain") -> Corpus:
    """The other columns of a pandas table are converted only if its rows are asked for."""
    if _is_pandas(table):
        return TableCorpus(engine, _from_pandas(table, columns), partial(_from_pandas, table), columns, matching)
    whole = pa.table(table)
    return TableCorpus(engine, whole, lambda: whole, columns, matching)


class TableCorpus(Corpus):
    def __init__(
        self, engine: Engine, in_use: pa.Table, whole: Callable[[], pa.Table], columns: ColumnSettings, matching: str
    ) -> None:
        super().__init__(engine, Layout(columns, in_use.schema.remove_metadata(), matching))
        self._in_use = in_use
        self._whole = whole

    def rows(self) -> Dataset:
        table = self._whole()
        schema = pa.schema([(field.name, plain_type(field.type)) for field in table.schema])
        return self._scan(table, partial(_rows, schema), schema)

    def documents(self, origin: bool = False) -> Dataset:
        return self._scan(self._in_use, partial(_documents, self.layout, origin), self.layout.document_schema(origin))

    def _scan(self, table: pa.Table, read: Callable[[pa.Table, int], Batches], schema: pa.Schema) -> Dataset:
        size = table.nbytes
        length = batch_rows(table.num_rows, size, SPLIT_BYTES, max_rows=table.num_rows)
        starts = range(0, table.num_rows, length)
        splits = [Split(partial(read, table.slice(start, length), start), size // len(starts)) for start in starts]
        return self.engine.scan(splits, schema)


def _batches(table: pa.Table) -> list[pa.RecordBatch]:
    return table.to_batches(batch_rows(table.num_rows, table.nbytes))


def _rows(schema: pa.Schema, table: pa.Table, before: int) -> Iterator[pa.RecordBatch]:
    return (conform(batch, schema) for batch in _batches(table))


def _documents(layout: Layout, origin: bool, table: pa.Table, before: int) -> Iterator[pa.RecordBatch]:
    for batch in _batches(table):
        yield layout.documents_of(batch, numbered_rows("row ", before, batch.num_rows) if origin else None)
        before += batch.num_rows


def _is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def _from_pandas(frame: Any, columns: ColumnSettings | None = None) -> pa.Table:
    """With `columns`, the others are left null, and so keep only their names."""
    names = [str(name) for name in frame.columns]
    wanted = [f"{header_key(name)}." for name in (columns.flags() if columns else names)]
    is_used = [any(one.startswith(f"{header_key(name)}.") for one in wanted) for name in names]
    arrays = [_from_series(frame.iloc[:, at]) if used else pa.nulls(len(frame)) for at, used in enumerate(is_used)]
    return pa.table(arrays, names=names)


def _from_series(series: Any) -> pa.Array:
    """A column that mixes kinds of values becomes text, or lists of text if some of its values are lists."""

    def is_many(value: object) -> bool:
        return isinstance(value, list | tuple | set | np.ndarray)

    try:
        return pa.array(series, from_pandas=True)
    except pa.ArrowException, UnicodeEncodeError, OverflowError:
        values = series.astype(object).where(series.notna(), None).tolist()
    if not any(map(is_many, values)):
        return strings([None if value is None else str(value) for value in values])
    lists = (None if value is None else value if is_many(value) else [value] for value in values)
    return pa.array([None if one is None else [whole_characters(str(item)) for item in one] for one in lists])
