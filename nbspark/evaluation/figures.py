"""From an evaluation's sums to the figures that `evaluate --json` prints."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nbspark.evaluation import metrics
from nbspark.evaluation.curves import Curve
from nbspark.evaluation.totals import EvaluationTotals
from nbspark.labels.classes import Classes
from nbspark.labels.matching import LabelMatcher
from nbspark.labels.spelling import LabelType


@dataclass(frozen=True)
class Evaluation:
    totals: EvaluationTotals
    curves: list[Curve]  # for each of the model's classes
    classes: Classes
    label_type: LabelType  # of the input
    weight_unit: int = 1  # how much of the totals makes one document

    def to_json(self) -> dict[str, Any]:
        by_class = self._by_class
        per_class = {name: self._class_figures(at) for at, name in enumerate(self._names)}
        weight, top_label_right, _ = self.totals.confidence.sum(axis=1).tolist()
        figures: dict[str, Any] = {"documents": self.totals.documents}
        if self.weight_unit != 1:
            figures["weight"] = self._in_documents(weight)
        figures["accuracy"] = float(self.totals.right / weight)
        commonest_share = float(by_class.support.max() / weight)
        if self.classes.is_multilabel:
            pooled = by_class.pooled()
            figures |= {
                "precision_at_1": top_label_right / weight,
                "baseline_precision_at_1": commonest_share,
                "micro_precision": pooled.precision.item(),
                "micro_recall": pooled.recall.item(),
                "micro_f1": pooled.f1.item(),
            }
        else:
            figures["baseline_accuracy"] = commonest_share
        figures |= {
            "macro_precision": by_class.macro(by_class.precision),
            "macro_recall": by_class.macro(by_class.recall),
            "macro_f1": by_class.macro(by_class.f1),
            "macro_average_precision": _mean([row["average_precision"] for row in per_class.values()]),
            "macro_roc_auc": _mean([row["roc_auc"] for row in per_class.values()]),
            "log_loss": float(self.totals.loss / weight),
            "calibration_error": metrics.calibration_error(self.totals.confidence),
            "per_class": per_class,
        }
        if not self.classes.is_multilabel:
            figures["confusion_matrix"] = self._confusion_matrix()
        figures["unknown_labels"] = {name: self._in_documents(amount) for name, amount in self._unknown.items()}
        figures["unlabelled"] = self.totals.unlabelled
        return figures

    def _class_figures(self, at: int) -> dict[str, Any]:
        own = metrics.ClassTotals(*(totals[at : at + 1] for totals in self._by_class))
        is_known = at < len(self.curves)
        return {
            "precision": own.precision.item(),
            "recall": own.recall.item(),
            "f1": own.f1.item(),
            "documents": self._in_documents(own.support.item()),
            "average_precision": self.curves[at].average_precision if is_known else None,
            "roc_auc": self.curves[at].roc_auc if is_known else None,
        }

    def _confusion_matrix(self) -> dict[str, dict[str, float]]:
        spellings = list({spelling for spelling, _ in self.totals.confusion})
        numbers = {name: at for at, name in enumerate(self._names)}
        truth = dict(zip(spellings, self.classes.match(spellings, self.label_type), strict=True))
        truth |= {spelling: numbers[name] for spelling, name in self._unknown_names.items()}
        cells: Counter[tuple[int, int]] = Counter()
        for (spelling, prediction), weight in self.totals.confusion.items():
            cells[truth[spelling], prediction] += weight
        matrix: dict[str, dict[str, float]] = {}
        for (label, prediction), weight in sorted(cells.items()):
            matrix.setdefault(self._names[label], {})[self._names[prediction]] = self._in_documents(weight)
        return matrix

    def _in_documents(self, weight: float) -> float:
        """A whole number of documents stays an integer."""
        documents = round(float(weight) / self.weight_unit, 6)
        return int(documents) if documents.is_integer() else documents

    @cached_property
    def _names(self) -> list[str]:
        """The model's classes, and then the labels that it lacks."""
        return [*self.classes.names, *self._unknown]

    @cached_property
    def _by_class(self) -> metrics.ClassTotals:
        """For each of `_names`."""
        unknown = np.zeros((3, len(self._unknown)))
        unknown[0] = list(self._unknown.values())
        return metrics.ClassTotals(*np.hstack([self.totals.by_class, unknown]))

    @cached_property
    def _unknown(self) -> dict[str, int]:
        """The weight of each label that the model lacks."""
        weights: Counter[str] = Counter()
        for spelling, name in self._unknown_names.items():
            weights[name] += self.totals.unknown[spelling]
        return dict(sorted(weights.items()))

    @cached_property
    def _unknown_names(self) -> dict[str, str]:
        """For each spelling that the model lacks, the class that an update would start for it."""
        matcher = LabelMatcher(self.classes.label_type)
        commonest_first = sorted(self.totals.unknown, key=lambda spelling: (-self.totals.unknown[spelling], spelling))
        return {
            spelling: matcher.find(spelling, self.label_type) or matcher.add(spelling) for spelling in commonest_first
        }


def _mean(values: list[float | None]) -> float | None:
    """The mean of the values that are defined."""
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None
