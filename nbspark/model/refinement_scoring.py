"""The arithmetic of a refinement: bags to unit vectors, and unit vectors to linear scores."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir

from nbspark.jit import AHEAD, inlined, intrinsic, kernel, prefetch, signed, u
from nbspark.model.refinement_terms import UNKNOWN
from nbspark.text.strings import offsets_from

WIDTH = 8  # classes that are added at once
_DAMPED_COUNTS = np.log1p(np.arange(256)).astype(np.float32)


class Matrix(NamedTuple):
    """Documents × terms, in CSR form."""

    offsets: np.ndarray
    terms: np.ndarray
    values: np.ndarray

    @classmethod
    def with_room(cls, rows: int, entries: int) -> "Matrix":
        """For a kernel to fill. numpy asks for huge pages, which are quicker to touch than what numba allocates."""
        return cls(np.zeros(rows + 1, np.int64), np.empty(entries, np.uint32), np.empty(entries, np.float32))

    @classmethod
    def of_bags(cls, offsets: np.ndarray, numbers: np.ndarray, counts: np.ndarray, idf: np.ndarray) -> "Matrix":
        """Each row is log(1 + count) · idf, scaled to unit length. UNKNOWN terms are left out."""
        matrix = cls.with_room(offsets.size - 1, numbers.size + 1)
        _unit_vectors(offsets, numbers, counts, idf, *matrix)
        size = matrix.offsets[-1]
        return cls(matrix.offsets, matrix.terms[:size], matrix.values[:size])

    def followed_by(self, other: "Matrix") -> "Matrix":
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return Matrix(offsets, np.append(self.terms, other.terms), np.append(self.values, other.values))


class WeightRows(NamedTuple):
    """Terms × classes in CSR form, with the fuller rows filled out with zeros because those are quicker to add."""

    indptr: np.ndarray
    classes: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, indptr: np.ndarray, classes: np.ndarray, values: np.ndarray, width: int) -> "WeightRows":
        lengths = np.diff(indptr)
        new_indptr = offsets_from(np.where((lengths + 1) * WIDTH >= width, width, lengths))
        size = new_indptr[-1] + WIDTH  # a full row is read in whole vectors, which may run past its end
        rows = cls(new_indptr, np.zeros(size, np.uint32), np.zeros(size, np.float32))
        _fill_rows(indptr, classes, values, width, *rows)
        return rows

    def scores(self, matrix: Matrix, bias: np.ndarray) -> np.ndarray:
        """Documents × classes."""
        return _scores(*matrix, *self, bias)


def inverse_frequencies(term_documents: np.ndarray, documents: float) -> np.ndarray:
    return (1 + np.log(documents / term_documents.astype(np.float64))).astype(np.float32)


@inlined
def _damped(count: int) -> np.float32:
    return _DAMPED_COUNTS[count] if count < _DAMPED_COUNTS.size else np.float32(np.log1p(count))


@kernel
def _unit_vectors(
    offsets: np.ndarray, numbers: np.ndarray, counts: np.ndarray, idf: np.ndarray,
    new_offsets: np.ndarray, terms: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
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


@kernel
def _fill_rows(
    indptr: np.ndarray, classes: np.ndarray, values: np.ndarray, width: int,
    new_indptr: np.ndarray, new_classes: np.ndarray, new_values: np.ndarray,
) -> None:  # fmt: skip
    for term in range(indptr.size - 1):
        is_full = new_indptr[term + 1] - new_indptr[term] == width
        for pair in range(indptr[term], indptr[term + 1]):
            place = new_indptr[term] + (signed(classes[pair]) if is_full else pair - indptr[term])
            new_values[place] = values[pair]
            if not is_full:
                new_classes[place] = classes[pair]


@intrinsic
def _add_products(typing: Any, sums: Any, at: Any, weights: Any, start: Any, factor: Any) -> Any:
    """sums[at : at + WIDTH] += factor * weights[start : start + WIDTH], with float32 products and float64 sums."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def address(place: int, kind: Any) -> Any:
            array = context.make_array(signature.args[place])(context, builder, args[place])
            return builder.bitcast(builder.gep(array.data, [args[place + 1]]), kind.as_pointer())

        narrow, wide = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)
        factors = narrow(None)
        for lane in range(WIDTH):
            factors = builder.insert_element(factors, args[4], ir.IntType(32)(lane))
        products = builder.fpext(builder.fmul(builder.load(address(2, narrow), align=4), factors), wide)
        target = address(0, wide)
        builder.store(builder.fadd(builder.load(target, align=8), products), target, align=8)
        return context.get_dummy_value()

    return numba.void(sums, numba.uint64, weights, numba.uint64, numba.float32), generate


@kernel
def _scores(
    offsets: np.ndarray, terms: np.ndarray, values: np.ndarray,
    indptr: np.ndarray, classes: np.ndarray, weights: np.ndarray, bias: np.ndarray,
) -> np.ndarray:  # fmt: skip
    width, last = u(bias.size), u(terms.size - 1)
    scores = np.zeros((offsets.size - 1, bias.size))
    sums = np.zeros(bias.size + WIDTH)
    sparse = np.empty(terms.size + 1, np.uint64)
    for row in range(offsets.size - 1):
        found = 0
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            prefetch(indptr, terms[min(i + u(2 * AHEAD), last)])
            soon = indptr[terms[min(i + u(AHEAD), last)]]
            prefetch(weights, soon)
            start = u(indptr[terms[i]])
            if u(indptr[terms[i] + u(1)]) - start == width:
                for block in range((width + u(WIDTH - 1)) // u(WIDTH)):
                    _add_products(sums, block * u(WIDTH), weights, start + block * u(WIDTH), values[i])
            else:
                prefetch(classes, start)
                sparse[u(found)] = i
                found += 1
        for at in range(found):  # apart from the full rows, since single and vector writes stall each other
            i = sparse[at]
            for pair in range(u(indptr[terms[i]]), u(indptr[terms[i] + u(1)])):
                scores[row, classes[pair]] += values[i] * weights[pair]
        for label in range(width):
            scores[row, label] += sums[label] + bias[label]
            sums[label] = 0
    return scores
