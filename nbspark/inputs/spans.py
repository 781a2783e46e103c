"""Kernels that find stretches of a block of UTF-8 and copy them into Arrow, while other threads run."""

import numpy as np
import pyarrow as pa

from nbspark.jit import borrowing, kernel, load_word, signed, trailing_zeros, u

LF, CR, TAB, SPACE = 10, 13, 9, 32
_ONES = u(0x0101010101010101)
_HIGH_BITS = u(0x8080808080808080)


def as_array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def line_spans(content: bytes, *, trimmed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Where each line starts, and where it ends before its line break. `trimmed` leaves out spaces and blank lines."""
    data, at = as_array(content), 0
    found = [np.empty((2, 0), np.int64)]
    while at < data.size:
        spans = np.empty((2, 2**14), np.int64)
        count, at = _find_lines(data, at, trimmed, spans)
        found.append(spans[:, :count])
    starts, ends = np.concatenate(found, axis=1)
    return starts, ends


def strings_at(content: bytes, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The stretches as Arrow strings. They must be in order, and not overlap."""
    if not len(starts):
        return pa.array([], pa.string())
    bounds = np.stack([starts, ends], axis=1).astype(np.int32).ravel()
    with_gaps = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(content))
    return with_gaps.take(np.arange(0, len(bounds), 2))


@borrowing
def _matches(word: np.uint64, byte: int) -> np.uint64:
    """The lowest bit that is set lies in the first byte of the word that equals `byte`."""
    difference = word ^ (u(byte) * _ONES)
    return (difference - _ONES) & ~difference & _HIGH_BITS


@borrowing
def find_any(data: np.ndarray, at: int, end: int, a: int, b: int, c: int, d: int) -> int:
    """The first position from `at` that holds one of four bytes, or `end`. It looks at eight bytes at a time."""
    while at + 8 <= end:
        word = load_word(data, at)
        hits = _matches(word, a) | _matches(word, b) | _matches(word, c) | _matches(word, d)
        if hits:
            return at + (trailing_zeros(hits) >> 3)
        at += 8
    while at < end:
        byte = signed(data[u(at)])
        if (byte == a) | (byte == b) | (byte == c) | (byte == d):
            break
        at += 1
    return at


@borrowing
def after_line_break(data: np.ndarray, at: int) -> int:
    """`at` is the position of a line break, or the end of the data."""
    if at + 1 < data.size and data[u(at)] == CR and data[u(at + 1)] == LF:
        return at + 2
    return min(at + 1, data.size)


@kernel
def _find_lines(data: np.ndarray, at: int, trimmed: bool, spans: np.ndarray) -> tuple[int, int]:
    """Fill `spans` (2 x lines) from `at` on. Returns how many lines it holds, and where to go on."""
    count = 0
    while at < data.size and count < spans.shape[1]:
        start = at
        end = find_any(data, at, data.size, LF, CR, LF, CR)
        at = after_line_break(data, end)
        while trimmed and start < end and (data[u(start)] == SPACE or data[u(start)] == TAB):
            start += 1
        while trimmed and start < end and (data[u(end - 1)] == SPACE or data[u(end - 1)] == TAB):
            end -= 1
        if start < end or not trimmed:
            spans[0, count] = start
            spans[1, count] = end
            count += 1
    return count, at
