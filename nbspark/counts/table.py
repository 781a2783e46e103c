"""Exact counts for each term and class, held sparsely. They add and subtract, which all the rest relies on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from nbspark.counts.summing import (
    CLASS_BITS,
    CLASS_MASK,
    COLUMNS,
    group_by_remainder,
    order_by_term,
    sum_halves,
    sum_pairs,
    take_pairs,
    write_keys,
)
from nbspark.errors import InputError
from nbspark.labels.classes import ALL
from nbspark.text.strings import Strings, encoded, frozen, offsets_from
from nbspark.text.vocabulary import Vocabulary

__all__ = ["CLASS_BITS", "CLASS_MASK", "COLUMNS", "DOCUMENTS", "OCCURRENCES", "SCALED", "Counts"]

DOCUMENTS, OCCURRENCES, SCALED = range(COLUMNS)  # the columns of Counts.values
BYTES_PER_PAIR = 28  # that a worker needs to score with it


@dataclass(frozen=True)
class Counts:
    """A CSR matrix of terms by classes, with a row of int64 `values` for each pair that is not zero.

    Every term has at least one pair, and its pairs are in the order of `labels`.
    """

    terms: pa.Array  # large_string
    labels: tuple[str, ...]
    indptr: np.ndarray  # int64: term t has the pairs from indptr[t] to indptr[t + 1]
    classes: np.ndarray  # uint32, for each pair: a place in `labels`
    values: np.ndarray  # int64, pairs × COLUMNS, or pairs × 1 after `column`

    @classmethod
    def from_pairs(cls, terms: pa.Array, labels: Sequence[str], keys: np.ndarray, values: np.ndarray) -> Counts:
        """Sum the values of equal keys (term << CLASS_BITS | class), and drop whatever comes to nothing."""
        keys = np.ascontiguousarray(keys, np.int64)
        values = np.ascontiguousarray(values, np.int64)
        # Large arrays come from numpy, whose huge pages cost far less to touch than those of numba's allocator.
        ends = np.zeros(len(terms) + 1, np.int64)
        order = np.empty(keys.size, np.int64)
        order_by_term(keys, ends, order)
        indptr = np.zeros(len(terms) + 1, np.int64)
        classes = np.empty(keys.size, np.uint32)
        sums = np.empty((keys.size, COLUMNS), np.int64)
        totals = np.zeros((len(labels), COLUMNS), np.int64)
        held = np.zeros(len(labels) // 64 + 1, np.uint64)
        refuse_overflow(sum_pairs(keys, values, ends, order, totals, held, indptr, classes, sums))
        has_pairs = indptr[1:] > indptr[:-1]
        if not has_pairs.all():
            rows = np.flatnonzero(has_pairs)
            terms, indptr = Strings.of(terms).take(rows), np.append(0, indptr[rows + 1])
        return cls(terms, tuple(labels), indptr, classes[: indptr[-1]], sums[: indptr[-1]])

    @classmethod
    def total(cls, parts: Sequence[Counts]) -> Counts:
        """The sum of counts that may share terms. Its labels are sorted, with ALL last."""
        labels = sorted({label for part in parts for label in part.labels}, key=lambda label: (label == ALL, label))
        index = _index(labels)
        spellings = [Strings.of(part.terms) for part in parts]
        vocabulary = Vocabulary(sum(own.starts.size for own in spellings), sum(own.data.size for own in spellings))
        bounds = offsets_from(np.array([part.classes.size for part in parts]))
        keys = np.empty(bounds[-1], np.int64)
        for at, part in enumerate(parts):
            part._write_keys(vocabulary.add(spellings[at]), part._places_in(index), keys[bounds[at] : bounds[at + 1]])
        return cls.from_pairs(vocabulary.terms(), labels, keys, np.concatenate([part.values for part in parts]))

    @classmethod
    def stacked(cls, parts: Sequence[Counts]) -> Counts:
        """The sum of counts that share no term and have the same labels."""
        indptr = np.zeros(sum(len(part.terms) for part in parts) + 1, np.int64)
        at = 0
        for part in parts:
            np.add(part.indptr, indptr[at], out=indptr[at : at + part.indptr.size])
            at += len(part.terms)
        return cls(
            pa.concat_arrays([part.terms for part in parts]),
            parts[0].labels,
            indptr,
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    @classmethod
    def empty(cls, labels: Sequence[str]) -> Counts:
        values = np.zeros((0, COLUMNS), np.int64)
        return cls(encoded([]), tuple(labels), np.zeros(1, np.int64), np.zeros(0, np.uint32), values)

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
        return 2 * self.terms.nbytes + 62 * len(self.terms) + BYTES_PER_PAIR * self.classes.size

    @property
    def has_totals(self) -> bool:
        """Whether the last label counts every document once, as it does where documents have several labels."""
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
        high, low = sum_halves(*self._pairs(), column, len(self.labels))
        high, low = high + (low >> 32), low & (2**32 - 1)
        return (high << 32) + low if np.abs(high).sum() < 2**30 else high * 2.0**32 + low

    def column(self, column: int) -> Counts:
        return replace(self, values=np.ascontiguousarray(self.values[:, column : column + 1]))

    def take(self, rows: np.ndarray) -> Counts:
        return Counts(Strings.of(self.terms).take(rows), self.labels, *self._pairs_of(rows))

    def _pairs_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `indptr`, `classes` and `values` of these terms."""
        starts = self.indptr[rows]
        indptr = offsets_from(self.indptr[1:][rows] - starts)
        classes = np.empty(indptr[-1], np.uint32)
        values = np.empty((indptr[-1], self.values.shape[1]), np.int64)
        take_pairs(*self._pairs(), starts, indptr, classes, values)
        return indptr, classes, values

    def between(self, start: int, stop: int) -> Counts:
        """A view of the terms from `start` to `stop`."""
        indptr = self.indptr[start : stop + 1]
        pairs = slice(indptr[0], indptr[-1])
        return Counts(self.terms[start:stop], self.labels, indptr - indptr[0], self.classes[pairs], self.values[pairs])

    def split(self, shards: int) -> Iterator[tuple[int, Counts]]:
        """Each shard that has terms, with its counts."""
        rows, bounds = order_by_shard(self.terms, shards)
        spellings = Strings.of(self.terms)
        for shard in np.flatnonzero(np.diff(bounds)).tolist():
            own = rows[bounds[shard] : bounds[shard + 1]]
            yield shard, Counts(spellings.take(own), self.labels, *self._pairs_of(own))

    def relabelled(self, labels: Sequence[str], renames: Mapping[str, str]) -> Counts:
        """The same counts under another list of labels. Spellings that are renamed alike become one class."""
        named = replace(self, labels=tuple(renames.get(label, label) for label in self.labels))
        if named.labels == tuple(labels):
            return named
        places = named._places_in(_index(labels))
        if (places[1:] > places[:-1]).all():  # each term's pairs stay distinct and in order
            return replace(self, labels=tuple(labels), classes=places[self.classes])
        return Counts.from_pairs(self.terms, labels, self._keys(np.arange(len(self.terms)), places), self.values)

    def minus(self, part: Counts) -> Counts:
        """These counts without some documents that they hold. The part's other terms are ignored."""
        found = Vocabulary.of(part.terms).find(Strings.of(self.terms))
        rows = np.flatnonzero(found >= 0)
        shared = part.take(found[rows])
        places = np.arange(len(self.labels), dtype=np.uint32)
        keys = self._keys(np.arange(len(self.terms)), places)
        values = self.values.copy()
        values[np.searchsorted(keys, shared._keys(rows, places))] -= shared.values
        return Counts.from_pairs(self.terms, self.labels, keys, values)

    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes and the values, in the one form that the kernels are compiled for."""
        return frozen(np.ascontiguousarray(self.classes, np.uint32)), frozen(
            np.ascontiguousarray(self.values, np.int64)
        )

    def _places_in(self, index: Mapping[str, int]) -> np.ndarray:
        return np.array([index[label] for label in self.labels], np.uint32)

    def _keys(self, numbers: np.ndarray, places: np.ndarray) -> np.ndarray:
        keys = np.empty(self.classes.size, np.int64)
        self._write_keys(numbers, places, keys)
        return keys

    def _write_keys(self, numbers: np.ndarray, places: np.ndarray, keys: np.ndarray) -> None:
        """Each pair's key, with these new numbers for the terms and new places for the classes."""
        write_keys(frozen(self.indptr), self._pairs()[0], numbers.astype(np.int32, copy=False), places, keys)


Keep = Callable[[Counts], Counts]  # gives the counts of some of the terms


def _index(labels: Sequence[str]) -> dict[str, int]:
    return {label: at for at, label in enumerate(labels)}


def order_by_shard(terms: pa.Array, shards: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the terms, shard by shard, and where each shard's begin. A term's shard depends only on its hash."""
    if shards == 1:
        return np.arange(len(terms)), np.array([0, len(terms)])
    return group_by_remainder(Strings.of(terms).hashes(), shards)


def refuse_overflow(has_overflowed: bool) -> None:
    if has_overflowed:
        raise InputError("A weighted count is too large to keep exactly. Divide all the weights by one number.")
