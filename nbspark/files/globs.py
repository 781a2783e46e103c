"""Wildcards in paths, on any file system."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from nbspark.files.locations import Location

_WILDCARD = re.compile(r"[*?\[{]")
_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def expand(path: str, locate: Callable[[str], Location], admits: Callable[[Location], bool]) -> list[Location]:
    """What the path matches, in order of name. A name that exists as typed, brackets and all, is no pattern.

    `admits` has the last word on each file or folder that a wildcard matches.
    """
    literal = locate(path)
    if literal.exists():
        return [literal]
    if found := _ALTERNATIVES.search(path):
        before, after = path[: found.start()], path[found.end() :]
        return [match for choice in found[1].split(",") for match in expand(before + choice + after, locate, admits)]
    if not _WILDCARD.search(path):
        return []
    folder, pattern = os.path.split(path.rstrip("/"))
    if os.path.basename(folder) == "**":
        tops = expand(os.path.dirname(folder) or ".", locate, admits)
        parents = [below for top in tops for below in _folders(top, admits, ())]
    else:
        parents = expand(folder or ".", locate, admits)
    return [match for parent in parents for match in _matching(parent, pattern, admits)]


def _matching(folder: Location, pattern: str, admits: Callable[[Location], bool]) -> list[Location]:
    names = sorted(folder.names())
    if pattern in names:
        return [folder / pattern]
    return [folder / name for name in names if fnmatchcase(name, pattern) and admits(folder / name)]


def _folders(top: Location, admits: Callable[[Location], bool], above: tuple[Location, ...]) -> Iterator[Location]:
    """The folder and all below it. A link back to one of those `above` it is not followed."""
    if (real := top.resolved()) in above:
        return
    yield top
    for entry in sorted(top.entries()):
        if entry.is_folder and admits(top / entry.name):
            yield from _folders(top / entry.name, admits, (*above, real))
