"""Test accuracy and calibration on real corpora: folders that hold train.parquet and test.parquet."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import nbspark
from benchmarks import peers
from benchmarks.bench import GIVEN, Bench, session


def accuracy(bench: Bench) -> None:
    if bench.corpora is None:
        raise SystemExit("The accuracy suite needs --corpora.")
    folders = sorted(path.parent for path in bench.corpora.glob("*/train.parquet"))
    with session() as spark:
        nbspark.train(spark.read.parquet(str(folders[0] / "train.parquet")))
        rows = {folder.name: bench.note(folder.name, _measure(bench, spark, folder)) for folder in folders}
    columns = list(next(iter(rows.values())))
    rows["mean"] = {name: "" if name == "chosen" else np.mean([row[name] for row in rows.values()]) for name in columns}
    print("\n| corpus | " + " | ".join(columns) + " |\n|" + "---|" * (len(columns) + 1))
    for corpus, row in rows.items():
        cells = (v if isinstance(v, str) else f"{v:.3f}" if "error" in name else f"{v:.1f}" for name, v in row.items())
        print(f"| {corpus} | " + " | ".join(cells) + " |")


def _measure(bench: Bench, spark: SparkSession, folder: Path) -> dict[str, Any]:
    train, test = (spark.read.parquet(str(folder / f"{split}.parquet")) for split in ("train", "test"))
    began = time.perf_counter()
    nbspark.train(train, **GIVEN)
    middle = time.perf_counter()
    model = nbspark.train(train)
    added = (time.perf_counter() - middle) - (middle - began)
    settings, figures = model.metadata.settings, nbspark.evaluate(model, test)
    raw = nbspark.train(train, variant=settings.variant, alpha=settings.alpha, calibrate=False)
    return {
        "MLlib": 100 * _mllib_accuracy(train, test) if bench.peers else np.nan,
        "no settings": 100 * figures["accuracy"],
        "--ngrams 2": 100 * nbspark.evaluate(nbspark.train(train, ngrams=2), test)["accuracy"],
        "chosen": f"{settings.variant}, {settings.alpha:g}",
        "calibration error": figures["calibration_error"],
        "error uncalibrated": nbspark.evaluate(raw, test)["calibration_error"],
        "seconds added": added,
    }


def _mllib_accuracy(train: DataFrame, test: DataFrame) -> float:
    """MLlib-exact, with Chinese segmented for it."""
    if train.where(F.col("text").rlike(r"\p{IsHan}")).count() > train.count() / 2:
        train, test = peers.segmented(train), peers.segmented(test)
    scored = peers.mllib_exact(train).transform(test)
    return scored.agg(F.avg((F.col("prediction") == F.col("class")).cast("double"))).collect()[0][0]
