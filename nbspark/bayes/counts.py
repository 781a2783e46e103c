"""Exact counts for each term and class, held sparsely. They add and subtract, which all the rest relies on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.jit import kernel, u
from nbspark.text.strings import Strings, offsets_from
from nbspark.text.vocabulary import Vocabulary

DOCUMENTS, OCCURRENCES, SCALED = range(3)  # the columns of Counts.values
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
        order = np.arange(keys.size) if (keys[1:] >= keys[:-1]).all() else np.argsort(keys)
        rows, indptr, classes, values = _sum_pairs(keys, order, values)
        return cls(terms if rows.size == len(terms) else terms.take(rows), tuple(labels), indptr, classes, values)

    @classmethod
    def total(cls, parts: Sequence["Counts"]) -> "Counts":
        """The sum of counts that may share terms."""
        labels = sorted({label for part in parts for label in part.labels})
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

    def per_term(self, column: int) -> np.ndarray:
        return np.add.reduceat(self.values[:, column], self.indptr[:-1])

    def per_class(self, column: int) -> np.ndarray:
        return _sum_by(self.classes, np.ascontiguousarray(self.values[:, column]), len(self.labels))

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
        homes = (Strings.of(self.terms).hashes() % u(shards)).astype(np.int32)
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
def _sum_pairs(keys: np.ndarray, order: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
    rows, indptr = np.empty(keys.size, np.int64), np.empty(keys.size + 1, np.int64)
    classes, sums = np.empty(keys.size, np.uint32), np.empty_like(values)
    terms = pairs = i = 0
    while i < keys.size:
        key, documents, occurrences, scaled = keys[order[i]], 0, 0, 0
        while i < keys.size and keys[u(order[i])] == key:
            at = u(order[i])
            documents += values[at, DOCUMENTS]
            occurrences += values[at, OCCURRENCES]
            scaled += values[at, SCALED]
            i += 1
        if documents != 0 or occurrences != 0 or scaled != 0:
            if terms == 0 or rows[terms - 1] != key >> CLASS_BITS:
                rows[terms], indptr[terms] = key >> CLASS_BITS, pairs
                terms += 1
            classes[pairs] = key & CLASS_MASK
            sums[pairs, DOCUMENTS], sums[pairs, OCCURRENCES], sums[pairs, SCALED] = documents, occurrences, scaled
            pairs += 1
    indptr[terms] = pairs
    return rows[:terms], indptr[: terms + 1], classes[:pairs], sums[:pairs]


@kernel
def _sum_by(groups: np.ndarray, amounts: np.ndarray, size: int) -> np.ndarray:
    """np.bincount would sum in floating point."""
    sums = np.zeros(size, np.int64)
    for i in range(groups.size):
        sums[groups[i]] += amounts[i]
    return sums
