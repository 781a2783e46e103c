"""Naive Bayes text classification and feature selection, on a laptop or on Apache Spark."""

# Each name is imported on first use, so that `nbspark --help` is quick.
lazy from nbspark.api.model import Model
lazy from nbspark.api.scoring import evaluate, predict
lazy from nbspark.api.stored import export, inspect, load, prune
lazy from nbspark.api.tables import audit, count, rank, read
lazy from nbspark.api.training import merge, refit, train, update
lazy from nbspark.errors import InputError, NbsparkError, QualityError
lazy from nbspark.spark.session import session

__version__ = "0.2.0"
__all__ = [
    "InputError", "Model", "NbsparkError", "QualityError", "audit", "count", "evaluate", "export", "inspect", "load",
    "merge", "predict", "prune", "rank", "read", "refit", "session", "train", "update",
]  # fmt: skip
