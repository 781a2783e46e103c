"""The variants of naive Bayes, each as the four parts of one linear scorer.

For a document with amounts x, the score of class k is

    Σ x_t (pairs[t, k] + per_term[t] + per_token[k]) + bias[k]

where `pairs` is zero wherever the count is, so that memory follows the counts and not terms × classes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nbspark.counts.accumulator import scaled
from nbspark.counts.table import CLASS_BITS, CLASS_MASK, DOCUMENTS, OCCURRENCES, SCALED, SCALED_UNIT, Counts
from nbspark.text.vocabulary import Bags


class Weights(NamedTuple):
    pairs: np.ndarray
    per_term: np.ndarray  # empty where it would be all zeros
    per_token: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Margins:
    """Sums over all the terms in use, whose `counts` have the one column that the variant reads."""

    counts: Counts
    documents: np.ndarray

    @property
    def size(self) -> int:
        return max(len(self.counts.terms), 1)

    @cached_property
    def totals(self) -> np.ndarray:
        return self.counts.per_class(0)

    @cached_property
    def histogram(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(class, count, how many terms have it). Sums over it do not depend on the order of the terms."""
        keys, times = np.unique(self.counts.values[:, 0] << CLASS_BITS | self.counts.classes, return_counts=True)
        return keys & CLASS_MASK, keys >> CLASS_BITS, times


class SmoothedLog(NamedTuple):
    """log(count + times · α).

    At α = 0 the result is complex, and its imaginary part counts the factors of log α. Carrying those through the
    same sums gives the exact limit as α → 0, with no infinities to subtract.
    """

    alpha: float
    unit: int

    def __call__(self, count: np.ndarray | int, times: int = 1) -> np.ndarray:
        amount = count / self.unit
        if self.alpha > 0:
            return np.log(amount + times * self.alpha)
        return np.log(np.where(amount > 0, amount, times)) + 1j * (amount == 0)


def multinomial(counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
    """Σ x log p, with p = (c + α) / (Σc + α|V|). Manning, Raghavan and Schütze, section 13.2."""
    pairs = log(counts.values[:, 0]) - log(0)
    per_token = log(0) - log(margins.totals, margins.size)
    return Weights(pairs, pairs[:0], per_token, np.zeros_like(per_token))


def complement(counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
    """−Σ x log p, with p estimated from every other class. Rennie et al. 2003."""
    everywhere = counts.per_term(0)
    per_term = -log(everywhere)
    pairs = -log(np.repeat(everywhere, counts.widths) - counts.values[:, 0]) - np.repeat(per_term, counts.widths)
    per_token = log(margins.totals.sum() - margins.totals, margins.size)
    return Weights(pairs, per_term, per_token, np.zeros_like(per_token))


def bernoulli(counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
    """The bias scores a document that lacks every term, and each term present adds log p − log(1 − p).

    p = (n + α) / (N + 2α). Manning, Raghavan and Schütze, section 13.3.
    """
    sizes, holding = margins.documents, counts.values[:, 0]
    per_token = log(0) - log(sizes)
    pairs = log(holding) - log(sizes[counts.classes] - holding) - per_token[counts.classes]
    bias = margins.size * (log(sizes) - log(sizes, 2))
    classes, held, times = margins.histogram
    np.add.at(bias, classes, times * (log(sizes[classes] - held) - log(sizes)[classes]))
    return Weights(pairs, pairs[:0], per_token, bias)


class Variant(NamedTuple):
    weights: Callable[[Counts, Margins, SmoothedLog], Weights]
    column: int

    @property
    def has_prior(self) -> bool:
        return self.weights is not complement

    @property
    def unit(self) -> int:
        return SCALED_UNIT if self.column == SCALED else 1

    def log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        """log p, from what one unit of a term adds to the score."""
        if self.weights is bernoulli:
            return -np.logaddexp(0, -weights)
        return weights if self.has_prior else -weights

    def evidence(self, lengths: np.ndarray) -> np.ndarray:
        """The lengths to calibrate by: 0 where the score is the prior alone, which absent terms make it never be."""
        return np.maximum(lengths, 1) if self.weights is bernoulli else lengths

    def amounts(self, bags: Bags) -> np.ndarray:
        """x, for each entry of the bags."""
        if self.column == SCALED:
            return scaled(bags.indptr, bags.counts)
        return np.ones(bags.counts.size) if self.column == DOCUMENTS else bags.counts.astype(np.float64)


VARIANTS = {
    "multinomial": Variant(multinomial, OCCURRENCES),
    "binary": Variant(multinomial, DOCUMENTS),
    "scaled": Variant(multinomial, SCALED),
    "bernoulli": Variant(bernoulli, DOCUMENTS),
    "complement": Variant(complement, OCCURRENCES),
    "binary-complement": Variant(complement, DOCUMENTS),
    "scaled-complement": Variant(complement, SCALED),
}
