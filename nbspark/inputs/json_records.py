"""JSON as columns.

Training and filtering need only a few fields, whose types the top of the file gives. Arrow parses those quickly.
A block that it refuses goes to Python's parser, which knows what is wrong with it, and which also reads all columns.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.errors import InputError, listed, printable
from nbspark.inputs.columns import ColumnPath, field_at, find_path, header_key, path_to, unique_names, values_of
from nbspark.inputs.compression import compression_of, explained_for
from nbspark.inputs.decoding import SAMPLE_BYTES, Block, LineCounter, blocks, is_plain_utf8
from nbspark.inputs.json_syntax import Record, Records, is_json_lines, parse_line, records, records_in
from nbspark.inputs.json_types import array_of, field_of
from nbspark.inputs.sources import BadRow, Parsed, Reader, ReadOptions, Source, whole_characters
from nbspark.inputs.spans import as_array, line_spans, strings_at
from nbspark.inputs.widening import common_field, is_list

RECORD = "\0record"  # the column that holds each line as it came; no key of a user's is named so
_KEYS = b"nbspark.keys"  # in the metadata of a schema: the key that each column comes from
_MAX_PEEKED_RECORDS = 200_000  # in search of a required key


def peek(source: Source, request: ReadOptions) -> pa.Schema | None:
    whole_file = replace(source, part=None, format="jsonl") if source.part is not None else source
    return _typed(records(whole_file, request, SAMPLE_BYTES), source, request, stops_early=True)


def survey(source: Source, request: ReadOptions) -> pa.Schema | None:
    """Every key of the file, so that a late one is not lost."""
    return _typed(records(source, request), source, request, stops_early=False)


def read(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    if schema is None and is_json_lines(source, request):
        yield from read_lines(source, request)
        return
    found: Iterable[list[Record] | BadRow] = records(source, request)
    if schema is None:
        found = list(found)
        top = _typed(iter(found), source, request, stops_early=True)
        wanted = _WantedFields(top, source, request) if top else None
        yield from (one if isinstance(one, BadRow) else wanted.of(one) for one in found if one)  # type: ignore[union-attr]
        return
    for batch in found:
        if isinstance(batch, BadRow):
            yield batch
        elif batch:
            yield _all_columns(batch, schema, request)


def read_lines(source: Source, request: ReadOptions, reserved: Collection[str] | None = None) -> Parsed:
    """The required fields of JSON Lines. With `reserved`, which no record may have as keys, also each line."""
    top = peek(source, request)
    wanted = _WantedFields(top, source, request, reserved or ()) if top else None
    counter = LineCounter(source, request.settings)
    for block in blocks(source, request.settings):
        starts, ends = line_spans(block.content, trimmed=True)
        if wanted and (batch := wanted.parse_quickly(block, starts, ends)) is not None:
            yield batch if reserved is None else _with_lines(batch, strings_at(block.content, starts, ends))
            continue
        good_lines: list[bytes] = []
        for found in records_in(block, counter, good_lines):
            if isinstance(found, BadRow):
                yield found
            elif found and wanted:
                batch = wanted.of(found)
                yield batch if reserved is None else _with_lines(batch, pa.array(good_lines, pa.string()))


def parts(source: Source, request: ReadOptions, size: int) -> Sequence[range]:
    """Runs of bytes, where a line can be found from anywhere in the file."""
    with explained_for(source.name), source.open() as stored:
        is_compressed = compression_of(source.name, stored) is not None
    settings = request.settings
    if is_compressed or settings.skip_rows or not is_plain_utf8(settings) or not is_json_lines(source, request):
        return []
    return [range(start, min(start + size, source.size)) for start in range(0, source.size, size)]


READER = Reader(peek, read, survey, parts)


class _WantedFields:
    """The text, label and weight of one file's records, each as a column named by its dotted path."""

    def __init__(self, top: pa.Schema, source: Source, request: ReadOptions, reserved: Collection[str] = ()) -> None:
        self.path = printable(source.name)
        self.reserved = reserved
        self.label = path_to(top, request.settings.label_col)
        self.takes_lists = request.settings.label_sep is not None
        paths = (find_path(top, name, flag, self.path) for name, flag in request.required(source).items())
        self.fields = {path: field_at(top, path) for path in paths}
        self.schema = pa.schema([*_nested(self.fields), *((name, pa.null()) for name in reserved)])

    def parse_quickly(self, block: Block, starts: np.ndarray, ends: np.ndarray) -> pa.RecordBatch | None:
        """None unless each line is one valid object, whose fields have the expected types."""
        from pyarrow import json as arrow_json

        data = as_array(block.content)
        if not len(starts) or (data[starts] != ord("{")).any() or (data[ends - 1] != ord("}")).any():
            return None
        reading = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        parsing = arrow_json.ParseOptions(explicit_schema=self.schema, unexpected_field_behavior="ignore")
        try:
            table = arrow_json.read_json(pa.BufferReader(block.content), reading, parsing)
            table.validate(full=True)
        except pa.ArrowException:
            return None
        if table.num_rows != len(starts):
            return None
        (parsed,) = table.combine_chunks().to_batches()
        columns = {".".join(path): values_of(parsed, ".".join(path)) for path in self.fields}
        for path, values in zip(self.fields, columns.values(), strict=True):
            for row in pc.indices_nonzero(values.is_null()).to_pylist() if values.null_count else ():
                self._value_at(parse_line(block.content[starts[row] : ends[row]]), path)  # it may be spelled otherwise
        return pa.RecordBatch.from_pydict(columns)

    def of(self, found: list[Record]) -> pa.RecordBatch:
        if taken := [key for key in self.reserved if any(key in record for record in found)]:
            raise InputError(f"The input already has: {listed(taken)}. Set --prefix, such as nb_.")
        return pa.RecordBatch.from_pydict({".".join(path): self._column(found, path) for path in self.fields})

    def _column(self, found: list[Record], path: ColumnPath) -> pa.Array:
        """Where a value does not suit the type that the top of the file gave, the values are written as text."""
        values = [self._value_at(record, path) for record in found]
        expected = self.fields[path]
        if path == self.label and any(isinstance(value, list) for value in values):
            if not (is_list(expected.type) or self.takes_lists):
                raise InputError(
                    f"{self.path} starts with single labels and goes on with lists of them. Write every label as a "
                    "list, or set --label-sep to a character that no label holds."
                )
            values = _as_lists(values)
            expected = expected if is_list(expected.type) else expected.with_type(pa.list_(pa.string()))
        kind = common_field(expected, field_of(expected.name, values), mixed_as_text=True).type
        if kind != expected.type and not pa.types.is_null(expected.type):
            kind = pa.list_(pa.string()) if is_list(kind) else pa.string()
        return array_of(values, kind)

    def _value_at(self, value: Any, path: ColumnPath) -> Any:
        for key in path:
            if not isinstance(value, dict):
                return None
            if key not in value:
                _check_spellings([key, *value], [key], self.path)
            value = value.get(key)
        return value


