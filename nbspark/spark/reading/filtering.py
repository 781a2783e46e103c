"""Files with a --where condition, which Spark evaluates."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from nbspark.engine.seam import Batches, Dataset
from nbspark.files.locations import canonical
from nbspark.inputs.columns import path_to
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.layout import Layout
from nbspark.inputs.scanning import ORIGIN
from nbspark.inputs.sources import Source
from nbspark.inputs.widening import conform, with_leaves
from nbspark.spark.frames import from_frame, to_frame
from nbspark.spark.reading import native
from nbspark.spark.reading.catalog import filtered
from nbspark.spark.reading.files import SparkFileCorpus

_FILE = "_nbspark_file"


class FilteredCorpus(Corpus):
    """Only columns that the condition may name take on Spark's types, so that no other is altered or refused."""

    def __init__(self, corpus: SparkFileCorpus, condition: str) -> None:
        super().__init__(corpus.engine, corpus.layout)
        self.files = corpus.files
        self.corpus = corpus
        self.condition = condition
        # The columns that the condition may name.
        self.tested = pa.schema(field for field in corpus.schema if field.name.casefold() in condition.casefold())
        no_rows = self.engine.scan([], self.tested.append(pa.field(ORIGIN, pa.string())))
        filtered(to_frame(no_rows), condition, corpus.schema.names)  # which fails now if the condition is wrong

    def documents(self, origin: bool = False) -> Dataset:
        wanted = self.corpus.top_level_schema(self.corpus.schema)
        fields = [*wanted, *(field for field in self.tested if field.name not in wanted.names)]
        schema = pa.schema([*fields, (ORIGIN, pa.string())] if origin else fields)
        frame = filtered(self.corpus.frame(schema, in_order=False), self.condition)
        step = partial(_documents, self.layout, origin)
        return from_frame(self.engine, frame, schema).map(step, self.layout.document_schema(origin))

    def rows(self) -> Dataset:
        schema = self.corpus.schema
        carried = pa.schema(field if field.name in self.tested.names else _carrier(field) for field in schema)
        rows = self.corpus.some_rows(schema, self._sources_with_matches(), apart=True)
        if path_to(self.tested, self.columns.label_col):
            rows = self.corpus.with_clean_labels(rows)
        frame = filtered(to_frame(rows.map_batches(partial(conform, schema=carried), carried)), self.condition)
        return from_frame(self.engine, frame, carried).map_batches(partial(conform, schema=schema), schema)

    def bad_rows(self) -> Dataset:
        return self.corpus.bad_rows()

    def notes(self) -> dict[str, int]:
        return self.corpus.notes()

    def _sources_with_matches(self) -> Sequence[Source]:
        """Among folders such as day=2024-05-01, Spark finds the files that matter without reading the others."""
        sources = self.corpus.sources
        tests_folder_column = set(self.tested.names) & set(self.corpus.from_paths.names)
        file = native.file_path().alias(_FILE)
        frame = self.corpus.native_frame(self.tested, self.corpus.surveys, file) if tests_folder_column else None
        if frame is None:
            return sources
        found = {canonical(row[0]) for row in frame.where(self.condition).select(_FILE).distinct().collect()}
        return [one for one in sources if canonical(self.corpus.input_files[one.name].location.uri) in found]


def _carrier(field: pa.Field) -> pa.Field:
    """Times go through Spark as whole numbers, which keeps their nanoseconds."""

    def carrier(kind: pa.DataType) -> pa.DataType:
        if not pa.types.is_temporal(kind) or pa.types.is_interval(kind):
            return kind
        return pa.int64() if kind.bit_width == 64 else pa.int32()

    return field.with_type(with_leaves(field.type, carrier))


def _documents(layout: Layout, origin: bool, batches: Batches) -> Iterator[pa.RecordBatch]:
    return (layout.documents_of(batch, batch.column(ORIGIN) if origin else None) for batch in batches)
