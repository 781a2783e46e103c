"""How a model fares on labelled documents, as sums that add up across partitions.

Every sum is of the documents' weights, which are 1 unless the input has a column of them.
"""

from collections import Counter

import numpy as np

from nbspark.evaluation import metrics
from nbspark.evaluation.curves import ThresholdSample
from nbspark.evaluation.mistakes import Mistake, find_mistakes, worst_mistakes
from nbspark.evaluation.outcomes import UNKNOWN, Outcomes
from nbspark.labels.classes import refuse_too_many

MIN_PROBABILITY = 1e-15  # log loss is clipped here


class EvaluationTotals:
    def __init__(self, classes: int, keeps_mistakes: bool = False) -> None:
        self.keeps_mistakes = keeps_mistakes
        self.documents = 0
        self.unlabelled = 0
        self.right = 0.0
        self.loss = 0.0
        self.by_class = np.zeros((3, classes))  # the three fields of ClassTotals
        self.confidence = np.zeros((3, metrics.CONFIDENCE_BINS))  # of each document's likeliest class
        self.unknown: Counter[str] = Counter()  # by spelling, the labels that the model lacks
        self.confusion: Counter[tuple[str, int]] = Counter()  # by spelling and predicted class; for one label each
        self.positives = ThresholdSample(classes)
        self.mistakes: list[Mistake] = []

    def add(self, outcomes: Outcomes) -> None:
        weights = outcomes.weights
        rows = np.arange(weights.size)
        self.documents += weights.size
        self.right += weights[outcomes.is_right].sum()
        self.positives.add(outcomes.for_curves)

        likeliest = outcomes.probabilities.argmax(axis=1)
        confidence = outcomes.probabilities[rows, likeliest]
        self.confidence += metrics.confidence_bins(confidence, outcomes.has_class[rows, likeliest], weights)
        if outcomes.is_multilabel:
            self._add_several_labels(outcomes)
        else:
            self._add_one_label(outcomes)
        self._add_unknown_labels(outcomes)
        if self.keeps_mistakes:
            self.mistakes = worst_mistakes(self.mistakes + find_mistakes(outcomes))

    def merge(self, other: EvaluationTotals) -> None:
        self.documents += other.documents
        self.unlabelled += other.unlabelled
        self.right += other.right
        self.loss += other.loss
        self.by_class += other.by_class
        self.confidence += other.confidence
        self.unknown.update(other.unknown)
        self.confusion.update(other.confusion)
        self.positives.merge(other.positives)
        self.mistakes = worst_mistakes(self.mistakes + other.mistakes)
        refuse_too_many(len(self.unknown))

    def _add_one_label(self, outcomes: Outcomes) -> None:
        labels, weights = outcomes.labels, outcomes.weights
        classes = self.by_class.shape[1]
        is_known = labels.classes != UNKNOWN
        truth = np.where(is_known, labels.classes, classes)
        self.by_class += np.array(metrics.ClassTotals.of(truth, outcomes.decisions, weights, classes))[:, :classes]
        self.loss += (weights * _log_loss(outcomes.probabilities[labels.rows, labels.classes] * is_known)).sum()

        cells = labels.codes.astype(np.int64) * classes + outcomes.decisions
        cells, cell_of_row = np.unique(cells, return_inverse=True)
        for cell, weight in zip(cells.tolist(), np.bincount(cell_of_row, weights).tolist(), strict=True):
            code, prediction = divmod(cell, classes)
            self.confusion[labels.spellings[code], prediction] += weight  # type: ignore[assignment]

    def _add_several_labels(self, outcomes: Outcomes) -> None:
        self.by_class += metrics.ClassTotals.of(outcomes.has_class, outcomes.decisions, outcomes.weights)
        self.loss += (outcomes.weights * _log_loss(outcomes.truth_probabilities).mean(axis=1)).sum()

    def _add_unknown_labels(self, outcomes: Outcomes) -> None:
        labels = outcomes.labels
        is_unknown = labels.classes == UNKNOWN
        weights = np.bincount(labels.codes[is_unknown], outcomes.weights[labels.rows[is_unknown]])
        self.unknown.update({labels.spellings[code]: weights[code] for code in np.flatnonzero(weights)})
        refuse_too_many(len(self.unknown))


def _log_loss(probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities, MIN_PROBABILITY))
