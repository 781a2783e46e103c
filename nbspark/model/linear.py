"""Real weights laid out for speed, and the kernels that score with them."""

from typing import NamedTuple

import numpy as np

from nbspark.counts.table import Counts
from nbspark.jit import AHEAD, LANES, add_scaled, kernel, prefetch, signed, u
from nbspark.model.weights import Weights
from nbspark.text.vocabulary import Bags

DENSE_CELLS = 2**19
ROUNDING = 1e-14  # scores this close, relative to their size, differ only by the order of a sum, and so they tie


class Linear(NamedTuple):
    """The first terms, which are the commonest, have a dense row each. The others stay sparse."""

    dense: np.ndarray  # (common terms + 1) × classes, padded to whole vectors; the last row is all zeros
    indptr: np.ndarray  # with `classes` and `pairs`, a CSR matrix of terms × classes
    classes: np.ndarray
    pairs: np.ndarray
    per_term: np.ndarray
    per_token: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, counts: Counts, weights: Weights, most_dense_terms: int) -> "Linear":
        pairs, per_term, per_token, bias = map(np.ascontiguousarray, weights)
        width = -(-bias.size // LANES) * LANES
        dense = np.zeros((min(DENSE_CELLS // width, len(counts.terms), most_dense_terms) + 1, width))
        _fill_dense(dense, counts.indptr, counts.classes, pairs)
        return cls(dense, counts.indptr, counts.classes, pairs, per_term, per_token, bias)

    def scores(self, bags: Bags, amounts: np.ndarray) -> np.ndarray:
        """Documents × classes."""
        scores = np.empty((bags.lengths.size, self.bias.size))
        _score(bags.indptr, bags.terms, amounts, *self, scores)
        return scores


@kernel
def find_winners(scores: np.ndarray) -> np.ndarray:
    """The best class of each row, and the first where several tie. Makes the tied scores equal, in place."""
    best = np.zeros(scores.shape[0], np.int64)
    for row in range(best.size):
        top = -np.inf
        for label in range(scores.shape[1]):
            top = max(top, scores[row, label])
        floor = top - ROUNDING * (1 + abs(top)) if top < np.inf else top
        for label in range(scores.shape[1] - 1, -1, -1):
            if scores[row, label] >= floor:
                scores[row, label] = top
                best[row] = label
    return best


@kernel
def _fill_dense(dense: np.ndarray, indptr: np.ndarray, classes: np.ndarray, pairs: np.ndarray) -> None:
    for term in range(dense.shape[0] - 1):
        for pair in range(u(indptr[term]), u(indptr[term + 1])):
            dense[term, classes[pair]] = pairs[pair]


@kernel
def _score(
    offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray, dense: np.ndarray, indptr: np.ndarray,
    classes: np.ndarray, pairs: np.ndarray, per_term: np.ndarray, per_token: np.ndarray, bias: np.ndarray,
    scores: np.ndarray,
) -> None:  # fmt: skip
    """The first pass adds the dense rows. A rare term adds the row of zeros, which spares a branch, and is noted."""
    common = u(dense.shape[0] - 1)
    width = u(dense.shape[1])
    last = terms.size - 1
    sums = np.empty(dense.shape[1])
    rare = np.empty((terms.size + 1, 2), np.uint32)  # the document and the entry of each rare term
    found = 0
    for row in range(offsets.size - 1):
        for label in range(sums.size):
            sums[label] = 0
        total = 0.0
        shared = 0.0
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(dense, min(u(terms[min(i + u(AHEAD), u(last))]), common) * width)
            term = u(terms[i])
            amount = amounts[i]
            total += amount
            if per_term.size:
                shared += amount * per_term[term]
            for block in range(width // u(LANES)):
                add_scaled(sums, block * u(LANES), dense, min(term, common) * width + block * u(LANES), amount)
            rare[u(found), 0] = row
            rare[u(found), 1] = i
            found += signed(term >= common)
        for label in range(bias.size):
            scores[row, label] = sums[label] + shared + total * per_token[label] + bias[label]
    for at in range(found):  # the rare terms have a pass of their own, so that their cache misses overlap
        prefetch(indptr, terms[rare[u(min(at + 2 * AHEAD, found - 1)), 1]])
        soon = indptr[terms[rare[u(min(at + AHEAD, found - 1)), 1]]]
        prefetch(classes, soon)
        prefetch(pairs, soon)
        prefetch(pairs, soon + LANES)
        term = u(terms[rare[at, 1]])
        amount = amounts[rare[at, 1]]
        for pair in range(u(indptr[term]), u(indptr[term + u(1)])):
            scores[rare[at, 0], classes[pair]] += amount * pairs[pair]
