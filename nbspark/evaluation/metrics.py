"""Measures of quality, from sums that add up across partitions."""

from typing import NamedTuple

import numpy as np

FINE_BINS = 100  # of confidence: tenths give the calibration error, hundredths the coverage curve
MIN_PROBABILITY = 1e-15


class ClassScores(NamedTuple):
    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray
    support: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, size: int) -> "ClassScores":
        hits = np.bincount(truth, weights * (truth == predicted), size)
        support, called = np.bincount(truth, weights, size), np.bincount(predicted, weights, size)
        return cls(_share(hits, called), _share(hits, support), _share(2 * hits, support + called), support, called)

    def macro(self, values: np.ndarray) -> float:
        """The mean over the classes that occur or are predicted, as scikit-learn takes it."""
        return float(values[self.support + self.predicted > 0].mean())


def quality(metric: str, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    if metric == "accuracy":
        return float(weights @ (truth == predicted) / weights.sum())
    scores = ClassScores.of(truth, predicted, weights, int(max(truth.max(), predicted.max())) + 1)
    return scores.macro(scores.f1)


def standard_error(metric: str, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """By a seeded bootstrap, which serves both metrics."""
    draws = np.random.default_rng(0).exponential(size=(100, weights.size))
    return float(np.std([quality(metric, truth, predicted, weights * draw) for draw in draws]))


def confidence_bins(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """3 × FINE_BINS: the documents, those that are right, and their summed confidence."""
    bins = np.minimum((confidence * FINE_BINS).astype(np.int64), FINE_BINS - 1)
    return np.array([np.bincount(bins, weights, FINE_BINS) for weights in (None, right, confidence)])


def tenths(bins: np.ndarray) -> np.ndarray:
    return bins.reshape(3, 10, -1).sum(axis=2)


def calibration_error(bins: np.ndarray) -> float:
    documents, right, confidence = tenths(bins)
    return float(np.abs(right - confidence).sum() / documents.sum())


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(part.size), where=whole > 0)
