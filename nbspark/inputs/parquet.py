"""Parquet files, read by pyarrow."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.engine.parquet import open_parquet
from nbspark.inputs.columnar import checked_schema, opened, required_columns, runs_of, with_unique_names
from nbspark.inputs.sources import Parsed, Reader, ReadOptions, Source, batch_rows
from nbspark.inputs.widening import FITS_DOUBLE, MAX_EXACT_INTEGER, plain_type, widen, with_leaves

_BUFFER_BYTES = 2**20


def _open(stream: Any, int96_unit: str = "us") -> Any:
    return open_parquet(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit)


def _int96_columns(file: Any) -> list[str]:
    """The columns that hold times as Spark, Hive and Impala write them: in UTC, with no zone in the schema."""
    if b"ARROW:schema" in (file.metadata.metadata or {}):  # which says what the times were
        return []
    paths = [leaf.path for leaf in file.schema if leaf.physical_type == "INT96"]
    return [name for name in file.schema_arrow.names if any(f"{path}.".startswith(f"{name}.") for path in paths)]


def _schema_of(file: Any) -> pa.Schema:
    def in_utc(kind: pa.DataType) -> pa.DataType:
        return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) else kind

    schema = file.schema_arrow
    int96_columns = _int96_columns(file)
    fields = [
        field.with_type(with_leaves(field.type, in_utc)) if field.name in int96_columns else field for field in schema
    ]
    return pa.schema(fields, schema.metadata)


def _open_with_exact_times(stream: Any) -> Any:
    """INT96 times outrange Arrow's nanoseconds, and outdo its microseconds. This picks the unit that loses nothing."""
    file = _open(stream)
    names = [leaf.path for leaf in file.schema if leaf.physical_type == "INT96" and leaf.path == leaf.name]
    if not names or b"org.apache.spark.version" in (file.metadata.metadata or {}):  # Spark has only microseconds
        return file
    finer = _open(stream, "ns")
    has_nanoseconds = is_out_of_range = False
    for micros, nanos in zip(file.read(names).columns, finer.read(names).columns, strict=True):
        is_far = pc.greater(pc.abs(micros.cast(pa.int64())), 2**63 // 1000)
        differs = pc.not_equal(pc.multiply(micros.cast(pa.int64()), 1000), nanos.cast(pa.int64()))
        has_nanoseconds |= bool(pc.any(differs).as_py())
        is_out_of_range |= bool(pc.any(is_far).as_py())
    if has_nanoseconds and is_out_of_range:
        raise pa.ArrowNotImplementedError("its times have both nanoseconds and years outside 1678 to 2261")
    return finer if has_nanoseconds else file


def peek(source: Source, request: ReadOptions) -> pa.Schema:
    with opened(source) as stream:
        return checked_schema(_schema_of(_open(stream)), source, request)


def survey(source: Source, request: ReadOptions) -> pa.Schema:
    """Also notes which 64-bit integers a double could hold, in case another file has doubles in that column."""
    with opened(source) as stream:
        file = _open_with_exact_times(stream)
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        leaves = {leaf.path: at for at, leaf in enumerate(file.schema)}

        def fits_double(name: str) -> bool:
            ranges = (group.column(leaves[name]).statistics for group in groups if group.num_rows)
            return all(one and one.has_min_max and max(-one.min, one.max) <= MAX_EXACT_INTEGER for one in ranges)

        schema = _schema_of(file)
        fields = [
            one.with_metadata(FITS_DOUBLE) if one.type == pa.int64() and fits_double(one.name) else one
            for one in schema
        ]
        return checked_schema(pa.schema(fields, schema.metadata), source, request)


def read(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    with opened(source) as stream:
        file = _open(stream) if schema is None else _open_with_exact_times(stream)
        own = _schema_of(file)
        required = required_columns(own, source, request)
        int96_columns = _int96_columns(file)
        for group in range(file.num_row_groups) if source.part is None else source.part:
            metadata = file.metadata.row_group(group)
            length = batch_rows(metadata.num_rows, metadata.total_byte_size, max_rows=2**13)
            for batch in file.iter_batches(length, [group], required if schema is None else None, use_threads=False):
                columns = [
                    widen(values, plain_type(own.field(name).type), name) if name in int96_columns else values
                    for name, values in zip(batch.schema.names, batch.columns, strict=True)
                ]
                yield with_unique_names(pa.record_batch(columns, names=batch.schema.names), request)


def parts(source: Source, request: ReadOptions, size: int) -> Sequence[range]:
    """Runs of row groups."""
    with opened(source) as stream:
        return runs_of(_open(stream).num_row_groups, source, size)


READER = Reader(peek, read, survey, parts)
