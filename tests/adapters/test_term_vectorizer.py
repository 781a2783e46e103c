from collections import Counter

import numpy as np
import pytest
import reference
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from reference import frame
from scipy.stats import chi2_contingency

from nbspark.ml import TermVectorizer

ROWS = reference.corpus(200, labels=(0, 1, 2))


@pytest.mark.core
def test_the_vectors_count_the_terms_that_scipy_picks(spark, tmp_path):
    sizes, counts = np.bincount([label for label, _ in ROWS]), reference.pair_counts(ROWS)

    def statistic(term):
        holding = np.array([counts.get((term, label), [0])[0] for label in range(3)])
        return round(chi2_contingency([holding, sizes - holding], correction=False)[0], 9)

    fitted = TermVectorizer(top=25).fit(frame(spark, ROWS, "int"))
    assert fitted.vocabulary == sorted({term for term, _ in counts}, key=lambda term: (-statistic(term), term))[:25]
    frame(spark, [*ROWS, (0, None), (0, "zzqx")], "int").toDF("a.b", "text").write.parquet(str(tmp_path / "docs"))
    vectors = fitted.transform(spark.read.parquet(str(tmp_path / "docs")))
    assert vectors.columns == ["a.b", "text", "features"]
    assert vectors.schema["features"].metadata == {"ml_attr": {"num_attrs": 25}}
    rows = vectors.collect()
    assert len(rows) == len(ROWS) + 2
    for row in rows:
        occurrences = Counter(reference.tokens(row.text or ""))
        assert row.features.toArray().tolist() == [occurrences[term] for term in fitted.vocabulary]


def test_several_text_columns_and_nested_ones_make_one_vector(spark):
    rows = [(0, "red", ("red apple",)), (1, None, ("green",)), (1, "pear", None)]
    docs = spark.createDataFrame(rows, "label int, title string, page struct<body: string>").coalesce(1)
    fitted = TermVectorizer(select="none", textCol=["title", "page.body"]).fit(docs)
    found = fitted.transform(docs).collect()
    assert fitted.vocabulary == ["apple", "green", "pear", "red"]
    assert [tuple(row[:3]) for row in found] == rows
    assert [row.features.toArray().tolist() for row in found] == [[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 0]]


def test_a_pipeline_before_an_mllib_model_is_saved_and_loaded(spark, tmp_path):
    docs = frame(spark, ROWS, "int").coalesce(1)
    vectorizer = TermVectorizer(select="mi", top=40, ngrams=2, stopWords=["w1"], binary=True).setOutputCol("terms")
    Pipeline(stages=[vectorizer, LogisticRegression(featuresCol="terms", maxIter=3)]).save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(docs)
    fitted.save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    rows = loaded.transform(docs).collect()
    assert rows == fitted.transform(docs).collect() and max(row.terms.toArray().max() for row in rows) == 1
    assert loaded.stages[0].tokens == fitted.stages[0].tokens and "w1" not in loaded.stages[0].vocabulary
    assert np.mean([row.prediction == row.label for row in rows]) > 0.6
