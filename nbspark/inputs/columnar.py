"""Parquet, ORC and Arrow files, read by pyarrow."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.engine.parquet import open_parquet
from nbspark.errors import InputError, printable
from nbspark.inputs.columns import find_path, unique_names
from nbspark.inputs.compression import is_damage, seekable
from nbspark.inputs.sources import Parsed, Reader, ReadOptions, Source, batch_rows
from nbspark.inputs.widening import FITS_DOUBLE, MAX_EXACT_INTEGER, plain_type, widen, with_leaves

_BUFFER_BYTES = 2**20
_CHECKS_ORC_TIMES = 27  # this version of pyarrow is known to refuse a time that it cannot hold


def unlabelled_number(schema: pa.Schema, label_col: str) -> int | None:
    """Hugging Face's datasets mark a column of classes as ClassLabel, and write -1 in it for no label."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return -1 if features[find_path(schema, label_col, "")[0]]["_type"] == "ClassLabel" else None
    except (KeyError, TypeError, ValueError):
        return None


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    with seekable(source) as stream:
        try:
            yield stream
        except Exception as error:
            if not is_damage(error):
                raise
            cause = printable(str(error).strip()[:200])
            if isinstance(error, pa.ArrowNotImplementedError) or re.search("ncrypted|out of range for nano", cause):
                problem = f"is {source.format} in a form that pyarrow does not read ({cause}). Write it again"
            else:
                problem = f"is damaged, incomplete or not {source.format} ({cause}). Copy it again"
            raise InputError(f"{printable(source.name)} {problem}, or set --format.") from error


def _checked(schema: pa.Schema, source: Source, request: ReadOptions) -> pa.Schema:
    """The schema with a name of its own for each column. The required columns must be there."""
    _required_columns(schema, source, request)
    names = unique_names(schema.names, first=request.settings.flags())
    return pa.schema([field.with_name(name) for field, name in zip(schema, names, strict=True)], schema.metadata)


def _required_columns(schema: pa.Schema, source: Source, request: ReadOptions) -> list[str]:
    required = request.required(source).items()
    return list(dict.fromkeys(find_path(schema, name, flag, printable(source.name))[0] for name, flag in required))


def _renamed(batch: pa.RecordBatch, request: ReadOptions) -> pa.RecordBatch:
    return pa.record_batch(batch.columns, names=unique_names(batch.schema.names, first=request.settings.flags()))


def _in_batches(batch: pa.RecordBatch, request: ReadOptions) -> Iterator[pa.RecordBatch]:
    length = batch_rows(batch.num_rows, batch.nbytes)
    batch = _renamed(batch, request)
    return (batch.slice(start, length) for start in range(0, batch.num_rows, length))


def _parquet_file(stream: Any, int96_unit: str = "us") -> Any:
    return open_parquet(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit)


def _int96_columns(file: Any) -> list[str]:
    """The columns that hold times as Spark, Hive and Impala write them: in UTC, with no zone in the schema."""
    if b"ARROW:schema" in (file.metadata.metadata or {}):  # which says what the times were
        return []
    paths = [leaf.path for leaf in file.schema if leaf.physical_type == "INT96"]
    return [name for name in file.schema_arrow.names if any(f"{path}.".startswith(f"{name}.") for path in paths)]


def _parquet_schema(file: Any) -> pa.Schema:
    def in_utc(kind: pa.DataType) -> pa.DataType:
        return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) else kind

    schema, instants = file.schema_arrow, _int96_columns(file)
    fields = [field.with_type(with_leaves(field.type, in_utc)) if field.name in instants else field for field in schema]
    return pa.schema(fields, schema.metadata)


