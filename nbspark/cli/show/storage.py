"""What export and prune did, for people to read."""

from nbspark.cli.show.common import Result
from nbspark.cli.terminal import say
from nbspark.errors import listed


def export(result: Result) -> None:
    say(f"Wrote {result['output']} ({result['bytes']:,} bytes)")


def pruning(result: Result) -> None:
    say(f"Kept versions: {listed(result['kept']) or 'none'}. Deleted versions: {listed(result['deleted']) or 'none'}. "
        f"Leftovers of dead runs deleted: {result['leftovers']}.")  # fmt: skip
