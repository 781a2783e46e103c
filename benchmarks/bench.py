"""What every suite shares: the corpora, the session, the clock and the table of results."""

import json
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from pyspark.sql import DataFrame, SparkSession

from benchmarks.corpus import grow
from nbspark.spark.session import start

GIVEN: dict[str, Any] = {"variant": "multinomial", "alpha": 1, "calibrate": False}  # what the peers do


@dataclass
class Bench:
    work: Path
    megabytes: int
    sources: dict[str, Sequence[str]]
    corpora: Path | None = None
    peers: bool = True
    results: dict[str, Any] = field(default_factory=dict)

    def corpus(self, kind: str, megabytes: float | None = None, seed: int = 0) -> Path:
        size = megabytes or self.megabytes
        return grow(self.sources[kind], self.work / f"{kind}-{size:g}-{seed}", size, seed=seed)

    def fresh(self, name: str) -> str:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return str(self.work / name)

    def note(self, name: str, value: Any) -> Any:
        self.results[name] = value
        print(f"{name}: {value:,.4g}" if isinstance(value, float) else f"{name}: {value}", flush=True)
        with (self.work / "results.jsonl").open("a") as log:
            log.write(json.dumps({name: value}) + "\n")
        return value

    def time(self, name: str, work: Callable[[], Any], runs: int = 1) -> Any:
        """Note the best of some runs, and return the last result."""
        seconds, result = [], None
        for _ in range(runs):
            began = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - began)
        self.note(f"{name}, s", min(seconds))
        return result

    def ratio(self, slower: str, faster: str) -> None:
        if f"{slower}, s" in self.results:
            self.note(f"[{slower}] / [{faster}]", self.results[f"{slower}, s"] / self.results[f"{faster}, s"])


@contextmanager
def session(master: str | None = None, **properties: str) -> Iterator[SparkSession]:
    """The command's own session, which the peers share: the same memory and the same collector."""
    spark = start(master, {f"spark.{key.replace('_', '.')}": value for key, value in properties.items()})
    try:
        yield spark
    finally:
        spark.stop()


def drain(frame: DataFrame) -> None:
    frame.write.format("noop").mode("overwrite").save()


@contextmanager
def worker_memory(bench: Bench, name: str) -> Iterator[None]:
    """Note the highest resident size of any Python worker."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "pyspark.daemon" in process.cmdline():
                        peak[0] = max(peak[0], process.memory_info().rss)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    bench.note(f"{name}, worker MB", peak[0] >> 20)
