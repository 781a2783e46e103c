"""Readying Spark's Python workers. As a program, this forks them in a session that nbspark starts on this machine.

Spark puts its own zip of PySpark first on the path. That has no compiled modules, so the daemon and every worker
compile them anew and list the archives many times over, which takes about a second in all.
"""

import gc
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

lazy from pyspark.daemon import manager  # only once the path is mended

lazy from nbspark.text.tokenizer import load_kernels

# pyarrow imports pandas at its first conversion.
WORKERS_MODULES = ("pyspark.daemon", "pandas", "nbspark.spark.reading", "nbspark.engine.counting")


def without_archives(search_path: list[str]) -> list[str]:
    """Where pip installed Spark, the zip lies inside the package that it is a copy of, so Python can do without it."""
    copies = {str(Path(entry, "pyspark", "python", "lib", "pyspark.zip")) for entry in search_path}
    if copies.isdisjoint(search_path):
        return search_path
    return [entry for entry in search_path if entry not in copies and not entry.endswith(".jar")]


def load_for_workers() -> None:
    """What is loaded before the workers are forked is loaded once, and not once for each core."""
    for module in WORKERS_MODULES:
        import_module(module)
    load_kernels()
    settle_worker()


@cache
def settle_worker() -> None:
    """A worker collects garbage after every task. From now on it skips what is loaded, which saves 0.1 s each time."""
    gc.freeze()


if __name__ == "__main__":
    sys.path[:] = without_archives(sys.path)
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    load_for_workers()
    manager()
