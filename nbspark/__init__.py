"""Naive Bayes text classification and feature selection, on a laptop or on Apache Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from nbspark.api.model import Model as Model
    from nbspark.api.scoring import evaluate as evaluate
    from nbspark.api.scoring import predict as predict
    from nbspark.api.stored import export as export
    from nbspark.api.stored import inspect as inspect
    from nbspark.api.stored import load as load
    from nbspark.api.stored import prune as prune
    from nbspark.api.tables import audit as audit
    from nbspark.api.tables import count as count
    from nbspark.api.tables import rank as rank
    from nbspark.api.tables import read as read
    from nbspark.api.training import merge as merge
    from nbspark.api.training import refit as refit
    from nbspark.api.training import train as train
    from nbspark.api.training import update as update
    from nbspark.errors import InputError as InputError
    from nbspark.errors import NbsparkError as NbsparkError
    from nbspark.errors import QualityError as QualityError
    from nbspark.spark.session import session as session

# Each name is imported on first use, so that `nbspark --help` is quick.
_PUBLIC = {
    "errors": ("InputError", "NbsparkError", "QualityError"),
    "api.model": ("Model",),
    "api.training": ("train", "update", "merge", "refit"),
    "api.scoring": ("evaluate", "predict"),
    "api.tables": ("read", "count", "rank", "audit"),
    "api.stored": ("load", "inspect", "export", "prune"),
    "spark.session": ("session",),
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nbspark' has no attribute '{name}'")
    return getattr(import_module(f"nbspark.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
