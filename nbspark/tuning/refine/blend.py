"""How much of naive Bayes's score to add to the linear score."""

from typing import NamedTuple

import numpy as np

from nbspark.model.refinement import Refinement, bayes_factors

# The candidates: the spread of naive Bayes's part of the score, as a share of the linear part's.
SHARES = np.array([0.1, 0.2, 0.35, 0.55, 0.8, 1.2, 2.0])
USUAL_SHARE = 0.4
PULL = 6.0  # towards the usual share, in documents: it decides when few are held out
SOFTNESS = 0.15  # a margin this small, as a share of the usual one, counts as only partly right or wrong
MAX_CELLS = 500_000  # documents × classes


class Blend(NamedTuple):
    weight: float
    merits: tuple[float, ...]


def choose_blend(
    linear: np.ndarray, bayes: np.ndarray, lengths: np.ndarray, is_true: np.ndarray, previous: Refinement | None
) -> Blend:
    """The share that gets most held-out documents right, in this batch and the earlier ones together.

    `linear`, `bayes` and `is_true` are documents × classes.
    """
    unchanged = Blend(previous.blend, previous.blend_merits) if previous else Blend(0.0, (0.0,) * SHARES.size)
    bayes = bayes * bayes_factors(1.0, lengths)[:, None]
    is_finite = np.isfinite(bayes)
    linear_spread, bayes_spread = _spread(linear, is_finite), _spread(bayes, is_finite)
    if not (linear_spread > 0 and bayes_spread > 0):
        return unchanged
    weights = SHARES * linear_spread / bayes_spread
    merits = np.array(unchanged.merits) + [_soft_hits(linear + weight * bayes, is_true) for weight in weights]
    best = np.argmax(merits - PULL * np.log(SHARES / USUAL_SHARE) ** 2)
    return Blend(float(weights[best]), tuple(merits.tolist()))


def _spread(scores: np.ndarray, is_finite: np.ndarray) -> float:
    """The root mean square of how far a score lies from its document's mean."""
    scores = np.where(is_finite, scores, 0)
    means = scores.sum(axis=1, keepdims=True) / np.maximum(is_finite.sum(axis=1, keepdims=True), 1)
    return float(np.sqrt((np.square(scores - means) * is_finite).sum() / max(is_finite.sum(), 1)))


def _soft_hits(scores: np.ndarray, is_true: np.ndarray) -> float:
    """How many documents have a true class on top. Close calls count in part, which steadies the choice."""
    with np.errstate(invalid="ignore"):
        margins = np.where(is_true, scores, -np.inf).max(axis=1) - np.where(is_true, -np.inf, scores).max(axis=1)
    margins = margins[np.isfinite(margins)]
    if not margins.any():
        return 0.0
    return float((1 + np.tanh(margins / (SOFTNESS * np.abs(margins).mean()))).sum() / 2)
