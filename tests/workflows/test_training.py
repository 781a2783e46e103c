import datetime

import numpy as np
import pytest
import reference
from chispa import assert_df_equality
from pyspark.sql import functions as F
from reference import QUERY, TEXTBOOK, frame, table

import nbspark
from nbspark.errors import InputError
from nbspark.spark.compat import is_connect

core = pytest.mark.core
ROWS, TESTS = reference.corpus(400), reference.corpus(150, seed=1)
TEXTS = [text for _, text in TESTS]


@pytest.fixture(scope="module")
def model(spark):
    return nbspark.train(frame(spark, ROWS))


@core
def test_counts(spark):
    expected = [(*pair, *counts) for pair, counts in reference.pair_counts(ROWS, ngrams=2).items()]
    expected = spark.createDataFrame(expected, "term string, label string, documents bigint, occurrences bigint")
    found = nbspark.count(frame(spark, [*ROWS, (None, "no label"), ("a", None)]), ngrams=2)
    assert_df_equality(found, expected, ignore_row_order=True)


def test_the_textbook_needs_no_settings(engine):
    model = nbspark.train(table([*TEXTBOOK, (None, "x"), ("", "y")]), spark=engine)
    assert model.predict_proba([QUERY])[0, 0] == pytest.approx(0.68976, abs=5e-6)
    assert model.summary["unlabelled"] == 2 and "too few" in model.summary["notes"][0]


@pytest.mark.parametrize(
    "options", [{"min_docs": 2}, {"select": "mi"}, {"select": "chi2", "top": 90, "variant": "bernoulli"}]
)
def test_one_partition_or_seven_with_some_empty(spark, options):
    docs = frame(spark, ROWS)
    one, seven = (nbspark.train(split, **options) for split in (docs.coalesce(1), docs.repartition(7, "label")))
    assert one.summary == seven.summary and one.terms == seven.terms
    assert np.array_equal(one.predict_proba(TEXTS), seven.predict_proba(TEXTS))
    settings = {name: one.summary["settings"][name] for name in ("variant", "alpha", "min_docs", "select", "top")}
    assert one.terms == reference.local_model(ROWS, **settings).terms


@core
def test_transform_keeps_rows_and_columns_and_equals_local_scoring(spark, model):
    docs = spark.createDataFrame(
        [(at, at, text) for at, text in enumerate([*TEXTS, None, "", "zzqx"])], ["a.b", "a.b", "text"]
    )
    rows = sorted(model.transform(docs, top_labels=2, probabilities=True, threshold=0.6).collect())
    expected = model.predict_proba([row.text for row in rows])
    assert rows[0].__fields__ == [
        "a.b",
        "a.b",
        "text",
        "prediction",
        "probability",
        "known_terms",
        "top_labels",
        "probabilities",
    ]
    assert [row.known_terms for row in rows[-3:]] == [0, 0, 0]
    for row, probabilities in zip(rows, expected, strict=True):
        best = [model.labels[at] for at in np.argsort(-probabilities, kind="stable")[:2]]
        assert (
            row.prediction == (best[0] if probabilities.max() >= 0.6 else None)
            and row.probability == probabilities.max()
        )
        assert [top.label for top in row.top_labels] == best
        assert row.probabilities == dict(zip(model.labels, probabilities, strict=True))


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        pytest.param("int", [1, 2, 4, 10], marks=core),
        ("double", [0.5, 2.0]),
        ("boolean", [False, True]),
        ("date", [datetime.date(2020, 1, d) for d in (1, 2)]),
    ],
)
def test_labels_keep_their_values_and_type(spark, kind, labels):
    docs = frame(spark, [(label, f"word{at}") for at, label in enumerate(labels)], kind)
    model = nbspark.train(docs)
    model.register(spark, "classify")
    scored = model.transform(docs).withColumn("sql", F.expr("classify(text)"))
    assert model.labels == labels and {dict(scored.dtypes)[name] for name in ("prediction", "sql")} == {kind}
    assert [(row.prediction, row.sql) for row in scored.collect()] == list(zip(labels, labels, strict=True))


def test_arrays_of_tokens(spark):
    docs = spark.createDataFrame(
        [("a", ["New York", None]), ("b", ["york"]), ("b", None)], "label string, text array<string>"
    )
    model = nbspark.train(docs)
    assert model.terms == ["New York", "york"] and model.predict([["york"], ["New York"] * 3]) == ["b", "a"]
    assert [row.known_terms for row in model.transform(docs).collect()] == [1, 1, 0]


