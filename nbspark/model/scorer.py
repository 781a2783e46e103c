"""The one scorer, for every variant."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nbspark.counts.table import Counts
from nbspark.jit import AHEAD, LANES, add_scaled, kernel, prefetch, signed, u
from nbspark.model.variants import Margins, SmoothedLog, Variant
from nbspark.text.vocabulary import Bags

DENSE_CELLS = 2**19
ROUNDING = 1e-14  # scores this close, relative to their size, differ only by the order of a sum: they tie


class Scorer:
    """Scores bags whose term numbers are rows of `counts`, which may be any part of the terms in use."""

    def __init__(self, variant: Variant, alpha: float, counts: Counts, margins: Margins, priors: np.ndarray) -> None:
        self.variant, self.counts = variant, counts
        self.weights = variant.weights(counts, margins, SmoothedLog(alpha, variant.unit))
        # A class is empty only in a validation fold, where retraining would not have known it at all.
        self.log_priors = np.log(priors, out=np.full(priors.size, -np.inf), where=margins.documents > 0)
        bias = self.weights.bias + (self.log_priors if variant.has_prior else 0)
        parts = self.weights._replace(bias=np.where(margins.documents > 0, bias, -np.inf))
        self._finite = Linear.of(counts, (part.real for part in parts))
        self._zeros = Linear.of(counts, (part.imag for part in parts)) if alpha == 0 else None

    def scores(self, bags: Bags) -> np.ndarray:
        """Documents × classes: the log of the joint probability, −inf for an impossible class."""
        documents = bags.indptr, bags.terms, self.variant.amounts(bags)
        scores = _scores(*documents, *self._finite)
        if self._zeros:  # the classes with the fewest factors of α win
            zeros = np.where(np.isfinite(scores), _scores(*documents, *self._zeros), np.inf)
            scores[zeros > zeros.min(axis=1, keepdims=True) + 1e-9] = -np.inf
        if not self.variant.has_prior:
            scores[bags.lengths == 0] = self.log_priors
        return scores

    def term_weights(self, rows: np.ndarray, label: int) -> np.ndarray:
        """What one unit of each of these terms adds to the class's score. Infinite where α = 0 makes it so."""
        counts, (pairs, per_term, per_token, _) = self.counts, self.weights
        own = np.flatnonzero(counts.classes == label)
        column = np.zeros(len(counts.terms), pairs.dtype)
        column[np.searchsorted(counts.indptr, own, "right") - 1] = pairs[own]
        return limit(column[rows] + per_token[label] + (per_term[rows] if per_term.size else 0))

    def row_weights(self, row: int) -> np.ndarray:
        """The same for one term and every class."""
        (pairs, per_term, per_token, _), own = self.weights, slice(*self.counts.indptr[row : row + 2])
        weights = per_token + (per_term[row] if per_term.size else 0)
        weights[self.counts.classes[own]] += pairs[own]
        return limit(weights)


def limit(values: np.ndarray) -> np.ndarray:
    """The real values that sums with factors of log α tend to."""
    return np.where(values.imag == 0, values.real, np.copysign(np.inf, -values.imag))


@kernel
def winners(scores: np.ndarray) -> np.ndarray:
    """The best class of each row, the first where several tie. Makes the tied scores equal, in place."""
    best = np.empty(scores.shape[0], np.int64)
    for row in range(best.size):
        top = -np.inf
        for label in range(scores.shape[1]):
            top = max(top, scores[row, label])
        for label in range(scores.shape[1] - 1, -1, -1):
            if scores[row, label] >= top - ROUNDING * (1 + abs(top)):
                scores[row, label], best[row] = top, label
    return best


class Linear(NamedTuple):
    """Real weights laid out for speed. The first terms, which are the commonest, have a dense row each."""

    dense: np.ndarray
    indptr: np.ndarray
    classes: np.ndarray
    pairs: np.ndarray
    per_term: np.ndarray
    per_token: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, counts: Counts, weights: Iterable[np.ndarray]) -> "Linear":
        pairs, per_term, per_token, bias = map(np.ascontiguousarray, weights)
        width = -(-bias.size // LANES) * LANES
        common = min(DENSE_CELLS // width, len(counts.terms))
        dense, indptr = np.zeros((common + 1, width)), counts.indptr[: common + 1]  # the last row serves all others
        dense[np.repeat(np.arange(common), np.diff(indptr)), counts.classes[: indptr[-1]]] = pairs[: indptr[-1]]
        return cls(dense, counts.indptr, counts.classes, pairs, per_term, per_token, bias)


@kernel
def _scores(
    offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray, dense: np.ndarray, indptr: np.ndarray,
    classes: np.ndarray, pairs: np.ndarray, per_term: np.ndarray, per_token: np.ndarray, bias: np.ndarray,
) -> np.ndarray:  # fmt: skip
    common, width, last = u(dense.shape[0] - 1), u(dense.shape[1]), terms.size - 1
    scores, sums = np.empty((offsets.size - 1, bias.size)), np.empty(dense.shape[1])
    rare, found = np.empty((terms.size + 1, 2), np.uint32), 0
    for row in range(offsets.size - 1):
        sums[:] = 0
        total = shared = 0.0
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(dense, min(u(terms[min(i + u(AHEAD), u(last))]), common) * width)
            term, amount = u(terms[i]), amounts[i]
            total += amount
            if per_term.size:
                shared += amount * per_term[term]
            for block in range(width // u(LANES)):
                add_scaled(sums, block * u(LANES), dense, min(term, common) * width + block * u(LANES), amount)
            rare[u(found), 0], rare[u(found), 1] = row, i
            found += signed(term >= common)
        for label in range(bias.size):
            scores[row, label] = sums[label] + shared + total * per_token[label] + bias[label]
    for at in range(found):  # in a pass of their own, so that their cache misses overlap
        prefetch(indptr, terms[rare[u(min(at + 2 * AHEAD, found - 1)), 1]])
        soon = indptr[terms[rare[u(min(at + AHEAD, found - 1)), 1]]]
        prefetch(classes, soon)
        prefetch(pairs, soon)
        prefetch(pairs, soon + LANES)
        term, amount = u(terms[rare[at, 1]]), amounts[rare[at, 1]]
        for pair in range(u(indptr[term]), u(indptr[term + u(1)])):
            scores[rare[at, 0], classes[pair]] += amount * pairs[pair]
    return scores
