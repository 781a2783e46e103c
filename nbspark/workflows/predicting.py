"""Predictions written out, with the summary that a scheduler watches."""

from typing import Any

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from nbspark.model.classifier import Model
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.spark.corpus import Corpus, column
from nbspark.spark.failures import explained
from nbspark.spark.scoring import TOKENS, predictions
from nbspark.spark.writing import write


@explained()
def predict_to(model: Model, corpus: Corpus, settings: PredictSettings, output: OutputSettings) -> dict[str, Any]:
    label, known = column(settings.prefix + "prediction"), column(settings.prefix + "known_terms")
    tokens = Observation()  # may count a retried task twice, which is fine for a ratio but not for the documents
    scored = predictions(model, corpus, settings).observe(
        tokens, F.sum(known).alias("known"), F.sum(TOKENS).alias("all")
    )

    def count_labels(written: DataFrame) -> dict[str | None, int]:
        return {row[0]: row[1] for row in written.groupBy(label.cast("string")).count().collect()}

    counts = write(scored.drop(TOKENS), output, summarize=count_labels) or {}
    sums = tokens.get if counts else {}
    return {
        "documents": sum(counts.values()),
        "predictions": {name: counts[name] for name in model.metadata.classes.names if name in counts},
        "below_threshold": counts.get(None, 0),
        "unknown_token_share": 1 - sums["known"] / sums["all"] if sums.get("all") else 0.0,
        "output": output.output or output.output_table,
    } | corpus.notes()
