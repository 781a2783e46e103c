"""Evaluations, rankings and audits, for people to read."""

from typing import Any

from nbspark.cli.show.common import Result, first_rows, notes, records
from nbspark.cli.terminal import say, table
from nbspark.errors import listed, quantity

MAX_MATRIX_CLASSES = 20
MAX_HEADING_WIDTH = 60
MAX_CELL_CHARACTERS = 60

_RATES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "average_precision": "avg. precision",
    "roc_auc": "ROC AUC",
}


def evaluation(figures: Result) -> None:
    is_multilabel = "micro_f1" in figures
    say(*(_several_labels_summary(figures) if is_multilabel else _one_label_summary(figures)))
    macro = {rate: figures[f"macro_{rate}"] for rate in _RATES} | {"documents": figures["documents"]}
    rows = [("macro average", macro), *figures["per_class"].items()]
    headings = ["label" if is_multilabel else "class", *_RATES.values(), "documents"]
    first_rows(headings, [(name, *(row[rate] for rate in _RATES), row["documents"]) for name, row in rows])
    if not is_multilabel and len(figures["per_class"]) <= MAX_MATRIX_CLASSES:
        _confusion(list(figures["per_class"]), figures["confusion_matrix"])
    if unknown := figures["unknown_labels"]:
        labels = listed(f"{name} ({documents:,})" for name, documents in unknown.items())
        say("", f"Labels that the model never saw, counted as errors: {labels}")
    notes(figures)


def ranking(rows: list[Result], output: str | None) -> None:
    if output:
        say(f"{quantity(len(rows), 'term')} written to {output}")
    else:
        records(rows)


def audit(rows: list[Result], output: str | None) -> None:
    if output:
        say(f"{quantity(len(rows), 'doubtful row')} written to {output}")
    elif rows:
        records([{name: _shortened(value) for name, value in row.items()} for row in rows])
    else:
        say("No doubtful rows: every label is the one that the other rows suggest.")


def _one_label_summary(figures: Result) -> list[str]:
    return [
        f"{quantity(figures['documents'], 'document')}: "
        f"accuracy {figures['accuracy']:.2%}, macro F1 {figures['macro_f1']:.2%}, "
        f"log loss {figures['log_loss']:.4f}, calibration error {figures['calibration_error']:.4f}",
        f"Always guessing the commonest class: accuracy {figures['baseline_accuracy']:.2%}",
    ]


def _several_labels_summary(figures: Result) -> list[str]:
    return [
        f"{quantity(figures['documents'], 'document')}: "
        f"micro F1 {figures['micro_f1']:.2%}, macro F1 {figures['macro_f1']:.2%}, "
        f"precision at 1 {figures['precision_at_1']:.2%}, every label right {figures['accuracy']:.2%}",
        f"Always guessing the commonest label: precision at 1 {figures['baseline_precision_at_1']:.2%}",
    ]


def _confusion(names: list[str], matrix: dict[str, dict[str, float]]) -> None:
    """Where the names are too long to head the columns, numbers stand for them."""
    headings = titles = names
    if sum(map(len, names)) > MAX_HEADING_WIDTH:
        headings = [f"[{at}]" for at in range(1, len(names) + 1)]
        titles = [f"{number} {name}" for number, name in zip(headings, names, strict=True)]
    counts = [[matrix.get(name, {}).get(other, 0) for other in names] for name in names]
    table(["true \\ predicted", *headings], [(title, *row) for title, row in zip(titles, counts, strict=True)])


def _shortened(value: Any) -> Any:
    """A cell that fits on a line of a table. --json and --output keep the whole value."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list):
        value = ", ".join(f"{item:.2f}" if isinstance(item, float) else str(item) for item in value)
    text = " ".join(str(value).split())
    return text if len(text) <= MAX_CELL_CHARACTERS else text[: MAX_CELL_CHARACTERS - 3] + "..."
