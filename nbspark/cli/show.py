"""Each command's result, for people to read."""

from typing import Any

from nbspark.cli.terminal import say, table
from nbspark.errors import listed

MAX_ROWS = 100
MAX_MATRIX_CLASSES = 20
MAX_HEADING_WIDTH = 60
Result = dict[str, Any]
_SETTINGS = ("variant", "alpha", "priors", "tokenizer", "ngrams", "min_docs", "select", "top")
_COUNTED = {
    "unlabelled": "rows had no label and were left out",
    "spilled_rows": "rows had text that spilled into unnamed columns",
    "bad_rows": "malformed rows were skipped",
    "below_threshold": "documents were below the threshold",
}


def model(summary: Result) -> None:
    settings, version = summary["settings"], f"Version {summary['version']}: " if "version" in summary else ""
    terms = "too many" if summary["terms"] is None else f"{summary['terms']:,}"
    say(f"{version}{summary['documents']:,} documents, {len(summary['classes']):,} classes, {terms} terms")
    names = [name for name in _SETTINGS if settings[name] not in (None, "none")]
    chosen = summary["chosen"] if summary["validation"] else []
    say("Settings: " + ", ".join(f"{name} {settings[name]}" + " (chosen)" * (name in chosen) for name in names))
    say("Probabilities: " + ("calibrated" if summary["calibration"] else "not calibrated"))
    if found := summary["validation"]:
        folds = f" in {found['folds']} folds" if found["folds"] > 1 else ""
        score = f"{found['score']:.1%} ± {found['standard_error']:.1%}"
        say(f"Held-out {found['metric']}: {score} on {found['documents']:,} documents{folds}")
        for other in found["runners_up"]:
            top = f", top {other['top']}" if other["top"] else ""
            say(f"  runner-up: {other['score']:.1%} {other['variant']}, alpha {other['alpha']:g}{top}")
    _notes(summary)


def inspection(summary: Result) -> None:
    model(summary)
    telling = summary.get("top_terms", {})
    _some(
        ["class", "documents", "most telling terms"],
        [(n, d, ", ".join(telling.get(n, []))) for n, d in summary["classes"].items()],
    )
    for name in ("versions", "batches"):
        if summary.get(name):
            records(summary[name])


def evaluation(figures: Result) -> None:
    say(f"{figures['documents']:,} documents: accuracy {figures['accuracy']:.2%}, macro F1 {figures['macro_f1']:.2%}, "
        f"log loss {figures['log_loss']:.4f}, calibration error {figures['calibration_error']:.4f}")  # fmt: skip
    macro = "macro average", *(figures[name] for name in ("macro_precision", "macro_recall", "macro_f1", "documents"))
    classes = [(name, *row.values()) for name, row in figures["per_class"].items()]
    _some(["class", "precision", "recall", "F1", "documents"], [macro, *classes])
    if len(figures["per_class"]) <= MAX_MATRIX_CLASSES:
        _confusion(list(figures["per_class"]), figures["confusion_matrix"])
    if unknown := figures["unknown_labels"]:
        labels = listed(f"{name} ({documents:,})" for name, documents in unknown.items())
        say("", f"Labels that the model never saw, counted as errors: {labels}")
    _notes(figures)


def prediction(summary: Result) -> None:
    unknown = f"{summary['unknown_token_share']:.1%} of their tokens were unknown"
    say(f"{summary['documents']:,} documents written to {summary['output']}; {unknown}")
    _some(["prediction", "documents"], list(summary["predictions"].items()))
    _notes(summary)


def explanation(found: Result) -> None:
    winner, runner_up = found["prediction"], found["runner_up"]
    say(f"{winner} ({found['probability']:.1%}), ahead of {runner_up} ({found['runner_up_probability']:.1%})")

    def line(name: str, sides: Result, count: int | None = None) -> tuple[Any, ...]:
        return name, count, sides["winner"], sides["runner_up"], sides["difference"]

    rows = [line("(prior)", found["prior"]), *(line(term["term"], term, term["count"]) for term in found["terms"])]
    if found["absent_terms"]:
        rows += [
            line("(absent terms)", found["absent"]),
            *(line(f"  no {t['term']}", t) for t in found["absent_terms"]),
        ]
    rows.append(line("(total = score)", found["total"]))
    rows.append(line(f"(log-likelihood in the {found['likelihood_of']})", found["log_likelihood"]))
    table(["term", "count", str(winner), str(runner_up), "difference"], rows)
    if found["unknown_terms"]:
        say("", f"Unknown terms: {listed(found['unknown_terms'], 50)}")


def records(rows: list[Result]) -> None:
    table(list(rows[0]) if rows else ["no terms"], [list(row.values()) for row in rows])


def ranking(rows: list[Result], output: str | None) -> None:
    say(f"{len(rows):,} terms written to {output}") if output else records(rows)


def export(result: Result) -> None:
    say(f"Wrote {result['output']} ({result['bytes']:,} bytes)")


def pruning(result: Result) -> None:
    say(f"Kept versions: {listed(result['kept']) or 'none'}. Deleted versions: {listed(result['deleted']) or 'none'}. "
        f"Leftovers of dead runs deleted: {result['leftovers']}.")  # fmt: skip


def _confusion(names: list[str], matrix: dict[str, dict[str, int]]) -> None:
    """Where the names are too long to head the columns, numbers stand for them."""
    marks = [f"[{at}]" for at in range(1, len(names) + 1)] if sum(map(len, names)) > MAX_HEADING_WIDTH else []
    titles = [f"{mark} {name}" for mark, name in zip(marks, names, strict=False)] or names
    counts = [[matrix.get(name, {}).get(other, 0) for other in names] for name in names]
    headings = ["true \\ predicted", *(marks or names)]
    table(headings, [(title, *row) for title, row in zip(titles, counts, strict=True)])


def _some(headings: list[str], rows: list[Any]) -> None:
    table(headings, rows[:MAX_ROWS])
    if len(rows) > MAX_ROWS:
        say(f"... and {len(rows) - MAX_ROWS:,} more; --json has them all")


def _notes(result: Result) -> None:
    say(*(f"Note: {result[name]:,} {meaning}." for name, meaning in _COUNTED.items() if result.get(name)))
    if merged := result.get("merged_labels"):
        spellings = listed(f"{old!r} into {new!r}" for old, new in merged.items())
        say(f"Note: merged label spellings {spellings}; --exact-labels keeps them apart.")
    say(*(f"Note: {note}" for note in result.get("notes", [])))
