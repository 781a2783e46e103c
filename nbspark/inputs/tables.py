"""A pandas or Arrow table in memory, as a corpus."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from nbspark.engine.seam import Batches, Dataset, Engine, Split
from nbspark.errors import InputError, printable
from nbspark.inputs.columns import find_column, header_key
from nbspark.inputs.corpus import Corpus, numbered_rows
from nbspark.inputs.layout import Layout
from nbspark.inputs.sources import SPLIT_BYTES, batch_rows, strings
from nbspark.inputs.widening import conform, plain_type
from nbspark.options.inputs import ColumnSettings


def is_table(data: object) -> bool:
    """Whether `table_corpus` takes it. This never imports pandas."""
    return isinstance(data, pa.Table | pa.RecordBatch) or _is_pandas(data) or hasattr(data, "__arrow_c_stream__")


def table_corpus(engine: Engine, table: Any, columns: ColumnSettings, matching: str = "plain") -> Corpus:
    """Of a pandas table only the columns in use are kept, because the others may hold what Arrow cannot."""
    if _is_pandas(table):
        table = _from_pandas(table, columns)
    elif isinstance(table, pa.RecordBatch):
        table = pa.Table.from_batches([table])
    return TableCorpus(engine, pa.table(table), columns, matching)


class TableCorpus(Corpus):
    def __init__(self, engine: Engine, table: pa.Table, columns: ColumnSettings, matching: str) -> None:
        super().__init__(engine, Layout(columns, table.schema.remove_metadata(), matching))
        self.table = table

    def rows(self) -> Dataset:
        schema = pa.schema([(field.name, plain_type(field.type)) for field in self.table.schema])
        return self._scan(partial(_rows, schema), schema)

    def documents(self, origin: bool = False) -> Dataset:
        return self._scan(partial(_documents, self.layout, origin), self.layout.document_schema(origin))

    def _scan(self, read: Callable[[pa.Table, int], Batches], schema: pa.Schema) -> Dataset:
        size = self.table.nbytes
        length = batch_rows(self.table.num_rows, size, SPLIT_BYTES, max_rows=self.table.num_rows)
        starts = range(0, self.table.num_rows, length)
        splits = [Split(partial(read, self.table.slice(start, length), start), size // len(starts)) for start in starts]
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
    return any(kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas") for kind in type(data).__mro__)


def _from_pandas(frame: Any, columns: ColumnSettings) -> pa.Table:
    names = [str(name) for name in frame.columns]
    arrays = {}
    for wanted, flag in columns.flags().items():
        outer = next((name for name in names if header_key(wanted).startswith(header_key(name) + ".")), None)
        is_nested = outer is not None and header_key(wanted) not in map(header_key, names)
        at = find_column(names, outer if outer and is_nested else wanted, flag, "The table")
        arrays[names[at]] = _from_series(frame.iloc[:, at], names[at])
    return pa.table(arrays)


def _from_series(series: Any, name: str) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, UnicodeEncodeError, OverflowError) as error:
        values = series.astype(object).where(series.notna(), None).tolist()
        if not all(value is None or isinstance(value, str | int | float) for value in values):
            raise InputError(f"Column {name!r} mixes values of several kinds ({printable(str(error))}).") from None
        return strings([None if value is None else str(value) for value in values])
