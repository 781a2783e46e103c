"""The evaluation as one self-contained HTML page. Users' text reaches it only through the template's escaping."""

from typing import Any

import jinja2

from nbspark.evaluation.figures import Evaluation
from nbspark.evaluation.report import plots
from nbspark.evaluation.report.highlights import highlight
from nbspark.model.classifier import Classifier

MAX_MAP_CLASSES = 100
MAX_TABLE_CLASSES = 1000
MAX_CONFUSIONS = 10
TELLING_TERMS = 8
THUMBNAIL_POINTS = 20


def render(classifier: Classifier, evaluation: Evaluation, is_held_out: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, ""), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"percent": _percent, "count": _count}
    figures = evaluation.to_json()
    per_class = figures["per_class"]
    names = evaluation.classes.names
    largest_first = sorted(per_class, key=lambda name: -per_class[name]["documents"])
    curves = _class_curves(evaluation, per_class, largest_first[:MAX_TABLE_CLASSES])
    return environment.get_template("report.html").render(
        model=classifier.summary,
        is_multilabel=classifier.is_multilabel,
        is_held_out=is_held_out,
        names=names,
        figures=figures,
        mapped=_in_order(per_class, largest_first[:MAX_MAP_CLASSES]),
        tabled=_in_order(per_class, largest_first[:MAX_TABLE_CLASSES]),
        confusions=_commonest_confusions(figures.get("confusion_matrix", {})),
        top_terms=dict(zip(names, classifier.top_terms(TELLING_TERMS).values(), strict=True)),
        precision_recall=plots.precision_recall_plot(curves),
        thumbnails={own.name: plots.curve_points(own.curve, THUMBNAIL_POINTS) for own in curves},
        reliability=plots.reliability_plot(evaluation.totals.confidence),
        coverage=plots.coverage_plot(evaluation.totals.confidence),
        mistakes=[(mistake, highlight(classifier, mistake)) for mistake in evaluation.totals.mistakes],
    )


def _class_curves(evaluation: Evaluation, per_class: dict[str, Any], names: list[str]) -> list[plots.ClassCurve]:
    """The curves of those of the classes that have one."""
    curves = []
    for name in names:
        row = per_class[name]
        if row["average_precision"] is not None:
            curve = evaluation.curves[evaluation.classes.index[name]]
            decided = row["recall"], row["precision"]
            curves.append(plots.ClassCurve(name, curve, row["documents"], row["average_precision"], decided))
    return curves


def _commonest_confusions(matrix: dict[str, dict[str, float]]) -> list[tuple[str, str, float]]:
    """(label, prediction, documents)"""
    cells = [(label, other, count) for label, row in matrix.items() for other, count in row.items() if other != label]
    return sorted(cells, key=lambda cell: -cell[2])[:MAX_CONFUSIONS]


def _in_order(per_class: dict[str, Any], names: list[str]) -> list[str]:
    kept = set(names)
    return [name for name in per_class if name in kept]


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _count(documents: float) -> str:
    """Weights can make a number of documents fractional."""
    return f"{documents:,.1f}".removesuffix(".0")
