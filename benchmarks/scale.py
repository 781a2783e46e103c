"""Large and awkward corpora under a 2 GB driver heap, and the gain from a second worker."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import nbspark
from benchmarks.bench import GIVEN, Bench, session, worker_memory
from benchmarks.speed import predict, train

CAP = {"driver_memory": "2g"}
WORDS_PER_DOCUMENT = 100


def growth(bench: Bench) -> None:
    sizes = [bench.megabytes * 0.4, bench.megabytes * 4]
    folders = [bench.corpus("english", size) for size in (20, *sizes)]
    with session(**CAP) as spark:
        train(bench, spark.read.parquet(str(folders[0])))
        for size, folder in zip(sizes, folders[1:], strict=True):
            docs = spark.read.parquet(str(folder))
            with worker_memory(bench, f"{size:g} MB: train"):
                model = bench.time(f"{size:g} MB: train", lambda docs=docs: train(bench, docs, **GIVEN))
            bench.note(f"{size:g} MB: terms, shuffle MB", (model.summary["terms"], _largest_shuffle(spark) / 1e6))
            with worker_memory(bench, f"{size:g} MB: predict"):
                bench.time(f"{size:g} MB: predict", lambda docs=docs, model=model: predict(model, docs))
    bench.ratio(f"{sizes[1]:g} MB: train", f"{sizes[0]:g} MB: train")


def shapes(bench: Bench) -> None:
    many_terms, many_classes = _synthetic(bench, 20_000_000, 20), _synthetic(bench, 1_000_000, 5_000)
    with session(**CAP) as spark:
        docs = spark.read.parquet(str(many_terms))
        with worker_memory(bench, "20 million terms"):
            bench.note("20 million terms: counted", nbspark.count(docs).select("term").distinct().count())
            bench.time("20 million terms: rank", lambda: nbspark.rank(docs).collect())
            bench.time("20 million terms: top 100,000", lambda: train(bench, docs, select="chi2", top=100_000))
            try:
                train(bench, docs, **GIVEN)
            except nbspark.InputError as error:
                bench.note("20 million terms: all of them", str(error))
        docs = spark.read.parquet(str(many_classes))
        with worker_memory(bench, "5,000 classes"):
            model = bench.time("5,000 classes: train", lambda: train(bench, docs, **GIVEN))
            bench.note("5,000 classes: terms", model.summary["terms"])
            bench.time("5,000 classes: predict", lambda: predict(model, docs))
            bench.time("5,000 classes: train with no settings", lambda: train(bench, docs))
        docs = spark.read.parquet(str(bench.corpus("english")))
        skewed = docs.withColumn("label", F.when(F.rand(0) < 0.99, "large").otherwise(F.col("label")))
        for name, frame in {"usual classes": docs, "one class of 99%": skewed}.items():
            bench.time(f"{name}: train", lambda frame=frame: train(bench, frame, **GIVEN))


def workers(bench: Bench) -> None:
    """local-cluster is Spark's standalone master and workers, with each executor in a process of its own."""
    folders = bench.corpus("english", 20), bench.corpus("english")
    for count in (1, 2):
        with session(f"local-cluster[{count},1,2048]", executor_memory="2g", **CAP) as spark:
            small, large = (spark.read.parquet(str(folder)) for folder in folders)
            for _ in range(2):
                train(bench, small, **GIVEN)
            bench.time(f"cluster of {count}: train", lambda large=large: train(bench, large, **GIVEN), 2)
    bench.ratio("cluster of 1: train", "cluster of 2: train")


def _synthetic(bench: Bench, terms: int, classes: int) -> Path:
    """Every term once; as many words from a Zipf law that all classes share; and a few that are each class's own."""
    folder, random = bench.work / f"synthetic-{terms}-{classes}", np.random.default_rng(0)
    if folder.exists():
        return folder
    folder.mkdir()
    for at, part in enumerate(np.array_split(np.arange(max(terms, 4_000_000)) % terms, 8)):
        rare = part.reshape(-1, WORDS_PER_DOCUMENT // 2)
        labels = random.integers(classes, size=len(rare))
        common = random.zipf(1.3, (len(rare), 45)) % terms
        own = labels[:, None] * 10 + random.integers(10, size=(len(rare), 5))
        words = pc.binary_join_element_wise("w", pa.array(np.hstack([rare, common, own]).ravel()).cast(pa.string()), "")
        offsets = np.arange(0, len(words) + 1, WORDS_PER_DOCUMENT, np.int32)
        texts = pc.binary_join(pa.ListArray.from_arrays(offsets, words), " ")
        pq.write_table(pa.table({"label": labels, "text": texts}), folder / f"part-{at}.parquet")
    return folder


def _largest_shuffle(spark: SparkSession) -> int:
    """Bytes written by the largest shuffle so far, which is the latest training's."""
    store = spark.sparkContext._jsc.sc().statusStore()  # type: ignore[union-attr]
    stages = store.stageList(None, False, False, getattr(store, "stageList$default$4")(), None)
    return max(stages.apply(at).shuffleWriteBytes() for at in range(stages.size()))
