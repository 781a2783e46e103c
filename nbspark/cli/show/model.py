"""A model's summary, for people to read."""

from typing import Any

from nbspark.cli.show.common import Result, first_rows, notes, records
from nbspark.cli.terminal import say
from nbspark.errors import quantity

MAX_CLASSES = 20  # after training, a longer list shows only its largest and smallest classes
_SAME_RECALL = 0.0005  # a smaller difference is only rounding
_SETTINGS = ("variant", "alpha", "priors", "tokenizer", "ngrams", "min_docs", "select", "top")


def model(summary: Result) -> None:
    _overview(summary)
    headings, rows = _classes(summary)
    rows.sort(key=lambda row: -row[1])
    if len(rows) > MAX_CLASSES:
        half = MAX_CLASSES // 2
        gap = [f"({len(rows) - MAX_CLASSES:,} more; --json has them all)", *[""] * (len(headings) - 1)]
        rows = [*rows[:half], gap, *rows[-half:]]
    first_rows(headings, rows)
    notes(summary)


def inspection(summary: Result) -> None:
    _overview(summary)
    headings, rows = _classes(summary)
    telling = summary.get("top_terms", {})
    first_rows([*headings, "most telling terms"], [[*row, ", ".join(telling.get(row[0], []))] for row in rows])
    for name in ("versions", "batches"):
        if summary.get(name):
            records(summary[name])
    notes(summary)


def _overview(summary: Result) -> None:
    settings = summary["settings"]
    version = f"Version {summary['version']}: " if "version" in summary else ""
    classes = f"{len(summary['classes']):,} {'labels' if summary['multilabel'] else 'classes'}"
    terms = "too many terms" if summary["terms"] is None else quantity(summary["terms"], "term")
    say(f"{version}{quantity(summary['documents'], 'document')}, {classes}, {terms}")

    names = [name for name in _SETTINGS if settings[name] not in (None, "none")]
    chosen = summary["chosen"] if summary["validation"] or summary["calibration"] else []
    say("Settings: " + ", ".join(f"{name} {settings[name]}" + " (chosen)" * (name in chosen) for name in names))
    say(f"Refinement: {_refinement(summary)}")
    say("Probabilities: " + ("calibrated" if summary["calibration"] else "not calibrated"))
    if rule := summary["label_rule"]:
        best = ", and always the best one" * rule["at_least_one"]
        say(f"Predicts: every label with a probability of at least {rule['threshold']:.2f}{best}")
    if point := summary["operating_point"]:
        _operating_point(point, _own_recall(summary))
    if summary["validation"]:
        _held_out(summary)
    say(f"The commonest {_kind(summary)} has {summary['commonest_share']:.1%} of the documents")


def _kind(summary: Result) -> str:
    return "label" if summary["multilabel"] else "class"


def _refinement(summary: Result) -> str:
    figures = summary["validation"] or {}
    contest = ""
    if "refined_score" in figures and "version" not in figures:
        when = ", both before the operating point" * _is_at_operating_point(summary)
        contest = f" ({figures['refined_score']:.1%} held out, against {figures['plain_score']:.1%} without it{when})"
    if summary["refined"]:
        return f"kept{contest}"
    if summary["refinement"]:
        return f"tried and not kept{contest}" if contest else "not used until held-out documents favour it"
    return "none; this is plain naive Bayes"


def _operating_point(point: Result, recall: dict[str, float]) -> None:
    say(
        f"Operating point: {point['positive']} at a probability of at least {point['threshold']:.6g} "
        f"(held-out precision {point['precision']:.1%}, recall {point['recall']:.1%})"
    )
    if abs(recall.get(point["positive"], point["recall"]) - point["recall"]) > _SAME_RECALL:
        say("  these two are estimated from recent batches; the figures below are of the newest batch alone")


def _is_at_operating_point(summary: Result) -> bool:
    """Whether the held-out score includes the threshold. Candidates are compared before there is one.

    No threshold moves an AUC, and an earlier version's score was measured with whatever threshold that version had.
    """
    figures = summary["validation"]
    return bool(summary["operating_point"]) and figures["metric"] != "auc" and "version" not in figures


def _held_out(summary: Result) -> None:
    figures = summary["validation"]
    is_at_point = _is_at_operating_point(summary)
    whose = f" of version {figures['version']}" if "version" in figures else ""
    score = f"{figures['score']:.1%} ± {figures['standard_error']:.1%}"
    folds = f" in {figures['folds']} folds" if figures["folds"] > 1 else ""
    where = " at the operating point" * is_at_point
    say(f"Held-out {figures['metric']}{whose}{where}: {score} on {figures['documents']:,} documents{folds}")
    if whose or summary["refined"]:
        return  # the runners-up are those of plain naive Bayes on this version
    title = "runner-up" + ", without the operating point" * is_at_point
    for other in figures["runners_up"]:
        top = f", top {other['top']}" if other["top"] else ""
        say(f"  {title}: {other['score']:.1%} {other['variant']}, alpha {other['alpha']:g}{top}")


def _own_recall(summary: Result) -> dict[str, float]:
    """Each class's held-out recall, if it was measured on this version."""
    figures = summary["validation"]
    return figures["recall"] if figures and "version" not in figures else {}


def _classes(summary: Result) -> tuple[list[str], list[list[Any]]]:
    """Headings, and a row for each class."""
    recall = _own_recall(summary)
    if not recall:
        return [_kind(summary), "documents"], [[name, size] for name, size in summary["classes"].items()]
    rows = [[name, size, recall.get(name)] for name, size in summary["classes"].items()]
    return [_kind(summary), "documents", "held-out recall"], rows
