"""Documents as a refinement reads them: vectors of log(1 + count) · idf, at unit length."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import inlined, kernel, prefetch, u
from nbspark.model.refinement_terms import UNKNOWN

_DAMPED_COUNTS = np.log1p(np.arange(256)).astype(np.float32)


class Matrix(NamedTuple):
    """Documents × terms, in CSR form."""

    offsets: np.ndarray
    terms: np.ndarray
    values: np.ndarray

    @classmethod
    def with_room(cls, rows: int, entries: int) -> Matrix:
        """For a kernel to fill. numpy asks for huge pages, which are quicker to touch than what numba allocates."""
        return cls(np.zeros(rows + 1, np.int64), np.empty(entries, np.uint32), np.empty(entries, np.float32))

    @classmethod
    def of_bags(cls, offsets: np.ndarray, numbers: np.ndarray, counts: np.ndarray, idf: np.ndarray) -> Matrix:
        """Each row is log(1 + count) · idf, scaled to unit length. UNKNOWN terms are left out."""
        matrix = cls.with_room(offsets.size - 1, numbers.size + 1)
        _unit_vectors(offsets, numbers, counts, idf, *matrix)
        size = matrix.offsets[-1]
        return cls(matrix.offsets, matrix.terms[:size], matrix.values[:size])

    def followed_by(self, other: Matrix) -> Matrix:
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return Matrix(offsets, np.append(self.terms, other.terms), np.append(self.values, other.values))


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
