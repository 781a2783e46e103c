"""How a column passes through when files disagree on its type: unchanged, widened with no loss, or refused."""

from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.errors import InputError, printable
from nbspark.inputs.columns import header_key

MAX_EXACT_INTEGER = 2**53  # a double holds every whole number up to this
# Marks a field of 64-bit integers whose values are all known to be within MAX_EXACT_INTEGER.
FITS_DOUBLE = {b"nbspark.fits_double": b"true"}
_UNITS = ("s", "ms", "us", "ns")
MAX_DECIMAL_DIGITS = 38  # of decimal128, and of Spark
_INTEGER_DIGITS = {8: 3, 16: 5, 32: 10, 64: 20}


def is_text(kind: pa.DataType) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def is_bytes(kind: pa.DataType) -> bool:
    """By name, because older versions of pyarrow have no test for the view types."""
    return str(kind).startswith(("binary", "large_binary", "fixed_size_binary"))


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The same nesting of lists, structs and maps, with `change` applied to each type inside."""
    if pa.types.is_map(kind):
        return pa.map_(with_leaves(kind.key_type, change), with_leaves(kind.item_type, change))
    if is_list(kind):
        return pa.list_(with_leaves(kind.value_type, change))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, with_leaves(field.type, change)) for field in kind])
    if pa.types.is_dictionary(kind):
        return with_leaves(kind.value_type, change)
    return change(kind)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type without the dictionary or views that it was stored with, which not every Arrow function takes."""
    if "dictionary<" not in str(kind) and "_view" not in str(kind):
        return kind
    views = {"string_view": pa.string(), "binary_view": pa.binary()}
    return with_leaves(kind, lambda leaf: views.get(str(leaf), leaf))


def with_label_lists(fields: Sequence[pa.Field], label_col: str) -> list[pa.Field]:
    """Where some of the fields are lists of labels, those with a single label become lists of one."""
    labels = [field for field in fields if header_key(field.name) == header_key(label_col)]
    if not any(is_list(field.type) for field in labels):
        return list(fields)
    singles = [field for field in labels if not is_list(field.type)]
    return [field.with_type(pa.list_(field.with_name("item"))) if field in singles else field for field in fields]


def common_schema(schemas: Iterable[pa.Schema], *, mixed_as_text: bool = False) -> pa.Schema:
    """Every column of the schemas, matched by name, each with a type that holds all its values."""
    fields: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            key = header_key(field.name)
            plain = field.with_type(plain_type(field.type)).with_nullable(True)
            fields[key] = common_field(fields.get(key, plain), plain, mixed_as_text=mixed_as_text)
    return pa.schema(fields.values())


def common_field(one: pa.Field, other: pa.Field, *, mixed_as_text: bool = False) -> pa.Field:
    """A field, named as the first, that holds the values of both.

    Plain values that share no other type become text. Nested ones that differ in shape are refused, unless
    `mixed_as_text` says that the reader can write them as text, as that of JSON can.
    """
    if pa.types.is_null(other.type) or (one.equals(other, check_metadata=True) and not pa.types.is_nested(one.type)):
        return one
    if pa.types.is_null(one.type):
        return other.with_name(one.name)
    if pa.types.is_nested(one.type) or pa.types.is_nested(other.type):
        return pa.field(one.name, _common_nested(one, other, mixed_as_text))
    metadata = FITS_DOUBLE if _fits_double(one) and _fits_double(other) else None
    return pa.field(one.name, _common_plain(one, other), metadata=metadata)


def _common_nested(one: pa.Field, other: pa.Field, mixed_as_text: bool) -> pa.DataType:
    def common(first: pa.Field, second: pa.Field) -> pa.Field:
        return common_field(first.with_name(one.name), second, mixed_as_text=mixed_as_text).with_name(first.name)

    kinds = (one.type, other.type)
    if one.type.equals(other.type, check_metadata=True):
        return one.type
    if all(map(pa.types.is_map, kinds)):
        keys = common(one.type.key_field, other.type.key_field)
        return pa.map_(keys.type, common(one.type.item_field, other.type.item_field).type)
    if all(map(is_list, kinds)):
        return pa.list_(common(one.type.value_field, other.type.value_field).with_nullable(True))
    if all(map(pa.types.is_struct, kinds)):
        fields: dict[str, pa.Field] = {}
        for field in [*one.type, *other.type]:
            fields[field.name] = common(fields.get(field.name, field), field).with_nullable(True)
        return pa.struct(fields.values())
    if mixed_as_text:
        return pa.string()
    found = printable(f"{one.type} and {other.type}")
    raise InputError(f"Column {one.name!r} holds {found} in different files. Read them separately.")


