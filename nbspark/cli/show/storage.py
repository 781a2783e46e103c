"""What export and prune did, for people to read."""

from nbspark.cli.show.common import Result
from nbspark.cli.terminal import say
from nbspark.errors import listed


def export(result: Result) -> None:
    say(f"Wrote {result['output']} ({result['bytes']:,} bytes)")


def pruning(result: Result) -> None:
    kept = listed(result["kept"]) or "none"
    deleted = listed(result["deleted"]) or "none"
    say(f"Kept versions: {kept}. Deleted versions: {deleted}. Leftovers of dead runs deleted: {result['leftovers']}.")
