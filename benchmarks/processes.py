"""Running one program, with a clock and perhaps a cap on its memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
WATCH_SECONDS = 0.1


class Run(NamedTuple):
    seconds: float
    result: Any  # the JSON that it printed, if any
    peak_mb: int  # resident memory of all its processes together; 0 unless there was a cap
    python_peak_mb: int  # the same, of its largest Python process


class FailedRunError(Exception):
    pass


def run(command: Sequence[object], cap_mb: int | None = None, environment: Mapping[str, object] | None = None) -> Run:
    """Run Python with these arguments. It is killed if its processes come to hold more than `cap_mb` together."""
    variables = {"PYTHONPATH": ROOT, "PYSPARK_PYTHON": sys.executable, **(environment or {})}
    arguments = [sys.executable, *map(str, command)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            arguments,
            stdout=output,
            stderr=errors,
            cwd=tempfile.gettempdir(),
            env=os.environ | {name: str(value) for name, value in variables.items()},
        )
        peaks = _watch(process, cap_mb) if cap_mb else (0, 0)
        process.wait()
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise FailedRunError(f"{' '.join(arguments)} failed:\n{errors.read()[-2000:]}")
        printed = output.read()
    return Run(seconds, json.loads(printed) if printed.startswith(("{", "[")) else None, *peaks)


def _watch(process: subprocess.Popen, cap_mb: int) -> tuple[int, int]:
    peak = python_peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):  # one of them has just ended
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            sizes = [(member.name(), member.memory_info().rss >> 20) for member in family]
            # A JVM that is starting a program has a twin for a moment, which shares its memory.
            others = max((size for name, size in sizes if not name.startswith("python")), default=0)
            pythons = [size for name, size in sizes if name.startswith("python")]
            peak = max(peak, others + sum(pythons))
            python_peak = max(python_peak, *pythons, 0)
            if peak > cap_mb:
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()
                raise FailedRunError(f"{' '.join(process.args)} held {peak:,} MB, past its cap of {cap_mb:,}.")  # type: ignore[arg-type]
        time.sleep(WATCH_SECONDS)
    return peak, python_peak
