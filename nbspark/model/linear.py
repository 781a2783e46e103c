"""Real weights laid out for speed, and the kernels that score with them."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import (
    AHEAD,
    LANES,
    aligned_zeros,
    kernel,
    load_vector,
    plus_scaled,
    prefetch,
    signed,
    store_vector,
    u,
)
from nbspark.model.weights import Weights
from nbspark.text.strings import frozen

DENSE_CELLS = 2**20
ROUNDING = 1e-14  # scores this close, relative to their size, differ only by the order of a sum, and so they tie
BAND = 4 * LANES  # classes whose sums stay in registers together
DOCUMENT, TERM, ENTRY = range(3)  # the columns of the list of rare entries


class Linear(NamedTuple):
    """Weights, of which the first terms, which should be the commonest, have a dense row each. The rest stay sparse."""

    dense: np.ndarray  # (common terms + 1) × classes, padded to whole vectors; the last row is `per_token` alone
    indptr: np.ndarray  # with `classes` and `pairs`, every term's pairs in CSR form
    classes: np.ndarray
    pairs: np.ndarray
    per_term: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(
        cls, indptr: np.ndarray, classes: np.ndarray, weights: Weights, max_dense_terms: int = DENSE_CELLS
    ) -> Linear:
        pairs, per_term, per_token, bias = (np.ascontiguousarray(part, np.float64) for part in weights)
        indptr, classes = frozen(indptr), frozen(classes)
        padded = -(-bias.size // LANES) * LANES
        common = min(DENSE_CELLS // padded, indptr.size - 1, max_dense_terms)
        dense = aligned_zeros((common + 1, padded))
        _fill_dense(dense, indptr, classes, pairs, per_term, per_token)
        return cls(dense, indptr, classes, pairs, per_term, bias)

    @classmethod
    def of_pairs(cls, indptr: np.ndarray, classes: np.ndarray, pairs: np.ndarray, width: int) -> Linear:
        """A sparse matrix of terms × so many classes, and nothing else."""
        return cls.of(indptr, classes, Weights(pairs, np.zeros(0), np.zeros(width), np.zeros(width)))

    def scores(self, offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Documents × classes, from a CSR matrix of documents × terms."""
        amounts = amounts.astype(np.float64, copy=False)
        scores = np.empty((offsets.size - 1, self.bias.size))
        rare = np.empty((terms.size + 1, 3), np.uint32)
        found = _add_common_terms(offsets, terms, amounts, self.dense, self.bias, scores, rare)
        _add_rare_terms(rare[:found], amounts, self.indptr, self.classes, self.pairs, self.per_term, scores)
        return scores


@kernel
def find_winners(scores: np.ndarray) -> np.ndarray:
    """The best class of each row, and the first where several tie. Makes the tied scores equal, in place."""
    best = np.zeros(scores.shape[0], np.int64)
    classes = scores.shape[1]
    for row in range(best.size):
        top = -np.inf
        for label in range(u(classes)):
            top = max(top, scores[row, label])
        floor = top - ROUNDING * (1 + abs(top)) if top < np.inf else top
        first = classes
        for label in range(u(classes)):  # with no branch, this handles many classes in one step
            is_top = scores[row, label] >= floor
            scores[row, label] = top if is_top else scores[row, label]
            first = min(first, signed(label) if is_top else classes)
        best[row] = first if first < classes else 0
    return best


@kernel
def _fill_dense(
    dense: np.ndarray, indptr: np.ndarray, classes: np.ndarray, pairs: np.ndarray,
    per_term: np.ndarray, per_token: np.ndarray,
) -> None:  # fmt: skip
    common = dense.shape[0] - 1
    for term in range(common + 1):
        own = per_term[term] if term < min(common, per_term.size) else 0.0
        for label in range(per_token.size):
            dense[term, label] = own + per_token[label]
    for term in range(common):
        for pair in range(u(indptr[term]), u(indptr[term + 1])):
            dense[term, classes[pair]] += pairs[pair]


@kernel
def _add_common_terms(
    offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray, dense: np.ndarray, bias: np.ndarray,
    scores: np.ndarray, rare: np.ndarray,
) -> int:  # fmt: skip
    """Set the scores to the bias plus the dense rows. Returns how many rare entries it has listed.

    A rare term takes the last row, which spares a branch.
    """
    common, width, last = u(dense.shape[0] - 1), u(dense.shape[1]), u(terms.size - 1)
    zeros, sums = np.zeros(LANES), np.empty(dense.shape[1] + BAND)
    one, two, three = u(LANES), u(2 * LANES), u(3 * LANES)  # where a band's later vectors start
    found = 0
    for row in range(offsets.size - 1):
        listed = found
        for band in range(u(0), width, u(BAND)):
            first = second = third = fourth = load_vector(zeros, 0)
            found = listed  # every band lists the same entries
            for i in range(u(offsets[row]), u(offsets[row + 1])):
                soon = min(u(terms[min(i + u(AHEAD), last)]), common) * width + band
                start, amount = min(u(terms[i]), common) * width + band, amounts[i]
                rare[u(found), DOCUMENT], rare[u(found), TERM], rare[u(found), ENTRY] = row, terms[i], i
                found += signed(terms[i] >= common)
                prefetch(dense, soon)
                first = plus_scaled(first, load_vector(dense, start), amount)
                if band + one < width:
                    prefetch(dense, soon + one)
                    second = plus_scaled(second, load_vector(dense, start + one), amount)
                if band + two < width:
                    prefetch(dense, soon + two)
                    third = plus_scaled(third, load_vector(dense, start + two), amount)
                if band + three < width:
                    prefetch(dense, soon + three)
                    fourth = plus_scaled(fourth, load_vector(dense, start + three), amount)
            store_vector(sums, band, first)
            store_vector(sums, band + one, second)
            store_vector(sums, band + two, third)
            store_vector(sums, band + three, fourth)
        for label in range(u(bias.size)):
            scores[row, label] = sums[label] + bias[label]
    return found


@kernel
def _add_rare_terms(
    rare: np.ndarray, amounts: np.ndarray, indptr: np.ndarray, classes: np.ndarray, pairs: np.ndarray,
    per_term: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    """These have a pass of their own, so that their cache misses overlap."""
    last = u(rare.shape[0] - 1)
    for at in range(u(rare.shape[0])):
        prefetch(indptr, rare[min(at + u(AHEAD), last), TERM])
        soon = u(rare[min(at + u(AHEAD // 2), last), TERM])
        start, end = indptr[soon], indptr[soon + u(1)] - 1
        prefetch(classes, start)
        prefetch(classes, end)
        prefetch(pairs, start)
        prefetch(pairs, min(start + LANES, end))
        prefetch(pairs, min(start + 2 * LANES, end))
        prefetch(pairs, end)
        row, term, amount = u(rare[at, DOCUMENT]), u(rare[at, TERM]), amounts[rare[at, ENTRY]]
        for pair in range(u(indptr[term]), u(indptr[term + u(1)])):
            scores[row, classes[pair]] += amount * pairs[pair]
        if per_term.size:
            prefetch(per_term, soon)
            shared = amount * per_term[term]
            for label in range(u(scores.shape[1])):
                scores[row, label] += shared
