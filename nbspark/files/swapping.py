"""Replacing something that cannot be replaced in one step, such as a folder, a remote file or a catalog's table."""

from typing import Any, Protocol


class Movable(Protocol):
    def exists(self) -> bool: ...

    def rename(self, target: Any) -> None: ...

    def delete(self) -> None: ...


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
