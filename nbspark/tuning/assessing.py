"""From one way of scoring held-out documents to its calibration, thresholds and figures."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.evaluation.metrics import ClassTotals, quality
from nbspark.model.calibration import to_probabilities
from nbspark.model.decisions import decide_class, decide_labels
from nbspark.model.linear import find_winners
from nbspark.model.tuned import Tuning, Validation
from nbspark.options.model import ModelSettings
from nbspark.text.strings import offsets_from
from nbspark.tuning.calibrating import calibrate, calibrate_labels
from nbspark.tuning.judging import Judge
from nbspark.tuning.thresholds import choose_label_rule, score_histograms

PLAIN_LENGTH_POWER = -0.5  # naive Bayes's log odds grow with a document's length; refined scores do not


class HeldOut(NamedTuple):
    """Held-out documents with their predictions, for `train --report`. They are never stored."""

    texts: pa.Array
    labels: pa.ListArray  # of class names
    weights: np.ndarray  # in documents
    probabilities: np.ndarray  # documents × classes
    decisions: np.ndarray  # as from Classifier.decide


@dataclass(frozen=True)
class HeldScores:
    """The judge's rows, scored by a model that had not seen them."""

    judge: Judge
    scores: np.ndarray  # rows × classes
    lengths: np.ndarray  # for calibration
    is_refined: bool

    def fit_tuning(self, settings: ModelSettings) -> Tuning:
        """What these documents alone show. The operating point and the figures come later."""
        judge = self.judge
        classes = judge.sample.classes
        tuning = Tuning(documents=round(judge.weights.sum()))
        fitted_to = self.scores, self.lengths, judge.truth, judge.weights
        if settings.calibrate and classes.is_multilabel:
            power = 0.0 if self.is_refined else PLAIN_LENGTH_POWER
            tuning = replace(tuning, calibration=calibrate_labels(*fitted_to, classes.names, power))
        elif settings.calibrate:
            tuning = replace(tuning, calibration=calibrate(*fitted_to))
        probabilities = self._probabilities(tuning)
        if classes.is_multilabel:
            tuning = replace(tuning, label_rule=choose_label_rule(probabilities, judge))
        return replace(tuning, histograms=score_histograms(probabilities, judge, settings))

    def measure(self, tuning: Tuning) -> tuple[Validation, HeldOut]:
        """How the model does with this tuning, its thresholds included."""
        judge = self.judge
        sample = judge.sample
        classes = sample.classes
        probabilities = self._probabilities(tuning)
        if classes.is_multilabel:
            decisions = decide_labels(probabilities, classes, tuning.label_rule, tuning.operating_point)
        else:
            decisions = decide_class(find_winners(self.scores), probabilities, classes, tuning.operating_point)
        totals = ClassTotals.of(judge.truth, decisions, judge.weights, len(classes.names))
        recall = totals.recall.round(4).tolist()
        validation = Validation(
            metric=judge.metric,
            score=quality(judge.metric, judge.truth, decisions, judge.weights, probabilities),
            standard_error=judge.standard_error(decisions, probabilities),
            documents=sample.distinct_texts(judge.rows),
            folds=np.unique(sample.folds[judge.rows]).size,
            runners_up=[],
            recall={classes.names[at]: recall[at] for at in np.flatnonzero(totals.support)},
        )
        owners, numbers = sample.labels_of(judge.rows)
        offsets = offsets_from(np.bincount(owners, minlength=judge.rows.size)).astype(np.int32)
        labels = pa.ListArray.from_arrays(offsets, pa.array(classes.names).take(numbers))
        texts = sample.texts.take(judge.rows)
        return validation, HeldOut(texts, labels, sample.weights[judge.rows], probabilities, decisions)

    def _probabilities(self, tuning: Tuning) -> np.ndarray:
        classes = self.judge.sample.classes
        return to_probabilities(self.scores, self.lengths, tuning.calibration, classes.names, classes.is_multilabel)
