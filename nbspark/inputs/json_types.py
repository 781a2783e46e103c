"""Arrow types for JSON values. Where values disagree, the column is text, and nothing is dropped."""

import json
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import Any

import pyarrow as pa

from nbspark.inputs.sources import whole_characters
from nbspark.inputs.widening import FITS_DOUBLE, MAX_EXACT_INTEGER, common_field

_SCALARS = {bool: pa.bool_(), float: pa.float64(), str: pa.string()}
_MAX_KEYS = 1000  # an object with more is a map of data, which would make an unwieldy struct
_MAX_DEPTH = 20


def field_of(name: str, values: Sequence[Any], depth: int = 0) -> pa.Field:
    """A field that holds all the values. A whole number that no Arrow number holds exactly becomes text."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if depth > _MAX_DEPTH:
        return pa.field(name, pa.string())
    if kinds == {dict}:
        keys = dict.fromkeys(chain.from_iterable(present))
        if len(keys) > _MAX_KEYS or any(whole_characters(key) != key for key in keys):
            return pa.field(name, pa.string())
        return pa.field(name, pa.struct(field_of(key, [one.get(key) for one in present], depth + 1) for key in keys))
    if kinds == {list}:
        return pa.field(name, pa.list_(field_of("item", list(chain.from_iterable(present)), depth + 1)))
    fields = [pa.field(name, _SCALARS.get(kind, pa.string())) for kind in kinds - {int}]
    if int in kinds:
        largest = max(abs(value) for value in present if type(value) is int)
        metadata = FITS_DOUBLE if largest <= MAX_EXACT_INTEGER else None
        fields.append(pa.field(name, pa.int64() if largest < 2**63 else pa.string(), metadata=metadata))
    return reduce(common_field, fields, pa.field(name, pa.null()))


def storable(field: pa.Field) -> pa.Field:
    """Parquet takes no null type and no empty struct, and Spark no two fields whose names differ only in case."""
    kind = field.type
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(storable(kind.value_field)))
    if pa.types.is_struct(kind):
        is_usable = 0 < len({inner.name.lower() for inner in kind}) == kind.num_fields <= _MAX_KEYS
        return field.with_type(pa.struct(map(storable, kind)) if is_usable else pa.string())
    return field.with_type(pa.string()) if pa.types.is_null(kind) else field


def array_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """The values must suit the type, except that any value can be text, and is then written as JSON."""
    try:
        return pa.array(values, kind)
    except pa.ArrowException, UnicodeEncodeError, OverflowError:
        return pa.array([_conformed(value, kind) for value in values], kind)


def _conformed(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if kind in (pa.string(), pa.binary()):
        return whole_characters(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if pa.types.is_list(kind):
        return [_conformed(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return {field.name: _conformed(value.get(field.name), field.type) for field in kind}
    return float(value) if pa.types.is_floating(kind) else value
