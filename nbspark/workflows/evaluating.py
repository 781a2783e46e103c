"""Evaluate a model on labelled documents, and write reports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.engine.seam import Batches
from nbspark.errors import InputError, QualityError
from nbspark.evaluation.figures import Evaluation
from nbspark.evaluation.mistakes import Mistake
from nbspark.evaluation.outcomes import Labels, Outcomes
from nbspark.evaluation.totals import EvaluationTotals
from nbspark.files.locations import Location, replace_file
from nbspark.inputs.corpus import Corpus
from nbspark.model.classifier import Classifier
from nbspark.options.evaluation import EvaluateSettings
from nbspark.outputs.guards import check_target
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.assessing import HeldOut
from nbspark.tuning.folds import MIN_TEXTS
from nbspark.workflows.measuring import measure
lazy from nbspark.evaluation.report import render


def evaluate(
    classifier: Classifier, corpus: Corpus, settings: EvaluateSettings, protected: Sequence[Location] = ()
) -> dict[str, Any]:
    """The figures that `nbspark evaluate --json` prints. Below `min_accuracy` it raises QualityError."""
    target = report_target(corpus, settings.report, protected) if settings.report else None
    evaluation = measure(classifier, corpus, keeps_mistakes=target is not None)
    figures = evaluation.to_json() | corpus.notes()
    if target:
        _write_report(classifier, evaluation, target, is_held_out=False)
    if figures["accuracy"] < settings.min_accuracy:
        raise QualityError(
            f"Accuracy is {figures['accuracy']:.4f}, below --min-accuracy {settings.min_accuracy:g}.", figures
        )
    return figures


def report_target(corpus: Corpus, path: str, protected: Sequence[Location] = ()) -> Location:
    """Where a report goes. It may replace an earlier one, but nothing that the run reads."""
    reads = [*corpus.files, *protected]
    return check_target(corpus.engine.locate(path), reads, overwrite=True, flag="--report", is_file=True)


def write_held_out_report(classifier: Classifier, held_out: HeldOut | None, target: Location, corpus: Corpus) -> None:
    """The report of the predictions that training made for documents that it held out of `corpus`."""
    if held_out is None:
        raise InputError(
            f"--report needs at least {MIN_TEXTS} different documents, to hold some out. "
            "Train without it, and then run evaluate --report on other documents."
        )
    classes = classifier.metadata.classes
    outcomes = Outcomes(
        held_out.texts,
        Labels.of(held_out.labels, classes, classes.label_type),
        np.asarray(held_out.weights, np.float64),
        held_out.probabilities,
        held_out.decisions,
        origins=pa.array(np.arange(len(held_out.texts))).cast(pa.string()),  # until the true ones are looked up
    )
    totals = EvaluationTotals(len(classes.names), keeps_mistakes=True)
    totals.add(outcomes)
    totals.documents = round(outcomes.weights.sum())  # the sample has one row for all the copies of a document
    texts = held_out.texts.take(np.array([int(mistake.origin) for mistake in totals.mistakes], np.int64))
    totals.mistakes = _with_origins(totals.mistakes, texts, corpus, classifier)
    thresholds = totals.positives.thresholds()
    curves = thresholds.curves(thresholds.weigh([outcomes.for_curves]))
    _write_report(classifier, Evaluation(totals, curves, classes, classes.label_type), target, is_held_out=True)


def _with_origins(mistakes: list[Mistake], texts: pa.Array, corpus: Corpus, classifier: Classifier) -> list[Mistake]:
    """The sample does not say where its documents came from, so look for these few texts in the corpus."""
    tokens = classifier.metadata.tokens
    wanted = texts.cast(pa.large_string())

    def search(batches: Batches) -> dict[int, str]:
        tokenizer = Tokenizer(tokens)
        origins: dict[int, str] = {}
        for batch in batches:
            rows = pc.index_in(wanted, tokenizer.prepared(batch.column("text")).cast(pa.large_string()))
            found = batch.column("origin").take(rows).to_pylist()
            origins = {at: origin for at, origin in enumerate(found) if origin} | origins
        return origins

    origins = corpus.documents(origin=True).reduce(
        search, lambda parts: {at: origin for part in reversed(list(parts)) for at, origin in part.items()}
    )
    return [mistake._replace(origin=origins.get(at, "")) for at, mistake in enumerate(mistakes)]


def _write_report(classifier: Classifier, evaluation: Evaluation, target: Location, is_held_out: bool) -> None:
    replace_file(target, render(classifier, evaluation, is_held_out).encode())
