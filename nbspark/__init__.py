"""Naive Bayes text classification and feature selection on Apache Spark."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `--help` is quick and `load` never imports pyspark.
_HOMES = {
    "InputError": "errors",
    "NbsparkError": "errors",
    "Model": "model.classifier",
    "load": "workflows.stored",
    "inspect": "workflows.stored",
    "export": "workflows.stored",
    "prune": "workflows.stored",
    "read": "spark.reading.inputs",
    "train": "workflows.training",
    "count": "workflows.ranking",
    "rank": "workflows.ranking",
    "evaluate": "workflows.evaluating",
    "update": "workflows.updating",
    "merge": "workflows.updating",
    "refit": "workflows.updating",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nbspark' has no attribute '{name}'")
    return getattr(import_module(f"nbspark.{_HOMES[name]}"), name)
