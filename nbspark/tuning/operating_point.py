"""The threshold on one class's score that gives a wanted precision or recall on new documents.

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
    """The class is predicted where its score is at least `threshold`. The rest describes held-out documents."""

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
    scores: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
    label: str,
    min_precision: float | None = None,
    min_recall: float | None = None,
) -> Threshold:
    """The lowest threshold that keeps `min_precision`, or else the highest that keeps `min_recall`.

    At each of the `scores`, in any order, there are so many held-out documents with the class (`positives`) and
    without it (`negatives`). `label` names the class in messages.
    """
    if not positives.any():
        raise UnsupportedTargetError(f"No held-out document has the label {label!r}, so no threshold can be found.")
    # Each positive's score is a candidate, highest first. Anything between two of them would only add mistakes.
    thresholds = np.unique(scores[positives > 0])[::-1]
    first_passed = np.searchsorted(-thresholds, -scores)
    hits = np.cumsum(np.bincount(first_passed, positives, thresholds.size + 1))[:-1]
    passed = hits + np.cumsum(np.bincount(first_passed, negatives, thresholds.size + 1))[:-1]
    precision = hits / passed
    recall = hits / hits[-1]

    if min_precision is not None:
        name, target, rates, sizes = "precision", min_precision, precision, passed
    else:
        assert min_recall is not None
        name, target, rates, sizes = "recall", min_recall, recall, hits[-1:]
    wide_bounds = _lower_bound(rates, sizes, WIDE_MARGIN)
    narrow_bounds = _lower_bound(rates, sizes, NARROW_MARGIN)
    documents = round(hits[-1] + negatives.sum())

    if (safe := np.flatnonzero(wide_bounds >= target)).size:
        at = safe[-1] if name == "precision" else safe[0]
    elif (supported := np.flatnonzero(narrow_bounds >= target)).size:
        at = supported[wide_bounds[supported].argmax()]
    else:
        at = narrow_bounds.argmax()
        best = math.floor(narrow_bounds[at] * 1000) / 1000
        raise UnsupportedTargetError(
            f"The {documents:,} held-out documents, {hits[-1]:,.0f} of them {label!r}, cannot show that "
            f"--min-{name} {target:g} will hold on new ones. The best that they support is --min-{name} {best:g}, "
            f"where they have a precision of {precision[at]:.1%} and a recall of {recall[at]:.1%}. "
            "Ask for that, or add labelled documents.",
            best,
        )
    return Threshold(float(thresholds[at]), float(precision[at]), float(recall[at]), documents, round(hits[-1]))


def _lower_bound(rates: np.ndarray, sizes: np.ndarray, margin: float) -> np.ndarray:
    """The lower end of Wilson's interval, for rates that were measured on `sizes` documents."""
    pull = margin**2 / sizes
    spread = np.sqrt(np.maximum(pull * rates * (1 - rates), 0) + pull**2 / 4)
    return (rates + pull / 2 - spread) / (1 + pull)
