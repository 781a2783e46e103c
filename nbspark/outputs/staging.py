"""An output is made beside its target, under a hidden name, and swapped into place when it is complete."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from nbspark.errors import InputError
from nbspark.files.locations import LocalPath, Location


class Movable(Protocol):
    """A file, a folder or a catalog table."""

    def exists(self) -> bool: ...

    def rename(self, target: Any) -> None: ...

    def delete(self) -> None: ...


@contextmanager
def staged(target: Location, overwrite: bool) -> Iterator[Location]:
    """Give the place to make the output in. If the block ends well, that becomes the target.

    The place lies in a new hidden folder, which the caller may use for other files and which is always deleted.
    """
    stage = _hidden_beside(target)
    result = stage / "result"
    try:
        yield result
        if target.exists() and not overwrite:
            raise InputError(f"{target} appeared while this run was writing. Set --overwrite to replace it.")
        _publish(result, target)
    finally:
        stage.delete()


def swap(new: Movable, target: Movable, aside: Movable) -> None:
    """Put `new` in the target's place. The old one waits aside, and comes back if that fails."""
    if not target.exists():
        return new.rename(target)
    try:
        target.rename(aside)
        new.rename(target)
    finally:
        if aside.exists():  # Ctrl-C can come between any two steps, so look at how far they got
            if new.exists():
                aside.rename(target)
            else:
                aside.delete()


def _publish(result: Location, target: Location) -> None:
    if isinstance(result, LocalPath) and isinstance(target, LocalPath) and target.exists():
        for file in [result.path] if result.is_file() else result.path.iterdir():
            LocalPath(file).sync()  # or a power cut could lose both the old output and the new
        if result.is_file() == target.is_file():
            shutil.copymode(target.path, result.path)
        if result.is_file() and target.is_file():
            return result.rename(target)  # a file replaces a file in one step
    swap(result, target, target.parent / f".{target.name[:100]}.{uuid.uuid4().hex}.old")


def _hidden_beside(target: Location) -> Location:
    return target.parent / f".nbspark-{uuid.uuid4().hex}"
