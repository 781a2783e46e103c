import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import accuracy, latency, scale, speed
from benchmarks.bench import Bench

SPEED = speed.english, speed.chinese, speed.short, speed.bigrams, speed.rank, speed.files, speed.updates
LATENCY = latency.startup, latency.commands, latency.local
SCALE = scale.growth, scale.shapes, scale.workers
SUITES = {suite.__name__: suite for suite in (*SPEED, *LATENCY, *SCALE, accuracy.accuracy)}
SOURCE = {"multiple": True, "type": click.Path(exists=True, resolve_path=True)}


@click.command(context_settings={"show_default": True})
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--english", required=True, help="Parquet of label and text, to grow from; may repeat.", **SOURCE)
@click.option("--chinese", help="The same, for the chinese suite.", **SOURCE)
@click.option("--short", help="The same, of one-line documents, for the short suite.", **SOURCE)
@click.option("--corpora", type=click.Path(exists=True, path_type=Path), help="Folder of corpora, for accuracy.")
@click.option("--megabytes", default=1000, help="Size of the grown corpora.")
@click.option("--work", type=Path, default=Path(tempfile.gettempdir(), "nbspark-bench"), help="Scratch folder.")
@click.option("--peers/--no-peers", default=True, help="Also time the peers, which take most of the time.")
def main(
    suites: tuple[str, ...], corpora: Path | None, megabytes: int, work: Path, peers: bool, **sources: tuple[str, ...]
) -> None:
    """Run the named suites, or all whose sources are given. Clear --work when the sources change."""
    work.mkdir(parents=True, exist_ok=True)
    os.environ["PYSPARK_PYTHON"] = sys.executable
    missing = {name for name, paths in (sources | {"accuracy": corpora}).items() if not paths}
    for name in suites or [name for name in SUITES if name not in missing]:
        bench = Bench(work.resolve(), megabytes, dict(sources), corpora, peers)
        process = multiprocessing.get_context("spawn").Process(target=SUITES[name], args=[bench])  # for a fresh JVM
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"The {name} suite failed.")


if __name__ == "__main__":
    main()
