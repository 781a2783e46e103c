"""JSON Lines and JSON arrays. A first pass finds every key, so that a late one is not lost."""

import json
import pickle
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from io import BufferedReader
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from nbspark.errors import InputError, listed
from nbspark.inputs.columns import unique_names
from nbspark.inputs.decoding import lines_after, read_at_most
from nbspark.inputs.json_types import array_of, merged, storable, type_of
from nbspark.inputs.lines import numbered_blocks
from nbspark.inputs.listing import InputFile
from nbspark.inputs.parts import LONGEST_ROW, BadRow, FilePlan, Parsed, ReadOptions, shown, whole_characters
from nbspark.options.inputs import InputSettings
from nbspark.spark.corpus import find_column, header_key, printable
from nbspark.spark.reading.scanning import refusal, scan

Record = dict[str, Any]
Keys = dict[str, pa.DataType]

_SURVEYED_ON_DRIVER = 1 << 24  # bytes, below which a Spark job costs more than it saves
_BATCH_RECORDS = 2000
# A tab or a NUL typed into a string is not valid JSON, but it has only one reading.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None if name == "NaN" else float(name))


def plan_all(spark: SparkSession, files: Sequence[InputFile], request: ReadOptions) -> list[FilePlan]:
    settings = request.settings
    surveyed = _survey(spark, files, settings)
    types: Keys = defaultdict(pa.null)
    for key, kind in chain.from_iterable(keys.items() for keys in surveyed):
        types[header_key(key)] = merged(types[header_key(key)], kind)
    parts = []
    for file, keys in zip(files, surveyed, strict=True):
        if keys:
            _check_keys(keys, request, printable(file.name))
        typed = {key: storable(types[header_key(key)]) for key in keys}
        schema = pa.schema(zip(unique_names([whole_characters(key) for key in typed]), typed.values(), strict=True))
        parts.append(
            FilePlan(file.name, file.size, schema, partial(_parse, file.name, settings, typed), file.partition)
        )
    return parts if any(surveyed) else []


def _check_keys(keys: Keys, request: ReadOptions, path: str) -> None:
    for name in (*request.settings.text_col, request.settings.label_col):
        spellings = [key for key in keys if header_key(key) == header_key(name)]
        if len(spellings) > 1:  # records that use the other spelling would seem to lack a text or a label
            raise InputError(f"{path} spells one key in several ways: {listed(map(repr, spellings))}. Keep to one.")
    for name, flag in request.required:
        kind = list(keys.values())[find_column(list(keys), name, flag, path)]
        if pa.types.is_struct(kind) or pa.types.is_map(kind):
            raise InputError(
                f"{name!r} holds objects in {path}. Set {flag}, or save an object per document, as pandas does with "
                "orient='records'."
            )


def _survey(spark: SparkSession, files: Sequence[InputFile], settings: InputSettings) -> list[Keys]:
    if sum(file.size for file in files) <= _SURVEYED_ON_DRIVER:
        return [_survey_here(file, settings) for file in files]
    parts = [FilePlan(file.name, file.size, pa.schema([]), lambda _: iter(())) for file in files]
    schema = pa.schema([("file", pa.string()), ("keys", pa.binary())])

    def surveyed(part: FilePlan, stream: BufferedReader) -> Iterator[pa.Table]:
        yield pa.table([[part.name], [pickle.dumps(_keys(part.name, settings, stream))]], schema=schema)

    found = dict(map(tuple, scan(spark, parts, surveyed, schema).collect()))  # a row per file
    return [pickle.loads(found[file.name]) for file in files]


def _survey_here(file: InputFile, settings: InputSettings) -> Keys:
    with file.open() as stream:
        return _keys(file.name, settings, stream)


def _keys(path: str, settings: InputSettings, stream: BufferedReader) -> Keys:
    keys: Keys = {}
    for records in _records(path, settings, stream):
        if not isinstance(records, BadRow):
            for key in dict.fromkeys(chain.from_iterable(records)):
                keys[key] = merged(keys.get(key, pa.null()), type_of([record.get(key) for record in records]))
        elif settings.skip_bad_rows is None:
            raise refusal(path, records)
    return keys


def _parse(path: str, settings: InputSettings, keys: Keys, stream: BufferedReader) -> Parsed:
    for records in _records(path, settings, stream):
        if isinstance(records, BadRow):
            yield records
        elif records and keys:
            yield [array_of([record.get(key) for record in records], kind) for key, kind in keys.items()]


def _records(path: str, settings: InputSettings, stream: BufferedReader) -> Iterator[list[Record] | BadRow]:
    is_array = settings.format != "jsonl" and _opens_array(stream, settings.encoding)
    return _array(path, settings, stream) if is_array else _lines(settings, stream)


def _opens_array(stream: BufferedReader, encoding: str) -> bool:
    return re.match(r"\ufeff?\s*\[", stream.peek(1024)[:1024].decode(encoding, "ignore")) is not None


def _lines(settings: InputSettings, stream: BufferedReader) -> Iterator[list[Record] | BadRow]:
    for block in numbered_blocks(stream, settings):
        records = []
        for number, line in block:
            try:
                record = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                if line.strip():
                    problem = f"is not valid JSON ({getattr(error, 'msg', error)})"
                    yield BadRow(number, problem, line, "Keep one whole object a line")
                continue
            if isinstance(record, dict):
                records.append(record)
            else:
                yield BadRow(number, "is not a JSON object", line)
        yield records


def _array(path: str, settings: InputSettings, stream: BufferedReader) -> Iterator[list[Record] | BadRow]:
    """An array has no line to resume at after an error, and is parsed whole. An item's position stands for its line."""
    text = read_at_most(lines_after(stream, settings.encoding, settings.skip_rows), LONGEST_ROW + 1)
    if len(text) > LONGEST_ROW:
        raise InputError(
            f"{printable(path)} is a JSON array of over {LONGEST_ROW:,} characters. Save it as JSON Lines."
        )
    try:
        items = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno + settings.skip_rows} of {printable(path)} is not valid JSON ({error.msg}): "
            f"{shown(text[max(error.pos - 60, 0) : error.pos + 60])}. Mend it, or set --format jsonl."
        ) from None
    for start in range(0, len(items), _BATCH_RECORDS):
        batch = items[start : start + _BATCH_RECORDS]
        for number, item in enumerate(batch, start + 1):
            if not isinstance(item, dict):
                yield BadRow(number, "(counting the array's items) is not a JSON object", json.dumps(item))
        yield [item for item in batch if isinstance(item, dict)]
