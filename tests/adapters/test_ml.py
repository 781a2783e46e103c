import json
import shutil
import sys

import numpy as np
import pytest
import reference
from processes import ROOT, run
from pyspark.ml import Pipeline
from pyspark.ml.evaluation import (
    BinaryClassificationEvaluator,
    MulticlassClassificationEvaluator,
    MultilabelClassificationEvaluator,
)
from pyspark.ml.feature import StringIndexer
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import functions as F
from reference import frame
from sklearn import metrics

from nbspark.ml import NaiveBayesClassifier, NaiveBayesModel

ROWS = reference.corpus(200, labels=(0, 1))
LOAD = """
import json, sys
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
rows = PipelineModel.load(sys.argv[1]).transform(spark.read.parquet(sys.argv[2])).collect()
print(json.dumps([row.guess for row in rows]))
"""


@pytest.mark.core
def test_the_stock_evaluators(spark):
    docs, (truth, texts) = frame(spark, ROWS, "int"), zip(*ROWS, strict=True)
    fitted = NaiveBayesClassifier(variant="bernoulli").setMinDocs(2).fit(docs)
    scored, probabilities = fitted.transform(docs), fitted.model.predict_proba(texts)
    assert (
        scored.columns == ["label", "text", "rawPrediction", "probability", "prediction"] and fitted.getMinDocs() == 2
    )
    accuracy, loss = (
        MulticlassClassificationEvaluator(metricName=name).evaluate(scored) for name in ("accuracy", "logLoss")
    )
    assert accuracy == pytest.approx(metrics.accuracy_score(truth, fitted.model.predict(texts)))
    assert loss == pytest.approx(metrics.log_loss(truth, probabilities))
    assert BinaryClassificationEvaluator().evaluate(scored) == pytest.approx(
        metrics.roc_auc_score(truth, probabilities[:, 1])
    )
    assert "other" in fitted.transform(docs, {fitted.predictionCol: "other"}).columns


def test_a_grid_reads_each_document_once(spark, tmp_path):
    @F.udf("string")
    def logged(text):
        with open(tmp_path / "reads", "a") as file:
            file.write("x")
        return text

    bayes = NaiveBayesClassifier(calibrate=False)
    grid = ParamGridBuilder().addGrid(bayes.alpha, [0.1, 1.0]).addGrid(bayes.variant, ["binary", "bernoulli"]).build()
    models = dict(bayes.fitMultiple(frame(spark, ROWS, "int").withColumn("text", logged("text")), grid))
    assert len((tmp_path / "reads").read_text()) == len(ROWS)
    assert [models[at].model.metadata.settings.alpha for at in range(4)] == [params[bayes.alpha] for params in grid]


def test_cross_validation(spark):
    bayes = NaiveBayesClassifier(variant="multinomial", calibrate=False)
    grid, evaluator = ParamGridBuilder().addGrid(bayes.alpha, [1e6, 1.0]).build(), MulticlassClassificationEvaluator()
    validator = CrossValidator(
        estimator=bayes, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, parallelism=2, seed=0
    )
    assert validator.fit(frame(spark, ROWS, "int")).bestModel.getAlpha() == 1.0


def test_a_saved_pipeline_loads_in_a_new_process(spark, tmp_path):
    frame(spark, reference.corpus(120)).coalesce(1).write.parquet(str(tmp_path / "docs"))
    docs, bayes = (
        spark.read.parquet(str(tmp_path / "docs")),
        NaiveBayesClassifier(labelCol="y", predictionCol="guess", ngrams=2),
    )
    Pipeline(stages=[StringIndexer(inputCol="label", outputCol="y"), bayes]).save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(docs)
    fitted.write().overwrite().save(str(tmp_path / "fitted"))
    done = run("-c", LOAD, tmp_path / "fitted", tmp_path / "docs", program=[sys.executable])
    assert json.loads(done.stdout) == [row.guess for row in fitted.transform(docs).collect()], done.stderr
    assert fitted.stages[1].model.metadata.tokens.ngrams == 2


def test_several_labels_suit_the_stock_evaluator(spark):
    rows = [([0.0], "red", 1.0), ([1.0], "round", 2.0), ([0.0, 1.0], "red round", 0.5)] * 5
    docs = spark.createDataFrame(rows, "label array<double>, text string, w double")
    fitted = NaiveBayesClassifier(weightCol="w").fit(docs)
    assert fitted.model.is_multilabel
    assert MultilabelClassificationEvaluator(metricName="microF1Measure").evaluate(fitted.transform(docs)) == 1


def test_a_refined_model_scores_as_it_does_without_spark(spark, tmp_path):
    NaiveBayesClassifier(refine=True).fit(frame(spark, ROWS, "int")).save(str(tmp_path / "stage"))
    loaded = NaiveBayesModel.load(str(tmp_path / "stage"))
    assert loaded.model.summary["refined"]
    found = [row.probability for row in loaded.transform(frame(spark, ROWS, "int")).collect()]
    np.testing.assert_allclose(found, loaded.model.predict_proba([text for _, text in ROWS]))


def test_a_stage_that_holds_a_format_1_model_scores_as_before(spark, tmp_path):
    fixture = ROOT / "tests/fixtures/format-1"
    expected = json.loads((fixture / "expected.json").read_text("utf-8"))
    metadata = {
        "class": "nbspark.ml.NaiveBayesModel",
        "sparkVersion": "4.0.0",
        "uid": "NaiveBayesClassifier_0",
        "paramMap": {"textCol": "body", "alpha": 1.0},
        "defaultParamMap": {"textCol": "text", "probabilityCol": "probability"},
    }
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/part-00000").write_text(json.dumps(metadata))
    shutil.copy(fixture / "exported.nbspark", tmp_path / "weights.parquet")
    docs = spark.createDataFrame([(text,) for text in expected["texts"]], "body string")
    rows = NaiveBayesModel.load(str(tmp_path)).transform(docs).collect()
    np.testing.assert_allclose([row.probability for row in rows], expected["probabilities"])
