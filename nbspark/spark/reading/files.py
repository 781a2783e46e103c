"""Files on Spark: those that only Spark can reach, and any files as a DataFrame."""

from collections.abc import Sequence
from functools import cached_property, partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame

from nbspark.engine.seam import Dataset
from nbspark.files.locations import is_remote
from nbspark.inputs import json_records, scanning
from nbspark.inputs.columns import path_to
from nbspark.inputs.formats import JSON_FORMATS
from nbspark.inputs.layout import Layout
from nbspark.inputs.listing import InputFile
from nbspark.inputs.reading import FileCorpus
from nbspark.inputs.sources import SPLIT_BYTES, Source
from nbspark.inputs.widening import plain_type
from nbspark.spark.datasets import SparkDataset
from nbspark.spark.engine import SparkEngine
from nbspark.spark.frames import from_frame, to_frame
from nbspark.spark.reading import native
from nbspark.spark.reading.fetching import Fetcher, arrived, for_workers

MAX_NATIVE_SCANS = 64  # Spark reads the largest file first, unless each has a scan of its own


class SparkFileCorpus(FileCorpus):
    engine: SparkEngine

    @cached_property
    def input_files(self) -> dict[str, InputFile]:
        return {file.name: file for files in self.listing.files for file in files}

    @cached_property
    def is_remote(self) -> bool:
        return any(is_remote(source.name) for source in self.sources)

    def documents(self, origin: bool = False) -> Dataset:
        """Spark reads only the wanted columns of remote Parquet and ORC, and splits large files."""
        if self.is_remote and not origin and all(source.format in native.FORMATS for source in self.sources):
            wanted = self.top_level_schema(self.peeked[0][1])
            if (frame := self.native_frame(wanted, {source.name: own for source, own in self.peeked})) is not None:
                return self._documents_from(from_frame(self.engine, frame, wanted), origin)
        return super().documents(origin)

    def top_level_schema(self, own: pa.Schema) -> pa.Schema:
        """The columns, of a file or of the paths, that hold the text, the label and the weight."""
        fields = [*own, *(field for field in self.from_paths if field.name not in own.names)]
        names = {path[0] for name in self.columns.flags() if (path := path_to(fields, name))}
        return pa.schema((field.name, plain_type(field.type)) for field in fields if field.name in names)

    def native_frame(self, schema: pa.Schema, file_schemas: dict[str, pa.Schema], *more: Column) -> DataFrame | None:
        """These columns and any more, in any order, if Spark's own reader gives the same values as ours."""
        if not self._can_read_natively(schema, file_schemas):
            return None
        files = [(source, self.input_files[source.name]) for source in self.sources]
        return native.load(self.engine.spark, files, schema, *more)

    def frame(self, schema: pa.Schema, *, in_order: bool) -> DataFrame:
        """Some columns of `rows`, with the labels cleaned."""
        is_few = len(self.sources) <= MAX_NATIVE_SCANS
        if self._can_read_natively(schema, self.surveys) and (is_few or not in_order):
            files = [(source, self.input_files[source.name]) for source in self.sources]
            scans = [[file] for file in files] if in_order else [files]
            return native.union([native.load(self.engine.spark, scan, schema) for scan in scans])
        rows = self.some_rows(schema, self.sources, apart=in_order and self.is_remote)
        return to_frame(self.with_clean_labels(rows))

    def some_rows(self, schema: pa.Schema, sources: Sequence[Source], *, apart: bool) -> Dataset:
        """Some columns of `rows`, from some of the files. `apart` gives each file partitions of its own."""
        in_parts = scanning.ORIGIN not in schema.names and not self.is_remote
        return self._scan(self._rows_work(schema), schema, sources, in_order=apart, in_parts=in_parts)

    def with_clean_labels(self, rows: Dataset) -> Dataset:
        """With null for each label that stands for none."""
        return rows.map_batches(partial(_with_clean_labels, self.layout), rows.schema)

    def _can_read_natively(self, schema: pa.Schema, file_schemas: dict[str, pa.Schema]) -> bool:
        if self.request.settings.label_from or self.layout.no_label is not None or scanning.ORIGIN in schema.names:
            return False
        return all(
            one.name in file_schemas and native.can_read(one, file_schemas[one.name], schema) for one in self.sources
        )

    def _scan(
        self,
        work: scanning.Work,
        schema: pa.Schema,
        sources: Sequence[Source],
        *,
        in_order: bool = False,
        in_parts: bool = True,
    ) -> Dataset:
        if not any(is_remote(source.name) for source in sources):
            return super()._scan(work, schema, sources, in_order=in_order, in_parts=in_parts)
        fetcher = Fetcher(self.engine.spark, {name: file.location for name, file in self.input_files.items()})
        size = sum(source.size for source in sources)
        if in_order:
            groups = self._groups(sources, in_order=True, in_parts=False)
            pieces = SparkDataset(self.engine, fetcher.in_order(groups))
            pieces.partitions = len(groups)
        else:
            frame = fetcher.in_any_order(sources, lambda source: in_parts and self._can_split(source))
            pieces = SparkDataset(self.engine, frame)
            pieces.partitions = max(self.engine.parallelism, size // (4 * SPLIT_BYTES))
        pieces.input_size = size
        by_name = self.engine.share(for_workers(sources))
        return pieces.map(lambda batches: work(arrived(by_name(), batches)), schema)

    def _can_split(self, source: Source) -> bool:
        return source.format in JSON_FORMATS and bool(json_records.parts(source, self.request, SPLIT_BYTES))

    def _parts(self, source: Source, size: int) -> list[Source]:
        """Beside remote files, local ones are read whole too."""
        return [source] if self.is_remote else super()._parts(source, size)


def _with_clean_labels(layout: Layout, batch: pa.RecordBatch) -> pa.RecordBatch:
    path = path_to(batch.schema, layout.columns.label_col)
    named = zip(batch.schema.names, batch.columns, strict=True)
    columns = [layout.clean_labels(values) if (name,) == path else values for name, values in named]
    return pa.RecordBatch.from_arrays(columns, schema=batch.schema)
