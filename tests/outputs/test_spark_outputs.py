"""Tables and remote files, which Spark writes."""

import csv
import gzip
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from pyspark.sql import functions as F

from nbspark.api.spark_backend import SparkBackend
from nbspark.errors import InputError
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.spark.compat import is_connect
from nbspark.spark.corpus import frame_corpus
from nbspark.spark.engine import SparkEngine
from nbspark.spark.reading import read_corpus

TEXTS = [*(text for _, text in reference.corpus(10, seed=1)), '=say "hi",\r\nok', None]


@pytest.fixture(scope="module")
def model():
    return reference.local_model(reference.corpus(300))


@pytest.fixture
def frame(spark):
    text = F.array(*map(F.lit, TEXTS))[F.col("id").cast("int")]
    return spark.range(len(TEXTS), numPartitions=3).select("id", text.alias("text"), F.array("id").alias("the.tags"))


@pytest.fixture
def remote(spark, tmp_path):
    """A Hadoop file system other than the local one, whose files lie in tmp_path."""
    if is_connect(spark):
        pytest.skip("Spark Connect cannot rename remote files")
    name = tmp_path.name.replace("_", "-")
    spark.conf.set(f"fs.viewfs.mounttable.{name}.link./data", tmp_path.as_uri())
    return f"viewfs://{name}/data"


def predict(model, frame, keep=(), table=None, **output):
    corpus = frame_corpus(SparkEngine(frame.sparkSession), frame, ColumnSettings())
    backend = SparkBackend(corpus.engine, OutputSettings(**output), table)
    return backend.predict(model, corpus, PredictSettings(keep=keep), [])


@pytest.mark.core
def test_a_table_is_replaced_only_by_a_complete_one(spark, model, frame):
    failing = frame.withColumn("id", F.when(F.col("id") < 9, F.col("id")).otherwise(F.raise_error("on purpose")))
    output = {"output_table": "default.written_scores", "overwrite": True}
    with pytest.raises(Exception, match="on purpose"):
        predict(model, failing, **output)
    assert not spark.catalog.tableExists("written_scores")
    assert predict(model, frame, **output)["predictions"] == Counter(model.predict(TEXTS))
    with pytest.raises(Exception, match="on purpose"):
        predict(model, failing, **output)
    assert sorted(spark.table("written_scores").collect()) == model.transform(frame).collect()

    spark.table("written_scores").select("text").createOrReplaceTempView("written_texts")
    for read, name in ((frame, "WRITTEN_SCORES"), (spark.table("written_texts"), "written_texts")):
        with pytest.raises(InputError, match="this run reads"):
            predict(model, read, table=name, **output)
    with pytest.raises(InputError, match="--overwrite"):
        predict(model, frame, output_table="written_scores")

    summary = predict(model, frame, keep="a>0.5", **output)
    assert summary["kept"] == spark.table("written_scores").count() == (model.predict_proba(TEXTS)[:, 0] > 0.5).sum()
    assert predict(model, frame.limit(0), **output)["documents"] == spark.table("written_scores").count() == 0
    assert not spark.sql("SHOW TABLES LIKE 'nbspark*'").collect()
    spark.sql("DROP TABLE written_scores")


def test_a_new_table_needs_no_rename(spark, model, frame, monkeypatch):
    run_sql = type(spark).sql

    def sql_of_a_catalog_that_cannot_rename(self, query):
        assert "RENAME" not in query
        return run_sql(self, query)

    monkeypatch.setattr(type(spark), "sql", sql_of_a_catalog_that_cannot_rename)
    predict(model, frame, output_table="new_scores", overwrite=True)
    assert spark.table("new_scores").count() == len(TEXTS)
    spark.sql("DROP TABLE new_scores")


def test_a_tables_own_types_and_comments_are_kept(spark, model, frame, tmp_path):
    from pyspark.ml.functions import array_to_vector

    extra = [
        F.when(F.col("id") > 0, array_to_vector(F.array(F.lit(0.5)))).alias("vector"),
        F.col("id").alias("noted", metadata={"comment": "a note"}),
        F.expr("timestamp'9999-12-31 00:00:00.000001'").cast("timestamp_ntz").alias("wall_clock"),
        F.expr("named_struct('a', 1, 'took', interval '90' second)").alias("nested"),
    ]
    frame = frame.select("*", *extra)
    predict(model, frame, output_table="typed_scores")
    written = spark.table("typed_scores").drop("prediction", "probability", "known_terms")
    assert written.dtypes == frame.dtypes and written.schema["noted"].metadata == {"comment": "a note"}
    assert sorted(written.collect()) == frame.collect()
    spark.sql("DROP TABLE typed_scores")
    predict(model, frame, output=str(tmp_path / "out"))
    vectors = pq.read_table(tmp_path / "out")["vector"].to_pylist()
    assert [vector and vector["values"] for vector in vectors] == [None, *[[0.5]] * (len(TEXTS) - 1)]


def test_files_behind_a_view_are_protected(spark, model, frame, tmp_path):
    path = str(tmp_path / "a table")
    frame.write.parquet(path)
    with pytest.raises(InputError, match="this run reads"):
        predict(model, spark.read.parquet(path), output=path, overwrite=True)


def test_a_folder_that_spark_wrote_is_replaced_by_one_that_it_reads(spark, model, frame, tmp_path):
    frame.write.json(str(tmp_path / "out"))
    predict(model, frame, output=str(tmp_path / "out"), overwrite=True)
    assert sorted(spark.read.parquet(str(tmp_path / "out")).collect()) == model.transform(frame).collect()


def test_remote_csv_is_a_folder_of_parts(model, frame, remote, tmp_path):
    for _ in range(2):
        assert predict(model, frame, output=f"{remote}/out.csv.gz", overwrite=True)["documents"] == len(TEXTS)
    rows = []
    for part in sorted(tmp_path.glob("out.csv.gz/part-*.csv.gz")):
        with gzip.open(part, "rt", encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    assert [row["text"] for row in rows] == [*TEXTS[:-2], f"'{TEXTS[-2]}", ""]
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv.gz"]


def test_remote_shards_are_filtered_byte_for_byte(spark, model, remote, tmp_path):
    lines = [f'{{"n": {at}.50, "text": {json.dumps(text)}}}' for at, text in enumerate(TEXTS)]
    (tmp_path / "in").mkdir()
    for name, shard in {"a": lines[:5], "b": lines[5:]}.items():
        (tmp_path / f"in/{name}.jsonl").write_text("\n".join(shard))
    corpus = read_corpus(SparkEngine(spark), [f"{remote}/in"], InputSettings(), labelled=False)
    output = OutputSettings(f"{remote}/out", "jsonl", compression="zstd")
    summary = SparkBackend(corpus.engine, output, None).predict(model, corpus, PredictSettings(keep="a>0.5"), [])
    parts = [pa.input_stream(part).read().decode() for part in sorted(tmp_path.glob("out/part-*.jsonl.zst"))]
    kept = [line for line, chances in zip(lines, model.predict_proba(TEXTS), strict=True) if chances[0] > 0.5]
    assert [line[: line.index(',"prediction"')] + "}" for line in "".join(parts).splitlines()] == kept
    assert len(parts) == 2 and summary["kept"] == len(kept) > 0
