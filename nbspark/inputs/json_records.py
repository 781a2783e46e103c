"""JSON as columns: all of them, or only the wanted fields."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from nbspark.errors import InputError, printable
from nbspark.inputs.columns import field_at, find_path, header_key, path_to, unique_names
from nbspark.inputs.compression import access_explained, compression_of
from nbspark.inputs.decoding import SAMPLE_BYTES, LineCounter, blocks, is_plain_utf8
from nbspark.inputs.json_fields import WantedFields, as_lists, check_spellings
from nbspark.inputs.json_syntax import Record, Records, is_json_lines, parse_line, records, records_in
from nbspark.inputs.json_types import array_of, field_of
from nbspark.inputs.sources import BadRow, Parsed, Reader, ReadOptions, Source, strings, whole_characters
from nbspark.inputs.spans import line_spans, strings_at
from nbspark.inputs.widening import common_field, is_list, with_label_lists

RECORD = "\0record"  # the column that holds each line as it came; no key of a user's is named so
_KEYS = b"nbspark.keys"  # in the metadata of a schema: the key that each column comes from
_MAX_PEEKED_RECORDS = 200_000  # in search of a required key


def peek(source: Source, request: ReadOptions) -> pa.Schema | None:
    whole_file = source if source.part is None else replace(source, part=None, format="jsonl")
    return _infer_schema(records(whole_file, request, SAMPLE_BYTES), source, request, stops_early=True)


def survey(source: Source, request: ReadOptions) -> pa.Schema | None:
    """Every key of the file, so that a late one is not lost."""
    return _infer_schema(records(source, request), source, request, stops_early=False)


def read(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    if schema is not None:
        return _as_batches(records(source, request), lambda batch: _all_columns(batch, schema, request))
    if is_json_lines(source, request):
        return read_lines(source, request)
    found = list(records(source, request))  # the file is parsed whole, so once must do for its types too
    top = _infer_schema(iter(found), source, request, stops_early=True)
    if top is None:
        return (bad for bad in found if isinstance(bad, BadRow))
    return _as_batches(iter(found), WantedFields(top, source, request).of)


def _as_batches(found: Records, convert: Callable[[list[Record]], pa.RecordBatch]) -> Parsed:
    return (one if isinstance(one, BadRow) else convert(one) for one in found if one)


def read_lines(source: Source, request: ReadOptions, reserved: Collection[str] | None = None) -> Parsed:
    """The required fields of JSON Lines. With `reserved`, which no record may have as keys, also each line."""
    top = peek(source, request)
    wanted = WantedFields(top, source, request, reserved or ()) if top else None
    counter = LineCounter(source, request.settings)
    for block in blocks(source, request.settings):
        starts, ends = line_spans(block.content, trimmed=True)
        if wanted and (batch := wanted.parse_quickly(block, starts, ends)) is not None:
            if reserved is None:
                yield batch
                continue
            lines = strings_at(block.content, starts, ends)
            if not wanted.may_have_reserved_null(lines):
                yield _with_lines(batch, lines)
                continue
        good_lines: list[bytes] = []
        for found in records_in(block, counter, good_lines):
            if isinstance(found, BadRow):
                yield found
            elif found and wanted:
                batch = wanted.of(found)
                yield batch if reserved is None else _with_lines(batch, pa.array(good_lines, pa.string()))


def with_keys(lines: pa.Array, constants: Mapping[str, str | None]) -> pa.Array:
    """The lines, with the columns that their file's path gives as last keys. A record's own key is left as it is."""
    for key, value in constants.items():
        entry = json.dumps({key: value}, ensure_ascii=False)[1:]
        texts = lines.to_pylist()
        for at, line in enumerate(texts):
            if key not in line or key not in parse_line(line.encode()):
                opening = line[:-1]
                texts[at] = opening + (", " if opening.strip() != "{" else "") + entry
        lines = strings(texts)
    return lines


def parts(source: Source, request: ReadOptions, size: int) -> Sequence[range]:
    """Runs of bytes, where a line can be found from anywhere in the file."""
    with access_explained(source.name), source.open() as stored:
        is_compressed = compression_of(source.name, stored) is not None
    settings = request.settings
    if is_compressed or settings.skip_rows or not is_plain_utf8(settings) or not is_json_lines(source, request):
        return []
    return [range(start, min(start + size, source.size)) for start in range(0, source.size, size)]


READER = Reader(peek, read, survey, parts)


def _with_lines(batch: pa.RecordBatch, lines: pa.Array) -> pa.RecordBatch:
    return pa.record_batch([*batch.columns, lines], names=[*batch.schema.names, RECORD])


def _infer_schema(found: Records, source: Source, request: ReadOptions, *, stops_early: bool) -> pa.Schema | None:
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
            earlier, field = with_label_lists([fields.get(key, field), field], request.settings.label_col)
            fields[key] = common_field(earlier, field, mixed_as_text=True)
        seen += len(batch)
        if stops_early and (seen > _MAX_PEEKED_RECORDS or _has_values(pa.schema(fields.values()), required)):
            break
    if not fields:
        return None
    check_spellings(fields, request.settings.flags(), path)
    names = unique_names([field.name for field in fields.values()])
    schema = pa.schema(map(pa.Field.with_name, fields.values(), names, strict=True), {_KEYS: json.dumps(list(fields))})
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
        yield key, as_lists(values) if has_lists else values


def _all_columns(batch: list[Record], schema: pa.Schema, request: ReadOptions) -> pa.RecordBatch:
    """`schema` is the survey of this file, with the types that all the files share."""
    by_key = dict(_values_by_key(batch, request))
    absent = [None] * len(batch)
    keys = json.loads(schema.metadata[_KEYS])
    columns = []
    for key, kind in zip(keys, schema.types, strict=True):
        values = by_key.get(key, absent)
        columns.append(array_of(as_lists(values) if is_list(kind) else values, kind))
    return pa.record_batch(columns, names=schema.names)
