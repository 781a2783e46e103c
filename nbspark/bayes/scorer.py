"""The one scorer, for every variant."""

import numpy as np

from nbspark.bayes.counts import Counts
from nbspark.bayes.variants import Margins, SmoothedLog, Variant
from nbspark.jit import kernel, u
from nbspark.text.vocabulary import Bags

ROUNDING = 1e-14  # scores this close, relative to their size, differ only by the order of a sum: they tie


class Scorer:
    """Scores bags whose term numbers are rows of `counts`, which may be any part of the terms in use."""

    def __init__(self, variant: Variant, alpha: float, counts: Counts, margins: Margins, priors: np.ndarray) -> None:
        self.variant, self.counts = variant, counts
        self.weights = variant.weights(counts, margins, SmoothedLog(alpha, variant.unit))
        # A class is empty only in a validation fold, where retraining would not have known it at all.
        self.log_priors = np.log(priors, out=np.full(priors.size, -np.inf), where=margins.documents > 0)
        self._bias = self.weights.bias + (self.log_priors if variant.has_prior else 0)
        self._bias[margins.documents == 0] = -np.inf

    def scores(self, bags: Bags) -> np.ndarray:
        """Documents × classes: the log of the joint probability, −inf for an impossible class."""
        table = self.counts.indptr, self.counts.classes, *self.weights[:3], self._bias
        scores = _scores(bags.indptr, bags.terms, self.variant.amounts(bags), *table)
        if scores.dtype.kind == "c":
            zeros = np.where(np.isfinite(scores.real), scores.imag, np.inf)
            scores = np.where(zeros <= zeros.min(axis=1, keepdims=True) + 1e-9, scores.real, -np.inf)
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


@kernel
def _scores(
    offsets: np.ndarray, terms: np.ndarray, amounts: np.ndarray, indptr: np.ndarray, classes: np.ndarray,
    pairs: np.ndarray, per_term: np.ndarray, per_token: np.ndarray, bias: np.ndarray,
) -> np.ndarray:  # fmt: skip
    size = u(bias.size)
    scores, sums = np.empty((offsets.size - 1, bias.size), bias.dtype), np.empty(bias.size, bias.dtype)
    firsts, lasts = np.empty(terms.size, np.uint64), np.empty(terms.size, np.uint64)
    for i in range(terms.size):  # a loop of its own, so that its cache misses overlap
        firsts[i], lasts[i] = indptr[terms[i]], indptr[u(terms[i]) + u(1)]
    for row in range(offsets.size - 1):
        sums[:] = 0
        total, shared = 0.0, sums[0]
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            amount, first = amounts[i], firsts[i]
            total += amount
            if per_term.size:
                shared += amount * per_term[terms[i]]
            if lasts[i] - first == size:  # a common term is in every class, and needs no indices
                for label in range(size):
                    sums[label] += amount * pairs[first + label]
            else:
                for pair in range(first, lasts[i]):
                    sums[classes[pair]] += amount * pairs[pair]
        for label in range(size):
            scores[row, label] = sums[label] + shared + total * per_token[label] + bias[label]
    return scores
