"""Evaluation, added up on the cluster."""

from typing import Any

from pyspark.sql import DataFrame

from nbspark.errors import QualityError
from nbspark.evaluation.totals import EvaluationTotals
from nbspark.files.locations import locate, replace_file
from nbspark.model.classifier import Model
from nbspark.options.base import refuse_unknown
from nbspark.options.evaluation import EvaluateSettings
from nbspark.options.inputs import ColumnSettings
from nbspark.spark.corpus import Corpus
from nbspark.spark.failures import explained
from nbspark.spark.reducing import Batches, reduced
from nbspark.spark.scoring import on_workers


@explained()
def evaluate(model: Model, docs: DataFrame | Corpus, **options: Any) -> dict[str, Any]:
    """The figures that `nbspark evaluate --json` prints. Below `min_accuracy` it raises QualityError."""
    refuse_unknown(options, ColumnSettings, EvaluateSettings)
    corpus, settings = Corpus.of(docs, ColumnSettings.among(options)), EvaluateSettings.among(options)
    corpus.check_tokenizer(model.metadata.tokens)
    spark, source = corpus.frame.sparkSession, corpus.label_type
    get = on_workers(model, spark)

    def gather(batches: Batches) -> EvaluationTotals:
        return EvaluationTotals.total(
            EvaluationTotals.of(get(), batch["text"], batch["label"], source) for batch in batches
        )

    evidence = reduced(corpus.labelled(), gather, EvaluationTotals.total)
    figures = evidence.figures(model.metadata.classes, source) | corpus.notes()
    if settings.report:
        from nbspark.evaluation.report import render

        replace_file(locate(settings.report, spark), render(model, figures, evidence).encode())
    if figures["accuracy"] < settings.min_accuracy:
        raise QualityError(
            f"Accuracy is {figures['accuracy']:.4f}, below --min-accuracy {settings.min_accuracy:g}.", figures
        )
    return figures
