"""An explanation, for people to read."""

from typing import Any

from nbspark.cli.show.common import Result
from nbspark.cli.terminal import say, table
from nbspark.errors import listed


def explanation(found: Result) -> None:
    if "label" in found:
        _labels(found)
    else:
        _contest(found)
    if found["unknown_terms"]:
        say("", f"Unknown terms: {listed(found['unknown_terms'], 50)}")


def _contest(found: Result) -> None:
    """The prediction against the runner-up."""
    winner = found["prediction"]
    runner_up = found["runner_up"]
    relation = "ahead of" if found["probability"] >= found["runner_up_probability"] else "by the operating point, over"
    say(f"{winner} ({found['probability']:.1%}), {relation} {runner_up} ({found['runner_up_probability']:.1%})")
    rows = _parts(found)
    if not found["refined"]:
        rows.append(_row(f"(log-likelihood in the {found['likelihood_of']})", found["log_likelihood"]))
    table(["term", "count", str(winner), str(runner_up), "difference"], rows)


def _labels(found: Result) -> None:
    """Each predicted label against the rest, or the best label if none is predicted."""
    say(f"Labels: {listed(found['prediction'], 50) or 'none'}")
    for one in (found, *found["other_labels"]):
        say("", f"{one['label']} ({one['probability']:.1%})")
        table(["term", "count", "amount"], [row[:3] for row in _parts(one)])


def _parts(found: Result) -> list[tuple[Any, ...]]:
    rows = [_row("(prior and bias)" if found["refined"] else "(prior)", found["prior"])]
    rows += [_row(term["term"], term, term["count"]) for term in found["terms"]]
    if found["absent_terms"] or found["absent"]["winner"]:
        rows.append(_row("(absent terms)", found["absent"]))
        rows += [_row(f"  no {term['term']}", term) for term in found["absent_terms"]]
    return [*rows, _row("(total = score)", found["total"])]


def _row(name: str, sides: Result, count: int | None = None) -> tuple[Any, ...]:
    return name, count, sides["winner"], sides["runner_up"], sides["difference"]
