"""Evaluations and rankings, for people to read."""

from nbspark.cli.show.common import Result, first_rows, notes, records
from nbspark.cli.terminal import say, table
from nbspark.errors import listed

MAX_MATRIX_CLASSES = 20
MAX_HEADING_WIDTH = 60


def evaluation(figures: Result) -> None:
    say(f"{figures['documents']:,} documents: accuracy {figures['accuracy']:.2%}, macro F1 {figures['macro_f1']:.2%}, "
        f"log loss {figures['log_loss']:.4f}, calibration error {figures['calibration_error']:.4f}")  # fmt: skip
    macro = "macro average", *(figures[name] for name in ("macro_precision", "macro_recall", "macro_f1", "documents"))
    classes = [(name, *row.values()) for name, row in figures["per_class"].items()]
    first_rows(["class", "precision", "recall", "F1", "documents"], [macro, *classes])
    if len(figures["per_class"]) <= MAX_MATRIX_CLASSES:
        _confusion(list(figures["per_class"]), figures["confusion_matrix"])
    if unknown := figures["unknown_labels"]:
        labels = listed(f"{name} ({documents:,})" for name, documents in unknown.items())
        say("", f"Labels that the model never saw, counted as errors: {labels}")
    notes(figures)


def ranking(rows: list[Result], output: str | None) -> None:
    say(f"{len(rows):,} terms written to {output}") if output else records(rows)


def _confusion(names: list[str], matrix: dict[str, dict[str, int]]) -> None:
    """Where the names are too long to head the columns, numbers stand for them."""
    marks = [f"[{at}]" for at in range(1, len(names) + 1)] if sum(map(len, names)) > MAX_HEADING_WIDTH else []
    titles = [f"{mark} {name}" for mark, name in zip(marks, names, strict=False)] or names
    counts = [[matrix.get(name, {}).get(other, 0) for other in names] for name in names]
    headings = ["true \\ predicted", *(marks or names)]
    table(headings, [(title, *row) for title, row in zip(titles, counts, strict=True)])
