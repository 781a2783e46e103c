"""JSON records that pass through unparsed, so that each stays byte for byte as it was."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.jit import inlined, kernel, load_word, u
from nbspark.outputs.values import TEXT, concatenate, json_members
from nbspark.text.strings import frozen, offsets_from, offsets_of

_QUOTE, _BACKSLASH, _COMMA = b'"\\,'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
_ONES = u(0x0101010101010101)


def extend_records(records: pa.Array, names: Sequence[str], columns: Sequence[pa.Array]) -> pa.Array:
    """Each record as a line, with the new keys before its closing brace."""
    trimmed = pc.ascii_rtrim_whitespace(records.cast(TEXT))
    unclosed = pc.binary_replace_slice(trimmed, -1, 2**31, "")
    is_empty = pc.match_substring_regex(unclosed, r"^\s*\{\s*$")
    comma = pc.if_else(is_empty, pa.scalar("", TEXT), pa.scalar(",", TEXT))
    return concatenate(unclosed, comma, *json_members(names, columns), "}\n")


def keys_in_use(records: pa.Array, names: Sequence[str]) -> list[str]:
    """Those of the names that some record has as a key of its own. Keys of nested objects do not count."""
    spellings = [json.dumps(name, ensure_ascii=is_ascii)[1:-1].encode() for name in names for is_ascii in (True, False)]
    records = records.cast(TEXT)
    is_used = np.zeros(len(spellings), bool)
    _find_keys(
        frozen(np.frombuffer(records.buffers()[2] or b"", np.uint8)),
        frozen(offsets_of(records)),
        np.frombuffer(b"".join(spellings), np.uint8),
        offsets_from(np.array([len(spelling) for spelling in spellings])),
        is_used,
    )
    return [name for name, spelled in zip(names, is_used.reshape(-1, 2), strict=True) if spelled.any()]


@kernel
def _find_keys(
    data: np.ndarray, offsets: np.ndarray, keys: np.ndarray, key_offsets: np.ndarray, is_used: np.ndarray
) -> None:
    for row in range(offsets.size - 1):
        at = offsets[row]
        end = offsets[row + 1]
        depth = 0
        is_key_next = False
        while at < end:
            byte = data[at]
            at += 1
            if byte == _QUOTE:
                closing = _closing_quote(data, at, end)
                for key in range(is_used.size if is_key_next else 0):
                    is_used[key] |= _are_equal(data, at, closing, keys, key_offsets[key], key_offsets[key + 1])
                is_key_next = False
                at = closing + 1
            elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
                depth += 1
                is_key_next = depth == 1
            elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
                depth -= 1
            elif byte == _COMMA:
                is_key_next = depth == 1


@inlined
def _closing_quote(data: np.ndarray, at: int, end: int) -> int:
    """Where the string that starts at `at` ends. Plain text is passed over eight bytes at a time."""
    while at < end:
        while at + 8 < end and not _has_byte(load_word(data, at), _QUOTE, _BACKSLASH):
            at += 8
        while at < end and data[at] != _QUOTE and data[at] != _BACKSLASH:
            at += 1
        if at == end or data[at] == _QUOTE:
            return at
        at += 2
    return end


@inlined
def _has_byte(word: np.uint64, one: int, other: int) -> bool:
    """Subtracting 1 from a byte that XOR made 0 sets its top bit, where it had none."""
    first = word ^ (_ONES * u(one))
    second = word ^ (_ONES * u(other))
    return ((first - _ONES) & ~first | (second - _ONES) & ~second) & (_ONES << u(7)) != 0


@inlined
def _are_equal(data: np.ndarray, start: int, end: int, keys: np.ndarray, key_start: int, key_end: int) -> bool:
    if end - start != key_end - key_start:
        return False
    at = 0
    while start + at < end and data[start + at] == keys[key_start + at]:
        at += 1
    return start + at == end
