"""Wildcards in paths, on any file system."""

import os
import re
from fnmatch import fnmatchcase

from pyspark.sql import SparkSession

from nbspark.files.locations import Location, locate

_WILDCARD = re.compile(r"[*?\[{]")
_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def expand(path: str, spark: SparkSession) -> list[Location]:
    """What the path matches, in order of name. A name that exists as typed, brackets and all, is no pattern."""
    literal = locate(path, spark)
    if literal.exists():
        return [literal]
    if found := _ALTERNATIVES.search(path):
        before, after = path[: found.start()], path[found.end() :]
        return [match for choice in found[1].split(",") for match in expand(before + choice + after, spark)]
    if not _WILDCARD.search(path):
        return []
    folder, pattern = os.path.split(path.rstrip("/"))
    if os.path.basename(folder) == "**":
        parents = [below for top in expand(os.path.dirname(folder) or ".", spark) for below in _folders(top)]
    else:
        parents = expand(folder or ".", spark)
    return [parent / name for parent in parents for name in _matching(parent, pattern)]


def _matching(folder: Location, pattern: str) -> list[str]:
    names = sorted(entry.name for entry in folder.entries())
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatchcase(name, pattern) and not name.startswith(".")]


def _folders(top: Location) -> list[Location]:
    names = sorted(entry.name for entry in top.entries() if entry.is_folder and not entry.name.startswith("."))
    return [top, *(below for name in names for below in _folders(top / name))]
