"""The parts that several commands print."""

from typing import Any

from nbspark.cli.terminal import say, table
from nbspark.errors import listed, quantity

MAX_ROWS = 100
Result = dict[str, Any]  # as --json prints it

_COUNTED = {
    "unlabelled": ("row had no label and was left out", "rows had no label and were left out"),
    "weightless": ("row had a weight of 0 and was left out", "rows had a weight of 0 and were left out"),
    "spilled_rows": (
        "row had text that spilled into unnamed columns",
        "rows had text that spilled into unnamed columns",
    ),
    "bad_rows": ("malformed row was skipped", "malformed rows were skipped"),
    "skipped_files": ("file or folder was passed over as not data", "files or folders were passed over as not data"),
    "below_threshold": ("document was below the threshold", "documents were below the threshold"),
}


def records(rows: list[Result], if_none: str = "no terms") -> None:
    table(list(rows[0]) if rows else [if_none], [list(row.values()) for row in rows])


def first_rows(headings: list[str], rows: list[Any]) -> None:
    table(headings, rows[:MAX_ROWS])
    if len(rows) > MAX_ROWS:
        say(f"... and {len(rows) - MAX_ROWS:,} more; --json has them all")


def gate(result: Result) -> None:
    """The live model and the new one, side by side."""
    found = result["gate"]
    models = {f"live (version {found['live_version']})": found["live"], "new": found["new"]}
    rows = [(name, scores["accuracy"], scores["macro_f1"]) for name, scores in models.items()]
    table([f"gate: {quantity(found['documents'], 'document')}", "accuracy", "macro F1"], rows)


def notes(result: Result) -> None:
    """The end of a summary: the gate, what the run met or left out, and the engine that ran it."""
    if "gate" in result:
        gate(result)
    lines = [f"New classes: {listed(result['new_classes'], 50)}"] if result.get("new_classes") else []
    lines += [f"Note: {quantity(result[name], *forms)}." for name, forms in _COUNTED.items() if result.get(name)]
    if merged := result.get("merged_labels"):
        spellings = listed(f"{old!r} into {new!r}" for old, new in merged.items())
        lines.append(f"Note: merged label spellings {spellings}; --exact-labels keeps them apart.")
    lines += [f"Note: {note}" for note in result.get("notes", [])]
    lines += [f"Engine: {result['engine']}"] if "engine" in result else []
    if lines:
        say("", *lines)
