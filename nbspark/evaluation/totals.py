"""How a model fares on labelled documents, as sums that add up across partitions."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.corpus_stats import labelled
from nbspark.errors import InputError
from nbspark.evaluation import metrics
from nbspark.labels.classes import Classes, LabelType, refuse_too_many, renamed
from nbspark.model.classifier import Model

MAX_MISTAKES = 12
EXCERPT_CHARACTERS = 1200


class Mistake(NamedTuple):
    probability: float
    text: str
    label: str
    prediction: str


@dataclass
class EvaluationTotals:
    confusion: Counter[tuple[str, int]] = field(default_factory=Counter)  # (label's spelling, predicted class)
    bins: np.ndarray = field(default_factory=lambda: np.zeros((3, metrics.FINE_BINS)))
    loss: float = 0.0
    unlabelled: int = 0
    mistakes: list[Mistake] = field(default_factory=list)

    @classmethod
    def total(cls, parts: Iterable["EvaluationTotals"]) -> "EvaluationTotals":
        whole, spellings = cls(), set()
        for part in parts:
            whole.confusion.update(part.confusion)
            spellings |= {spelling for spelling, _ in part.confusion}
            refuse_too_many(len(spellings))
            whole.bins += part.bins
            whole.loss += part.loss
            whole.unlabelled += part.unlabelled
            whole.mistakes = heapq.nlargest(MAX_MISTAKES, {*whole.mistakes, *part.mistakes})
        return whole

    @classmethod
    def of(cls, model: Model, texts: pa.Array, labels: pa.Array, source: LabelType) -> "EvaluationTotals":
        texts, labels, unlabelled = labelled(model.tokenizer.prepared(texts), labels)
        if not len(labels):
            return cls(unlabelled=unlabelled)
        classes, labels = model.metadata.classes, labels.dictionary_encode()
        spellings, codes = labels.dictionary.to_pylist(), labels.indices.to_numpy()
        renames = classes.renames(dict.fromkeys(spellings, 1), source)
        truth = np.array([classes.index.get(renames.get(name, name), -1) for name in spellings])[codes]
        predicted, confidence, of_truth = _outcomes(model, texts, truth)
        pairs, counts = np.unique(codes.astype(np.int64) * len(classes.names) + predicted, return_counts=True)
        cells = (divmod(pair, len(classes.names)) for pair in pairs.tolist())
        wrong = np.flatnonzero(predicted != truth)
        worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:MAX_MISTAKES]].tolist()
        return cls(
            Counter({(spellings[code], at): count for (code, at), count in zip(cells, counts.tolist(), strict=True)}),
            metrics.confidence_bins(confidence, predicted == truth),
            float(-np.log(np.maximum(of_truth, metrics.MIN_PROBABILITY)).sum()),
            unlabelled,
            [
                Mistake(float(confidence[i]), _excerpt(texts[i]), spellings[codes[i]], classes.names[predicted[i]])
                for i in worst
            ],
        )

    def figures(self, classes: Classes, source: LabelType) -> dict[str, Any]:
        if not self.confusion:
            raise InputError("There are no labelled documents to evaluate. Check the input and --label-col.")
        spellings: Counter[str] = Counter()
        for (spelling, _), count in self.confusion.items():
            spellings[spelling] += count
        renames = classes.renames(spellings, source)
        unknown = {
            name: count for name, count in sorted(renamed(spellings, renames).items()) if name not in classes.index
        }
        names = [*classes.names, *unknown]
        index = {name: at for at, name in enumerate(names)}
        cells = sorted((index[renames.get(s, s)], at, count) for (s, at), count in self.confusion.items())
        truth, predicted, counts = np.array(cells).T
        scores, matrix = metrics.ClassScores.of(truth, predicted, counts, len(names)), dict[str, Counter[str]]()
        for row, at, count in cells:
            matrix.setdefault(names[row], Counter())[names[at]] += count
        rates = {"precision": scores.precision, "recall": scores.recall, "f1": scores.f1}
        return {
            "documents": int(counts.sum()),
            "accuracy": metrics.quality("accuracy", truth, predicted, counts),
            **{f"macro_{name}": scores.macro(values) for name, values in rates.items()},
            "log_loss": self.loss / int(counts.sum()),
            "calibration_error": metrics.calibration_error(self.bins),
            "per_class": {
                name: {rate: float(values[at]) for rate, values in rates.items()}
                | {"documents": int(scores.support[at])}
                for at, name in enumerate(names)
            },
            "confusion_matrix": {name: dict(row) for name, row in matrix.items()},
            "unknown_labels": unknown,
            "unlabelled": self.unlabelled,
        }


def _outcomes(model: Model, texts: pa.Array, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The predicted class, its probability, and the probability of the true class (0 for one the model lacks)."""
    predicted, confidence, of_truth, start = np.empty_like(truth), np.empty(truth.size), np.empty(truth.size), 0
    for part in model.score(texts):
        probabilities, within = model.probabilities(part), np.arange(part.winners.size)
        rows, start = within + start, start + within.size
        predicted[rows], confidence[rows] = part.winners, probabilities[within, part.winners]
        of_truth[rows] = probabilities[within, truth[rows]] * (truth[rows] >= 0)
    return predicted, confidence, of_truth


def _excerpt(text: pa.Scalar) -> str:
    return text.as_py()[:EXCERPT_CHARACTERS].replace("\0", " ")
