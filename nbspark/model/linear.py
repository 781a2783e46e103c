"""Real weights laid out for speed, and the kernels that score with them."""

from typing import NamedTuple

import numpy as np

from nbspark.counts.table import Counts
from nbspark.jit import AHEAD, LANES, add_scaled, aligned_zeros, kernel, prefetch, signed, u
from nbspark.model.weights import Weights
from nbspark.text.vocabulary import Bags

DENSE_CELLS = 2**20
ROUNDING = 1e-14  # scores this close, relative to their size, differ only by the order of a sum, and so they tie


class WeightMatrix(NamedTuple):
    """Terms × classes. The first terms, which should be the commonest, have a dense row each. The rest stay sparse."""

    dense: np.ndarray  # (common terms + 1) × classes, padded to whole vectors; the last row is all zeros
    indptr: np.ndarray  # with `classes` and `pairs`, the whole matrix in CSR form
    classes: np.ndarray
    pairs: np.ndarray
    width: int  # how many classes

    @classmethod
    def of(
        cls, indptr: np.ndarray, classes: np.ndarray, pairs: np.ndarray, width: int, max_dense_terms: int = DENSE_CELLS
    ) -> "WeightMatrix":
        pairs = np.ascontiguousarray(pairs, np.float64)
        padded = -(-width // LANES) * LANES
        dense = aligned_zeros((min(DENSE_CELLS // padded, indptr.size - 1, max_dense_terms) + 1, padded))
        _fill_dense(dense, indptr, classes, pairs)
        return cls(dense, indptr, classes, pairs, width)

    def times(self, offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Documents × classes: the product of a CSR matrix of documents × terms with this one."""
        amounts = amounts.astype(np.float64, copy=False)
        scores = np.empty((offsets.size - 1, self.width))
        rare = np.empty((terms.size + 1, 2), np.uint32)  # the document and the entry of each rare term
        sums = aligned_zeros((2, self.dense.shape[1]))
        found = _add_common_terms(offsets, terms, amounts, self.dense, sums, scores, rare)
        _add_rare_terms(rare[:found], terms, amounts, self.indptr, self.classes, self.pairs, scores)
        return scores


class Linear(NamedTuple):
    """The four parts of Weights."""

    pairs: WeightMatrix
    per_term: np.ndarray
    per_token: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, counts: Counts, weights: Weights, max_dense_terms: int) -> "Linear":
        pairs = WeightMatrix.of(counts.indptr, counts.classes, weights.pairs, weights.bias.size, max_dense_terms)
        return cls(pairs, *map(np.ascontiguousarray, weights[1:]))

    def scores(self, bags: Bags, amounts: np.ndarray) -> np.ndarray:
        """Documents × classes."""
        scores = self.pairs.times(bags.indptr, bags.terms, amounts)
        _add_shared_parts(bags.indptr, bags.terms, amounts, self.per_term, self.per_token, self.bias, scores)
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
def _add_common_terms(
    offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray, dense: np.ndarray, sums: np.ndarray,
    scores: np.ndarray, rare: np.ndarray,
) -> int:  # fmt: skip
    """Set the scores to the sums of the dense rows. Returns how many rare terms it has listed.

    A rare term adds the row of zeros, which spares a branch. The entries take turns between the two rows of `sums`,
    so that one addition need not wait for the last.
    """
    common, width, last = u(dense.shape[0] - 1), u(dense.shape[1]), u(terms.size - 1)
    found = 0
    for row in range(offsets.size - 1):
        turn = u(0)
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            turn = width - turn
            soon = min(u(terms[min(i + u(2 * AHEAD), last)]), common) * width
            start, amount = min(u(terms[i]), common) * width, amounts[i]
            rare[u(found), 0], rare[u(found), 1] = row, i
            found += signed(terms[i] >= common)
            lane = u(0)
            while lane < width:
                prefetch(dense, soon + lane)
                add_scaled(sums, turn + lane, dense, start + lane, amount)
                lane += u(LANES)
        for label in range(u(scores.shape[1])):
            scores[row, label] = sums[0, label] + sums[1, label]
            sums[0, label] = sums[1, label] = 0
    return found


@kernel
def _add_rare_terms(
    rare: np.ndarray, terms: np.ndarray, amounts: np.ndarray, indptr: np.ndarray, classes: np.ndarray,
    pairs: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    """These have a pass of their own, so that their cache misses overlap."""
    last = u(rare.shape[0] - 1)
    for at in range(u(rare.shape[0])):
        prefetch(indptr, terms[rare[min(at + u(2 * AHEAD), last), 1]])
        soon = indptr[terms[rare[min(at + u(AHEAD), last), 1]]]
        prefetch(classes, soon)
        prefetch(pairs, soon)
        prefetch(pairs, soon + LANES)
        row, entry = u(rare[at, 0]), u(rare[at, 1])
        term, amount = u(terms[entry]), amounts[entry]
        for pair in range(u(indptr[term]), u(indptr[term + u(1)])):
            scores[row, classes[pair]] += amount * pairs[pair]


@kernel
def _add_shared_parts(
    offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray, per_term: np.ndarray, per_token: np.ndarray,
    bias: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    for row in range(offsets.size - 1):
        total = shared = 0.0
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            total += amounts[i]
            if per_term.size:
                prefetch(per_term, terms[min(i + u(AHEAD), u(terms.size - 1))])
                shared += amounts[i] * per_term[terms[i]]
        for label in range(u(bias.size)):
            scores[row, label] += shared + total * per_token[label] + bias[label]
