"""The threshold on one class's probability that gives a wanted precision or recall on new documents.

A threshold that only just meets the target on held-out documents misses it on about half of all new sets. So each
rate is replaced by the lower end of its Wilson interval, which lies further down the fewer documents there are.
"""

import math
from typing import NamedTuple

import numpy as np

from nbspark.errors import InputError

# Margins, in standard errors. The wide one also covers the luck of the new documents, and of picking among many
# thresholds. Where no threshold has it, the safest is taken, provided that it has the narrow one (95% confidence).
WIDE_MARGIN = 3.0
NARROW_MARGIN = 1.645


class Threshold(NamedTuple):
    """The class is predicted where its probability is at least `threshold`. The rest describes held-out documents."""

    threshold: float
    precision: float
    recall: float
    documents: int
    positives: int


class UnsupportedTargetError(InputError):
    """The held-out documents cannot show that the target holds. `best` is the highest that they can show."""

    def __init__(self, message: str, best: float = 0.0) -> None:
        super().__init__(message)
        self.best = best


def find_threshold(
    probabilities: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    label: str,
    min_precision: float | None = None,
    min_recall: float | None = None,
) -> Threshold:
    """The lowest threshold that keeps `min_precision`, or else the highest that keeps `min_recall`.

    The arrays have an entry for each held-out document. `label` names the class in messages.
    """
    positives = int(np.count_nonzero(weights * is_positive))
    if not positives:
        raise UnsupportedTargetError(f"No held-out document has the label {label!r}, so no threshold can be found.")
    # Each positive's probability is a candidate, highest first. Anything between two would only add mistakes.
    thresholds = np.unique(probabilities[is_positive & (weights > 0)])[::-1]
    first_passed = np.searchsorted(-thresholds, -probabilities)

    def passing(amounts: np.ndarray) -> np.ndarray:
        return np.cumsum(np.bincount(first_passed, amounts, thresholds.size + 1))[:-1]

    hits = passing(weights * is_positive)
    precision = hits / passing(weights)
    recall = hits / hits[-1]
    # Unequal weights carry less evidence than their number: the sizes below are Kish's effective ones.
    if min_precision is not None:
        sizes = passing(weights) ** 2 / passing(weights**2)
        at = _choose(precision, sizes, min_precision, prefer=-1)
        name, target, rates = "precision", min_precision, precision
    else:
        assert min_recall is not None
        sizes = np.full(hits.size, hits[-1] ** 2 / (weights**2 @ is_positive))
        at = _choose(recall, sizes, min_recall, prefer=0)
        name, target, rates = "recall", min_recall, recall
    if at is None:
        bounds = lower_bound(rates, sizes, NARROW_MARGIN)
        safest = int(bounds.argmax())
        best = math.floor(bounds[safest] * 1000) / 1000
        raise UnsupportedTargetError(
            f"The {weights.size:,} held-out documents, {positives:,} of them {label!r}, cannot show that "
            f"--min-{name} {target:g} will hold on new ones. The best that they support is --min-{name} {best:g}, "
            f"where they have a precision of {precision[safest]:.1%} and a recall of {recall[safest]:.1%}. "
            "Ask for that, or add labelled documents.",
            best,
        )
    return Threshold(float(thresholds[at]), float(precision[at]), float(recall[at]), weights.size, positives)


def lower_bound(rates: np.ndarray, sizes: np.ndarray, margin: float) -> np.ndarray:
    """The lower end of Wilson's interval, for rates that were measured on `sizes` documents."""
    pull = margin**2 / sizes
    spread = np.sqrt(np.maximum(pull * rates * (1 - rates), 0) + pull**2 / 4)
    return (rates + pull / 2 - spread) / (1 + pull)


def _choose(rates: np.ndarray, sizes: np.ndarray, target: float, prefer: int) -> int | None:
    """The first (`prefer` 0) or last (-1) candidate with the wide margin, or else the safest with the narrow one."""
    wide_bounds = lower_bound(rates, sizes, WIDE_MARGIN)
    if (safe := np.flatnonzero(wide_bounds >= target)).size:
        return int(safe[prefer])
    supported = np.flatnonzero(lower_bound(rates, sizes, NARROW_MARGIN) >= target)
    return int(supported[wide_bounds[supported].argmax()]) if supported.size else None
