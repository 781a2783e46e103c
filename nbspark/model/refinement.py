"""A refinement: learnt linear weights, whose scores are blended with naive Bayes's."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.jit import AHEAD, inlined, kernel, prefetch, u
from nbspark.model.refinement_terms import UNKNOWN, KeyTable, TermRules, bag_terms, spell_terms
from nbspark.text.split import Tokens
from nbspark.text.strings import offsets_from

HEADER = b"nbspark.refinement"
DENSE_SHARE = 6  # a term with weights for one class in so many is scored faster from a full row
_DAMPED_COUNTS = np.log1p(np.arange(256)).astype(np.float32)


class Weights(NamedTuple):
    """Terms in order of key, and a sparse terms × classes matrix in CSR form. Updates need the document counts."""

    keys: np.ndarray  # terms
    term_documents: np.ndarray  # terms
    indptr: np.ndarray  # terms + 1
    classes: np.ndarray  # pairs
    values: np.ndarray  # pairs
    pair_documents: np.ndarray  # pairs
    bias: np.ndarray  # classes
    class_documents: np.ndarray  # classes


WEIGHT_TYPES = ("uint64", "float32", "int64", "uint32", "float32", "float32", "float32", "float64")


class Explained(NamedTuple):
    """One document's scores are `amounts.sum(axis=0) + bias + bayes_factor * (naive Bayes's scores)`."""

    terms: list[str]
    counts: np.ndarray  # terms
    amounts: np.ndarray  # terms × classes
    bias: np.ndarray  # classes
    bayes_factor: float


@dataclass(frozen=True, eq=False)
class Refinement:
    """A document is the vector of log(1 + count) · idf over the known terms, scaled to unit length."""

    names: tuple[str, ...]
    rules: TermRules
    weights: Weights
    blend: float  # the weight of naive Bayes's scores
    documents: float  # how many it has learnt from
    usual_weight: float  # the median weight of the first batch's documents
    blend_merits: tuple[float, ...]  # how well each candidate blend has done on held-out documents so far

    def scores(self, tokens: Tokens, bayes: np.ndarray) -> np.ndarray:
        """The final scores of a chunk of documents, given naive Bayes's. Both are documents × classes."""
        offsets, keys, counts = bag_terms(tokens, self.rules)
        vectors = unit_vectors(offsets, self._table.find(keys), counts, self._idf)
        linear = _linear_scores(*vectors, *self._rows, self.weights.bias)
        return blended(linear, bayes, bayes_factors(self.blend, np.diff(tokens.offsets)))

    def explain(self, tokens: Tokens) -> Explained:
        """What each known term of one document adds to each class's score."""
        offsets, keys, counts = bag_terms(tokens, self.rules)
        numbers = self._table.find(keys)
        _, terms, values = unit_vectors(offsets, numbers, counts, self._idf)
        bias = self.weights.bias
        amounts = _linear_scores(np.arange(terms.size + 1), terms, values, *self._rows, np.zeros_like(bias))
        spellings = spell_terms(tokens, self.rules)
        known = numbers != UNKNOWN
        (factor,) = bayes_factors(self.blend, np.diff(tokens.offsets)).tolist()
        return Explained([spellings[key] for key in keys[known].tolist()], counts[known], amounts, bias, factor)

    def summary(self) -> dict[str, Any]:
        return {
            "documents": round(self.documents),
            "terms": self.weights.keys.size,
            "weights": self.weights.values.size,
            **self.rules._asdict(),
        }

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.weights)

    def to_bytes(self) -> bytes:
        """An Arrow stream of one row, with a list for each array."""
        header = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "weights"}
        columns = [_as_list(array) for array in self.weights]
        batch = pa.RecordBatch.from_arrays(columns, Weights._fields, metadata={HEADER: json.dumps(header)})
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return sink.getvalue().to_pybytes()

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Refinement":
        """Raises ValueError unless the bytes hold a refinement that the kernels can safely read."""
        try:
            batch = pa.ipc.open_stream(packed).read_next_batch()
            batch.validate(full=True)
            header = json.loads(batch.schema.metadata[HEADER])
            weights = Weights(*map(_from_list, batch.columns, WEIGHT_TYPES))
            refinement = cls(
                names=tuple(header["names"]),
                rules=TermRules(*map(bool, header["rules"])),
                weights=weights,
                blend=float(header["blend"]),
                documents=float(header["documents"]),
                usual_weight=float(header["usual_weight"]),
                blend_merits=tuple(header["blend_merits"]),
            )
            if refinement._is_consistent():
                return refinement
        except (pa.ArrowException, OSError, StopIteration, AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"The refinement cannot be read: {error}") from None
        raise ValueError("The refinement's arrays do not fit together.")

    def _is_consistent(self) -> bool:
        keys, term_documents, indptr, classes, values, pair_documents, bias, class_documents = self.weights
        return bool(
            keys.size == term_documents.size == indptr.size - 1
            and indptr[-1] == classes.size == values.size == pair_documents.size
            and len(self.names) == bias.size == class_documents.size
            and indptr[0] == 0
            and np.all(indptr[1:] >= indptr[:-1])
            and np.all(keys < 2**40)
            and np.all(classes < bias.size)
        )

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.weights.keys)

    @cached_property
    def _idf(self) -> np.ndarray:
        return inverse_frequencies(self.weights.term_documents, self.documents)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, ...]:
        """The matrix with its fuller rows filled out with zeros."""
        weights, width = self.weights, len(self.names)
        lengths = np.diff(weights.indptr)
        indptr = offsets_from(np.where(lengths * DENSE_SHARE >= width, width, lengths))
        return indptr, *_fill_rows(weights.indptr, weights.classes, weights.values, indptr, width)


def inverse_frequencies(term_documents: np.ndarray, documents: float) -> np.ndarray:
    return (1 + np.log(documents / term_documents.astype(np.float64))).astype(np.float32)


def bayes_factors(blend: float, lengths: np.ndarray) -> np.ndarray:
    """What each document's naive Bayes scores are multiplied by. They grow with its tokens, and margins do not."""
    return blend / np.sqrt(np.maximum(lengths, 1))


def blended(linear: np.ndarray, bayes: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return linear + factors[:, None] * bayes if factors.any() else linear


def _as_list(array: np.ndarray) -> pa.Array:
    values = pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), array.size, [None, pa.py_buffer(array)])
    offsets = pa.py_buffer(np.array([0, array.size], np.int64))
    return pa.Array.from_buffers(pa.large_list(values.type), 1, [None, offsets], children=[values])


def _from_list(column: pa.Array, dtype: str) -> np.ndarray:
    return np.frombuffer(column.values.buffers()[1] or b"", dtype, len(column.values)).copy()


@inlined
def _damped(count: int) -> np.float32:
    return _DAMPED_COUNTS[count] if count < _DAMPED_COUNTS.size else np.float32(np.log1p(count))


@kernel
def unit_vectors(
    offsets: np.ndarray, numbers: np.ndarray, counts: np.ndarray, idf: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Bags as a documents × terms matrix in CSR form: offsets, terms and values. UNKNOWN terms are left out."""
    new_offsets = np.zeros(offsets.size, np.int64)
    terms = np.empty(numbers.size + 1, np.uint32)
    values = np.empty(numbers.size + 1, np.float32)
    size = u(0)
    for row in range(offsets.size - 1):
        first = size
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(idf, numbers[i])
            terms[size] = numbers[i]
            values[size] = _damped(counts[i])
            size += u(numbers[i] != UNKNOWN)
        squares = 0.0
        for i in range(first, size):
            values[i] *= idf[terms[i]]
            squares += values[i] * values[i]
        scale = np.float32(1 / np.sqrt(squares))
        for i in range(first, size):
            values[i] *= scale
        new_offsets[row + 1] = size
    return new_offsets, terms[:size], values[:size]


@kernel
def _fill_rows(
    indptr: np.ndarray, classes: np.ndarray, values: np.ndarray, new_indptr: np.ndarray, width: int
) -> tuple[np.ndarray, ...]:
    new_classes = np.zeros(new_indptr[-1], np.uint32)
    new_values = np.zeros(new_indptr[-1], np.float32)
    for term in range(indptr.size - 1):
        is_full = new_indptr[term + 1] - new_indptr[term] == width
        for pair in range(indptr[term], indptr[term + 1]):
            place = new_indptr[term] + (np.int64(classes[pair]) if is_full else pair - indptr[term])
            new_classes[place] = classes[pair]
            new_values[place] = values[pair]
    return new_classes, new_values


@kernel
def _linear_scores(
    offsets: np.ndarray, terms: np.ndarray, values: np.ndarray,
    indptr: np.ndarray, classes: np.ndarray, weights: np.ndarray, bias: np.ndarray,
) -> np.ndarray:  # fmt: skip
    width, last = u(bias.size), u(terms.size - 1)
    scores = np.empty((offsets.size - 1, bias.size))
    for row in range(offsets.size - 1):
        sums = scores[row]
        for label in range(width):
            sums[label] = bias[label]
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(indptr, terms[min(i + u(2 * AHEAD), last)])
            prefetch(weights, indptr[terms[min(i + u(AHEAD), last)]])
            start, end, value = u(indptr[terms[i]]), u(indptr[terms[i] + u(1)]), values[i]
            if end - start == width:
                for label in range(width):
                    sums[label] += value * weights[start + label]
            else:
                for pair in range(start, end):
                    sums[classes[pair]] += value * weights[pair]
    return scores
