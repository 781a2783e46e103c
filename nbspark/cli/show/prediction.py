"""The summary of predict, for people to read."""

from nbspark.cli.show.common import Result, first_rows, notes
from nbspark.cli.terminal import say
from nbspark.errors import quantity


def prediction(summary: Result) -> None:
    whose = "its" if summary["documents"] == 1 else "their"
    unknown = f"{summary['unknown_token_share']:.1%} of {whose} tokens were unknown"
    kept = f"scored, and {summary['kept']:,} of them " if "kept" in summary else ""
    say(f"{quantity(summary['documents'], 'document')} {kept}written to {summary['output']}; {unknown}")
    first_rows(["prediction", "documents"], list(summary["predictions"].items()))
    notes(summary)
