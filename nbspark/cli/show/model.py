"""A model's summary, for people to read."""

from nbspark.cli.show.common import Result, first_rows, notes, records
from nbspark.cli.terminal import say

_SETTINGS = ("variant", "alpha", "priors", "tokenizer", "ngrams", "min_docs", "select", "top")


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
    notes(summary)


def inspection(summary: Result) -> None:
    model(summary)
    telling = summary.get("top_terms", {})
    first_rows(
        ["class", "documents", "most telling terms"],
        [(n, d, ", ".join(telling.get(n, []))) for n, d in summary["classes"].items()],
    )
    for name in ("versions", "batches"):
        if summary.get(name):
            records(summary[name])
