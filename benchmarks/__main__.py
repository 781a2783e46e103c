"""python -m benchmarks --data FOLDER [SUITE...]"""

import tempfile
from pathlib import Path
from typing import Any

import click

from benchmarks import accuracy, features, in_process, on_spark, scale
from benchmarks.bench import GIVEN, Bench, nbspark
from benchmarks.processes import run

SUITES = {
    suite.__name__: suite
    for suite in (
        *(in_process.startup, in_process.train, in_process.formats, in_process.defaults, in_process.filtering),
        *(accuracy.accuracy, accuracy.multilabel, accuracy.updates),
        *(on_spark.spark, on_spark.chinese, on_spark.pairs, on_spark.vectorizer),
        *(features.features, features.growth, scale.shuffle, scale.shapes, scale.tenfold),
    )
}
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(
    context_settings={"show_default": True},
    epilog="\b\nSuites:\n" + "\n".join(f"  {name:<11} {suite.__doc__}" for name, suite in SUITES.items()),
)
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)), metavar="[SUITE]...")
@click.option("--data", type=FOLDER, required=True, help="Holds corpora/NAME/ and multilabel/NAME/, of Parquet files.")
@click.option("--megabytes", default=1000.0, help="The usual size of the grown corpora.")
@click.option("--runs", default=3, type=click.IntRange(1), help="Runs of each side, of which the median counts.")
@click.option("--work", type=Path, default=Path(tempfile.gettempdir(), "nbspark-bench"), help="Keeps grown corpora.")
@click.option("--peers/--no-peers", default=True, help="Also time the peers, which take most of the time.")
@click.option("--baseline", type=FOLDER, help="A checkout of an earlier nbspark, for the train suite to time too.")
def main(suites: tuple[str, ...], work: Path, **settings: Any) -> None:
    """Run the named suites, or all. Tables go to standard output, and each run's time to standard error."""
    bench = Bench(work=work.resolve(), **settings)
    bench.clear(bench.path(""))
    bench.path("").mkdir(parents=True)
    _compile_kernels(bench)
    for name in suites or SUITES:
        SUITES[name](bench)


def _compile_kernels(bench: Bench) -> None:
    """That happens once on a machine, and the startup suite times it by itself."""
    source, model = bench.data / "corpora" / "waimai" / "train.parquet", bench.path("compiling")
    for flags in (GIVEN, ()):
        run(nbspark("train", source, "--model", model, *flags))
        run(nbspark("evaluate", source, "--model", model))
        run(nbspark("predict", source, "--model", model, "--output", bench.path("compiling.parquet"), "--overwrite"))


if __name__ == "__main__":
    main()
