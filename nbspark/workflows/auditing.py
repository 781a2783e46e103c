"""Find the rows whose labels are most probably wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.documents import Documents
from nbspark.engine.seam import Batches
from nbspark.errors import TooLargeError
from nbspark.evaluation.outcomes import Outcomes, blocks
from nbspark.inputs.corpus import Corpus
from nbspark.labels.classes import Classes
from nbspark.labels.spelling import LabelType
from nbspark.model.metadata import ModelMetadata
from nbspark.options.evaluation import AuditSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.text.strings import offsets_from
from nbspark.workflows.counting import counting
from nbspark.workflows.cross_fitting import FOLDS, FoldModels, copy_keys, fit_folds, folds_of

ADDED_COLUMNS = ("suggested_label", "suggested_probability", "label_probability")


class _Suspects(NamedTuple):
    rows: pa.Table  # the input's columns, and then ADDED_COLUMNS
    keys: np.ndarray  # hashes of the texts, so that the order of equally doubtful rows does not depend on the engine

    @classmethod
    def worst(cls, parts: Iterable[_Suspects | None], top: int) -> _Suspects | None:
        """Memory follows `top`, however many parts there are."""
        held: list[_Suspects] = []
        waiting = 0
        for part in filter(None, parts):
            held.append(part)
            waiting += part.keys.size
            if waiting > 2 * top:
                held = [cls._cut_down(held, top)]
                waiting = top
        return cls._cut_down(held, top) if held else None

    @classmethod
    def _cut_down(cls, parts: list[_Suspects], top: int) -> _Suspects:
        rows = pa.concat_tables([part.rows for part in parts])
        keys = np.concatenate([part.keys for part in parts])
        order = np.lexsort((keys, rows.columns[-1].to_numpy()))[:top]
        return cls(rows.take(order), keys[order])


def audit(corpus: Corpus, tokens: TokenSettings, settings: AuditSettings) -> pa.Table:
    """The rows whose labels are least probable, among those that a model which has not seen them labels otherwise."""
    metadata = _choose_model(corpus, tokens)
    get_models = corpus.engine.share(fit_folds(corpus, metadata))
    layout, classes, label_type = corpus.layout, metadata.classes, corpus.label_type
    rows = corpus.rows()
    added = _added_fields(rows.schema.names, classes)

    def find(batches: Batches) -> Iterator[_Suspects]:
        for batch in batches:
            for block in blocks(batch, len(classes.names)):
                for at, columns, keys in _find_suspects(
                    get_models(), layout.documents_of(block), label_type, settings.top
                ):
                    suspects = block.take(at)
                    schema = pa.schema([*suspects.schema, *added])
                    yield _Suspects(pa.Table.from_arrays([*suspects.columns, *columns], schema=schema), keys)

    worst = rows.reduce(
        lambda batches: _Suspects.worst(find(batches), settings.top),
        lambda parts: _Suspects.worst(parts, settings.top),
    )
    return worst.rows if worst else pa.schema([*rows.schema, *added]).empty_table()


def _choose_model(corpus: Corpus, tokens: TokenSettings) -> ModelMetadata:
    """Choose and calibrate naive Bayes as `train` does. Rare terms are dropped until every fold's model fits.

    Selecting terms by their labels instead would let a row vouch for itself.
    """
    limits = LimitSettings(max_model_mb=max(corpus.engine.model_memory // FOLDS >> 20, 1))
    # Asking for priors rules out the complement variants. They find the best class well, but not how unlikely the
    # others are, and that is what ranks the rows.
    settings = ModelSettings(priors="empirical", refine=False)
    with counting(corpus, tokens, sample_for=settings) as counted:
        while True:
            try:
                return counted.fit(settings, limits).classifier.metadata
            except TooLargeError:
                settings = replace(settings, min_docs=2 * settings.min_docs)


def _find_suspects(
    models: FoldModels, batch: pa.RecordBatch, label_type: LabelType, top: int
) -> Iterator[tuple[np.ndarray, list[pa.Array], np.ndarray]]:
    """For each fold of a batch: the positions of its worst suspects, their added columns, and their keys."""
    classifiers = models.classifiers
    documents = Documents.of(batch, classifiers[0].tokenizer, label_type)
    keys = copy_keys(documents.texts)
    folds = folds_of(keys, len(classifiers))
    is_judged = (np.diff(documents.label_offsets) > 0) | classifiers[0].is_multilabel
    for fold, classifier in enumerate(classifiers):
        own = np.flatnonzero((folds == fold) & is_judged)
        if not own.size or not classifier.metadata.classes.sizes.any():
            continue
        outcomes = Outcomes.of(classifier, _take(documents, own), label_type)
        of_label = _label_probabilities(outcomes)
        wrong = np.flatnonzero(~outcomes.is_right)
        worst = wrong[np.lexsort((keys[own[wrong]], of_label[wrong]))[:top]]
        columns = [*_suggestions(outcomes, worst, classifier.metadata.classes), pa.array(of_label[worst])]
        yield documents.rows[own[worst]], columns, keys[own[worst]]


def _take(documents: Documents, rows: np.ndarray) -> Documents:
    texts, labels = documents.texts.take(rows), documents.labels.take(rows)
    return replace(documents, texts=texts, labels=labels, weights=documents.weights[rows], rows=documents.rows[rows])


def _label_probabilities(outcomes: Outcomes) -> np.ndarray:
    """The probability of each document's label. With several, that of the least likely presence or absence."""
    if outcomes.is_multilabel:
        return outcomes.truth_probabilities.min(axis=1)
    return outcomes.probabilities[outcomes.has_class]


def _suggestions(outcomes: Outcomes, rows: np.ndarray, classes: Classes) -> tuple[pa.Array, pa.Array]:
    """The predicted label of these rows and its probability, or lists of both."""
    decisions = outcomes.decisions[rows]
    if not outcomes.is_multilabel:
        return classes.array.take(decisions), pa.array(outcomes.probabilities[rows, decisions])
    offsets = offsets_from(decisions.sum(axis=1)).astype(np.int32)
    labels = classes.array.take(np.nonzero(decisions)[1])
    probabilities = pa.array(outcomes.probabilities[rows][decisions])
    return pa.ListArray.from_arrays(offsets, labels), pa.ListArray.from_arrays(offsets, probabilities)


def _added_fields(taken: list[str], classes: Classes) -> list[pa.Field]:
    """Where the input has one of the names already, as an earlier audit's output does, all get a prefix."""
    names = list(ADDED_COLUMNS)
    while set(names) & {name.lower() for name in taken}:
        names = [f"audit_{name}" for name in names]
    suggested = [classes.array.type, pa.float64()]
    if classes.is_multilabel:
        suggested = [pa.list_(kind) for kind in suggested]
    return [pa.field(name, kind) for name, kind in zip(names, [*suggested, pa.float64()], strict=True)]
