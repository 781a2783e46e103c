"""Large and awkward corpora under a cap on memory, and how each feature's time grows."""

import math
import shutil
from functools import partial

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


def features(bench: Bench) -> None:
    """Each command in-process, at a tenth of the usual size and at the usual size."""
    small, large = (_time_features(bench, share) for share in (0.1, 1))
    sizes = (f"{bench.megabytes * share:g} MB, s" for share in (0.1, 1))
    table = Table(bench, "How each command's time grows", "Command", *sizes, "Growth")
    for name in small:
        table.add(name, small[name].seconds, large[name].seconds, large[name].seconds / small[name].seconds)


def _time_features(bench: Bench, share: float) -> dict[str, Run]:
    source = bench.corpus(share=share)
    batch = bench.corpus(share=share / 100, seed=1)
    tagged = corpus.converted(source, "tagged", corpus.write_tagged)
    model, other, changed, output = map(bench.path, ("model", "other", "changed", "output"))
    report = bench.path("report.html")

    def copy_model() -> None:
        shutil.copytree(model, changed)

    on_a_copy = partial(bench.time, makes=changed, before=copy_model)
    bench.train(batch, "other")
    return {
        "train, several labels and weights": bench.train(tagged, "model", "--weight-col", "weight"),
        "train `--select chi2`": bench.train(source, "model", "--select", "chi2"),
        "train": bench.train(source, "model", "--batch", "first"),
        "evaluate": bench.time(nbspark("evaluate", source, "--model", model)),
        "evaluate `--report`": bench.time(nbspark("evaluate", source, "--model", model, "--report", report), report),
        "predict": bench.time(nbspark("predict", source, "--model", model, "--output", f"{output}/"), output),
        "rank": bench.time(nbspark("rank", source)),
        "audit": bench.time(nbspark("audit", source)),
        "update with 1% more": on_a_copy(nbspark("update", batch, "--model", changed)),
        "update `--forget`": on_a_copy(nbspark("update", batch, "--model", changed, "--forget", "first")),
        "refit": on_a_copy(nbspark("refit", "--model", changed, "--alpha", 0.5)),
        "merge": bench.time(nbspark("merge", model, other, "--model", changed), changed),
    }
