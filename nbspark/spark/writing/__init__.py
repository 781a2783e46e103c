"""Results as files or a table, staged so that a failed run leaves the old output as it was."""

from nbspark.outputs.guards import check_output, write

__all__ = ["check_output", "write"]
