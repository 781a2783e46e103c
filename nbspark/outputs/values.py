"""Columns of any Arrow type as text, with every digit kept. Each function returns large_string, and null stays null."""

import base64
import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.inputs.widening import is_bytes, widen
from nbspark.outputs.escaping import Escaper
from nbspark.text.strings import offsets_from

TEXT = pa.large_string()
_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_json_string = Escaper({byte: json.dumps(chr(byte))[1:-1].encode() for byte in (*range(32), *b'"\\')}, b"", True)
_hexadecimal = Escaper({byte: b"%02X" % byte for byte in range(256)})


def concatenate(*pieces: pa.Array | str, separator: str = "") -> pa.Array:
    """Join columns and constants, row by row."""
    arguments = [pa.scalar(piece, TEXT) if isinstance(piece, str) else piece for piece in (*pieces, separator)]
    return pc.binary_join_element_wise(*arguments)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def as_text(values: pa.Array) -> pa.Array:
    """Values as a spreadsheet shows them. Bytes are hexadecimal, and nested values are JSON."""
    values = _decoded(values)
    kind = values.type
    if pa.types.is_nested(kind):
        return as_json(values)
    if is_bytes(kind):
        return _hexadecimal(values.cast(pa.large_binary()))
    if pa.types.is_floating(kind):
        return _floats(values)
    if pa.types.is_decimal(kind) and kind.scale > 0:
        whole = pa.decimal128(38, 0) if kind.bit_width == 128 else pa.decimal256(76, 0)
        return _with_point(values.view(whole), kind.scale)
    if pa.types.is_duration(kind):
        seconds = _with_point(values.view(pa.int64()), _FRACTION_DIGITS[kind.unit])
        return pc.replace_substring_regex(seconds, r"^(-?)(.*?)(?:\.0+)?$", r"\1PT\2S", max_replacements=1)
    if pa.types.is_timestamp(kind):
        times = pc.replace_substring_regex(values.view(pa.timestamp(kind.unit)).cast(TEXT), r"\.0+$", "")
        return concatenate(times, "Z") if kind.tz else times
    return values.cast(TEXT)


def as_json(values: pa.Array) -> pa.Array:
    values = _decoded(values)
    kind = values.type
    if pa.types.is_struct(kind):
        members = json_members([field.name for field in kind], values.flatten())
        return _where_valid(values, concatenate("{", *members, "}"))
    if pa.types.is_map(kind):
        return _json_maps(values)
    if pa.types.is_nested(kind):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        items = as_json(values.flatten()).fill_null("null")
        return _where_valid(values, concatenate("[", _join_runs(items, lengths), "]"))
    if is_bytes(kind):
        encoded = [None if blob is None else base64.b64encode(blob) for blob in values.to_pylist()]
        return _json_string(pa.array(encoded, TEXT))
    text = as_text(values)
    if pa.types.is_floating(kind):
        return _quote_non_finite(text)
    if is_number(kind) or pa.types.is_boolean(kind):
        return text
    if pa.types.is_timestamp(kind):
        text = pc.replace_substring(text, " ", "T")
    return _json_string(text)


def json_members(names: Sequence[str], columns: Sequence[pa.Array]) -> list[pa.Array | str]:
    """The pieces that stand between the braces of each row's object."""
    pieces: list[pa.Array | str] = []
    for name, column in zip(names, columns, strict=True):
        comma = "," if pieces else ""
        pieces += [f"{comma}{json.dumps(name, ensure_ascii=False)}:", as_json(column).fill_null("null")]
    return pieces


def _decoded(values: pa.Array) -> pa.Array:
    """The plain values behind a dictionary or an extension type, in a width that Arrow can format."""
    if isinstance(values, pa.ExtensionArray):
        return _decoded(values.storage)
    if isinstance(values, pa.DictionaryArray):
        return _decoded(values.dictionary_decode())
    if pa.types.is_float16(values.type):
        return widen(values, pa.float32(), "")
    if pa.types.is_decimal(values.type) and values.type.bit_width < 128:
        return values.cast(pa.decimal128(values.type.precision, values.type.scale))
    return values


def _floats(values: pa.Array) -> pa.Array:
    """The shortest digits that read back as the same number. 3.0 keeps its point, or it would read back as 3."""
    text = values.cast(TEXT)
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    if pc.any(is_whole).as_py():
        text = pc.if_else(is_whole, concatenate(text, ".0"), text)
    if pc.any(pc.invert(pc.is_finite(values))).as_py():
        text = pc.replace_substring(pc.replace_substring_regex(text, "-?nan", "NaN"), "inf", "Infinity")
    return text


def _quote_non_finite(numbers: pa.Array) -> pa.Array:
    """JSON has no NaN or Infinity. Spark reads them from strings."""
    is_word = pc.or_(pc.ends_with(numbers, "NaN"), pc.ends_with(numbers, "Infinity"))
    return pc.if_else(is_word, _json_string(numbers), numbers) if pc.any(is_word).as_py() else numbers


def _with_point(whole: pa.Array, scale: int) -> pa.Array:
    """Whole numbers divided by 10^scale. Arrow's own decimals would turn to exponents, as in 0E-18."""
    text = whole.cast(TEXT)
    if not scale:
        return text
    digits = pc.ascii_lpad(pc.ascii_ltrim(text, "-"), scale + 1, "0")
    unsigned = pc.binary_replace_slice(digits, -scale, -scale, ".")
    return pc.if_else(pc.starts_with(text, "-"), concatenate("-", unsigned), unsigned)


def _json_maps(maps: pa.Array) -> pa.Array:
    offsets = maps.offsets.to_numpy()
    keys, items = maps.values[offsets[0] : offsets[-1]].flatten()
    entries = concatenate(_json_string(as_text(keys)), ":", as_json(items).fill_null("null"))
    return _where_valid(maps, concatenate("{", _join_runs(entries, np.diff(offsets)), "}"))


def _join_runs(items: pa.Array, lengths: np.ndarray) -> pa.Array:
    """Consecutive runs of these lengths, each joined with commas."""
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets_from(lengths), items), pa.scalar(",", TEXT))


def _where_valid(values: pa.Array, text: pa.Array | pa.Scalar) -> pa.Array:
    return pc.if_else(values.is_valid(), text, pa.scalar(None, TEXT))
