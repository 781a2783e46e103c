"""Writing to a terminal, where users' text must stay text."""

import sys
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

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
    from rich.cells import cell_len

    body = list(rows)
    numeric = [any(isinstance(row[at], int | float) for row in body) for at in range(len(headings))]
    lines = [[_cell(value) for value in row] for row in (headings, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    say("")
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        say("  ".join(g + c if right else c + g for c, g, right in zip(line, gaps, numeric, strict=True)).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.4f}" if value == 0 or abs(value) >= 1e-3 else f"{value:.2e}"
    return "-" if value is None else f"{value:,}" if type(value) is int else plain(value)


@contextmanager
def progress_bar(spark: Any) -> Iterator[None]:
    """The tasks of Spark's running stages, on standard error."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, done = bar.add_task("Working", total=None), threading.Event()

    def follow() -> None:
        with suppress(Exception):  # Connect has no tracker, and the session may end under us: the bar just pulses
            tracker = spark.sparkContext.statusTracker()
            while not done.wait(0.25):
                if stages := [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]:
                    finished, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
                    description = f"Stage {stages[0].stageId + 1}: {finished} of {total} tasks"
                    bar.update(task, description=description, completed=min(finished, total - 0.01), total=total)

    with bar:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            done.set()
