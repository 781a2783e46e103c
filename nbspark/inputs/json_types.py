"""Arrow types for JSON values. Where values disagree, the column is text, and nothing is dropped."""

import json
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import Any

import pyarrow as pa

from nbspark.inputs.parts import whole_characters

_SCALARS = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_MAX_KEYS = 1000  # an object with more is a map of data, which would make an unwieldy struct
_DEEPEST = 20


def type_of(values: Sequence[Any], depth: int = 0) -> pa.DataType:
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if depth > _DEEPEST:
        return pa.string()
    if kinds == {dict}:
        keys = dict.fromkeys(chain.from_iterable(present))
        if len(keys) > _MAX_KEYS:
            return pa.map_(pa.string(), pa.string())
        return pa.struct([(key, type_of([value.get(key) for value in present], depth + 1)) for key in keys])
    if kinds == {list}:
        return pa.list_(type_of(list(chain.from_iterable(present)), depth + 1))
    limit = 1 << (53 if float in kinds else 63)
    if int in kinds and any(type(value) is int and abs(value) >= limit for value in present):
        return pa.string()
    return reduce(merged, (_SCALARS.get(kind, pa.string()) for kind in kinds), pa.null())


def merged(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    if {one, other} == {pa.int64(), pa.float64()}:
        return pa.float64()
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(merged(one.value_type, other.value_type))
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        types: dict[str, pa.DataType] = {}
        for field in [*one, *other]:
            types[field.name] = merged(types.get(field.name, pa.null()), field.type)
        return pa.struct(types.items())
    return pa.string()


def storable(kind: pa.DataType) -> pa.DataType:
    """Parquet takes no null type and no empty struct, and Spark no two fields whose names differ only in case."""
    if pa.types.is_list(kind):
        return pa.list_(storable(kind.value_type))
    if pa.types.is_struct(kind):
        is_usable = 0 < len({field.name.lower() for field in kind}) == kind.num_fields <= _MAX_KEYS
        return pa.struct([(field.name, storable(field.type)) for field in kind]) if is_usable else pa.string()
    return pa.string() if pa.types.is_null(kind) or pa.types.is_map(kind) else kind


def array_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    try:
        return pa.array(values, kind)
    except (pa.ArrowException, UnicodeEncodeError, OverflowError):
        return pa.array([_conformed(value, kind) for value in values], kind)


def _conformed(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_string(kind):
        return whole_characters(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if pa.types.is_list(kind):
        return [_conformed(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return {field.name: _conformed(value.get(field.name), field.type) for field in kind}
    return float(value) if pa.types.is_floating(kind) else value
