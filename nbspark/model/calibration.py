"""From scores to probabilities. The numbers in a calibration are fitted by tuning.calibrating."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nbspark.jit import kernel, u

MAX_SCORE = 1e6  # stands in for an infinite score, in sums that need finite ones
KNEE = -0.7  # refined scores of absent labels crowd below this, near the margin, and need a steeper slope


class Calibration(NamedTuple):
    """For one label a document: scores are multiplied by exp(offset) · length^power before the softmax.

    A document's length is its number of known tokens. One factor for all its scores cannot change the winner.
    """

    offset: float
    power: float

    def factors(self, lengths: np.ndarray) -> np.ndarray:
        """A document with no known token keeps the prior."""
        return np.where(lengths > 0, np.exp(self.offset + self.power * np.log(np.maximum(lengths, 1))), 1.0)


class LabelCalibration(NamedTuple):
    """For several labels a document: a logistic regression on `label_features`, with an offset for each label."""

    power: float
    slopes: list[float]  # one for each feature
    offsets: dict[str, float]  # by class name; a label that came later has none

    def log_odds(self, scores: np.ndarray, lengths: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Documents × labels."""
        total = np.array([self.offsets.get(name, 0.0) for name in names])
        for slope, feature in zip(self.slopes, label_features(scores, lengths, self.power), strict=True):
            total = total + slope * feature
        return total


def label_features(scores: np.ndarray, lengths: np.ndarray, power: float) -> list[np.ndarray]:
    """A constant, each label's score, its distance below the document's best score, and the score cut off below.

    Each is documents × labels, or broadcasts to that. asinh tames the huge log odds that naive Bayes gives.
    """
    tamed = np.arcsinh(np.clip(scores, -MAX_SCORE, MAX_SCORE) * np.maximum(lengths, 1)[:, None] ** power)
    return [np.ones((1, 1)), tamed, tamed - tamed.max(axis=1, keepdims=True), np.maximum(tamed, KNEE)]


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def softmax(scores: np.ndarray, lengths: np.ndarray, calibration: Calibration | None) -> np.ndarray:
    """Documents × classes, each row adding up to 1."""
    odds = np.empty(scores.shape)
    factors = calibration.factors(lengths) if calibration else np.ones(len(scores))
    _subtract_tops(np.require(scores, np.float64, ("C", "W")), factors, odds)
    np.exp(odds, out=odds)
    odds /= np.einsum("dk->d", odds)[:, None]
    return odds


@kernel
def _subtract_tops(scores: np.ndarray, factors: np.ndarray, gaps: np.ndarray) -> None:
    """gaps = (scores − each row's highest) · the row's factor. numpy is slow along short rows."""
    for row in range(factors.size):
        top, factor = -np.inf, factors[row]
        for label in range(u(scores.shape[1])):
            top = max(top, scores[row, label])
        for label in range(u(scores.shape[1])):
            gaps[row, label] = (scores[row, label] - top) * factor


def to_probabilities(
    scores: np.ndarray,
    lengths: np.ndarray,
    calibration: Calibration | LabelCalibration | None,
    names: Sequence[str],
    is_multilabel: bool,
) -> np.ndarray:
    """Documents × classes. With several labels a document, each label has a probability of its own."""
    if isinstance(calibration, LabelCalibration):
        return sigmoid(calibration.log_odds(scores, lengths, names))
    return sigmoid(scores) if is_multilabel else softmax(scores, lengths, calibration)
