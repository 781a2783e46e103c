"""Scaled counts: log(1 + count), with each document at unit length, so that long documents do not drown short ones."""

import numpy as np

from nbspark.jit import inlined, kernel, signed, u

SCALED_UNIT = 4096  # scaled counts are kept in fixed point, so that they too add exactly
_LOGS = np.log1p(np.arange(64.0))


@inlined
def damped(count: int) -> float:
    return _LOGS[u(count)] if count < _LOGS.size else np.log1p(count)


@inlined
def fixed_point(share: float) -> int:
    """Never 0, so a pair that occurs has all three counts."""
    return max(signed(share * SCALED_UNIT + 0.5), 1)


@kernel
def scaled(indptr: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The scaled count of each entry of a CSR matrix of documents by terms."""
    values = np.empty(counts.size)
    for row in range(indptr.size - 1):
        squares = 0.0
        for i in range(u(indptr[row]), u(indptr[row + 1])):
            values[i] = damped(counts[i])
            squares += values[i] * values[i]
        factor = 1 / np.sqrt(squares)
        for i in range(u(indptr[row]), u(indptr[row + 1])):
            values[i] *= factor
    return values