def test_rank(spark, tmp_path):
    rows = [("x", "aa" + " bb" * (n < 3)) for n in range(10)] + [("y", "aa" if n < 5 else "cc cc") for n in range(10)]
    first, second, _ = nbspark.rank(frame(spark, rows), by="chi2", top=5).collect()
    assert first.asDict() == pytest.approx(
        {"term": "aa", "score": 20 / 3, "documents": 15, "occurrences": 15, "p_value": 0.009823}, abs=1e-6
    )
    assert (second.term, second.occurrences) == ("cc", 10)
    nbspark.train(frame(spark, rows), model=tmp_path / "m", select="mi", top=1)
    each = nbspark.rank(model=tmp_path / "m", by="mi", per_class=True, spark=spark).collect()
    assert [(row.label, row.term, row.class_documents) for row in each] == [
        ("x", "aa", 10),
        ("x", "bb", 3),
        ("y", "cc", 5),
    ]


@core
def test_a_model_saves_after_its_corpus_is_gone(spark, tmp_path):
    path = str(tmp_path / "docs")
    frame(spark, ROWS).write.parquet(path)
    model = nbspark.train(spark.read.parquet(path))
    frame(spark, TEXTBOOK).write.mode("overwrite").parquet(path)
    model.save(tmp_path / "模型 [1]")
    assert np.array_equal(nbspark.load(tmp_path / "模型 [1]").predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert nbspark.refit(tmp_path / "模型 [1]", spark=spark).terms == model.terms


@core
def test_streams(spark, model, tmp_path):
    frame(spark, TESTS).write.parquet(str(tmp_path / "in"))
    stream = spark.readStream.schema("label string, text string").parquet(str(tmp_path / "in"))
    writer = model.transform(stream).writeStream.option("checkpointLocation", str(tmp_path / "state"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out")).awaitTermination()
    found = {row.text: row.prediction for row in spark.read.parquet(str(tmp_path / "out")).collect()}
    assert found == dict(zip(TEXTS, model.predict(TEXTS), strict=True))


def test_calibration_changes_no_prediction():
    model = nbspark.train(table(ROWS), refine=False)
    settings = model.metadata.settings
    raw = nbspark.train(table(ROWS), variant=settings.variant, alpha=settings.alpha, calibrate=False)
    assert model.metadata.calibration and raw.predict(TEXTS) == model.predict(TEXTS)
    assert np.array_equal(raw.predict_proba(TEXTS).argmax(axis=1), model.predict_proba(TEXTS).argmax(axis=1))


def test_training_leaves_the_session_as_it_was_and_stores_no_document(spark, tmp_path):
    if is_connect(spark):
        pytest.skip("looks into the JVM")
    before = set(spark.sparkContext._jsc.getPersistentRDDs()), spark.sql("SET").collect()
    nbspark.train(frame(spark, ROWS), model=tmp_path)
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= before[0] and spark.sql("SET").collect() == before[1]
    shards = nbspark.load(tmp_path).stored.manifest.counts.shards  # samples travel under the numbers past these
    assert spark.read.parquet(str(next(tmp_path.glob("data/*/counts")))).agg(F.max("shard")).first()[0] < shards


def test_typed_labels_merge(spark, tmp_path):
    (tmp_path / "a.csv").write_text("label,text\nSpam,win\nspam ,win\nspam,cash\nham,lunch\n")
    model = nbspark.train(nbspark.read(spark, tmp_path / "a.csv"))
    assert (model.summary["classes"], model.summary["merged_labels"]) == ({"ham": 1, "spam": 3}, {"Spam": "spam"})
    assert model.likelihood("win")["spam"] == pytest.approx(3 / 6)
    assert len(nbspark.train(nbspark.read(spark, tmp_path / "a.csv", exact_labels=True)).labels) == 3


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (TEXTBOOK, {"text_col": "txt"}, "Column 'txt' not found. The input has: label, text"),
        (TEXTBOOK, {"aplha": 1}, "Did you mean 'alpha'"),
        (TEXTBOOK, {"min_docs": 9}, "no terms"),
        (TEXTBOOK, {"priors": {"china": 1, "japan": 1}}, "--priors names japan"),
        ([], {}, "no documents"),
        ([(None, "x")], {}, "No row has a label"),
        (TEXTBOOK[:3], {}, "two classes"),
        ([(str(n), "x") for n in range(200)], {}, "wrong column"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        nbspark.train(table(rows) if rows else table(TEXTBOOK)[:0], model=tmp_path / "m", **options)
    assert not (tmp_path / "m").exists()


@core
def test_a_workers_error_arrives_as_one_line(spark):
    docs = spark.sql("SELECT 'a' AS label, CAST(X'ffe4' AS STRING) AS text")
    with pytest.raises(InputError, match=r"^A text or label is not valid UTF-8[^\n]*$"):
        nbspark.train(docs)


def test_a_name_clash_has_a_remedy(spark, model):
    docs = frame(spark, TESTS).withColumnRenamed("label", "Prediction")
    with pytest.raises(InputError, match="--prefix"):
        model.transform(docs)
    assert model.transform(docs, prefix="nb_").columns[2:] == ["nb_prediction", "nb_probability", "nb_known_terms"]
