"""Writing to a terminal, where users' text must stay text."""

import sys
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

lazy from rich import progress as rich
lazy from rich.cells import cell_len
lazy from rich.console import Console

lazy from nbspark.engine.seam import Progress

_QUIET_SECONDS = 0.7
_CONTROLS = ("Cc", "Cf", "Cs", "Zl", "Zp")


def plain(text: object) -> str:
    """With escapes for whatever could move the cursor, reorder the line or break it."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _CONTROLS else c for c in str(text))


def say(*lines: object) -> None:
    for line in lines:
        encoding = sys.stdout.encoding or "utf-8"
        print(plain(line).encode(encoding, "backslashreplace").decode(encoding))


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns padded to their width on screen, with numbers to the right."""
    body = list(rows)
    numeric = [any(isinstance(row[at], int | float) for row in body) for at in range(len(headings))]
    lines = [[_cell(value) for value in row] for row in (headings, *body)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    say("")
    for line in lines:
        say("  ".join(map(_padded, line, widths, numeric, strict=True)).rstrip())


def _padded(cell: str, width: int, to_the_right: bool) -> str:
    gap = " " * (width - _width(cell))
    return gap + cell if to_the_right else cell + gap


def _width(text: str) -> int:
    """Columns on screen. Loading rich takes a few hundredths of a second, so ASCII does without it."""
    if text.isascii():
        return len(text)
    return cell_len(text)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.4f}" if value == 0 or abs(value) >= 1e-3 else f"{value:.2e}"
    if type(value) is int:  # and not a bool
        return f"{value:,}"
    return "-" if value is None else plain(value)


@contextmanager
def progress_bar(progress: Callable[[], Progress | None]) -> Iterator[None]:
    """Show the engine's progress on standard error. A short run ends before the bar is even loaded."""
    is_done = threading.Event()

    def follow() -> None:
        if is_done.wait(_QUIET_SECONDS):
            return
        columns = rich.SpinnerColumn(), rich.TextColumn("{task.description}"), rich.BarColumn()
        console = Console(stderr=True)
        bar = rich.Progress(*columns, rich.TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False)
        task = bar.add_task("Working", total=1)
        with bar, suppress(Exception):  # a Spark session may end while we ask it
            while not is_done.wait(0.2):
                description, share_done = progress() or ("Working", 1.0)
                bar.update(task, description=description, completed=min(share_done, 0.99))

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join(1)  # so that the bar is gone before the result is printed
