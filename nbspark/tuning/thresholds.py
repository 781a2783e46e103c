"""Thresholds from held-out probabilities: the rule for several labels, and a model's operating point."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from nbspark.evaluation.metrics import ClassTotals
from nbspark.labels.classes import Classes
from nbspark.model.decisions import LabelRule, OperatingPoint
from nbspark.model.tuned import BIN_EDGES, Tuning, pack_histogram, unpack_histogram
from nbspark.options.model import ModelSettings
from nbspark.tuning.folds import MIN_TEXTS
from nbspark.tuning.judging import Judge
from nbspark.tuning.operating_point import UnsupportedTargetError, find_threshold

LABEL_THRESHOLDS = np.arange(1, 20) / 20
CLEAR_MISS = 2.0  # standard errors
MAX_HISTOGRAM_CLASSES = 30  # a model with more keeps the histogram of its --positive class alone


def choose_label_rule(probabilities: np.ndarray, judge: Judge) -> LabelRule:
    """The rule with the best F1. Of equals, the threshold nearest to one half."""
    size = probabilities.shape[1]
    is_best = np.arange(size) == probabilities.argmax(axis=1)[:, None]
    documents, labels = np.nonzero(is_best | judge.truth | (probabilities >= LABEL_THRESHOLDS[0]))
    chances = probabilities[documents, labels]
    weights = judge.weights[documents]
    true_weights = weights * judge.truth[documents, labels]
    is_best = is_best[documents, labels]
    support = np.bincount(labels, true_weights, size)

    def f1(rule: LabelRule) -> float:
        is_given = (chances >= rule.threshold) | (is_best & rule.at_least_one)
        totals = ClassTotals(support, *(np.bincount(labels, own * is_given, size) for own in (weights, true_weights)))
        totals = totals if judge.metric == "macro_f1" else totals.pooled()
        return totals.macro(totals.f1)

    thresholds = sorted(LABEL_THRESHOLDS.tolist(), key=lambda threshold: abs(threshold - 0.5))
    all_have_labels = bool(judge.truth.any(axis=1).all())
    forcing = (all_have_labels, not all_have_labels)
    return max((LabelRule(threshold, at_least_one) for at_least_one in forcing for threshold in thresholds), key=f1)


def positive_class(settings: ModelSettings, classes: Classes) -> str | None:
    """The name of the class that --positive spells."""
    if settings.positive is None:
        return None
    classes.refuse_unknown([settings.positive], "--positive")
    return classes.names[classes.match([settings.positive])[0]]


def score_histograms(probabilities: np.ndarray, judge: Judge, settings: ModelSettings) -> dict[str, str]:
    classes = judge.sample.classes
    positive = positive_class(settings, classes)
    histograms = {}
    for at, name in enumerate(classes.names):
        if len(classes.names) <= MAX_HISTOGRAM_CLASSES or name == positive:
            is_own = judge.truth[:, at] if classes.is_multilabel else judge.truth == at
            bins = np.searchsorted(BIN_EDGES, probabilities[:, at], "right") - 1
            sides = [np.bincount(bins, judge.weights * side, BIN_EDGES.size) for side in (is_own, ~is_own)]
            histograms[name] = pack_histogram(np.array(sides))
    return histograms


def with_operating_point(
    tuning: Tuning, settings: ModelSettings, classes: Classes, newest: Tuning | None = None
) -> Tuning:
    """Find the threshold that the settings ask for, if any. Raises UnsupportedTargetError.

    `tuning` may pool several batches. They must not hide a change in the documents: if the `newest` contradicts them
    they are dropped, and if it alone can support the target, the safer of the two thresholds is taken.
    """
    positive = positive_class(settings, classes)
    if positive is None:
        return replace(tuning, operating_point=None)
    points = []
    with suppress(UnsupportedTargetError):
        points.append(_find_point(tuning, settings, positive))
    if newest and points and _contradicts(newest, points[0], settings):
        tuning = replace(tuning, histograms=newest.histograms)
        points = []
    try:
        points.append(_find_point(newest or tuning, settings, positive))
    except UnsupportedTargetError:
        if not points:
            points.append(_find_point(tuning, settings, positive))  # fails too, and says what all the data supports
    safer = min if settings.min_precision is None else max
    return replace(tuning, operating_point=safer(points, key=lambda point: point.threshold))


def _contradicts(newest: Tuning, point: OperatingPoint, settings: ModelSettings) -> bool:
    """Whether the newest batch clearly misses the target at this threshold, or finds half of what it should."""
    positives, negatives = unpack_histogram(newest.histograms[point.positive])
    is_called = point.threshold <= BIN_EDGES
    hits = positives[is_called].sum()

    def falls_short(trials: float, rate: float) -> bool:
        return hits < trials * rate - CLEAR_MISS * (1 + np.sqrt(trials * rate * (1 - rate)))

    if settings.min_precision is None:
        return falls_short(positives.sum(), settings.min_recall or 0)
    called = hits + negatives[is_called].sum()
    return falls_short(called, settings.min_precision) or falls_short(positives.sum(), point.recall / 2)


def _find_point(tuning: Tuning, settings: ModelSettings, positive: str) -> OperatingPoint:
    if positive not in tuning.histograms:
        raise UnsupportedTargetError(
            f"There are no held-out scores of {positive!r} for these settings, so no threshold can be found. "
            f"Train on at least {MIN_TEXTS} different documents, or give refit that many with --validation INPUT."
        )
    positives, negatives = unpack_histogram(tuning.histograms[positive])
    found = find_threshold(BIN_EDGES, positives, negatives, positive, settings.min_precision, settings.min_recall)
    return OperatingPoint(positive, found.threshold, found.precision, found.recall)
