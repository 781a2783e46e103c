"""The running counts of (term, class) pairs, kept without a hash table.

A table of every pair is far larger than the processor's cache. So documents are counted many at a time, one class after
another. While a class has its turn, a plain array leads from each term to its pair, and the pairs in use lie together.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.table import COLUMNS, Counts, order_by_shard, refuse_overflow
from nbspark.counts.tallying import count_by_class
from nbspark.jit import AHEAD, kernel, prefetch, signed, u
from nbspark.text.strings import Strings, offsets_from

GROWTH = 2**23  # the most pairs to make room for at once


class Entries(NamedTuple):
    """Documents to count, each once for each of its classes. All four arrays are int64."""

    starts: np.ndarray  # the document's tokens are `numbers[start:end]`
    ends: np.ndarray
    classes: np.ndarray
    weights: np.ndarray


class PairCounts:
    """Pairs in the order that they were first met. Those that a class gains in one turn are one segment."""

    def __init__(self) -> None:
        self._terms = np.zeros(1, np.uint32)  # of each pair
        self._values = np.zeros((1, COLUMNS), np.int64)
        self._by_term = np.zeros((0, 2), np.uint32)  # all 0 between turns
        self._clear()

    def _clear(self) -> None:
        self._bounds = np.ones(1, np.int64)  # segment i has the pairs from bounds[i] to bounds[i + 1]
        self._owners = np.zeros(0, np.int64)  # the class of each segment
        self._largest = 0.0  # no count of occurrences is larger

    def __len__(self) -> int:
        return int(self._bounds[-1]) - 1

    def add(self, numbers: np.ndarray, entries: Entries, terms: int) -> None:
        """Count documents whose tokens are these term numbers, all below `terms`. They have COPIED to spare."""
        if terms > len(self._by_term):
            self._by_term = np.zeros((2 * terms, 2), np.uint32)
        order = _stable_order(entries.classes)
        while order.size:
            done = self._add_some(numbers, Entries(*(column[order] for column in entries)))
            order = order[done:]
            if order.size:
                self._grow(int((entries.ends - entries.starts)[order].sum()))

    def pop(self, terms: pa.Array, labels: Sequence[str], shards: int) -> Iterator[tuple[int, Counts]]:
        """Hand over the counts one shard at a time, so that they are never all copied, and start again."""
        size = len(self) + 1
        widths = np.zeros(len(terms), np.uint32)
        _count_terms(self._terms[1:size], widths)
        rows, row_bounds = order_by_shard(terms, shards)
        indptr = offsets_from(widths[rows])
        cursors = widths  # which are no longer needed
        cursors[rows] = indptr[:-1]
        places = np.empty((size - 1, 2), np.uint32)
        _place_pairs(*self._segments(), self._terms, cursors, places)
        spellings = Strings.of(terms)
        for shard in range(shards):
            first, last = row_bounds[shard : shard + 2]
            own_rows, own_indptr = rows[first:last], indptr[first : last + 1]
            own_places = places[own_indptr[0] : own_indptr[-1]]
            if not own_places.size:
                continue
            has_pairs = np.diff(own_indptr) > 0  # a term of documents with no weight has none
            if not has_pairs.all():
                own_rows, own_indptr = own_rows[has_pairs], np.unique(own_indptr)
            classes = np.empty(len(own_places), np.uint32)
            values = np.empty((len(own_places), COLUMNS), np.int64)
            _gather_pairs(own_places, self._values, classes, values)
            yield shard, Counts(spellings.take(own_rows), tuple(labels), own_indptr - own_indptr[0], classes, values)
        self._values[:size] = 0
        self._clear()

    def _add_some(self, numbers: np.ndarray, entries: Entries) -> int:
        """Count entries, which are sorted by class, for as long as there is room. Returns how many were counted."""
        sizes = np.bincount(entries.classes)
        classes = np.flatnonzero(sizes)
        segments, owners = self._segments()
        earlier = np.column_stack([owners.searchsorted(classes), owners.searchsorted(classes, "right")])
        bounds = np.zeros(classes.size + 1, np.int64)
        bounds[0] = self._bounds[-1]
        longest = int((entries.ends - entries.starts).max())
        done, largest = count_by_class(
            numbers, entries.starts, entries.ends, entries.weights, offsets_from(sizes[classes]),
            segments, earlier, self._by_term, self._terms, self._values, bounds, longest,
        )  # fmt: skip
        self._largest += largest
        refuse_overflow(self._largest >= 2**63)
        has_grown = np.diff(bounds) > 0
        self._bounds = np.append(self._bounds, bounds[1:][has_grown])
        self._owners = np.append(self._owners, classes[has_grown])
        return done

    def _segments(self) -> tuple[np.ndarray, np.ndarray]:
        """Segments × (first pair, end), and the class of each, in the order of the classes."""
        order = _stable_order(self._owners)
        return np.column_stack([self._bounds[order], self._bounds[order + 1]]), self._owners[order]

    def _grow(self, tokens: int) -> None:
        """Make room to count more tokens. The system gives memory only to the pages that come to be used."""
        size = len(self) + 1
        terms, values = self._terms[:size], self._values[:size]
        self._terms = np.zeros(len(self._terms) + min(2 * tokens + size, GROWTH), np.uint32)
        self._values = np.zeros((len(self._terms), COLUMNS), np.int64)
        self._terms[:size] = terms
        self._values[:size] = values


def _stable_order(classes: np.ndarray) -> np.ndarray:
    narrow = classes.astype(np.min_scalar_type(classes.max(initial=0)))  # which numpy sorts by radix
    return np.argsort(narrow, kind="stable")


@kernel
def _count_terms(terms: np.ndarray, widths: np.ndarray) -> None:
    for pair in range(terms.size):
        prefetch(widths, terms[u(min(pair + 2 * AHEAD, terms.size - 1))])
        widths[u(terms[u(pair)])] += 1


@kernel
def _place_pairs(
    segments: np.ndarray, owners: np.ndarray, terms: np.ndarray, cursors: np.ndarray, places: np.ndarray
) -> None:
    """A counting sort by term. Each pair's number and class go to the row of `places` at its term's cursor."""
    for segment in range(owners.size):
        end = segments[segment, 1]
        for pair in range(segments[segment, 0], end):
            prefetch(cursors, terms[u(min(pair + 2 * AHEAD, end - 1))])
            prefetch(places, u(cursors[u(terms[u(min(pair + AHEAD, end - 1))])]) * u(2))
            place = u(cursors[u(terms[u(pair)])])
            cursors[u(terms[u(pair)])] = place + u(1)
            places[place, 0], places[place, 1] = pair, owners[segment]


@kernel
def _gather_pairs(places: np.ndarray, values: np.ndarray, classes: np.ndarray, gathered: np.ndarray) -> None:
    for at in range(classes.size):
        soon = signed(places[u(min(at + 2 * AHEAD, classes.size - 1)), 0]) * COLUMNS
        prefetch(values, soon)
        prefetch(values, soon + COLUMNS - 1)
        classes[u(at)] = places[u(at), 1]
        for column in range(COLUMNS):
            gathered[u(at), column] = values[u(places[u(at), 0]), column]
