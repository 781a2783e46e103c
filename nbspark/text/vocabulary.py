"""Terms to numbers, exactly. Arrow's lookups rebuild their table at every call, while this one is built once."""

import threading
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.jit import AHEAD, kernel, prefetch, u
from nbspark.text.lookup import FRONT_SIZE, SLOT_WORDS, UNKNOWN, look_up
from nbspark.text.split import Tokens
from nbspark.text.strings import PADDING, Strings, string_array

__all__ = ["UNKNOWN", "Bags", "Vocabulary"]

SLOTS_PER_TERM = 1.6
GROWTH = 4  # each time that the table grows, it is built again
SHORT = 100  # tokens, below which few of a document's terms repeat


class Bags(NamedTuple):
    """Documents as a CSR matrix of documents by terms."""

    indptr: np.ndarray  # document i has the entries from indptr[i] to indptr[i + 1]
    terms: np.ndarray  # uint32, for each entry
    counts: np.ndarray  # uint32, for each entry
    lengths: np.ndarray  # for each document: its known tokens


class Vocabulary:
    """Numbers terms from 0 in the order of their first appearance. While none is added, threads can share it."""

    _size: int

    def __init__(self, terms: int = 2**14, spelling_bytes: int = 2**18) -> None:
        """It has room for so many terms and bytes, and grows past that."""
        self._clear(terms)
        self._spellings = np.empty(spelling_bytes + PADDING, np.uint8)
        self._scratch = threading.local()

    @classmethod
    def of(cls, terms: pa.Array) -> Vocabulary:
        strings = Strings.of(terms)
        vocabulary = cls(len(terms), strings.data.size)
        vocabulary.add(strings)
        return vocabulary

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary.of, (self.terms(),)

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
        self._clear(self._bounds.size - 1)
        self._spellings = np.empty_like(self._spellings)
        return terms

    def find(self, strings: Strings) -> np.ndarray:
        """The number of each string, or UNKNOWN."""
        return self._numbers(strings, adding=False)

    def add(self, strings: Strings) -> np.ndarray:
        """The number of each string, which is a new one if the string is new."""
        return self._numbers(strings, adding=True)

    def bags(self, tokens: Tokens, adding: bool = False, repeats: bool = False) -> Bags:
        """Each document's distinct known terms, in the order of their first appearance, with their counts.

        With `repeats`, a short document has an entry for every known token instead, which is quicker to make.
        """
        numbers = self._numbers(tokens.strings, adding)
        if len(getattr(self._scratch, "seen", ())) < self._bounds.size:
            self._scratch.seen = np.zeros(self._bounds.size, np.uint32)
        indptr = np.zeros(tokens.offsets.size, np.int64)
        terms = np.empty(numbers.size + 1, np.uint32)
        counts = np.empty(numbers.size, np.uint32)
        lengths = np.empty(indptr.size - 1, np.int64)
        _bag(numbers, tokens.offsets, SHORT * repeats, self._scratch.seen, indptr, terms, counts, lengths)
        return Bags(indptr, terms[: indptr[-1]], counts[: indptr[-1]], lengths)

    def _numbers(self, strings: Strings, adding: bool) -> np.ndarray:
        strings = strings.padded()
        numbers = np.empty(strings.starts.size, np.int32)
        done = 0
        while True:
            done, size = look_up(
                *strings, done, self._front, self._slots, self._spellings, self._bounds, self._size, adding, numbers
            )
            self._size = size
            if done == numbers.size:
                return numbers
            self._grow(int(strings.ends[done] - strings.starts[done]))

    def _grow(self, extra_bytes: int) -> None:
        """Make room for one more term, of so many bytes."""
        used = self.spelling_bytes
        if used + extra_bytes + PADDING > self._spellings.size:
            spellings = np.empty(4 * (used + extra_bytes) + PADDING, np.uint8)
            spellings[:used] = self._spellings[:used]
            self._spellings = spellings
        if self._size + 1 == self._bounds.size:
            known = Strings.between(self._spellings, self._bounds)
            self._clear(self._size * GROWTH + 2**14)
            self._spellings = np.empty_like(self._spellings)
            self.add(known)

    def _clear(self, terms: int) -> None:
        """Start again with room for so many terms. The tables take no memory until they are used."""
        self._size = 0
        self._front = np.zeros(FRONT_SIZE, np.uint64)
        self._slots = np.zeros((int(terms * SLOTS_PER_TERM) + 256, SLOT_WORDS), np.uint64)
        self._bounds = np.zeros(terms + 1, np.uint32)


@kernel
def _bag(
    numbers: np.ndarray, offsets: np.ndarray, short: int, seen: np.ndarray,
    indptr: np.ndarray, terms: np.ndarray, counts: np.ndarray, lengths: np.ndarray,
) -> None:  # fmt: skip
    """Fill the last four arrays. `seen[term + 1]` counts the term in the present document, and is 0 between them."""
    size = 0
    for row in range(offsets.size - 1):
        if offsets[row + 1] - offsets[row] < short:
            for i in range(u(offsets[row]), u(offsets[row + 1])):
                terms[u(size)], counts[u(size)] = numbers[i], 1
                size += numbers[i] != UNKNOWN
            indptr[row + 1], lengths[row] = size, size - indptr[row]
            continue
        seen[0] = 1  # so that an unknown token never looks new
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(seen, numbers[min(i + u(2 * AHEAD), u(numbers.size - 1))] + 1)
            times = seen[u(numbers[i] + 1)]
            seen[u(numbers[i] + 1)] = times + 1
            terms[u(size)] = numbers[i]  # and it stays there only if it is new, which spares a branch
            size += times == 0
        for i in range(u(indptr[row]), u(size)):
            counts[i] = seen[u(terms[i]) + u(1)]
            seen[u(terms[i]) + u(1)] = 0
        indptr[row + 1] = size
        lengths[row] = offsets[row + 1] - offsets[row] - (seen[0] - 1)