def _common_plain(one: pa.Field, other: pa.Field) -> pa.DataType:
    kinds = (one.type, other.type)
    if one.type == other.type:
        return one.type
    if any(map(pa.types.is_floating, kinds)):
        return pa.float64() if _fits_double(one) and _fits_double(other) else pa.string()
    if all(map(pa.types.is_integer, kinds)) and pa.uint64() not in kinds:
        return pa.int64()
    if all(map(pa.types.is_unsigned_integer, kinds)):
        return pa.uint64()
    if all(pa.types.is_integer(kind) or pa.types.is_decimal(kind) for kind in kinds):
        return _common_decimal(kinds)
    if all(map(pa.types.is_duration, kinds)):
        return max(kinds, key=lambda kind: _UNITS.index(kind.unit))
    if all(map(pa.types.is_timestamp, kinds)) and (one.type.tz is None) == (other.type.tz is None):
        unit = max(one.type.unit, other.type.unit, key=_UNITS.index)
        return pa.timestamp(unit, one.type.tz if one.type.tz == other.type.tz else "UTC")
    if any(map(is_bytes, kinds)):
        return pa.binary()
    return pa.string()


def _common_decimal(kinds: Iterable[pa.DataType]) -> pa.DataType:
    whole = scale = 0
    for kind in kinds:
        is_integer = pa.types.is_integer(kind)
        whole = max(whole, _INTEGER_DIGITS[kind.bit_width] if is_integer else kind.precision - kind.scale)
        scale = max(scale, 0 if is_integer else kind.scale)
    return pa.decimal128(whole + scale, scale) if whole + scale <= MAX_DECIMAL_DIGITS else pa.string()


def _fits_double(field: pa.Field) -> bool:
    if pa.types.is_integer(field.type):
        return field.type.bit_width < 64 or field.metadata == FITS_DOUBLE
    return pa.types.is_floating(field.type)


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The batch with the schema's columns and types. A column that it lacks is null."""
    if batch.schema.equals(schema):
        return batch
    by_key = dict(zip(map(header_key, batch.schema.names), batch.columns, strict=True))
    by_name = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = []
    for field in schema:
        values = by_name.get(field.name, by_key.get(header_key(field.name)))
        columns.append(widen(pa.nulls(batch.num_rows) if values is None else values, field.type, field.name))
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def widen(values: pa.Array, kind: pa.DataType, name: str) -> pa.Array:
    """The same values in another type. One that the type cannot hold exactly is an error about the column `name`."""
    try:
        return _cast(values, kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"Column {name!r} holds {printable(str(values.type))}, and cannot become {printable(str(kind))} without "
            f"loss ({printable(str(error)[:200])}). Convert or drop the column first."
        ) from None


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow's own cast cannot add a field to a struct, so nested values are taken apart."""
    if values.type == kind:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    if pa.types.is_dictionary(values.type):
        return _cast(values.dictionary, kind).take(values.indices)
    if isinstance(values, pa.ExtensionArray):
        return _cast(values.storage, kind)
    if pa.types.is_struct(values.type) and pa.types.is_struct(kind):
        own = {field.name: child for field, child in zip(values.type, values.flatten(), strict=True)}
        children = [_cast(own.get(field.name, pa.nulls(len(values))), field.type) for field in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=values.is_null())
    if pa.types.is_map(values.type) and pa.types.is_map(kind):
        pairs = values.view(pa.list_(values.values.type))
        keys, items = pairs.flatten().flatten()
        return pa.MapArray.from_arrays(_offsets(pairs), _cast(keys, kind.key_type), _cast(items, kind.item_type))
    if is_list(values.type) and pa.types.is_list(kind):
        return with_items(values, _cast(values.flatten(), kind.value_type)).cast(kind)
    if pa.types.is_duration(values.type) and not pa.types.is_duration(kind) and not pa.types.is_int64(kind):
        counts = values.cast(pa.int64()).cast(pa.string())
        return pc.binary_join_element_wise(counts, values.type.unit, " ").cast(kind)
    if is_bytes(kind) and not is_bytes(values.type):
        return values.cast(pa.string()).cast(kind)
    return values.cast(kind)


def with_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Lists of the same lengths that hold `items` in place of `lists.flatten()`."""
    return pa.ListArray.from_arrays(_offsets(lists), items)


def _offsets(lists: pa.Array) -> pa.Array:
    """Where each list starts among the flattened items, and where the last ends. A null list has a null offset."""
    lengths = pc.list_value_length(lists).cast(pa.int32()).fill_null(0)
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum_checked(lengths)])
    is_null = pa.concat_arrays([lists.is_null(), pa.array([False])])
    return pc.if_else(is_null, pa.scalar(None, pa.int32()), offsets)
