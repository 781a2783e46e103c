"""Which terms a class has weights for: only those of its own documents, so memory follows the non-zero counts."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import AHEAD, kernel, prefetch, u
from nbspark.tuning.refine.columns import Column
from nbspark.tuning.refine.examples import Examples
from nbspark.tuning.refine.vectors import DOCUMENTS, GROUPS, Vectors, has_enough_groups


class ClassTerms(NamedTuple):
    """One class's previous terms and then its new ones, tallied over all its examples and over each fold's."""

    vectors: Vectors
    old: Column
    terms: np.ndarray
    tallies: np.ndarray  # terms × rounds × (DOCUMENTS, GROUPS): a fold's own, and last the whole class's
    documents: np.ndarray  # rounds, likewise

    @classmethod
    def of(cls, examples: Examples, vectors: Vectors, rows: np.ndarray, old: Column, scratch: np.ndarray) -> ClassTerms:
        """The rows of a group must adjoin. `scratch` has a zero for every term, and is left so."""
        rounds = len(vectors.is_usable)
        folds = np.where(examples.folds[rows] < rounds - 1, examples.folds[rows], -1).astype(np.int64)
        weights = examples.weights[rows]
        offsets, all_terms, _ = vectors.matrix
        terms, tallies = _tally(
            offsets, all_terms, rows, weights, examples.groups[rows], folds, rounds, old.terms, scratch
        )
        documents = np.array([*(weights[folds == fold].sum() for fold in range(rounds - 1)), weights.sum()])
        return cls(vectors, old, terms, tallies, documents)

    def starting_column(self, round_number: int) -> Column:
        """The weights before this round's training."""
        old = self.old
        documents = self.tallies[:, -1, DOCUMENTS].copy()
        groups = self.tallies[:, -1, GROUPS]
        class_documents = old.class_documents + self.documents[-1]
        if round_number < self.documents.size - 1:
            documents = np.maximum(documents - self.tallies[:, round_number, DOCUMENTS], 0)
            groups = groups - self.tallies[:, round_number, GROUPS]
            class_documents -= self.documents[round_number]
        documents[: old.terms.size] += old.documents
        values = np.zeros(self.terms.size, np.float32)
        values[: old.terms.size] = old.values
        is_kept = has_enough_groups(groups, self.vectors.is_phrase[self.terms])
        is_kept[: old.terms.size] = True
        is_kept &= self.vectors.is_usable[round_number][self.terms]
        mean_target = 2 * class_documents / self.vectors.documents - 1
        bias = old.bias if old.class_documents else mean_target
        return Column(self.terms, values, documents, bias, class_documents).only(is_kept)


@kernel
def _tally(
    offsets: np.ndarray, terms: np.ndarray, rows: np.ndarray, weights: np.ndarray, groups: np.ndarray,
    folds: np.ndarray, rounds: int, old_terms: np.ndarray, places: np.ndarray,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    capacity = old_terms.size
    for row in rows:
        capacity += offsets[row + 1] - offsets[row]
    found = np.empty(min(capacity, places.size) + 2, np.uint32)  # from place 1 on
    tallies = np.zeros((found.size, rounds, 2), np.float32)
    last_groups = np.zeros(found.size, np.int32)
    size = group = 0
    for term in old_terms:
        size += 1
        places[term] = size
        found[size] = term
    whole = u(rounds - 1)
    for at, row in enumerate(rows):
        group += at == 0 or groups[at] != groups[at - 1]
        weight, fold, end = np.float32(weights[at]), folds[at], u(offsets[row + 1])
        for i in range(u(offsets[row]), end):
            prefetch(tallies, places[terms[min(i + u(AHEAD), end - u(1))]] * u(2 * rounds))
            term = terms[i]
            is_new = places[term] == 0
            size += is_new
            place = u(size) if is_new else u(places[term])
            places[term] = place
            found[place] = term
            is_new_group = np.float32(last_groups[place] != group)
            last_groups[place] = group
            tallies[place, whole, DOCUMENTS] += weight
            tallies[place, whole, GROUPS] += is_new_group
            if fold >= 0:
                tallies[place, u(fold), DOCUMENTS] += weight
                tallies[place, u(fold), GROUPS] += is_new_group
    for term in found[1 : size + 1]:
        places[term] = 0
    return found[1 : size + 1], tallies[1 : size + 1]
