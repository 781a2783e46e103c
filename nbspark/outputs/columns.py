"""The columns that predictions add. Files, tables, `transform` and SQL all get them from here."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.inputs.columns import already_in_input
from nbspark.model.classifier import Classifier, Scored
from nbspark.model.decisions import likeliest_first
from nbspark.options.outputs import PredictSettings
from nbspark.text.strings import offsets_from

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


class Predictions(NamedTuple):
    """What the model makes of a batch of documents."""

    columns: list[pa.Array]  # as in `PredictionColumns.schema`
    is_kept: np.ndarray  # bool[documents]: whether it passes --keep
    predicted: np.ndarray  # the class number of every label that was given
    below_threshold: int  # the documents that --threshold left with no label
    known_tokens: int
    tokens: int


class PredictionColumns:
    """The names and types of the new columns, and how to compute them. It is small: it does not hold the model."""

    def __init__(self, classifier: Classifier, settings: PredictSettings, labels: pa.Array | None = None) -> None:
        """`labels` stands in for the classes' own values."""
        classes = classifier.metadata.classes
        conditions = settings.conditions()
        spellings = [condition.label for condition in conditions]
        classes.refuse_unknown(spellings, "--keep")
        self.settings = settings
        self.labels = classes.array if labels is None else labels
        self._conditions = list(zip(classes.match(spellings), conditions, strict=True))
        self._kept_classes = list(dict.fromkeys(number for number, _ in self._conditions))

        label, probability = self.labels.type, pa.float64()
        fields = [
            ("prediction", pa.list_(label) if classifier.is_multilabel else label),
            ("probability", pa.list_(probability) if classifier.is_multilabel else probability),
            ("known_terms", pa.int64()),
        ]
        if settings.top_labels:
            fields.append(("top_labels", pa.list_(pa.struct({"label": label, "probability": probability}))))
        if settings.probabilities:
            fields.append(("probabilities", pa.map_(label, probability)))
        fields += [(f"probability_{classes.names[number]}", probability) for number in self._kept_classes]
        self.schema = pa.schema([(settings.prefix + name, kind) for name, kind in fields])

    @property
    def cells_per_row(self) -> int:
        """About how many values each document adds."""
        return 3 + min(self.settings.top_labels or 0, len(self.labels)) + self.settings.probabilities * len(self.labels)

    def check_free(self, names: Sequence[str]) -> None:
        """Refuse an input that has these columns already. Spark ignores case in names."""
        taken = {name.lower() for name in names}
        if clashes := [name for name in self.schema.names if name.lower() in taken]:
            raise already_in_input(clashes)

    def predict(self, classifier: Classifier, texts: pa.Array) -> Predictions:
        blocks = []
        for scored in classifier.score(classifier.tokenizer.prepared(texts)):
            probabilities = classifier.probabilities(scored)
            blocks.append(self._summarize(classifier, scored, probabilities))
        if not blocks:
            empty = [pa.array([], kind) for kind in self.schema.types]
            return Predictions(empty, np.zeros(0, bool), np.zeros(0, np.int64), 0, 0, 0)
        found = _Block(*map(np.concatenate, zip(*blocks, strict=True)))

        columns = [*self._decisions(found, classifier.is_multilabel), pa.array(found.known, pa.int64())]
        if self.settings.top_labels:
            columns.append(self._top_labels(found))
        if self.settings.probabilities:
            columns.append(self._all_probabilities(found.all_probabilities))
        is_kept = np.ones(len(texts), bool)
        columns += [pa.array(np.ascontiguousarray(column)) for column in found.kept_probabilities.T]
        for number, condition in self._conditions:
            column = found.kept_probabilities[:, self._kept_classes.index(number)]
            is_kept &= _COMPARISONS[condition.comparison](column, condition.bound)
        below_threshold = int(np.count_nonzero(found.is_below_threshold))
        return Predictions(
            columns, is_kept, found.classes, below_threshold, int(found.known.sum()), int(found.tokens.sum())
        )

    def _summarize(self, classifier: Classifier, scored: Scored, probabilities: np.ndarray) -> _Block:
        """Keep only what the columns need, since documents × classes can be large."""
        documents = len(probabilities)
        decisions = classifier.decide(scored, probabilities)
        if classifier.is_multilabel:
            rows, classes = likeliest_first(decisions, probabilities)
        else:
            rows, classes = np.arange(documents), decisions
        label_probabilities = probabilities[rows, classes]
        is_sure = label_probabilities >= self.settings.threshold
        label_counts = np.bincount(rows[is_sure], minlength=documents)
        was_labelled = decisions.any(axis=1) if classifier.is_multilabel else True
        top = np.zeros((documents, 0), np.int64)
        if self.settings.top_labels:
            # Scores still tell apart the classes whose probabilities round to 0, but labels each have their own scale.
            ranked_by = probabilities if classifier.is_multilabel else scored.scores
            top = np.argsort(-ranked_by, axis=1, kind="stable")[:, : self.settings.top_labels].copy()
        return _Block(
            label_counts=label_counts,
            classes=classes[is_sure],
            label_probabilities=label_probabilities[is_sure] if classifier.is_multilabel else label_probabilities,
            is_below_threshold=was_labelled & (label_counts == 0),
            known=scored.known,
            tokens=scored.tokens,
            top_classes=top,
            top_probabilities=np.take_along_axis(probabilities, top, axis=1),
            all_probabilities=probabilities if self.settings.probabilities else np.zeros((documents, 0)),
            kept_probabilities=probabilities[:, self._kept_classes],
        )

    def _decisions(self, found: _Block, is_multilabel: bool) -> tuple[pa.Array, pa.Array]:
        """`prediction` and `probability`."""
        labels = self.labels.take(found.classes)
        offsets = offsets_from(found.label_counts).astype(np.int32)
        probabilities = pa.array(found.label_probabilities)
        if is_multilabel:
            return pa.ListArray.from_arrays(offsets, labels), pa.ListArray.from_arrays(offsets, probabilities)
        return labels.take(pa.array(offsets[:-1], mask=found.is_below_threshold)), probabilities

    def _top_labels(self, found: _Block) -> pa.Array:
        fields = [self.labels.take(found.top_classes.ravel()), found.top_probabilities.ravel()]
        entries = pa.StructArray.from_arrays(fields, ["label", "probability"])
        return pa.ListArray.from_arrays(_row_offsets(found.top_classes), entries)

    def _all_probabilities(self, probabilities: np.ndarray) -> pa.Array:
        keys = self.labels.take(np.tile(np.arange(len(self.labels)), len(probabilities)))
        return pa.MapArray.from_arrays(_row_offsets(probabilities), keys, probabilities.ravel())


class _Block(NamedTuple):
    """Consecutive documents. Each field has a row for each document, unless it says otherwise."""

    label_counts: np.ndarray
    classes: np.ndarray  # [labels given]
    label_probabilities: np.ndarray  # [labels given] for a multi-label model, and otherwise [documents]
    is_below_threshold: np.ndarray
    known: np.ndarray
    tokens: np.ndarray
    top_classes: np.ndarray  # [documents, --top-labels]
    top_probabilities: np.ndarray
    all_probabilities: np.ndarray  # [documents, classes], with --probabilities
    kept_probabilities: np.ndarray  # [documents, classes that --keep names]


def _row_offsets(matrix: np.ndarray) -> np.ndarray:
    return np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
