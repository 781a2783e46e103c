"""One first run in a started Spark session: python -m benchmarks.spark_job FUNCTION SOURCE MODEL OUTPUT [OPTION...]

It prints the seconds from reading the files to a saved model or to written predictions. The session is nbspark's, which
has more memory than Spark's default and suits MLlib too. With the option `frame` it is Spark's default session, and
nbspark is given the caller's own DataFrame.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import nbspark
from benchmarks.floors import parquet_batches
from benchmarks.peers import mllib

SELECTED_TERMS = 10_000


@dataclass(frozen=True)
class Job:
    spark: SparkSession
    source: str
    model: str
    output: str
    options: list[str]

    def docs(self) -> DataFrame:
        return (
            self.spark.read.parquet(self.source) if "frame" in self.options else nbspark.read(self.spark, self.source)
        )

    def peers_docs(self) -> DataFrame:
        docs = self.spark.read.parquet(self.source)
        return mllib.segmented(docs) if "rjieba" in self.options else docs

    def numbered_files(self) -> tuple[DataFrame, Callable[[Iterable[Any]], Iterator[Any]]]:
        """A partition with the number of each file, and a function that turns batches of numbers into their rows."""
        files = sorted(Path(self.source).glob("part-*"))

        def read(numbers: Iterable[Any]) -> Iterator[Any]:
            for batch in numbers:
                for number in batch.column(0).to_pylist():
                    yield from parquet_batches(files[number])

        return self.spark.range(len(files), numPartitions=len(files)), read


def train(job: Job) -> None:
    given: dict[str, Any] = {"variant": "multinomial", "alpha": 1, "calibrate": False}
    if "pairs" in job.options:
        given["ngrams"] = 2
    nbspark.train(job.docs(), job.model, **({} if "no-settings" in job.options else given))


def predict(job: Job) -> None:
    nbspark.load(job.model).transform(job.docs()).select("prediction").write.parquet(job.output)


def select(job: Job) -> None:
    from nbspark.ml import TermVectorizer

    docs = job.docs()
    TermVectorizer(select="chi2", top=SELECTED_TERMS).fit(docs).transform(docs).select("features").write.parquet(
        job.output
    )


def floor(job: Job) -> None:
    """Bring the texts and labels to Python workers, by the way that nbspark would, and do nothing with them."""

    def drop(batches: Iterable[Any]) -> Iterator[Any]:
        for _ in batches:
            yield from ()

    cores, no_rows = job.spark.sparkContext.defaultParallelism, job.spark.range(0).schema
    if "frame" in job.options:
        job.docs().select("text", "label").coalesce(cores).mapInArrow(drop, no_rows).collect()
    else:
        numbers, read = job.numbered_files()
        numbers.coalesce(cores).mapInArrow(lambda batches: drop(read(batches)), no_rows).collect()


def predict_floor(job: Job) -> None:
    """Move the rows by the way that `transform` would, and write one column, with no model."""
    if "frame" in job.options:
        column = job.docs().select(F.arrow_udf(lambda texts: texts.is_null(), "boolean")("text").alias("is_null"))
    else:
        numbers, read = job.numbered_files()
        column = numbers.mapInArrow(read, "text string, label string").select("label")
    column.write.parquet(job.output)


def mllib_train(job: Job) -> None:
    make = mllib.exact if "exact" in job.options else mllib.fast_with_pairs if "pairs" in job.options else mllib.fast
    make().fit(job.peers_docs()).save(job.model)


def mllib_predict(job: Job) -> None:
    PipelineModel.load(job.model).transform(job.peers_docs()).select("prediction").write.parquet(job.output)


def mllib_select(job: Job) -> None:
    docs = job.peers_docs()
    mllib.selection(SELECTED_TERMS).fit(docs).transform(docs).select("selected").write.parquet(job.output)


def _start(is_default: bool) -> SparkSession:
    if not is_default:
        return nbspark.session()
    from nbspark.spark.java import provide_java

    provide_java()
    return SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").getOrCreate()


def _shuffled_bytes(spark: SparkSession) -> int:
    store = spark.sparkContext._jsc.sc().statusStore()  # type: ignore[union-attr]
    stages = store.stageList(None, False, False, getattr(store, "stageList$default$4")(), None)
    return sum(stages.apply(at).shuffleWriteBytes() for at in range(stages.size()))


def main(work: str, source: str, model: str, output: str, *options: str) -> None:
    spark = _start("frame" in options)
    if "whole" not in options:
        spark.range(1).count()  # a session starts its SQL engine at the first query
    began = time.perf_counter()
    globals()[work](Job(spark, source, model, output, list(options)))
    print(json.dumps({"seconds": time.perf_counter() - began, "shuffled_bytes": _shuffled_bytes(spark)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
