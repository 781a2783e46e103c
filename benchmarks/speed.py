"""Throughput beside the peers, in one warm session. Training is timed through to a saved model that has scored."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

import nbspark
from benchmarks import peers
from benchmarks.bench import GIVEN, Bench, drain, session
from benchmarks.corpus import as_csv, grow, megabytes, read_sources

RUNS = 3
SMALL_FILES = 11_000
DAYS = 30


def train(bench: Bench, docs: DataFrame, **options: Any) -> Any:
    model = nbspark.train(docs, model=bench.fresh("model"), **options)
    model.predict(["a text"])
    return model


def predict(model: Any, docs: DataFrame) -> None:
    drain(model.transform(docs).select("prediction"))


def warm_up(bench: Bench, spark: SparkSession) -> None:
    docs = spark.read.parquet(str(bench.corpus("english", 20)))
    predict(train(bench, docs), docs)
    if bench.peers:
        predict(peers.mllib_fast(docs), docs)


def race(
    bench: Bench, name: str, docs: DataFrame, prepare: Callable[[DataFrame], DataFrame] = lambda docs: docs
) -> None:
    """Train and predict, beside the floor and MLlib-fast."""
    bench.time(f"{name}: floor", lambda: peers.floor(docs), RUNS)
    model = bench.time(f"{name}: train", lambda: train(bench, docs, **GIVEN), RUNS)
    bench.note(f"{name}: terms", model.summary["terms"])
    bench.time(f"{name}: predict", lambda: predict(model, docs), RUNS)
    bench.time(f"{name}: train with no settings", lambda: train(bench, docs), RUNS)
    bench.ratio(f"{name}: train with no settings", f"{name}: train")
    if bench.peers:
        rival = bench.time(f"{name}: MLlib-fast train", lambda: peers.mllib_fast(prepare(docs)))
        bench.time(f"{name}: MLlib-fast predict", lambda: predict(rival, prepare(docs)))
    for work in ("train", "predict"):
        bench.ratio(f"{name}: MLlib-fast {work}", f"{name}: {work}")
        bench.ratio(f"{name}: floor", f"{name}: {work}")


def english(bench: Bench) -> None:
    folder = bench.corpus("english")
    with session() as spark:
        warm_up(bench, spark)
        docs = spark.read.parquet(str(folder))
        race(bench, "English", docs)
        if not bench.peers:
            return
        bench.time("English: MLlib-exact train", lambda: peers.mllib_exact(docs))
    texts, labels = (pq.read_table(folder)[name].to_pylist() for name in ("text", "label"))
    bench.time("English: scikit-learn train", lambda: peers.scikit_learn(texts, labels))
    lines = peers.fasttext_file(texts, labels, bench.work / "fasttext.txt")
    bench.time("English: fastText train", lambda: peers.fasttext(lines))
    for peer in ("MLlib-exact", "scikit-learn", "fastText"):
        bench.ratio(f"English: {peer} train", "English: train")


def chinese(bench: Bench) -> None:
    with session() as spark:
        warm_up(bench, spark)
        race(bench, "Chinese", spark.read.parquet(str(bench.corpus("chinese"))), peers.segmented)


def short(bench: Bench) -> None:
    count = bench.megabytes * 10_000
    folder = grow(bench.sources["short"], bench.work / f"short-{count}", documents=count)
    bench.note("one-line: documents, MB", (count, round(megabytes(folder))))
    with session() as spark:
        warm_up(bench, spark)
        race(bench, "one-line", spark.read.parquet(str(folder)))


def bigrams(bench: Bench) -> None:
    with session() as spark:
        warm_up(bench, spark)
        docs = spark.read.parquet(str(bench.corpus("english")))
        model = bench.time("bigrams: train", lambda: train(bench, docs, ngrams=2, **GIVEN), 2)
        bench.note("bigrams: terms", model.summary["terms"])
        if bench.peers:
            bench.time("bigrams: MLlib-fast train", lambda: peers.mllib_bigrams(docs))
    bench.ratio("bigrams: MLlib-fast train", "bigrams: train")


def rank(bench: Bench) -> None:
    with session() as spark:
        warm_up(bench, spark)
        docs = spark.read.parquet(str(bench.corpus("english")))
        for by in ("chi2", "mi"):
            bench.time(f"rank: {by}", lambda by=by: nbspark.rank(docs, by=by).collect(), 2)
        if bench.peers:
            bench.time("rank: MLlib", lambda: peers.mllib_chi2(docs))
    for by in ("chi2", "mi"):
        bench.ratio("rank: MLlib", f"rank: {by}")


def files(bench: Bench) -> None:
    parquet = bench.corpus("english")
    inputs = {"Parquet": parquet} | {
        f"CSV in {n}": as_csv(parquet, bench.work / f"csv-{bench.megabytes}-{n}", n) for n in (8, 1)
    }
    inputs |= dict(zip(("small files as Parquet", "small files"), _small_files(bench), strict=True))
    with session() as spark:
        warm_up(bench, spark)
        for name, path in inputs.items():
            bench.time(f"files: {name}", lambda path=path: train(bench, nbspark.read(spark, path), **GIVEN), 2)
    for count in (8, 1):
        bench.ratio(f"files: CSV in {count}", "files: Parquet")


def updates(bench: Bench) -> None:
    """A model of twice the usual size, and a batch of 1% of that on each of thirty days."""
    size = 2 * bench.megabytes
    base, later = bench.corpus("english", size), pq.read_table(bench.corpus("english", size * DAYS / 100, seed=1))
    days = [bench.work / f"day-{day}.parquet" for day in range(DAYS)]
    for day, path in enumerate(days):
        pq.write_table(later[len(later) * day // DAYS : len(later) * (day + 1) // DAYS], path)
    del later
    with session() as spark:
        warm_up(bench, spark)
        nbspark.update(spark.read.parquet(str(days[0])), bench.work / "model")
        bench.time("update: retrain", lambda: train(bench, spark.read.parquet(str(base)), **GIVEN), 2)
        for day, path in enumerate(days, 1):
            bench.time(
                f"update: day {day}",
                lambda path=path: nbspark.update(spark.read.parquet(str(path)), bench.work / "model"),
            )
    bench.ratio("update: day 1", "update: retrain")
    bench.ratio(f"update: day {DAYS}", "update: day 1")


def _small_files(bench: Bench) -> tuple[Path, Path]:
    table, folder = read_sources(bench.sources["english"]), bench.work / "small-files"
    table = table.take([len(table) * at // SMALL_FILES for at in range(SMALL_FILES)])
    pq.write_table(table, bench.work / "small-files.parquet")
    for at, row in enumerate(table.to_pylist()):
        os.makedirs(folder / row["label"], exist_ok=True)
        (folder / row["label"] / f"{at}.txt").write_text(row["text"], "utf-8")
    return bench.work / "small-files.parquet", folder
