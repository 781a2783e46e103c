"""`transform` and the SQL function, against the model's own Python methods."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from pyspark.sql import functions as F

import nbspark
from nbspark.model.classifier import Classifier
from nbspark.spark import scoring

ROWS = reference.corpus(600)
TEXTS = [*(text for _, text in reference.corpus(40, seed=1)), None]


def frame_of(spark, texts):
    return spark.createDataFrame(list(enumerate(texts)), "`the.id` int, text string")


def train(labels, texts, **options):
    return nbspark.train(pa.table({"label": labels, "text": texts}), **options)


@pytest.mark.core
def test_several_labels(spark):
    labels = [[2**62 + bit for bit in range(3) if at >> bit & 1] for at in range(8)]
    texts = [" ".join(["any", *(f"w{label}" for label in own)]) for own in labels]
    model = train(labels * 30, texts * 30, variant="multinomial", alpha=1)
    model.register(spark, "tags")
    scored = model.transform(frame_of(spark, texts), probabilities=True).withColumn("sql", F.expr("tags(text)"))
    assert {dict(scored.dtypes)[name] for name in ("prediction", "sql")} == {"array<bigint>"}
    for row, expected, chances in zip(scored.collect(), model.predict(texts), model.predict_proba(texts), strict=True):
        assert row.prediction == row.sql == expected
        assert row.probabilities == dict(zip(model.labels, chances, strict=True))
        assert row.probability == [row.probabilities[label] for label in expected]


@pytest.mark.core
def test_keep_and_the_operating_point_of_a_refined_model(spark):
    model = train(*zip(*ROWS, strict=True), refine=True, positive="b", min_recall=0.95)
    model.register(spark, "decide")
    rows = model.transform(frame_of(spark, TEXTS), keep="a<0.6").withColumn("sql", F.expr("decide(text)")).collect()
    found = zip(range(len(TEXTS)), model.predict(TEXTS), model.predict_proba(TEXTS)[:, 0], strict=True)
    expected = [(at, label, label, chance) for at, label, chance in found if chance < 0.6]
    assert [(row["the.id"], row.prediction, row.sql, row.probability_a) for row in rows] == expected
    assert 0 < len(rows) < len(TEXTS)


@pytest.mark.core
def test_files_that_nbspark_read_score_like_any_frame(spark, tmp_path):
    columns = {"n": pa.array(range(len(TEXTS)), pa.uint8()), "the.body": TEXTS, "label": ["a"] * len(TEXTS)}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    model, docs = reference.local_model(ROWS), nbspark.read(spark, tmp_path / "in.parquet", text_col="the.body")
    options = {"keep": "a<0.9", "top_labels": 2, "probabilities": True, "threshold": 0.6}
    from_files, from_frame = model.transform(docs, **options), model.transform(docs.select("*"), **options)
    assert from_files.dtypes == from_frame.dtypes and from_files.collect() == from_frame.collect() != []


def test_a_long_label_beside_a_null_is_not_rounded(spark):
    model = train([2**62 + 1, 2], ["red", "blue"], variant="multinomial", alpha=1)
    scored = model.transform(frame_of(spark, ["red", "neither"]), threshold=0.6)
    assert [row.prediction for row in scored.collect()] == [2**62 + 1, None]


def test_the_models_of_one_query_are_each_unpacked_once_a_worker(spark, tmp_path):
    log = tmp_path / "unpacked"

    def unpack_and_log(packed):
        with log.open("a") as file:
            file.write("x")
        return Classifier.from_bytes(packed)

    class Logged(Classifier):
        def __reduce__(self):
            return unpack_and_log, (self.to_bytes(),)

    for alpha in (1, 2, 3):
        scoring.register(Logged(*reference.local_model(ROWS, alpha=alpha).parts), spark, f"model{alpha}")
    five_batches = spark.range(50_000, numPartitions=1).selectExpr("concat('w', id % 9) AS text")
    five_batches.selectExpr("model1(text)", "model2(text)", "model3(text)").write.format("noop").mode("append").save()
    assert len(log.read_text()) == 3
