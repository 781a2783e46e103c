"""The evaluation as one self-contained HTML page. Users' text reaches it only through the template's escaping."""

from importlib.resources import files
from typing import Any

import jinja2

from nbspark.evaluation.report.highlights import highlighted
from nbspark.evaluation.report.plots import coverage_plot, reliability_plot
from nbspark.evaluation.totals import EvaluationTotals
from nbspark.model.classifier import Model

MAX_MAP_CLASSES = 100
MAX_TABLE_CLASSES = 1000
MAX_CONFUSIONS = 10


def render(model: Model, figures: dict[str, Any], evidence: EvaluationTotals) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format}
    matrix = figures["confusion_matrix"]
    confusions = [(n, label, other) for label, row in matrix.items() for other, n in row.items() if other != label]
    return environment.from_string(
        files("nbspark.evaluation.report").joinpath("report.html").read_text("utf-8")
    ).render(
        model=model.summary,
        figures=figures,
        mapped=_largest(figures["per_class"], MAX_MAP_CLASSES),
        tabled=_largest(figures["per_class"], MAX_TABLE_CLASSES),
        confusions=sorted(confusions, key=lambda confusion: -confusion[0])[:MAX_CONFUSIONS],
        top_terms=dict(zip(model.metadata.classes.names, model.top_terms(8).values(), strict=True)),
        reliability=reliability_plot(evidence.bins),
        coverage=coverage_plot(evidence.bins),
        mistakes=[(mistake, highlighted(model, mistake)) for mistake in evidence.mistakes],
    )


def _largest(per_class: dict[str, Any], most: int) -> list[str]:
    kept = set(sorted(per_class, key=lambda name: -per_class[name]["documents"])[:most])
    return [name for name in per_class if name in kept]
