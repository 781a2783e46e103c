"""Labels of every type travel as text. A label's text is its spelling, and both engines spell it here."""

import datetime
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from nbspark.errors import InputError

# Spark's name for each type that labels keep. Labels of any other type become text.
_ARROW_TYPES = {
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}
# Spark has no unsigned numbers, and reads each as the next wider type.
_KINDS = {arrow: kind for kind, arrow in _ARROW_TYPES.items()} | {
    pa.uint8(): "smallint",
    pa.uint16(): "int",
    pa.uint32(): "bigint",
    pa.uint64(): "decimal(20,0)",
}


@dataclass(frozen=True)
class LabelType:
    """What the labels of an input are.

    `kind` is Spark's name for the type of one label. `matching` says which spellings of text are one label:
    "folded" where people typed them, so that case and width may wander; "plain" where a program wrote them;
    and "exact" where the user asked to keep every spelling apart.
    """

    kind: str
    matching: str = "plain"
    is_list: bool = False

    @property
    def arrow(self) -> pa.DataType:
        if self.kind.startswith("decimal"):
            return pa.decimal128(*map(int, re.findall(r"\d+", self.kind)))
        return _ARROW_TYPES.get(self.kind, pa.string())

    @property
    def is_text(self) -> bool:
        return self.arrow == pa.string()

    @property
    def is_number(self) -> bool:
        return not self.is_text and self.kind not in ("boolean", "date")


# A label that the user names in an option, such as --priors or --positive.
TYPED_BY_USER = LabelType("string", "folded")


def label_type_of(column: pa.DataType, matching: str = "plain") -> LabelType:
    is_list = _is_list(column)
    one = column.value_type if is_list else column
    if pa.types.is_dictionary(one):
        one = one.value_type
    if pa.types.is_decimal128(one):
        return LabelType(f"decimal({one.precision},{one.scale})", matching, is_list)
    return LabelType(_KINDS.get(one, "string"), matching, is_list)


def spell(labels: pa.Array) -> pa.Array:
    """The labels as strings, or lists of labels as lists of strings. NaN is no label, and becomes null."""
    if _is_list(labels.type):
        return _spell_lists(labels)
    if pa.types.is_dictionary(labels.type):
        return spell(labels.dictionary).take(labels.indices)
    if pa.types.is_floating(labels.type) or pa.types.is_timestamp(labels.type) or pa.types.is_decimal(labels.type):
        encoded = labels.dictionary_encode()
        return pa.array(_spell_each(encoded.dictionary), pa.string()).take(encoded.indices)
    try:
        return labels.cast(pa.string())
    except pa.ArrowInvalid:
        raise InputError("A label is bytes that are not valid UTF-8. Decode it, or set --label-col.") from None


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _spell_lists(lists: pa.Array) -> pa.Array:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    offsets = pa.array(np.append(0, np.cumsum(lengths)), pa.int32())
    return pa.ListArray.from_arrays(offsets, spell(lists.flatten()), mask=lists.is_null())


def _spell_each(distinct: pa.Array) -> list[str | None]:
    if pa.types.is_floating(distinct.type):
        return [_spell_float(number) for number in distinct.to_numpy(zero_copy_only=False)]
    if pa.types.is_decimal(distinct.type):
        return [f"{number:f}" for number in distinct.to_pylist()]
    moments: list[datetime.datetime] = distinct.cast(pa.timestamp("us"), safe=False).to_pylist()  # in UTC
    return [moment.isoformat(" ", "microseconds").rstrip("0").rstrip(".") for moment in moments]


def _spell_float(number: np.floating) -> str | None:
    """As Java spells it. Stored fingerprints hash the spelling, so it must not change."""
    if np.isnan(number):
        return None
    if np.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return np.format_float_positional(number, trim="0")
    digits, exponent = np.format_float_scientific(number, trim="0").split("e")
    return f"{digits}E{int(exponent)}"
