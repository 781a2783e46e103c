"""Quote and escape whole columns of text. Arrow would need a pass over the text for each special character."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from nbspark.jit import kernel, u
from nbspark.text.strings import frozen, offsets_of

_QUOTE = ord('"')
_MAX_REPLACEMENT = 6  # \u001f


class Escaper:
    """Replaces single bytes, and puts double quotes around the strings that need them."""

    def __init__(self, replacements: Mapping[int, bytes], quoted_if: bytes = b"", always_quoted: bool = False) -> None:
        spellings = [replacements.get(byte, bytes([byte])) for byte in range(256)]
        padded = b"".join(spelling.ljust(_MAX_REPLACEMENT) for spelling in spellings)
        self._spellings = np.frombuffer(padded, np.uint8).reshape(256, _MAX_REPLACEMENT)
        self._lengths = np.array([len(spelling) for spelling in spellings], np.uint8)
        self._needs_quotes = np.array([byte in quoted_if for byte in range(256)], np.uint8)
        self._always_quoted = always_quoted

    def __call__(self, values: pa.Array) -> pa.Array:
        """A large_string array, from one of large_string or large_binary. Null stays null."""
        data = frozen(np.frombuffer(values.buffers()[2] or b"", np.uint8))
        offsets = frozen(offsets_of(values.view(pa.large_string())))
        is_quoted = np.full(len(values), self._always_quoted)
        new_offsets = np.zeros(len(values) + 1, np.int64)
        _measure(data, offsets, self._lengths, self._needs_quotes, is_quoted, new_offsets)
        escaped = np.empty(new_offsets[-1], np.uint8)
        _escape(data, offsets, self._lengths, self._spellings, is_quoted, escaped)
        validity = values.is_valid().buffers()[1] if values.null_count else None
        return pa.LargeStringArray.from_buffers(len(values), pa.py_buffer(new_offsets), pa.py_buffer(escaped), validity)


@kernel
def _measure(
    data: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    needs_quotes: np.ndarray,
    is_quoted: np.ndarray,
    new_offsets: np.ndarray,
) -> None:
    """Fill in which strings get quotes, and where each will end."""
    for row in range(is_quoted.size):
        size = 0
        special = 0
        for at in range(offsets[row], offsets[row + 1]):
            size += lengths[data[u(at)]]
            special |= needs_quotes[data[u(at)]]
        is_quoted[row] |= special != 0
        new_offsets[row + 1] = new_offsets[row] + size + 2 * is_quoted[row]


@kernel
def _escape(
    data: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    spellings: np.ndarray,
    is_quoted: np.ndarray,
    escaped: np.ndarray,
) -> None:
    end = 0
    for row in range(is_quoted.size):
        if is_quoted[row]:
            escaped[end] = _QUOTE
            end += 1
        for at in range(offsets[row], offsets[row + 1]):
            byte = data[u(at)]
            if lengths[byte] == 1:
                escaped[u(end)] = byte
                end += 1
            else:
                for place in range(lengths[byte]):
                    escaped[u(end)] = spellings[byte, place]
                    end += 1
        if is_quoted[row]:
            escaped[end] = _QUOTE
            end += 1
