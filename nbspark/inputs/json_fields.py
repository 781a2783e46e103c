"""The few fields of JSON records that training and filtering need.

Arrow parses them quickly, with the types that the top of the file gave. A block that it refuses goes to Python's
parser, which takes any type and knows what is wrong with a line.
"""

import json
import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import json as arrow_json

from nbspark.errors import InputError, listed, printable
from nbspark.inputs.columns import ColumnPath, already_in_input, field_at, find_path, header_key, path_to, values_of
from nbspark.inputs.decoding import Block
from nbspark.inputs.json_syntax import Record, parse_line
from nbspark.inputs.json_types import array_of, field_of
from nbspark.inputs.sources import ReadOptions, Source
from nbspark.inputs.spans import as_array
from nbspark.inputs.widening import common_field, is_list


class WantedFields:
    """The text, label and weight of one file's records, each as a column named by its dotted path."""

    def __init__(self, top: pa.Schema, source: Source, request: ReadOptions, reserved: Collection[str] = ()) -> None:
        self.path = printable(source.name)
        self.reserved = reserved
        self.label = path_to(top, request.settings.label_col)
        paths = (find_path(top, name, flag, self.path) for name, flag in request.required(source).items())
        self.fields = {path: field_at(top, path) for path in paths}
        # Arrow refuses any other value for a field of the null type, which is how it finds a reserved key.
        self.schema = pa.schema([*_nested(self.fields), *((name, pa.null()) for name in reserved)])

    def parse_quickly(self, block: Block, starts: np.ndarray, ends: np.ndarray) -> pa.RecordBatch | None:
        """None unless each line is one valid object, whose fields have the expected types."""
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

    def may_have_reserved_null(self, lines: pa.Array) -> bool:
        """Arrow cannot tell a null from an absent key, so the lines are searched. A nested key matches too."""
        keys = "|".join(map(_key_pattern, self.reserved))
        return bool(keys and pc.any(pc.match_substring_regex(lines, rf'"(?:{keys})"\s*:\s*null')).as_py())

    def of(self, found: list[Record]) -> pa.RecordBatch:
        if taken := [key for key in self.reserved if any(key in record for record in found)]:
            raise already_in_input(taken)
        return pa.RecordBatch.from_pydict({".".join(path): self._column(found, path) for path in self.fields})

    def _column(self, found: list[Record], path: ColumnPath) -> pa.Array:
        """Where a value does not suit the type that the top of the file gave, the values are written as text."""
        values = [self._value_at(record, path) for record in found]
        expected = self.fields[path]
        if path == self.label and any(isinstance(value, list) for value in values):
            values = as_lists(values)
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
                check_spellings([key, *value], [key], self.path)
            value = value.get(key)
        return value


@cache
def _key_pattern(key: str) -> str:
    """A regular expression for the key in JSON, where any character may be written as an escape."""

    def spellings(character: str) -> str:
        plain = re.escape(json.dumps(character, ensure_ascii=False)[1:-1])
        escaped = "".join(rf"\\u{unit}" for unit in character.encode("utf-16-be").hex(" ", 2).split())
        return rf"(?:\\?{plain}|(?i:{escaped}))"

    return "".join(map(spellings, key))


def _nested(fields: dict[ColumnPath, pa.Field]) -> list[pa.Field]:
    """The fields, within structs as their paths say."""
    nested = []
    for name in dict.fromkeys(path[0] for path in fields):
        inner = {path[1:]: field for path, field in fields.items() if path[0] == name}
        nested.append(inner[()] if () in inner else pa.field(name, pa.struct(_nested(inner))))
    return nested


def as_lists(values: list[Any]) -> list[Any]:
    return [value if value is None or isinstance(value, list) else [value] for value in values]


def check_spellings(keys: Iterable[str], wanted: Iterable[str], path: str) -> None:
    """Records that use another spelling of a key would seem to lack a text or a label."""
    for name in wanted:
        spellings = [key for key in keys if header_key(key) == header_key(name)]
        if len(spellings) > 1:
            raise InputError(f"{path} spells one key in several ways: {listed(map(repr, spellings))}. Keep to one.")
