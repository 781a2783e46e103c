"""A refinement: learnt linear weights, whose scores are blended with naive Bayes's."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.model.linear import Linear
from nbspark.model.refinement_terms import UNKNOWN, KeyTable, TermRules, bag_terms, spell_terms
from nbspark.model.refinement_vectors import Matrix, inverse_frequencies
from nbspark.text.split import Tokens
from nbspark.text.strings import offsets_from

HEADER = b"nbspark.refinement"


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
        table, idf, matrix = self.tables
        linear = matrix.scores(*Matrix.of_bags(offsets, table.find(keys), counts, idf)) + self.weights.bias
        return blended(linear, bayes, bayes_factors(self.blend, np.diff(tokens.offsets)))

    def explain(self, tokens: Tokens) -> Explained:
        """What each known term of one document adds to each class's score."""
        offsets, keys, counts = bag_terms(tokens, self.rules)
        table, idf, matrix = self.tables
        numbers = table.find(keys)
        _, terms, values = Matrix.of_bags(offsets, numbers, counts, idf)
        bias = self.weights.bias
        amounts = matrix.scores(np.arange(terms.size + 1), terms, values)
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
    def from_bytes(cls, packed: bytes) -> Refinement:
        """Raises ValueError unless the bytes hold a refinement that the kernels can safely read."""
        try:
            batch = pa.ipc.open_stream(packed).read_next_batch()
            batch.validate(full=True)
            header = json.loads(batch.schema.metadata[HEADER])
            weights = Weights(*map(_from_list, batch.columns, WEIGHT_TYPES, strict=True))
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
    def tables(self) -> tuple[KeyTable, np.ndarray, Linear]:
        """The terms' numbers, idf and weights. Those that scoring meets most come first, and lie together in memory."""
        weights = self.weights
        idf = inverse_frequencies(weights.term_documents, self.documents)
        order = np.argsort(np.clip(4 * idf, 0, 255).astype(np.uint8), kind="stable")  # which numpy sorts by radix
        widths = np.diff(weights.indptr)[order]
        indptr = offsets_from(widths)
        pairs = np.repeat(weights.indptr[order] - indptr[:-1], widths) + np.arange(indptr[-1])
        matrix = Linear.of_pairs(indptr, weights.classes[pairs], weights.values[pairs], len(self.names))
        return KeyTable(weights.keys[order]), idf[order], matrix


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
