"""Exact counts for each term and class, held sparsely. They add and subtract, which all the rest relies on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.jit import AHEAD, kernel, prefetch, trailing_zeros, u
from nbspark.text.strings import Strings, offsets_from
from nbspark.text.vocabulary import Vocabulary

DOCUMENTS, OCCURRENCES, SCALED = range(3)  # the columns of Counts.values
ALL = ""  # the label under which a multi-label corpus counts every document once
SCALED_UNIT = 4096  # scaled counts are fixed-point, so that they too add exactly
CLASS_BITS = 20
CLASS_MASK = 2**CLASS_BITS - 1


@dataclass(frozen=True)
class Counts:
    """A CSR matrix of terms by classes, with a row of int64 `values` for each pair that is not zero.

    Every term has at least one pair, and its pairs are in the order of `labels`.
    """

    terms: pa.Array
    labels: tuple[str, ...]
    indptr: np.ndarray
    classes: np.ndarray
    values: np.ndarray

    @classmethod
    def from_pairs(cls, terms: pa.Array, labels: Sequence[str], keys: np.ndarray, values: np.ndarray) -> "Counts":
        """Sum the values of equal keys (term << CLASS_BITS | class), and drop whatever comes to nothing."""
        # Large arrays come from numpy, whose huge pages cost far less to touch than those of numba's allocator.
        ends, order = np.zeros(len(terms) + 1, np.int64), np.empty(keys.size, np.int64)
        _order_by_term(keys, ends, order)
        widths, classes = np.empty(len(terms), np.int64), np.empty(keys.size, np.uint32)
        sums = np.empty(values.shape, np.int64)
        size = _sum_pairs(keys, values, ends, order, len(labels), widths, classes, sums)
        if not widths.all():
            terms, widths = terms.take(np.flatnonzero(widths)), widths[widths > 0]
        return cls(terms, tuple(labels), offsets_from(widths), classes[:size], sums[:size])

    @classmethod
    def total(cls, parts: Sequence["Counts"]) -> "Counts":
        """The sum of counts that may share terms."""
        labels = sorted({label for part in parts for label in part.labels}, key=lambda label: (label == ALL, label))
        index, vocabulary = _index(labels), Vocabulary(max(len(part.terms) for part in parts) * 2)
        keys = [part._keys(vocabulary.add(Strings.of(part.terms)), part._classes_in(index)) for part in parts]
        values = np.concatenate([part.values for part in parts])
        return cls.from_pairs(vocabulary.terms(), labels, np.concatenate(keys), values)

    @classmethod
    def stacked(cls, parts: Sequence["Counts"]) -> "Counts":
        """The sum of counts that share no term and have the same labels."""
        return cls(
            pa.concat_arrays([part.terms for part in parts]),
            parts[0].labels,
            offsets_from(np.concatenate([part.widths for part in parts])),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    @classmethod
    def empty(cls, labels: Sequence[str]) -> "Counts":
        nothing = np.zeros(0, np.uint32), np.zeros((0, 3), np.int64)
        return cls(pa.array([], pa.large_string()), tuple(labels), np.zeros(1, np.int64), *nothing)

    @property
    def widths(self) -> np.ndarray:
        """How many classes have each term."""
        return np.diff(self.indptr)

    @property
    def rows(self) -> np.ndarray:
        """The term of each pair."""
        return np.repeat(np.arange(len(self.terms)), self.widths)

    @property
    def footprint(self) -> int:
        """Bytes that a worker needs to score with these terms: spellings, lookup table, counts and weights."""
        return 2 * self.terms.nbytes + 50 * len(self.terms) + 28 * self.classes.size

    @property
    def has_totals(self) -> bool:
        return self.labels[-1:] == (ALL,)

    def per_term(self, column: int) -> np.ndarray:
        """Each term's count in the whole corpus."""
        if self.has_totals:
            last = self.indptr[1:] - 1
            return np.where(self.classes[last] == len(self.labels) - 1, self.values[last, column], 0)
        return np.add.reduceat(self.values[:, column], self.indptr[:-1])

    def per_class(self, column: int) -> np.ndarray:
        """Each class's sum over the terms: int64, or float64 for weighted counts that are too large for that.

        The sums are exact until they are rounded once, so they never depend on the order of the terms.
        """
        high, low = _sum_halves(self.classes, np.ascontiguousarray(self.values[:, column]), len(self.labels))
        high, low = high + (low >> 32), low & (2**32 - 1)
        return (high << 32) + low if np.abs(high).sum() < 2**30 else high * 2.0**32 + low

    def column(self, column: int) -> "Counts":
        return replace(self, values=np.ascontiguousarray(self.values[:, column : column + 1]))

    def take(self, rows: np.ndarray) -> "Counts":
        starts = self.indptr[rows]
        widths = self.indptr[rows + 1] - starts
        indptr = offsets_from(widths)
        pairs = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], widths)
        return Counts(self.terms.take(rows), self.labels, indptr, self.classes[pairs], self.values.take(pairs, axis=0))

    def commonest_first(self) -> "Counts":
        """Roughly so: the terms that scoring meets most then lie together, and win their hash slots."""
        return self.take(np.argsort(-np.log2(self.per_term(0)).astype(np.int8), kind="stable"))

    def split(self, shards: int) -> Iterator[tuple[int, "Counts"]]:
        """The terms by their hash, so that each term has the same shard wherever it was counted."""
        homes = (Strings.of(self.terms).hashes() % u(shards)).astype(np.min_scalar_type(shards))  # for a radix sort
        groups = np.split(np.argsort(homes, kind="stable"), np.cumsum(np.bincount(homes))[:-1])
        return ((shard, self.take(rows)) for shard, rows in enumerate(groups) if rows.size)

    def relabelled(self, labels: Sequence[str], renames: Mapping[str, str]) -> "Counts":
        """The same counts under another list of labels. Spellings that are renamed alike become one class."""
        named = replace(self, labels=tuple(renames.get(label, label) for label in self.labels))
        if named.labels == tuple(labels):
            return named
        keys = self._keys(np.arange(len(self.terms)), named._classes_in(_index(labels)))
        return Counts.from_pairs(self.terms, labels, keys, self.values)

    def minus(self, part: "Counts") -> "Counts":
        """These counts without documents that they hold, whose terms outside this set are ignored."""
        found = pc.index_in(self.terms, part.terms).fill_null(-1).to_numpy()
        rows = np.flatnonzero(found >= 0)
        shared = part.take(found[rows])
        keys, values = self._keys(np.arange(len(self.terms)), self.classes), self.values.copy()
        values[np.searchsorted(keys, shared._keys(rows, shared.classes))] -= shared.values
        return Counts.from_pairs(self.terms, self.labels, keys, values)

    def _classes_in(self, index: Mapping[str, int]) -> np.ndarray:
        return np.array([index[label] for label in self.labels], np.uint32)[self.classes]

    def _keys(self, numbers: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return np.repeat(numbers.astype(np.int64) << CLASS_BITS, self.widths) | classes


def _index(labels: Sequence[str]) -> dict[str, int]:
    return {label: at for at, label in enumerate(labels)}


@kernel
def _order_by_term(keys: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    """A counting sort. Term t's keys come to be those at `order[ends[t - 1] : ends[t]]`."""
    for key in keys:
        ends[u(key >> CLASS_BITS) + u(1)] += 1
    for at in range(1, ends.size):
        ends[at] += ends[at - 1]
    for i in range(keys.size):
        prefetch(ends, keys[u(min(i + 2 * AHEAD, keys.size - 1))] >> CLASS_BITS)
        prefetch(order, ends[u(keys[u(min(i + AHEAD, keys.size - 1))] >> CLASS_BITS)])
        term = u(keys[i] >> CLASS_BITS)
        order[u(ends[term])] = i
        ends[term] += 1


@kernel
def _sum_pairs(
    keys: np.ndarray, values: np.ndarray, ends: np.ndarray, order: np.ndarray, labels: int,
    widths: np.ndarray, classes: np.ndarray, sums: np.ndarray,
) -> int:  # fmt: skip
    """Fill the last three arrays, and return the number of pairs."""
    totals, held = np.zeros((labels, 3), np.int64), np.zeros(labels // 64 + 1, np.uint64)  # a bit for each class
    i = size = 0
    for term in range(widths.size):
        first, low, high = size, held.size, 0
        while i < ends[term]:
            soon, at = u(order[u(min(i + AHEAD, order.size - 1))]), u(order[u(i)])
            prefetch(keys, soon)
            prefetch(values, soon * u(3))
            prefetch(values, soon * u(3) + u(2))
            label = keys[at] & CLASS_MASK
            held[u(label >> 6)] |= u(1) << u(label & 63)
            for column in range(3):
                totals[u(label), column] += values[at, column]
            i, low, high = i + 1, min(low, label >> 6), max(high, label >> 6)
        for word in range(low, high + 1):
            while held[u(word)]:
                label, is_kept = 64 * word + trailing_zeros(held[u(word)]), False
                held[u(word)] &= held[u(word)] - u(1)
                classes[u(size)] = label
                for column in range(3):
                    sums[u(size), column], totals[u(label), column] = totals[u(label), column], 0
                    is_kept |= sums[u(size), column] != 0
                size += is_kept
        widths[term] = size - first
    return size


@kernel
def _sum_halves(groups: np.ndarray, amounts: np.ndarray, size: int) -> np.ndarray:
    """Each group's sum of the high 32 bits of its amounts, and of the low 32 bits. Neither overflows."""
    sums = np.zeros((2, size), np.int64)
    for i in range(groups.size):
        sums[0, groups[i]] += amounts[i] >> 32
        sums[1, groups[i]] += amounts[i] & (2**32 - 1)
    return sums
