"""The same input gives the same model and the same outputs on both engines."""

import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference

import nbspark

ROWS = reference.corpus(300, labels=(0, 1))
LABELS = {
    "string": pa.array(["ham", "垃圾"]),
    "int": pa.array([7, -1], pa.int32()),
    "unsigned": pa.array([1, 200], pa.uint8()),
    "double": pa.array([1.0, 2e7]),
    "float": pa.array([0.1, 3.0], pa.float32()),
    "boolean": pa.array([False, True]),
    "decimal": pa.array([Decimal("1.10"), Decimal("2.00")]),
    "date": pa.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
    "lists": pa.array([["a", "b"], ["b", "c"]]),
}


def documents(kind, rows=ROWS):
    numbers, texts = zip(*rows, strict=True)
    return pa.table({"label": LABELS[kind].take(list(numbers)), "text": texts})


def without_engine(summary):
    return {key: value for key, value in summary.items() if key not in ("engine", "output")}


@pytest.mark.parametrize("kind", [pytest.param(k, marks=[pytest.mark.core] * (k == "double")) for k in LABELS])
def test_every_label_type(call, call_on_spark, spark, kind):
    pq.write_table(documents(kind), "docs.parquet")
    found = {}
    for name, run in {"local": call, "spark": call_on_spark}.items():
        trained = run("train", "docs.parquet", "--model", name, "--json")
        predicted = run("predict", "docs.parquet", "--model", name, "--output", f"{name}.jsonl", "--json")
        assert trained["engine"] == predicted["engine"] == name
        found[name] = without_engine(trained), without_engine(predicted), Path(f"{name}.jsonl").read_bytes()
    assert found["local"] == found["spark"]
    assert nbspark.load("local").to_bytes() == nbspark.load("spark").to_bytes()
    through_the_jvm = spark.read.parquet(str(Path("docs.parquet").resolve()))
    assert nbspark.update(through_the_jvm, Path("local").resolve()).summary["version"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_begun_on_one_engine_goes_on_on_the_other(call, call_on_spark, order):
    first, second = [call, call_on_spark][::order]
    for name, rows in {"1": ROWS[:100], "2": ROWS[100:]}.items():
        pq.write_table(documents("string", rows), f"{name}.parquet")
    first("train", "1.parquet", "--model", "m", "--variant", "bernoulli", "--alpha", 1, "--no-calibrate")
    assert second("update", "2.parquet", "--model", "m", "--json")["documents"] == 300
    assert first("update", "2.parquet", "--model", "m", "--json")["version"] == 2
    ranked = first("rank", "--model", "m", "--top", 10**6, "--json")
    assert ranked == second("rank", "1.parquet", "2.parquet", "--top", 10**6, "--json")
    figures = [without_engine(run("evaluate", "1.parquet", "--model", "m", "--json")) for run in (first, second)]
    assert figures[0].pop("log_loss") == pytest.approx(figures[1].pop("log_loss"))
    assert figures[0].pop("calibration_error") == pytest.approx(figures[1].pop("calibration_error"))
    assert figures[0] == figures[1]
