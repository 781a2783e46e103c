"""The process that forks Spark's Python workers, in a session that nbspark starts on this machine.

Spark puts its own zip of PySpark first on the path. That has no compiled modules, so the daemon and every worker
compile them anew and list the archives many times over, which takes about a second in all.
"""

import gc
import sys
from pathlib import Path


def without_archives(search_path: list[str]) -> list[str]:
    """Where pip installed Spark, the zip lies inside the package that it is a copy of, so Python can do without it."""
    copies = {str(Path(entry, "pyspark", "python", "lib", "pyspark.zip")) for entry in search_path}
    if copies.isdisjoint(search_path):
        return search_path
    return [entry for entry in search_path if entry not in copies and not entry.endswith(".jar")]


if __name__ == "__main__":
    sys.path[:] = without_archives(sys.path)
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    from pyspark.daemon import manager

    manager()
