"""Measures of quality.

`truth` and `decisions` hold a class number for each document. Where a document can have several labels, both are
boolean matrices of documents × classes instead.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nbspark.counts.selection import ratio

CONFIDENCE_BINS = 100  # tenths give the calibration error, and hundredths the coverage curve
BOOTSTRAP_DRAWS = 100


class ClassTotals(NamedTuple):
    """For each class, the weight of the documents that have it, that were predicted to have it, and of both."""

    support: np.ndarray
    predicted: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, decisions: np.ndarray, weights: np.ndarray, classes: int = 0) -> ClassTotals:
        return _totals_by_weights(truth, decisions, classes)(weights)

    @property
    def precision(self) -> np.ndarray:
        return ratio(self.hits, self.predicted)

    @property
    def recall(self) -> np.ndarray:
        return ratio(self.hits, self.support)

    @property
    def f1(self) -> np.ndarray:
        return ratio(2 * self.hits, self.support + self.predicted)

    def macro(self, rates: np.ndarray) -> float:
        """The mean over the classes that occur or are predicted, as scikit-learn takes it."""
        is_used = self.support + self.predicted > 0
        return float(rates[is_used].mean()) if is_used.any() else 0.0

    def pooled(self) -> ClassTotals:
        """All the classes as one, whose rates are the micro averages."""
        return ClassTotals(*(totals.sum(keepdims=True) for totals in self))


def quality(
    metric: str, truth: np.ndarray, decisions: np.ndarray, weights: np.ndarray, scores: np.ndarray | None = None
) -> float:
    """accuracy (every label right), micro_f1, macro_f1, or auc.

    auc is the mean of the classes' ROC AUC. It needs `scores`, documents × classes, whose columns each rank the
    documents: probabilities or log odds, but not joint log probabilities.
    """
    if metric == "auc":
        return _mean_auc(truth, scores, weights)[0]
    return _quality_by_weights(metric, truth, decisions)(weights)


def standard_error(
    metric: str, truth: np.ndarray, decisions: np.ndarray, weights: np.ndarray, scores: np.ndarray | None = None
) -> float:
    """The standard error of `quality`: by a formula for auc, and otherwise by a seeded Bayesian bootstrap."""
    if metric == "auc":
        return _mean_auc(truth, scores, weights)[1]
    measure = _quality_by_weights(metric, truth, decisions)
    random = np.random.default_rng(0)
    return float(np.std([measure(weights * random.exponential(size=weights.size)) for _ in range(BOOTSTRAP_DRAWS)]))


def roc_auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive outranks a negative, from their weights at each score, lowest first. A tie is half."""
    beaten = np.cumsum(negatives) - negatives / 2
    return float((positives * beaten).sum() / (positives.sum() * negatives.sum()))


def confidence_bins(confidence: np.ndarray, is_right: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """3 × CONFIDENCE_BINS: the weight of the documents, that of the right ones, and their summed confidence."""
    bins = np.minimum((confidence * CONFIDENCE_BINS).astype(np.int64), CONFIDENCE_BINS - 1)
    amounts = np.ones(confidence.size), is_right, confidence
    return np.array([np.bincount(bins, amount * weights, CONFIDENCE_BINS) for amount in amounts])


def tenths(bins: np.ndarray) -> np.ndarray:
    """Confidence bins as 3 × 10."""
    return bins.reshape(3, 10, -1).sum(axis=2)


def calibration_error(bins: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    documents, right, confidence = tenths(bins)
    return float(np.abs(right - confidence).sum() / documents.sum())


def label_pairs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(documents, classes): an entry for each label of each document."""
    if labels.ndim == 1:
        return np.arange(labels.size), labels
    return np.divmod(np.flatnonzero(labels), labels.shape[1])


def _quality_by_weights(metric: str, truth: np.ndarray, decisions: np.ndarray) -> Callable[[np.ndarray], float]:
    """The metric as a function of the documents' weights, so that a bootstrap compares the labels only once."""
    if metric == "accuracy":
        is_right = (truth == decisions).reshape(len(truth), -1).all(axis=1)
        return lambda weights: float((weights * is_right).sum() / weights.sum())
    totals_of = _totals_by_weights(truth, decisions)

    def f1(weights: np.ndarray) -> float:
        totals = totals_of(weights).pooled() if metric == "micro_f1" else totals_of(weights)
        return totals.macro(totals.f1)

    return f1


def _totals_by_weights(
    truth: np.ndarray, decisions: np.ndarray, classes: int = 0
) -> Callable[[np.ndarray], ClassTotals]:
    if truth.ndim == 1:
        classes = max(classes, int(truth.max(initial=0)) + 1, int(decisions.max(initial=0)) + 1)
        right = np.flatnonzero(truth == decisions)
        hits = right, truth[right]
    else:
        classes = truth.shape[1]
        hits = label_pairs(truth & decisions)
    pairs = label_pairs(truth), label_pairs(decisions), hits
    return lambda weights: ClassTotals(*(np.bincount(labels, weights[rows], classes) for rows, labels in pairs))


def _mean_auc(truth: np.ndarray, scores: np.ndarray | None, weights: np.ndarray) -> tuple[float, float]:
    """The mean over the classes that have both positives and negatives, and its standard error."""
    assert scores is not None
    is_binary = truth.ndim == 1 and scores.shape[1] == 2  # both classes then have the same curve
    areas, variances = [], []
    for label in range(1 if is_binary else scores.shape[1]):
        is_positive = truth == label if truth.ndim == 1 else truth[:, label]
        positive_weights = weights * is_positive
        negative_weights = weights - positive_weights
        if positive_weights.any() and negative_weights.any():
            # Only a document's place among the positives matters, and they are few to sort.
            column = np.ascontiguousarray(scores[:, label])
            steps = np.unique(column[is_positive])
            places = steps.searchsorted(column, "left") + steps.searchsorted(column, "right")
            area = roc_auc(np.bincount(places, positive_weights), np.bincount(places, negative_weights))
            areas.append(area)
            variances.append(_auc_variance(area, positive_weights.sum(), negative_weights.sum()))
    if not areas:
        return 0.5, 0.0
    return float(np.mean(areas)), float(np.sqrt(np.sum(variances)) / len(areas))


def _auc_variance(area: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's approximation."""
    among_positives = (positives - 1) * (area / (2 - area) - area**2)
    among_negatives = (negatives - 1) * (2 * area**2 / (1 + area) - area**2)
    return max(area * (1 - area) + among_positives + among_negatives, 0) / (positives * negatives)
