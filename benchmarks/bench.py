"""What every suite shares: the corpora, the programs and the tables of results."""

import json
import math
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus import grow
from benchmarks.processes import FailedRunError, Run, run

GIVEN = "--variant", "multinomial", "--alpha", 1, "--no-calibrate"  # what the peers do
SOURCES = {
    "english": ("imdb/train", "20news/train"),
    "chinese": ("waimai/train", "thucnews/train", "thucnews/test", "tnews/test"),
    "one-line": ("banking77/train", "trec/train"),
}
NO_RUN = Run(math.nan, {}, 0, 0)


@dataclass(frozen=True)
class Bench:
    data: Path  # holds corpora/ and multilabel/
    work: Path
    megabytes: float
    runs: int
    peers: bool
    baseline: Path | None

    def corpus(self, kind: str = "english", share: float = 1, seed: int = 0) -> Path:
        """A grown corpus, of this share of the usual size."""
        size = self.megabytes * share
        sources = [self.data / "corpora" / f"{name}.parquet" for name in SOURCES[kind]]
        return grow(sources, self.work / f"{kind}-{size:g}-{seed}", size, seed)

    def path(self, name: str) -> Path:
        """A place for a model or an output."""
        return self.work / "made" / name

    def clear(self, *paths: Path) -> None:
        for path in paths:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def time(
        self,
        command: Sequence[object],
        makes: Path | None = None,
        *,
        before: Callable[[], object] | None = None,
        cap_mb: int | None = None,
        environment: Mapping[str, object] | None = None,
    ) -> Run:
        """The median of some runs of Python, each a new process. What a run `makes` is removed before the next.

        A program that prints its own `seconds` is taken at its word. One that fails is reported, and has no time.
        """
        runs = []
        for _ in range(self.runs):
            self.clear(*filter(None, [makes]))
            if before:
                before()
            _read_ahead(command)
            try:
                done = run(command, cap_mb, environment)
            except FailedRunError as error:
                print(error, file=sys.stderr)
                return NO_RUN._replace(result={"failed": True})
            is_self_timed = "benchmarks.spark_job" in command and "whole" not in command
            runs.append(done._replace(seconds=done.result["seconds"]) if is_self_timed else done)
        print(f"{' '.join(map(str, command))}: {[round(one.seconds, 2) for one in runs]}", file=sys.stderr)
        return sorted(runs, key=lambda one: one.seconds)[len(runs) // 2]

    def train(self, source: Path, name: str, *flags: object, cap_mb: int | None = None) -> Run:
        return self.time(nbspark("train", source, "--model", self.path(name), *flags), self.path(name), cap_mb=cap_mb)

    def peer(self, script: str, *arguments: object, makes: Path | None = None) -> Run:
        return self.time(["-m", f"benchmarks.peers.{script}", *arguments], makes) if self.peers else NO_RUN

    def floor(self, function: str, *arguments: object, makes: Path | None = None) -> Run:
        return self.time(["-m", "benchmarks.floors", function, *arguments], makes)

    def on_spark(self, work: str, source: Path, model: str, *options: str, cap_mb: int | None = None) -> Run:
        """One of the functions of spark_job."""
        if work.startswith("mllib") and not self.peers:
            return NO_RUN
        command = ["-m", "benchmarks.spark_job", work, source, self.path(model), self.path("output"), *options]
        return self.time(command, self.path(model if work in ("train", "mllib_train") else "output"), cap_mb=cap_mb)


def _read_ahead(command: Sequence[object]) -> None:
    """Bring the files that a command names into the system's cache, or whichever side ran first would pay the disk."""
    for path in (argument for argument in command if isinstance(argument, Path)):
        for file in filter(Path.is_file, [path, *path.glob("*")]):
            with file.open("rb") as stream:
                while stream.read(2**24):
                    pass


def nbspark(*arguments: object) -> list[object]:
    return ["-m", "nbspark", *arguments, "--json"]


class Table:
    """A Markdown table that is printed row by row. Its rows also go to results.jsonl in the work folder."""

    def __init__(self, bench: Bench, title: str, *columns: str) -> None:
        self._log = bench.work / "results.jsonl"
        self._title = title
        self._columns = columns
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)

    def add(self, *cells: object) -> None:
        print(f"| {' | '.join(map(_shown, cells))} |", flush=True)
        with self._log.open("a") as log:
            log.write(json.dumps({"table": self._title, **dict(zip(self._columns, cells, strict=True))}) + "\n")


class Race(Table):
    """nbspark's time beside a peer's."""

    def __init__(self, bench: Bench, title: str) -> None:
        super().__init__(bench, title, "Work", "nbspark, s", "Peer", "Peer, s", "Ratio")

    def compare(self, work: str, ours: Run, peer: str, theirs: Run) -> None:
        ratio = theirs.seconds / ours.seconds
        self.add(work, ours.seconds, peer, theirs.seconds, "" if math.isnan(ratio) else f"{ratio:.1f}x")


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.0f}" if cell >= 1000 else f"{cell:#.3g}".rstrip(".")
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