def _exact_parquet_file(stream: Any) -> Any:
    """INT96 times outrange Arrow's nanoseconds, and outdo its microseconds. This picks the unit that loses nothing."""
    file = _parquet_file(stream)
    names = [leaf.path for leaf in file.schema if leaf.physical_type == "INT96" and leaf.path == leaf.name]
    if not names or b"org.apache.spark.version" in (file.metadata.metadata or {}):  # Spark has only microseconds
        return file
    finer = _parquet_file(stream, "ns")
    has_nanoseconds = is_out_of_range = False
    for micros, nanos in zip(file.read(names).columns, finer.read(names).columns, strict=True):
        is_far = pc.greater(pc.abs(micros.cast(pa.int64())), 2**63 // 1000)
        differs = pc.not_equal(pc.multiply(micros.cast(pa.int64()), 1000), nanos.cast(pa.int64()))
        has_nanoseconds |= bool(pc.any(differs).as_py())
        is_out_of_range |= bool(pc.any(is_far).as_py())
    if has_nanoseconds and is_out_of_range:
        raise pa.ArrowNotImplementedError("its times have both nanoseconds and years outside 1678 to 2261")
    return finer if has_nanoseconds else file


def _peek_parquet(source: Source, request: ReadOptions) -> pa.Schema:
    with _opened(source) as stream:
        return _checked(_parquet_schema(_parquet_file(stream)), source, request)


def _survey_parquet(source: Source, request: ReadOptions) -> pa.Schema:
    """Also notes which 64-bit integers a double could hold, in case another file has doubles in that column."""
    with _opened(source) as stream:
        file = _exact_parquet_file(stream)
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        leaves = {leaf.path: at for at, leaf in enumerate(file.schema)}

        def is_small(name: str) -> bool:
            ranges = (group.column(leaves[name]).statistics for group in groups if group.num_rows)
            return all(one and one.has_min_max and max(-one.min, one.max) <= MAX_EXACT_INTEGER for one in ranges)

        schema = _parquet_schema(file)
        fields = [
            one.with_metadata(FITS_DOUBLE) if one.type == pa.int64() and is_small(one.name) else one for one in schema
        ]
        return _checked(pa.schema(fields, schema.metadata), source, request)


def _read_parquet(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    with _opened(source) as stream:
        file = _parquet_file(stream) if schema is None else _exact_parquet_file(stream)
        own = _parquet_schema(file)
        required = _required_columns(own, source, request)
        instants = _int96_columns(file)
        for group in range(file.num_row_groups) if source.part is None else source.part:
            metadata = file.metadata.row_group(group)
            length = batch_rows(metadata.num_rows, metadata.total_byte_size, max_rows=2**13)
            for batch in file.iter_batches(length, [group], required if schema is None else None, use_threads=False):
                columns = [
                    widen(values, plain_type(own.field(name).type), name) if name in instants else values
                    for name, values in zip(batch.schema.names, batch.columns, strict=True)
                ]
                yield _renamed(pa.record_batch(columns, names=batch.schema.names), request)


def _parquet_parts(source: Source, request: ReadOptions, size: int) -> Sequence[range]:
    """Runs of row groups."""
    with _opened(source) as stream:
        return _runs(_parquet_file(stream).num_row_groups, source, size)


def _runs(count: int, source: Source, size: int) -> Sequence[range]:
    length = batch_rows(count, source.size, size)
    return [range(start, min(start + length, count)) for start in range(0, count, length)]


def _orc_file(stream: Any) -> Any:
    from pyarrow import orc

    return orc.ORCFile(stream)


def _peek_orc(source: Source, request: ReadOptions) -> pa.Schema:
    with _opened(source) as stream:
        return _checked(_orc_file(stream).schema, source, request)


def _read_orc(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    with _opened(source) as stream:
        file = _orc_file(stream)
        required = _required_columns(file.schema, source, request)
        can_select = schema is None and "." not in "".join(required)  # ORC would take a dot for nesting
        columns = required if can_select else None
        for stripe in range(file.nstripes) if source.part is None else source.part:
            batch = file.read_stripe(stripe, columns)
            if pa.cpp_version_info.major < _CHECKS_ORC_TIMES:
                _refuse_nanoseconds(batch)
            yield from _in_batches(batch, request)


def _refuse_nanoseconds(batch: pa.RecordBatch) -> None:
    """Older pyarrow wraps a time outside its range around, and stray nanoseconds are the only trace of that."""

    def in_microseconds(kind: pa.DataType) -> pa.DataType:
        return pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else kind

    for field, values in zip(batch.schema, batch.columns, strict=True):
        widen(values, with_leaves(field.type, in_microseconds), field.name)


def _orc_parts(source: Source, request: ReadOptions, size: int) -> Sequence[range]:
    """Runs of stripes."""
    with _opened(source) as stream:
        return _runs(_orc_file(stream).nstripes, source, size)


def _arrow_batches(stream: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Arrow has two forms: a file, which Feather is, and a stream, which Hugging Face's datasets save."""
    is_file = stream.read(6) == b"ARROW1"
    stream.seek(0)
    if not is_file:
        reader = pa.ipc.open_stream(stream)
        return reader.schema, iter(reader)
    file = pa.ipc.open_file(stream)
    return file.schema, map(file.get_batch, range(file.num_record_batches))


def _peek_arrow(source: Source, request: ReadOptions) -> pa.Schema:
    with _opened(source) as stream:
        return _checked(_arrow_batches(stream)[0], source, request)


def _read_arrow(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    with _opened(source) as stream:
        for batch in _arrow_batches(stream)[1]:
            batch.validate(full=True)  # Arrow maps the stored bytes as they are, so damage would reach the kernels
            yield from _in_batches(batch, request)


PARQUET_READER = Reader(_peek_parquet, _read_parquet, _survey_parquet, _parquet_parts)
ORC_READER = Reader(_peek_orc, _read_orc, parts=_orc_parts)
ARROW_READER = Reader(_peek_arrow, _read_arrow)
