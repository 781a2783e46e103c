"""Running counts over a stream of documents."""

from collections.abc import Sequence

import numpy as np

from nbspark.counts.table import CLASS_BITS, SCALED_UNIT, Counts
from nbspark.jit import AHEAD, inlined, kernel, prefetch, signed, u
from nbspark.text.strings import MIXER, Strings, mixed
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import Vocabulary

# Together these keep a worker within a gigabyte.
MAX_PAIRS = 2_600_000
MAX_TERMS = 2_000_000
MAX_SPELLING_BYTES = 2**26
# The terms met first are mostly the commonest. In the first classes they need no hashing, and share cache lines.
FIRST_TERMS, FIRST_CLASSES = 2**15, 64
LOGS = np.log1p(np.arange(64.0))


class CountAccumulator:
    """A plain table for the first terms and classes, and a hash table of key + 1 and three counts for the rest."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokens = 0  # how many it has read, whatever their weights
        self._tokenizer = tokenizer
        self._vocabulary, self._first = Vocabulary(), np.zeros((FIRST_CLASSES, FIRST_TERMS + 1, 3), np.int64)
        self._slots, self._pairs = np.zeros((2**12, 4), np.int64), 0

    @property
    def is_full(self) -> bool:
        terms = self._vocabulary
        return self._pairs > MAX_PAIRS or len(terms) > MAX_TERMS or terms.spelling_bytes > MAX_SPELLING_BYTES

    def add(self, texts: Strings, offsets: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        """Count text i under each of `classes[offsets[i]:offsets[i + 1]]`, with the weights of those entries."""
        tokens = self._tokenizer(texts)
        self.tokens += tokens.strings.starts.size
        documents = np.repeat(np.arange(texts.starts.size), np.diff(offsets))
        classes, copies = classes[offsets[0] : offsets[-1]], weights[offsets[0] : offsets[-1]].astype(np.int64)
        indptr, terms, counts, _ = self._vocabulary.bags(tokens, adding=True)
        shares, classes = scaled(indptr, counts), classes.astype(np.int64)
        keys, values = _add_first(self._first, indptr, terms, counts, shares, documents, classes, copies)
        if self._pairs + keys.size > 0.7 * len(self._slots):
            held, size = self._drained(), min(4 * len(self._slots), 2**22)
            self._slots = np.zeros((max(size, 2 * (self._pairs + keys.size)), 4), np.int64)
            _add(self._slots, *held)
        self._pairs += _add(self._slots, keys, values)

    def pop(self, labels: Sequence[str]) -> Counts:
        """The counts so far. The tally starts again, and keeps the tables that it has grown."""
        first = self._first[: len(labels), : min(len(self._vocabulary), FIRST_TERMS)]
        classes, terms = np.nonzero(first[:, :, 0])
        keys, values = self._drained(spare=terms.size)
        keys[self._pairs :], values[self._pairs :] = terms << CLASS_BITS | classes, first[classes, terms]
        first[:], self._pairs = 0, 0
        return Counts.from_pairs(self._vocabulary.pop(), labels, keys, values)

    def _drained(self, spare: int = 0) -> tuple[np.ndarray, np.ndarray]:
        keys, values = np.empty(self._pairs + spare + 1, np.int64), np.empty((self._pairs + spare + 1, 3), np.int64)
        _drain(self._slots, keys, values)
        return keys[:-1], values[:-1]


@kernel
def scaled(indptr: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """log(1 + count), with each document scaled to unit length, so that long documents do not drown short ones."""
    values = np.empty(counts.size)
    for row in range(indptr.size - 1):
        squares = 0.0
        for i in range(u(indptr[row]), u(indptr[row + 1])):
            values[i] = LOGS[counts[i]] if counts[i] < LOGS.size else np.log1p(counts[i])
            squares += values[i] * values[i]
        factor = 1 / np.sqrt(squares)
        for i in range(u(indptr[row]), u(indptr[row + 1])):
            values[i] *= factor
    return values


@kernel
def _add_first(
    first: np.ndarray, indptr: np.ndarray, terms: np.ndarray, counts: np.ndarray, shares: np.ndarray,
    documents: np.ndarray, classes: np.ndarray, copies: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Returns the pairs that have no place in `first`. Its last term soaks those up, which spares a branch."""
    most = 1
    for row in documents:
        most += indptr[row + 1] - indptr[row]
    keys, values, size = np.empty(most, np.int64), np.empty((most, 3), np.int64), 0
    for entry in range(classes.size):
        row, label, times = documents[entry], classes[entry], copies[entry]
        own, placed = u(min(label, FIRST_CLASSES - 1)), FIRST_TERMS * (label < FIRST_CLASSES)
        for i in range(u(indptr[row]), u(indptr[row + 1])):
            amounts = times, times * counts[i], times * max(signed(shares[i] * SCALED_UNIT + 0.5), 1)
            keys[u(size)] = signed(terms[i]) << CLASS_BITS | label
            place = terms[i] if terms[i] < placed else FIRST_TERMS
            for column in range(3):
                first[own, u(place), column] += amounts[column]
                values[u(size), column] = amounts[column]
            size += terms[i] >= placed
    return keys[:size], values[:size]


@inlined
def _home(key: int, capacity: np.uint64) -> np.uint64:
    return (mixed(u(key)) * MIXER >> u(32)) * capacity >> u(32)


@kernel
def _add(slots: np.ndarray, keys: np.ndarray, values: np.ndarray) -> int:
    """Add the pairs to a table that has room for them. Returns how many were new."""
    capacity, new = u(slots.shape[0]), 0
    for i in range(keys.size):
        soon = _home(keys[u(min(i + AHEAD, keys.size - 1))], capacity) * u(4)
        prefetch(slots, soon)
        prefetch(slots, soon + u(8))
        slot = _home(keys[i], capacity)
        while slots[slot, 0] != keys[i] + 1 and slots[slot, 0] != 0:
            slot = slot + u(1) if slot + u(1) < capacity else u(0)
        new += slots[slot, 0] == 0
        slots[slot, 0] = keys[i] + 1
        for column in range(3):
            slots[slot, column + 1] += values[i, column]
    return new


@kernel
def _drain(slots: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    size = 0
    for slot in range(slots.shape[0]):
        keys[u(size)] = slots[slot, 0] - 1
        for column in range(3):
            values[u(size), column], slots[slot, column + 1] = slots[slot, column + 1], 0
        size, slots[slot, 0] = size + (slots[slot, 0] != 0), 0