def _nested(fields: dict[ColumnPath, pa.Field]) -> list[pa.Field]:
    """The fields, within structs as their paths say."""
    nested = []
    for name in dict.fromkeys(path[0] for path in fields):
        inner = {path[1:]: field for path, field in fields.items() if path[0] == name}
        nested.append(inner[()] if () in inner else pa.field(name, pa.struct(_nested(inner))))
    return nested


def _with_lines(batch: pa.RecordBatch, lines: pa.Array) -> pa.RecordBatch:
    return pa.record_batch([*batch.columns, lines], names=[*batch.schema.names, RECORD])


def _typed(found: Records, source: Source, request: ReadOptions, *, stops_early: bool) -> pa.Schema | None:
    """The keys and their types. `stops_early` stops once each required key has shown a value."""
    required, path = request.required(source), printable(source.name)
    fields: dict[str, pa.Field] = {}
    seen = 0
    for batch in found:
        if isinstance(batch, BadRow):
            if request.settings.skip_bad_rows is None:
                raise batch.refusal(source.name)
            continue
        for key, values in _values_by_key(batch, request):
            field = field_of(whole_characters(key), values)
            fields[key] = common_field(fields.get(key, field), field, mixed_as_text=True)
        seen += len(batch)
        if stops_early and (seen > _MAX_PEEKED_RECORDS or _has_values(pa.schema(fields.values()), required)):
            break
    if not fields:
        return None
    _check_spellings(fields, request.settings.flags(), path)
    names = unique_names([field.name for field in fields.values()])
    schema = pa.schema(map(pa.Field.with_name, fields.values(), names), {_KEYS: json.dumps(list(fields))})
    for name, flag in required.items():
        if pa.types.is_struct(field_at(schema, find_path(schema, name, flag, path)).type):
            raise InputError(
                f"{name!r} holds objects in {path}. Set {flag} to one of their keys, as in {name}.key, or save an "
                "object per document, as pandas does with orient='records'."
            )
    return schema


def _has_values(schema: pa.Schema, names: Iterable[str]) -> bool:
    paths = [path_to(schema, name) for name in names]
    return all(path and field_at(schema, path).type not in (pa.null(), pa.list_(pa.null())) for path in paths)


def _values_by_key(batch: list[Record], request: ReadOptions) -> Iterator[tuple[str, list[Any]]]:
    """Beside lists of labels, a single label is a list of one."""
    label_key = header_key(request.settings.label_col)
    for key in dict.fromkeys(chain.from_iterable(batch)):
        values = [record.get(key) for record in batch]
        has_lists = header_key(key) == label_key and any(isinstance(value, list) for value in values)
        yield key, _as_lists(values) if has_lists else values


def _as_lists(values: list[Any]) -> list[Any]:
    return [value if value is None or isinstance(value, list) else [value] for value in values]


def _check_spellings(keys: Iterable[str], wanted: Iterable[str], path: str) -> None:
    """Records that use another spelling of a key would seem to lack a text or a label."""
    for name in wanted:
        spellings = [key for key in keys if header_key(key) == header_key(name)]
        if len(spellings) > 1:
            raise InputError(f"{path} spells one key in several ways: {listed(map(repr, spellings))}. Keep to one.")


def _all_columns(batch: list[Record], schema: pa.Schema, request: ReadOptions) -> pa.RecordBatch:
    """`schema` is the survey of this file, with the types that all the files share."""
    by_key = dict(_values_by_key(batch, request))
    absent = [None] * len(batch)
    keys = json.loads(schema.metadata[_KEYS])
    columns = [array_of(by_key.get(key, absent), kind) for key, kind in zip(keys, schema.types, strict=True)]
    return pa.record_batch(columns, names=schema.names)
