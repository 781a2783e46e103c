"""The form that every variant of naive Bayes takes, and the sums and logarithms that go into it.

For a document with amounts x, the score of class k is

    Σ x_t (pairs[t, k] + per_term[t] + per_token[k]) + bias[k]

`pairs` is zero wherever the count is, so memory follows the counts and not terms × classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nbspark.counts.table import CLASS_BITS, CLASS_MASK, Counts


class Weights(NamedTuple):
    """The four parts of the score. They are complex at α = 0: see SmoothedLog."""

    pairs: np.ndarray  # one for each (term, class) pair of the counts
    per_term: np.ndarray  # one for each term, or empty where all would be zero
    per_token: np.ndarray  # one for each class
    bias: np.ndarray  # one for each class

    def plus(self, other: Weights) -> Weights:
        """The weights whose scores are the sum of these and `other`'s. Only `other` may have a `per_term`."""
        assert not self.per_term.size
        return Weights(
            self.pairs + other.pairs, other.per_term, self.per_token + other.per_token, self.bias + other.bias
        )


class Histogram(NamedTuple):
    """`times[i]` terms have the count `counts[i]` in the class `classes[i]`."""

    classes: np.ndarray
    counts: np.ndarray
    times: np.ndarray


@dataclass(frozen=True)
class Margins:
    """Sums over all the terms in use. With these, weights can be worked out for just a few of the terms."""

    counts: Counts  # with only the column that the variant reads
    documents: np.ndarray  # the size of each class

    @property
    def vocabulary_size(self) -> int:
        return max(len(self.counts.terms), 1)

    @cached_property
    def totals(self) -> np.ndarray:
        """Each class's count, summed over the terms."""
        return self.counts.per_class(0)

    @property
    def totals_elsewhere(self) -> np.ndarray:
        """For each class, the count of all the documents outside it."""
        return (self.totals[-1] if self.counts.has_totals else self.totals.sum()) - self.totals

    @cached_property
    def histogram(self) -> Histogram:
        """A sum over this is the same to the last bit, in whatever order the terms are."""
        values = self.counts.values[:, 0]
        levels = np.unique(values)
        keys, times = np.unique(np.searchsorted(levels, values) << CLASS_BITS | self.counts.classes, return_counts=True)
        return Histogram(keys & CLASS_MASK, levels[keys >> CLASS_BITS], times)


class SmoothedLog(NamedTuple):
    """log(count / unit + times · α), where `unit` is the stored count that stands for one.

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


def limit(values: np.ndarray) -> np.ndarray:
    """What sums that hold factors of log α tend to as α → 0."""
    if not np.iscomplexobj(values):
        return values
    return np.where(np.abs(values.imag) < 1e-9, values.real, np.copysign(np.inf, -values.imag))
