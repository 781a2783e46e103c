"""Terms to numbers, exactly: a hash table that compares the bytes themselves.

Arrow's lookups rebuild their table at every call. This one is built once per worker.
"""

import threading
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.jit import AHEAD, inlined, kernel, load_word, prefetch, signed, u
from nbspark.text.split import Tokens
from nbspark.text.strings import MIXER, PADDING, Strings, first_bytes, hash_of, mixed, string_array

# A slot is two words: a term's first 8 bytes; then its number, 3 more bytes and its length. So most terms are
# recognised in one cache line. A longer term has its hash there, and is compared with its stored spelling.
INLINE_BYTES = 11
LONG = u(255)
LOW_HALF = u(2**32 - 1)
BLOCK = 256  # keys whose slots are fetched together
UNKNOWN = -1


class Bags(NamedTuple):
    """Documents as a sparse matrix in CSR form. `lengths` counts each one's known tokens."""

    indptr: np.ndarray
    terms: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray


class Vocabulary:
    """Numbers terms from 0 in the order of their first appearance."""

    _size: int

    def __init__(self, most_terms: int = 2**10, most_bytes: int = 2**14) -> None:
        self._scratch = threading.local()
        self._allocate(most_terms, most_bytes)

    @classmethod
    def of(cls, terms: pa.Array) -> "Vocabulary":
        strings = Strings.of(terms)
        vocabulary = cls(len(terms), strings.data.size)
        vocabulary.add(strings)
        return vocabulary

    def __len__(self) -> int:
        return self._size

    @property
    def spelling_bytes(self) -> int:
        return int(self._bounds[self._size])

    def terms(self) -> pa.Array:
        return string_array(self._spellings[: self.spelling_bytes], self._bounds[: self._size + 1])

    def pop(self) -> pa.Array:
        """The terms, leaving the vocabulary empty but as roomy as it was."""
        terms = self.terms()
        self._allocate(self._bounds.size - 1, self._spellings.size - PADDING)
        return terms

    def find(self, strings: Strings) -> np.ndarray:
        """The number of each string, or UNKNOWN."""
        return self._numbers(strings, adding=False)

    def add(self, strings: Strings) -> np.ndarray:
        return self._numbers(strings, adding=True)

    def bags(self, tokens: Tokens, adding: bool = False) -> Bags:
        numbers = self._numbers(tokens.strings, adding)
        if len(getattr(self._scratch, "seen", ())) < self._bounds.size:
            self._scratch.seen = np.zeros(self._bounds.size, np.uint32)
        return Bags(*_bag(numbers, tokens.offsets, self._scratch.seen))

    def _numbers(self, strings: Strings, adding: bool) -> np.ndarray:
        strings, numbers, done = strings.padded(), np.empty(strings.starts.size, np.int32), 0
        while True:
            table = self._slots, self._spellings, self._bounds, self._size
            done, self._size = _look_up(*strings, done, *table, adding, numbers)
            if done == numbers.size:
                return numbers
            self._grow(int(strings.ends[done] - strings.starts[done]))

    def _allocate(self, most_terms: int, most_bytes: int) -> None:
        self._size = 0
        self._slots = np.zeros((most_terms * 8 // 5 + 256, 2), np.uint64)
        self._spellings = np.empty(most_bytes + PADDING, np.uint8)
        self._bounds = np.zeros(most_terms + 1, np.uint32)

    def _grow(self, extra_bytes: int) -> None:
        known = Strings.between(self._spellings, self._bounds[: self._size + 1])
        most_terms = 3 * self._size + 1 if self._size + 1 == self._bounds.size else self._bounds.size - 1
        self._allocate(most_terms, 4 * (self.spelling_bytes + extra_bytes) + 2**14)
        self.add(known)


@inlined
def _is_spelled(data: np.ndarray, start: int, length: int, spellings: np.ndarray, first: int, last: int) -> bool:
    differences = u(last - first != length)
    for at in range(0, min(length, last - first), 8):
        differences |= first_bytes(load_word(data, start + at) ^ load_word(spellings, first + at), length - at)
    return differences == 0


@kernel
def _look_up(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, done: int,
    slots: np.ndarray, spellings: np.ndarray, bounds: np.ndarray, size: int, adding: bool, numbers: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Fill `numbers` from `done` on. Returns how far it got before the table was full, and the table's size."""
    keys, others, capacity = np.empty((BLOCK, 3), np.uint64), np.empty(BLOCK, np.uint32), u(slots.shape[0])
    for block in range(done, starts.size, BLOCK):
        count = min(BLOCK, starts.size - block)
        for j in range(count):
            start, end = signed(starts[u(block + j)]), signed(ends[u(block + j)])
            length = end - start
            if length <= INLINE_BYTES:
                head = first_bytes(load_word(data, start), length)
                tail = first_bytes(load_word(data, start + 8), length - 8) << u(8) | u(length + 1)
            else:
                head, tail = hash_of(data, start, end), LONG
            home = ((mixed(head ^ tail << u(32)) + tail) * MIXER >> u(32)) * capacity >> u(32)
            keys[j, 0], keys[j, 1], keys[j, 2] = head, tail, home
            prefetch(slots, home * u(2))
        left = 0
        for j in range(count):  # most are short and in their home slot, which takes no branch to see
            head, tail, slot = keys[j, 0], keys[j, 1], keys[j, 2]
            numbers[u(block + j)], others[u(left)] = slots[slot, 1] >> u(32), j
            left += (slots[slot, 0] != head) | (slots[slot, 1] & LOW_HALF != tail) | (tail == LONG)
        for j in others[:left]:
            prefetch(slots, keys[j, 2] * u(2) + u(4))
            prefetch(bounds, u(numbers[u(block + j)]) * u(keys[j, 1] == LONG))
        for j in others[:left]:
            prefetch(spellings, bounds[u(numbers[u(block + j)]) * u(keys[j, 1] == LONG)])
        for j in others[:left]:
            i, head, tail, slot = u(block + j), keys[j, 0], keys[j, 1], keys[j, 2]
            start, length = signed(starts[i]), signed(ends[i]) - signed(starts[i])
            number = UNKNOWN
            while slots[slot, 1] != 0:
                if slots[slot, 0] == head and slots[slot, 1] & LOW_HALF == tail:
                    found = slots[slot, 1] >> u(32)
                    if tail != LONG or _is_spelled(
                        data, start, length, spellings, signed(bounds[found]), signed(bounds[found + u(1)])
                    ):
                        number = signed(found)
                        break
                slot = slot + u(1) if slot + u(1) < capacity else u(0)
            if number == UNKNOWN and adding:
                used = signed(bounds[size])
                if size + 1 == bounds.size or used + length + PADDING > spellings.size:
                    return block + j, size
                for at in range(length):
                    spellings[u(used + at)] = data[u(start + at)]
                bounds[size + 1] = used + length
                slots[slot, 0], slots[slot, 1] = head, tail | u(size) << u(32)
                number, size = size, size + 1
            numbers[i] = number
    return starts.size, size


@kernel
def _bag(numbers: np.ndarray, offsets: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, ...]:
    """`seen[term + 1]` counts the term in the current document. Between documents it is 0."""
    terms, counts = np.empty(numbers.size + 1, np.uint32), np.empty(numbers.size, np.uint32)
    indptr, lengths, size = np.zeros(offsets.size, np.int64), np.empty(offsets.size - 1, np.int64), 0
    for row in range(offsets.size - 1):
        seen[0] = 1  # so an unknown token never looks new
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(seen, numbers[min(i + u(AHEAD), u(numbers.size - 1))] + 1)
            times = seen[u(numbers[i] + 1)]
            seen[u(numbers[i] + 1)], terms[u(size)] = times + 1, numbers[i]
            size += times == 0
        for i in range(u(indptr[row]), u(size)):
            counts[i], seen[u(terms[i]) + u(1)] = seen[u(terms[i]) + u(1)], 0
        indptr[row + 1], lengths[row] = size, offsets[row + 1] - offsets[row] - (seen[0] - 1)
    return indptr, terms[:size], counts[:size], lengths
