"""What the report's plots show. plots.html draws them, and both axes are shares from 0 to 1."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nbspark.evaluation.curves import Curve
from nbspark.evaluation.metrics import CONFIDENCE_BINS, tenths

COLOURS = ("#2563eb", "#dc2626", "#16a34a", "#d97706", "#7c3aed", "#0891b2")
GREY = "#cbd5e1"
MARKED_THRESHOLDS = (0.5, 0.7, 0.9)
MAX_CURVES = 100
MIN_CURVE_DOCUMENTS = 20  # the curve of a smaller class is mostly chance
CURVE_POINTS = 100

Points = Sequence[tuple[float, float]]


class Series(NamedTuple):
    colour: str
    title: str = ""  # a series with a title is in the legend
    line: Points = ()
    dots: Points = ()
    bars: Points = ()  # the left edge and the height of each, a tenth wide
    width: float = 1.8


class Plot(NamedTuple):
    x_title: str
    y_title: str
    series: list[Series]
    y_min: float = 0.0


class ClassCurve(NamedTuple):
    name: str
    curve: Curve
    documents: float
    average_precision: float
    decided: tuple[float, float]  # the recall and precision of the model's own decisions


def reliability_plot(bins: np.ndarray) -> Plot:
    documents, right, confidence = tenths(bins)
    is_used = documents > 0
    points = _points(confidence[is_used] / documents[is_used], right[is_used] / documents[is_used])
    series = [
        Series("#e2e8f0", "share of the documents", bars=_points(np.arange(10) / 10, documents / documents.sum())),
        Series("#94a3b8", "perfect calibration", line=[(0, 0), (1, 1)]),
        Series(COLOURS[0], "this model", line=points, dots=points),
    ]
    return Plot("probability of the likeliest label", "share that is right", series)


def coverage_plot(bins: np.ndarray) -> Plot:
    kept, right = np.cumsum(bins[:2, ::-1], axis=1)[:, ::-1]  # at or above each threshold
    points = _points(kept[kept > 0] / kept[0], right[kept > 0] / kept[kept > 0])
    series = [Series(COLOURS[0], line=points)]
    for threshold, colour in zip(MARKED_THRESHOLDS, COLOURS[1:], strict=False):
        if (at := round(threshold * CONFIDENCE_BINS)) < len(points):
            coverage, accuracy = points[at]
            title = f"at {threshold}: {coverage:.0%} kept, {accuracy:.1%} right"
            series.append(Series(colour, title, dots=[points[at]]))
    lowest = min(accuracy for _, accuracy in points)
    y_min = max(math.ceil(lowest * 10) - 1, 0) / 10 if lowest >= 0.5 else 0.0
    return Plot("documents at or above the threshold", "accuracy on those", series, y_min)


def precision_recall_plot(largest_first: Sequence[ClassCurve]) -> Plot:
    """The curves of the largest classes. Where there are too many to name, only the weakest have a colour."""
    large_enough = sum(own.documents >= MIN_CURVE_DOCUMENTS for own in largest_first)
    count = min(max(large_enough, len(COLOURS)), MAX_CURVES)
    drawn = sorted(largest_first[:count], key=lambda own: own.average_precision)
    series = [Series(GREY, line=curve_points(own.curve), width=0.7) for own in drawn[len(COLOURS) :]]
    for own, colour in zip(drawn, COLOURS, strict=False):
        title = f"{own.name}: {own.average_precision:.1%}"
        series.append(Series(colour, title, line=curve_points(own.curve), dots=[own.decided] * (own.decided[0] > 0)))
    return Plot("recall", "precision", series)


def curve_points(curve: Curve, count: int = CURVE_POINTS) -> Points:
    """A precision-recall curve as at most `count` steps, whose area is about the average precision."""
    recall, precision = curve.points()
    kept = np.unique(recall.searchsorted(np.linspace(0, 1, count + 1)[1:]).clip(max=recall.size - 1))
    edges = np.append(0, recall[kept]).repeat(2)[1:-1]
    return _points(edges, precision[kept].repeat(2))


def _points(xs: np.ndarray, ys: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(xs.tolist(), ys.tolist(), strict=True))
