"""Many strings in one buffer of UTF-8, which is how the kernels take and give them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError
from nbspark.jit import AHEAD, COPIED, copy_block, inlined, kernel, load_word, prefetch, signed, u

MAX_DOCUMENT_BYTES = 100 * 2**20
CHUNK_BYTES = 2**19  # a chunk and its tokens stay in the processor's cache
PADDING = 32  # bytes that kernels may read past the end of a string
MIXER = u(0x9E3779B97F4A7C15)
_MASKS = np.array([256 ** max(count, 0) - 1 for count in range(-8, 9)], np.uint64)


class Strings(NamedTuple):
    """String i is `data[starts[i]:ends[i]]`. Strings may overlap."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, array: pa.Array) -> Strings:
        """A view of an Arrow string array that holds no nulls."""
        offsets = offsets_of(array)
        data = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
        return cls.between(data, offsets - offsets[0] if offsets[0] else offsets)

    @classmethod
    def of_list(cls, texts: Sequence[str]) -> Strings:
        return cls.of(encoded(texts))

    @classmethod
    def between(cls, data: np.ndarray, offsets: np.ndarray) -> Strings:
        offsets = offsets.astype(np.uint32, copy=False)
        return cls(frozen(data), offsets[:-1], offsets[1:])

    def to_list(self) -> list[str]:
        content = self.data.tobytes()
        return [content[a:b].decode() for a, b in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def take(self, rows: np.ndarray) -> pa.Array:
        """Some of the strings, in an array of their own. Arrow's `take` waits for one cache miss after another."""
        starts = self.starts[rows]
        offsets = offsets_from(self.ends[rows] - starts)
        out = np.empty(offsets[-1] + PADDING, np.uint8)
        _gather(self.data, starts, offsets, out)
        return string_array(out[: offsets[-1]], offsets)

    def hashes(self) -> np.ndarray:
        hashes = np.empty(self.starts.size, np.uint64)
        _hash_each(*self, hashes)
        return hashes

    def padded(self) -> Strings:
        """With bytes to spare after the last string, so that kernels can read whole words with no test for the end."""
        if int(self.ends.max(initial=0)) + PADDING <= self.data.size:
            return self
        return self._replace(data=frozen(np.concatenate([self.data, np.zeros(PADDING, np.uint8)])))


def frozen(data: np.ndarray) -> np.ndarray:
    """Arrow's buffers are read-only. Making ours so too spares numba a second compilation of each kernel."""
    view = data.view()
    view.flags.writeable = False
    return view


def whole(column: pa.ChunkedArray) -> pa.Array:
    """The column as one array. `combine_chunks` would copy even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def offsets_of(array: pa.Array) -> np.ndarray:
    if not len(array):
        return np.zeros(1, np.int64)
    width = np.int64 if pa.types.is_large_string(array.type) else np.int32
    return np.frombuffer(array.buffers()[1], width, array.offset + len(array) + 1)[array.offset :]


def offsets_from(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def string_array(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    buffers = pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


def encoded(texts: Sequence[str]) -> pa.Array:
    pieces = [text.encode() for text in texts]
    return string_array(np.frombuffer(b"".join(pieces), np.uint8), offsets_from(np.fromiter(map(len, pieces), int)))


def checked(texts: pa.Array) -> pa.Array:
    """Text that the kernels can trust: valid UTF-8, with null as the empty string."""
    if texts.null_count:
        texts = texts.fill_null("")
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("A text or label is not valid UTF-8. Decode it, or read its file with --encoding.") from None
    return texts


def chunks(texts: pa.Array, max_rows: int = 2**14) -> Iterator[tuple[slice, Strings]]:
    """The rows of checked texts, about half a megabyte at a time."""
    offsets, start = offsets_of(texts), 0
    while start < len(texts):
        fitting = int(offsets[start : start + max_rows + 1].searchsorted(int(offsets[start]) + CHUNK_BYTES, "right"))
        stop = start + max(fitting - 1, 1)
        refuse_oversized(int(offsets[stop] - offsets[start]))
        yield slice(start, stop), Strings.of(texts[start:stop])
        start = stop


def refuse_oversized(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise InputError(f"A document has {size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES:,}. Split or drop it.")


@inlined
def first_bytes(word: np.uint64, count: int) -> np.uint64:
    return word & _MASKS[u(min(count, 8) + 8)]


@inlined
def mixed(value: np.uint64) -> np.uint64:
    value *= MIXER
    return value ^ (value >> u(32))


@inlined
def hash_of(data: np.ndarray, start: int, end: int) -> np.uint64:
    """Stored models depend on this hash, for their shards and fingerprints: it must not change."""
    state = mixed(u(end - start + 1))
    for at in range(start, end, 8):
        state = mixed(state ^ first_bytes(load_word(data, at), end - at))
    return mixed(mixed(state))


@kernel
def _hash_each(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(starts.size):
        start, end = signed(starts[i]), signed(ends[i])
        if end + 8 <= data.size:
            hashes[i] = hash_of(data, start, end)
        else:  # too near the end to read whole words, and padding would copy all the other strings too
            padded = np.empty(end - start + 8, np.uint8)
            for at in range(start, end):
                padded[u(at - start)] = data[u(at)]
            hashes[i] = hash_of(padded, 0, end - start)


@inlined
def copy_string(target: np.ndarray, at: int, source: np.ndarray, start: int, length: int) -> None:
    """Copy in whole blocks, so both arrays need PADDING after the string."""
    copy_block(target, at, source, start)
    copy_block(target, at + COPIED, source, start + COPIED)
    for done in range(2 * COPIED, length, COPIED):
        copy_block(target, at + done, source, start + done)


@kernel
def _gather(data: np.ndarray, starts: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for i in range(starts.size):
        prefetch(data, starts[u(min(i + 2 * AHEAD, starts.size - 1))])
        start, at = signed(starts[u(i)]), offsets[u(i)]
        length = offsets[u(i + 1)] - at
        if start + length + PADDING <= data.size:
            copy_string(out, at, data, start, length)
        else:
            for done in range(length):
                out[u(at + done)] = data[u(start + done)]


@inlined
def decode(data: np.ndarray, at: int) -> tuple[int, int]:
    """The code point that starts at `at`, and where the next one starts."""
    lead = signed(data[u(at)])
    if lead < 0x80:
        return lead, at + 1
    second = signed(data[u(at + 1)]) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, at + 2
    third = signed(data[u(at + 2)]) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, at + 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | signed(data[u(at + 3)]) & 0x3F, at + 4


@inlined
def encode(data: np.ndarray, at: int, code: int) -> int:
    """Write the code point at `at`, and return where it ends."""
    if code < 0x80:
        data[u(at)] = code
        return at + 1
    size = 2 + (code >= 0x800) + (code >= 0x10000)
    data[u(at)] = (0xF00 >> size) & 0xFF | code >> 6 * (size - 1)
    if size > 3:
        data[u(at + size - 3)] = 0x80 | (code >> 12) & 0x3F
    if size > 2:
        data[u(at + size - 2)] = 0x80 | (code >> 6) & 0x3F
    data[u(at + size - 1)] = 0x80 | code & 0x3F
    return at + size
