"""Seeded Arrow columns of many types, and an independent reading of them and of their JSON, for comparison."""

import base64
import math
import random
from decimal import Decimal, localcontext

import numpy as np
import pyarrow as pa

_UNITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_STRINGS = ["", "plain", 'a "quote"', "back\\slash", "line\r\nend", "\x00\x1f\x7f", "中文 🙂", "a,b\tc", "\u2028"]
_FLOATS = [0.0, -0.0, 3.0, 0.1, 1e-30, 1e22, 123456789.125, math.nan, math.inf, -math.inf]
FLAT_TYPES = [
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.duration(unit) for unit in _UNITS),
    *(pa.timestamp(unit, zone) for unit in ("ms", "us", "ns") for zone in (None, "UTC", "Asia/Kolkata")),
    *(pa.bool_(), pa.float32(), pa.float64(), pa.date32(), pa.time32("ms"), pa.time64("ns")),
    *(pa.decimal128(38, 18), pa.decimal128(5, 0), pa.decimal128(9, 9), pa.decimal256(60, 4)),
    *(pa.string(), pa.large_string(), pa.binary(), pa.binary(3)),
]


def nested_type(rng: random.Random, depth: int = 2) -> pa.DataType:
    def inner():
        return nested_type(rng, depth - 1) if depth > 1 and rng.random() < 0.5 else rng.choice(FLAT_TYPES)

    makers = [
        lambda: pa.list_(inner()),
        lambda: pa.large_list(inner()),
        lambda: pa.struct({"a": inner(), 'b."c"': inner()}),
        lambda: pa.map_(pa.string(), inner()),
    ]
    return rng.choice(makers)()


def random_table(seed: int, rows: int = 40) -> pa.Table:
    """Every flat type, a dictionary and some nested types, with nulls and extreme values."""
    rng = random.Random(seed)
    kinds = [*FLAT_TYPES, *(nested_type(rng) for _ in range(8))]
    columns = {f"c{at}": pa.array([_value(rng, kind) for _ in range(rows)], kind) for at, kind in enumerate(kinds)}
    return pa.table(columns | {"category": pa.array(rng.choices(["x", "y", None], k=rows)).dictionary_encode()})


def _value(rng: random.Random, kind: pa.DataType):
    types = pa.types
    if rng.random() < 0.15:
        return None
    if types.is_struct(kind):
        return {field.name: _value(rng, field.type) for field in kind}
    if types.is_map(kind):
        return [(key, _value(rng, kind.item_type)) for key in rng.sample(_STRINGS, rng.randrange(3))]
    if types.is_nested(kind):
        return [_value(rng, kind.value_type) for _ in range(rng.randrange(3))]
    if types.is_decimal(kind):
        digits = rng.choice([0, 1, -(10**kind.precision) + 1, rng.randrange(10**kind.precision)])
        return Decimal(f"{digits}E-{kind.scale}")
    if types.is_integer(kind) or types.is_duration(kind):
        low = 0 if types.is_unsigned_integer(kind) else -(2 ** (kind.bit_width - 1))
        return rng.choice([0, 90, low, low + 2**kind.bit_width - 1, low + rng.randrange(2**kind.bit_width)])
    if types.is_timestamp(kind):
        last = min(253402300799 * 10 ** _UNITS[kind.unit], 2**63 - 1)  # the end of 9999
        return rng.choice([0, -1, last, rng.randrange(last)])
    if types.is_time(kind):
        return rng.randrange(86400 * 10 ** _UNITS[kind.unit])
    if types.is_date(kind):
        return rng.randrange(-700_000, 2_900_000)
    if types.is_floating(kind):
        return rng.choice([*_FLOATS, rng.random()])
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_binary(kind) or types.is_fixed_size_binary(kind):
        return rng.randbytes(getattr(kind, "byte_width", 0) if kind != pa.binary() else rng.randrange(5))
    return rng.choice(_STRINGS)


def exact(value: pa.Scalar):
    """A Python value that loses nothing. Times are their raw numbers, and floats their repr, so that NaN equals NaN."""
    kind = value.type
    if not value.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {name: exact(field) for name, field in value.items()}
    if pa.types.is_map(kind):
        return {entry[0].as_py(): exact(entry[1]) for entry in value.values}
    if pa.types.is_nested(kind):
        return [exact(item) for item in value.values]
    if pa.types.is_temporal(kind):
        return value.value
    return repr(value.as_py()) if pa.types.is_floating(kind) else value.as_py()


def from_json(value, kind: pa.DataType):
    """What `exact` gives, from a value that `json.loads` read with `parse_float=Decimal`."""
    types = pa.types
    if value is None:
        return None
    if types.is_struct(kind):
        return {field.name: from_json(value[field.name], field.type) for field in kind}
    if types.is_map(kind):
        return {key: from_json(item, kind.item_type) for key, item in value.items()}
    if types.is_nested(kind):
        return [from_json(item, kind.value_type) for item in value]
    if types.is_floating(kind):
        assert not isinstance(value, int)
        return repr(float(np.float32(value) if kind == pa.float32() else value))
    if types.is_timestamp(kind):
        assert "T" in value and value.endswith("Z") == bool(kind.tz)
        return int(np.datetime64(value.removesuffix("Z"), kind.unit).astype(np.int64))
    if types.is_time(kind):
        return int(np.datetime64(f"1970-01-01T{value}", kind.unit).astype(np.int64))
    if types.is_date(kind):
        return int(np.datetime64(value, "D").astype(np.int64))
    if types.is_duration(kind):
        with localcontext() as context:
            context.prec = 40
            return Decimal(value.replace("PT", "").removesuffix("S")).scaleb(_UNITS[kind.unit])
    return base64.b64decode(value) if types.is_binary(kind) or types.is_fixed_size_binary(kind) else value
