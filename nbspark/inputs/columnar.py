"""ORC and Arrow files, read by pyarrow, and the steps that they share with Parquet."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
lazy from pyarrow import orc

from nbspark.errors import InputError, printable
from nbspark.inputs.columns import find_path, unique_names
from nbspark.inputs.compression import is_damage, seekable
from nbspark.inputs.sources import Parsed, Reader, ReadOptions, Source, batch_rows


def unlabelled_number(schema: pa.Schema, label_col: str) -> int | None:
    """Hugging Face's datasets mark a column of classes as ClassLabel, and write -1 in it for no label."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return -1 if features[find_path(schema, label_col, "")[0]]["_type"] == "ClassLabel" else None
    except KeyError, TypeError, ValueError:
        return None


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    """The file as a stream. Inside the block, pyarrow's complaints about its bytes become an InputError."""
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


def checked_schema(schema: pa.Schema, source: Source, request: ReadOptions) -> pa.Schema:
    """The schema with a name of its own for each column. The required columns must be there."""
    required_columns(schema, source, request)
    names = unique_names(schema.names, first=request.settings.flags())
    return pa.schema([field.with_name(name) for field, name in zip(schema, names, strict=True)], schema.metadata)


def required_columns(schema: pa.Schema, source: Source, request: ReadOptions) -> list[str]:
    required = request.required(source).items()
    return list(dict.fromkeys(find_path(schema, name, flag, printable(source.name))[0] for name, flag in required))


def with_unique_names(batch: pa.RecordBatch, request: ReadOptions) -> pa.RecordBatch:
    return pa.record_batch(batch.columns, names=unique_names(batch.schema.names, first=request.settings.flags()))


def _in_batches(batch: pa.RecordBatch, request: ReadOptions) -> Iterator[pa.RecordBatch]:
    length = batch_rows(batch.num_rows, batch.nbytes)
    batch = with_unique_names(batch, request)
    return (batch.slice(start, length) for start in range(0, batch.num_rows, length))


def runs_of(count: int, source: Source, size: int) -> Sequence[range]:
    """The file's `count` row groups or stripes, in runs of about `size` bytes."""
    length = batch_rows(count, source.size, size)
    return [range(start, min(start + length, count)) for start in range(0, count, length)]


def _orc_file(stream: Any) -> Any:
    return orc.ORCFile(stream)


def _peek_orc(source: Source, request: ReadOptions) -> pa.Schema:
    with opened(source) as stream:
        return checked_schema(_orc_file(stream).schema, source, request)


def _read_orc(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    with opened(source) as stream:
        file = _orc_file(stream)
        required = required_columns(file.schema, source, request)
        can_select = schema is None and "." not in "".join(required)  # ORC would take a dot for nesting
        columns = required if can_select else None
        for stripe in range(file.nstripes) if source.part is None else source.part:
            yield from _in_batches(file.read_stripe(stripe, columns), request)


def _orc_parts(source: Source, request: ReadOptions, size: int) -> Sequence[range]:
    """Runs of stripes."""
    with opened(source) as stream:
        return runs_of(_orc_file(stream).nstripes, source, size)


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
    with opened(source) as stream:
        return checked_schema(_arrow_batches(stream)[0], source, request)


def _read_arrow(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    with opened(source) as stream:
        for batch in _arrow_batches(stream)[1]:
            batch.validate(full=True)  # Arrow maps the stored bytes as they are, so damage would reach the kernels
            yield from _in_batches(batch, request)


ORC_READER = Reader(_peek_orc, _read_orc, parts=_orc_parts)
ARROW_READER = Reader(_peek_arrow, _read_arrow)
