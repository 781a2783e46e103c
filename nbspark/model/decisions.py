"""From probabilities to predictions: the best class, an operating point, or thresholds for several labels."""

from typing import NamedTuple

import numpy as np

from nbspark.labels.classes import Classes


class OperatingPoint(NamedTuple):
    """The class `positive` is predicted exactly when its probability is at least `threshold`."""

    positive: str
    threshold: float
    precision: float  # on held-out documents
    recall: float


class LabelRule(NamedTuple):
    """A document gets every label whose probability is at least `threshold`."""

    threshold: float = 0.5
    at_least_one: bool = False  # whether it also gets its best label, however improbable


def decide_class(
    winners: np.ndarray, probabilities: np.ndarray, classes: Classes, point: OperatingPoint | None
) -> np.ndarray:
    """Each document's class number."""
    if point is None:
        return winners
    positive = classes.index[point.positive]
    others = probabilities.copy()
    others[:, positive] = -1
    return np.where(probabilities[:, positive] >= point.threshold, positive, others.argmax(axis=1))


def decide_labels(
    probabilities: np.ndarray, classes: Classes, rule: LabelRule, point: OperatingPoint | None
) -> np.ndarray:
    """Documents × labels, true where a document gets a label."""
    decisions = probabilities >= rule.threshold
    if rule.at_least_one:
        decisions[np.arange(len(decisions)), probabilities.argmax(axis=1)] = True
    if point is not None:
        positive = classes.index[point.positive]
        decisions[:, positive] = probabilities[:, positive] >= point.threshold
    return decisions


def likeliest_first(decisions: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The document and the class of each label that was given, with each document's likeliest label first."""
    documents, classes = np.nonzero(decisions)
    order = np.lexsort((-probabilities[documents, classes], documents))
    return documents[order], classes[order]
