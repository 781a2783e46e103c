"""Whole processes on a small input, and scoring with no JVM."""

import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

import nbspark
from benchmarks import peers
from benchmarks.bench import Bench
from benchmarks.corpus import read_sources

RUNS = 3
BARE = """
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").getOrCreate()
docs = spark.read.parquet(sys.argv[1])
"""
SCRIPTS = {
    "bare Spark and one query": BARE + "docs.groupBy('label').count().collect()",
    "MLlib script": BARE
    + "from benchmarks.peers import mllib_exact\nmllib_exact(docs).write().overwrite().save(sys.argv[2])",
}


def _run(*arguments: object) -> None:
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True, cwd=Path(__file__).parents[1])


command = partial(_run, sys.executable, "-m", "nbspark")


def startup(bench: Bench) -> None:
    small = bench.work / "small.parquet"
    pq.write_table(pq.read_table(bench.corpus("english", 1)), small)
    bench.time("1 MB: nbspark train", lambda: command("train", small, "--model", bench.fresh("model")), RUNS)
    model, output = ("--model", bench.work / "model"), ("--output", bench.work / "out.csv", "--overwrite")
    bench.time("1 MB: nbspark predict", lambda: command("predict", small, *model, *output), RUNS)
    bench.time("1 MB: nbspark evaluate", lambda: command("evaluate", small, *model), RUNS)
    for name, script in SCRIPTS.items():
        bench.time(f"1 MB: {name}", partial(_run, sys.executable, "-c", script, small, bench.work / "mllib"), RUNS)
        bench.ratio("1 MB: nbspark train", f"1 MB: {name}")
    bench.time("--help", lambda: command("--help"), RUNS)


def commands(bench: Bench) -> None:
    """The large corpus through the command and through spark-submit, start-up and writing included."""
    large, model = bench.corpus("english"), ("--model", bench.fresh("model"))
    submit = Path(sys.executable).with_name("spark-submit"), "--master", "local[*]"
    bench.time("whole process: spark-submit train", lambda: _run(*submit, "jobs/train.py", large, *model))
    bench.time("whole process: train", lambda: command("train", large, *model))
    bench.time("whole process: evaluate", lambda: command("evaluate", large, *model))
    bench.time("whole process: predict", lambda: command("predict", large, *model, "--output", bench.fresh("out")))


def local(bench: Bench) -> None:
    """On a model of the last English source alone."""
    source, folder = bench.sources["english"][-1], bench.fresh("model")
    command("train", source, "--model", folder, "--variant", "multinomial", "--alpha", 1)
    texts, labels = (read_sources([source])[name].to_pylist() for name in ("text", "label"))
    line = " ".join(texts[0].split()[:12])
    bench.time("explain, whole process", lambda: command("explain", "--model", folder, line), RUNS)
    models = {"nbspark": nbspark.load(folder), "scikit-learn": peers.scikit_learn(texts, labels)}
    for name, model in models.items():
        bench.time(f"no JVM: {name}, batch", partial(model.predict, texts), RUNS)
        bench.note(f"no JVM: {name}, one text, s", min(timeit.repeat(partial(model.predict, [line]), number=100)) / 100)
    for size in ("batch", "one text"):
        bench.ratio(f"no JVM: scikit-learn, {size}", f"no JVM: nbspark, {size}")
