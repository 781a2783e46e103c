"""A refinement's weights class by class, as training holds them, and term by term, as they are stored."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import kernel
from nbspark.model.refinement import Refinement, Weights
from nbspark.text.strings import offsets_from
from nbspark.tuning.refine.vectors import Vectors

MAX_TERMS = 2**22  # so that a model that is updated for years stops growing


class Column(NamedTuple):
    """One class's weights."""

    terms: np.ndarray
    values: np.ndarray
    documents: np.ndarray  # those of the class that have each term
    bias: float
    class_documents: float

    def only(self, is_kept: np.ndarray) -> Column:
        kept = np.flatnonzero(is_kept)
        return self._replace(terms=self.terms[kept], values=self.values[kept], documents=self.documents[kept])


NO_COLUMN = Column(np.empty(0, np.uint32), np.empty(0, np.float32), np.empty(0, np.float32), 0.0, 0.0)


def columns_of(refinement: Refinement | None, names: tuple[str, ...]) -> list[Column]:
    """A refinement's weights for each of these classes."""
    if refinement is None:
        return [NO_COLUMN] * len(names)
    weights = refinement.weights
    terms = np.repeat(np.arange(weights.keys.size, dtype=np.uint32), np.diff(weights.indptr))
    known = {}
    for label, pairs in enumerate(places_by_class(weights.classes, len(refinement.names))):
        known[refinement.names[label]] = Column(
            terms=terms[pairs],
            values=weights.values[pairs],
            documents=weights.pair_documents[pairs],
            bias=float(weights.bias[label]),
            class_documents=float(weights.class_documents[label]),
        )
    return [known.get(name, NO_COLUMN) for name in names]


def weights_of(columns: list[Column], vectors: Vectors) -> Weights:
    """The columns as rows in order of key, an order that says nothing about the documents."""
    term_documents = vectors.term_documents[-1]
    kept = np.flatnonzero(vectors.is_usable[-1])
    if kept.size > MAX_TERMS:
        kept = kept[np.lexsort((vectors.keys[kept], -term_documents[kept]))[:MAX_TERMS]]
        is_kept = np.bincount(kept, minlength=vectors.keys.size) > 0
        columns = [column.only(is_kept[column.terms]) for column in columns]
    kept = kept[np.argsort(vectors.keys[kept])]
    ranks = np.empty(vectors.keys.size, np.int64)
    ranks[kept] = np.arange(kept.size)
    order, indptr = _sort_small_numbers(ranks[np.concatenate([column.terms for column in columns])], kept.size)
    classes = np.repeat(np.arange(len(columns), dtype=np.uint32), [column.terms.size for column in columns])
    return Weights(
        keys=vectors.keys[kept],
        term_documents=term_documents[kept],
        indptr=indptr,
        classes=classes[order],
        values=np.concatenate([column.values for column in columns])[order],
        pair_documents=np.concatenate([column.documents for column in columns])[order],
        bias=np.array([column.bias for column in columns], np.float32),
        class_documents=np.array([column.class_documents for column in columns], np.float64),
    )


def places_by_class(classes: np.ndarray, count: int) -> list[np.ndarray]:
    """For each class, the places in `classes` that hold it."""
    order, offsets = _sort_small_numbers(classes.astype(np.int64), count)
    return np.split(order, offsets[1:-1])


def _sort_small_numbers(numbers: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable argsort in linear time of numbers below `count`, and where each number's run starts."""
    offsets = offsets_from(np.bincount(numbers, minlength=count))
    return _counting_order(numbers, offsets.copy()), offsets


@kernel
def _counting_order(numbers: np.ndarray, next_places: np.ndarray) -> np.ndarray:
    order = np.empty(numbers.size, np.int64)
    for at, number in enumerate(numbers):
        order[next_places[number]] = at
        next_places[number] += 1
    return order
