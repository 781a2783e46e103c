"""Large and awkward corpora under a cap on memory."""

import math

from benchmarks import corpus
from benchmarks.bench import GIVEN, Bench, Table, nbspark
from benchmarks.processes import Run

# For all of a job's processes together. The watcher kills a job that passes it.
CAP_MB = 3072
SPARK_CAP_MB = 6144
SPARK = "--master", "local[*]", "--conf", "spark.driver.memory=2g"
ENGINES = {"in-process": ((), CAP_MB), "Spark": (SPARK, SPARK_CAP_MB)}


class Memory(Table):
    def __init__(self, bench: Bench, title: str) -> None:
        super().__init__(bench, title, "Work", "Engine", "Seconds", "Peak MB", "Largest Python process, MB")

    def show(self, work: str, engine: str, done: Run) -> None:
        self.add(work, engine, "failed" if math.isnan(done.seconds) else done.seconds, *done[2:])


def shapes(bench: Bench) -> None:
    """20 million terms, 5,000 classes, and four times the usual text. All shrink with --megabytes."""
    share = bench.megabytes / 1000
    terms, classes = round(20_000_000 * share), max(round(5_000 * share), 2)
    many_terms = corpus.synthetic(bench.work / f"terms-{terms}", terms, 20)
    many_classes = corpus.synthetic(bench.work / f"classes-{classes}", terms // 20, classes)
    large = bench.corpus(share=4)
    table = Memory(bench, "Awkward corpora")
    for engine, (flags, cap) in ENGINES.items():
        table.show(f"{terms:,} terms, rank", engine, bench.time(nbspark("rank", many_terms, *flags), cap_mb=cap))
        selected = bench.train(many_terms, "model", "--select", "chi2", "--top", 100_000, *flags, cap_mb=cap)
        table.show(f"{terms:,} terms, train with `--top 100000`", engine, selected)
        for name, source in {f"{classes:,} classes": many_classes, f"{4 * bench.megabytes:g} MB": large}.items():
            table.show(f"{name}, train with no settings", engine, bench.train(source, "model", *flags, cap_mb=cap))


def tenfold(bench: Bench) -> None:
    """Training on ten times the usual text, on each engine."""
    source = bench.corpus(share=10)
    table = Memory(bench, f"{10 * bench.megabytes:g} MB of English")
    for engine, (flags, cap) in ENGINES.items():
        table.show("train", engine, bench.train(source, "model", *GIVEN, *flags, cap_mb=cap))


def shuffle(bench: Bench) -> None:
    """Everything that a training on Spark shuffles, for sizing a cluster."""
    table = Table(bench, f"Training on {bench.megabytes:g} MB on Spark", "Corpus", "Seconds", "Shuffled MB")
    cases = {
        "English": ("english",),
        "English, no settings": ("english", "no-settings"),
        "English, `--ngrams 2`": ("english", "pairs"),
        "Chinese": ("chinese",),
    }
    for name, (kind, *options) in cases.items():
        done = bench.on_spark("train", bench.corpus(kind), "model", *options)
        table.add(name, done.seconds, done.result.get("shuffled_bytes", math.nan) / 1e6)
