"""The functions that run a model over a corpus. `**reading` takes the keywords of `nbspark.read`."""

import os
from collections.abc import Sequence
from typing import Any

from nbspark.api.call import Call, Docs, PathName, Session
from nbspark.errors import InputError, QualityError
from nbspark.model.classifier import Classifier
from nbspark.options.evaluation import EvaluateSettings
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.spark.failures import explained
from nbspark.workflows import evaluating, predicting, stored


@explained()
def evaluate(
    model: Classifier | PathName,
    docs: Docs | None = None,
    *,
    report: PathName | None = None,
    min_accuracy: float = 0.0,
    version: int | None = None,
    spark: Session = None,
    **reading: Any,
) -> dict[str, Any]:
    """The figures that `nbspark evaluate --json` prints. Below `min_accuracy` it raises QualityError."""
    call = Call(locals())
    settings = call.settings(EvaluateSettings)
    classifier = _classifier(call, model, version)
    corpus = call.corpus()
    try:
        return evaluating.evaluate(classifier, corpus, settings, call.protected()) | call.summary
    except QualityError as error:
        error.figures |= call.summary
        raise


@explained()
def predict(
    model: Classifier | PathName,
    docs: Docs | None = None,
    output: PathName | None = None,
    *,
    output_format: str | None = None,
    output_table: str | None = None,
    compression: str | None = None,
    overwrite: bool = False,
    top_labels: int | None = None,
    threshold: float = 0.0,
    probabilities: bool = False,
    keep: str | Sequence[str] = (),
    prefix: str = "",
    version: int | None = None,
    spark: Session = None,
    **reading: Any,
) -> dict[str, Any]:
    """Write every row with its prediction, and return what `nbspark predict --json` prints."""
    call = Call(locals())
    settings = call.settings(PredictSettings)
    destination = call.settings(OutputSettings)
    if destination.output is None and destination.output_table is None:
        raise InputError("--output or --output-table is required.")
    classifier = _classifier(call, model, version)
    predicting.check_prediction(classifier, settings)
    call.backend.check_output(call.protected())  # before the long work, and again once the files are listed
    corpus = call.corpus(labelled=False)
    return call.backend.predict(classifier, corpus, settings, call.protected()) | call.summary


def _classifier(call: Call, model: Classifier | PathName, version: int | None) -> Classifier:
    if isinstance(model, Classifier):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"The first argument must be a model or its path, not {type(model).__name__}.")
    return stored.load(call.engine.locate(model), version)[0]
