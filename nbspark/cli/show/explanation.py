"""An explanation, for people to read."""

from typing import Any

from nbspark.cli.show.common import Result
from nbspark.cli.terminal import say, table
from nbspark.errors import listed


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
