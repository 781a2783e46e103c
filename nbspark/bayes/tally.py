"""Running counts over a stream of documents."""

from collections.abc import Sequence

import numpy as np

from nbspark.bayes.counts import CLASS_BITS, SCALED_UNIT, Counts
from nbspark.jit import inlined, kernel, prefetch, signed, u
from nbspark.text.split import Tokens
from nbspark.text.strings import MIXER, mixed
from nbspark.text.vocabulary import Vocabulary

# Together these keep a worker within a few hundred megabytes.
MOST_PAIRS = 2_600_000
MOST_SPELLING_BYTES = 2**26
LOOKAHEAD = 16
LOGS = np.log1p(np.arange(64.0))


class Tally:
    """A hash table whose slots hold a pair's key + 1 and its three counts."""

    def __init__(self) -> None:
        self._vocabulary = Vocabulary()
        self._slots, self._pairs = np.zeros((2**12, 4), np.int64), 0

    @property
    def is_full(self) -> bool:
        return self._pairs > MOST_PAIRS or self._vocabulary.spelling_bytes > MOST_SPELLING_BYTES

    def add(self, tokens: Tokens, classes: np.ndarray, copies: np.ndarray) -> None:
        """Count document i `copies[i]` times, under `classes[i]`."""
        indptr, terms, counts, _ = self._vocabulary.bags(tokens, adding=True)
        pairs = _pairs(indptr, terms, counts, scaled(indptr, counts), classes.astype(np.int64), copies)
        if self._pairs + len(pairs) > 0.7 * len(self._slots):
            held, size = self._slots, min(4 * len(self._slots), 2**22)
            self._slots = np.zeros((max(size, 2 * (self._pairs + len(pairs))), 4), np.int64)
            _add(self._slots, _filled(held))
        self._pairs += _add(self._slots, pairs)

    def finish(self, labels: Sequence[str]) -> Counts:
        """The counts so far. The tally cannot be used afterwards."""
        pairs = _filled(self._slots)
        del self._slots
        return Counts.from_pairs(self._vocabulary.terms(), labels, pairs[:, 0] - 1, np.ascontiguousarray(pairs[:, 1:]))


def _filled(slots: np.ndarray) -> np.ndarray:
    return slots.compress(slots[:, 0] != 0, axis=0)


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
def _pairs(
    indptr: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    classes: np.ndarray,
    copies: np.ndarray,
) -> np.ndarray:
    pairs = np.empty((terms.size, 4), np.int64)
    for row in range(classes.size):
        label, times = classes[row], copies[row]
        for i in range(u(indptr[row]), u(indptr[row + 1])):
            pairs[i, 0] = (signed(terms[i]) << CLASS_BITS | label) + 1
            pairs[i, 1], pairs[i, 2] = times, times * counts[i]
            pairs[i, 3] = times * max(signed(shares[i] * SCALED_UNIT + 0.5), 1)
    return pairs


@inlined
def _home(key: int, capacity: np.uint64) -> np.uint64:
    return (mixed(u(key)) * MIXER >> u(32)) * capacity >> u(32)


@kernel
def _add(slots: np.ndarray, pairs: np.ndarray) -> int:
    """Add the pairs to a table that has room for them. Returns how many were new."""
    capacity, count, new = u(slots.shape[0]), pairs.shape[0], 0
    for i in range(count):
        prefetch(slots, _home(pairs[u(min(i + LOOKAHEAD, count - 1)), 0], capacity) * u(4))
        key = pairs[i, 0]
        slot = _home(key, capacity)
        while slots[slot, 0] != key and slots[slot, 0] != 0:
            slot = slot + u(1) if slot + u(1) < capacity else u(0)
        new += slots[slot, 0] == 0
        slots[slot, 0] = key
        for column in range(1, 4):
            slots[slot, column] += pairs[i, column]
    return new
