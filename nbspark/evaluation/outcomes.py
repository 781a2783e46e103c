"""Labelled documents beside what a model said about them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.documents import Documents
from nbspark.errors import InputError
from nbspark.evaluation.curves import Probabilities
from nbspark.labels.classes import Classes
from nbspark.labels.spelling import LabelType
from nbspark.model.classifier import Classifier

MAX_CELLS = 2**19  # documents × classes in one block
UNKNOWN = -1  # the class of a label that the model lacks


class Labels(NamedTuple):
    """An entry for each label of each document: its `rows` entry is the document, and `codes` index `spellings`."""

    rows: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    spellings: list[str]

    @classmethod
    def of(cls, lists: pa.ListArray, classes: Classes, label_type: LabelType) -> Labels:
        encoded = lists.flatten().dictionary_encode()
        spellings = encoded.dictionary.to_pylist()
        codes = encoded.indices.to_numpy()
        rows = np.repeat(np.arange(len(lists)), np.diff(lists.offsets.to_numpy()))
        return cls(rows, codes, np.array(classes.match(spellings, label_type), np.int64)[codes], spellings)

    def spellings_of(self, row: int) -> tuple[str, ...]:
        first, stop = self.rows.searchsorted([row, row + 1])
        return tuple(self.spellings[code] for code in self.codes[first:stop])


@dataclass(frozen=True)
class Outcomes:
    """A block of documents. `decisions` are class numbers, or for several labels a matrix like `has_class`."""

    texts: pa.Array
    labels: Labels
    weights: np.ndarray  # float64
    probabilities: np.ndarray  # documents × classes
    decisions: np.ndarray
    origins: pa.Array | None = None  # each document's path, or its file and row

    @classmethod
    def of(
        cls, classifier: Classifier, documents: Documents, label_type: LabelType, origins: pa.Array | None = None
    ) -> Outcomes:
        """Score documents, of which there must be at least one."""
        labels = Labels.of(documents.labels, classifier.metadata.classes, label_type)
        if not classifier.is_multilabel and not np.array_equal(labels.rows, np.arange(len(documents.texts))):
            raise InputError(
                "A document has several labels, or an empty list of them, but this model gives each document exactly "
                "one. Train on lists of labels, or give each of these documents one label."
            )
        probabilities, decisions = [], []
        for scored in classifier.score(documents.texts):
            probabilities.append(classifier.probabilities(scored))
            decisions.append(classifier.decide(scored, probabilities[-1]))
        return cls(
            documents.texts,
            labels,
            documents.weights.astype(np.float64),
            np.concatenate(probabilities),
            np.concatenate(decisions),
            None if origins is None else origins.take(documents.rows),
        )

    @property
    def is_multilabel(self) -> bool:
        return self.decisions.ndim == 2

    @cached_property
    def has_class(self) -> np.ndarray:
        """Documents × classes: whether the document is labelled with the class."""
        is_known = self.labels.classes != UNKNOWN
        matrix = np.zeros(self.probabilities.shape, bool)
        matrix[self.labels.rows[is_known], self.labels.classes[is_known]] = True
        return matrix

    @property
    def truth_probabilities(self) -> np.ndarray:
        """Documents × labels: the probability that each label's presence or absence was given."""
        return np.where(self.has_class, self.probabilities, 1 - self.probabilities)

    @property
    def for_curves(self) -> Probabilities:
        return Probabilities(np.ascontiguousarray(self.probabilities, np.float64), self.has_class, self.weights)

    @cached_property
    def is_right(self) -> np.ndarray:
        """For each document, whether the prediction is exactly its labels."""
        if not self.is_multilabel:
            return self.decisions == self.labels.classes
        is_right = (self.decisions == self.has_class).all(axis=1)
        is_right[self.labels.rows[self.labels.classes == UNKNOWN]] = False
        return is_right


def blocks(batch: pa.RecordBatch, classes: int) -> Iterator[pa.RecordBatch]:
    """The batch in slices whose probabilities take bounded memory."""
    size = max(MAX_CELLS // classes, 1)
    return (batch.slice(start, size) for start in range(0, batch.num_rows, size))
