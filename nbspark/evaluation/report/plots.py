"""The report's plots, as SVG. They hold none of the user's text."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nbspark.evaluation.metrics import FINE_BINS, tenths

BLUE, GREY = "#2563eb", "#94a3b8"
MARKED_THRESHOLDS = (0.5, 0.7, 0.9)


def reliability_plot(bins: np.ndarray) -> str:
    documents, right, confidence = tenths(bins)
    used, axes = documents > 0, _axes("stated probability", "share that is right")
    axes.bar(
        np.arange(10) / 10,
        documents / documents.sum(),
        0.095,
        align="edge",
        color="#e2e8f0",
        label="share of documents",
    )
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="perfect calibration")
    axes.plot(confidence[used] / documents[used], right[used] / documents[used], "o-", color=BLUE, label="this model")
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(frameon=False, loc="upper left")
    return _svg(axes)


def coverage_plot(bins: np.ndarray) -> str:
    kept, right = np.cumsum(bins[:2, ::-1], axis=1)[:, ::-1]
    coverage, accuracy = kept[kept > 0] / kept[0], right[kept > 0] / kept[kept > 0]
    axes = _axes("documents at or above the threshold", "accuracy on those")
    axes.plot(coverage, accuracy, color=BLUE)
    for threshold in MARKED_THRESHOLDS:
        if (at := round(threshold * FINE_BINS)) < coverage.size:
            axes.plot(
                coverage[at],
                accuracy[at],
                "o",
                label=f"--threshold {threshold}: {coverage[at]:.0%} kept, {accuracy[at]:.1%} right",
            )
    axes.set(xlim=(0, 1.02), ylim=(max(accuracy.min() - 0.1, 0), 1.01))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, loc="lower left")
    return _svg(axes)


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.8), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def _svg(axes: Axes) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))  # type: ignore[union-attr]
    return text.getvalue()[text.getvalue().index("<svg") :]
