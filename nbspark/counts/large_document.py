"""A document with so many tokens that its own terms might not fit in memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.scaling import damped, fixed_point
from nbspark.counts.table import Counts, refuse_overflow
from nbspark.jit import kernel
from nbspark.text.strings import Strings
from nbspark.text.vocabulary import Vocabulary

PART_TOKENS = 2**20


class LargeDocument(NamedTuple):
    tokens: Strings
    classes: np.ndarray
    weights: np.ndarray  # one for each of `classes`

    def parts(self, labels: Sequence[str]) -> Iterator[Counts]:
        """Its counts, a share of the terms at a time. A first pass finds the length that they are scaled by."""
        shares = self._shares()
        squares = 0.0
        for _, counts in self._counted(shares):
            squares = _add_squares(squares, counts)
        for terms, counts in self._counted(shares):
            values = np.column_stack([np.ones_like(counts), counts, _scaled_by(counts, 1 / np.sqrt(squares))])
            for label, weight in zip(self.classes.tolist(), self.weights.tolist(), strict=True):
                refuse_overflow(weight * int(counts.max()) >= 2**63)
                classes = np.full(counts.size, label, np.uint32)
                yield Counts(terms, tuple(labels), np.arange(counts.size + 1), classes, weight * values)

    def _shares(self) -> np.ndarray:
        """The share that each token belongs to, by its hash."""
        data, starts, ends = self.tokens
        count = np.uint64(min(starts.size // PART_TOKENS + 1, 256))
        pieces = (slice(at, at + PART_TOKENS) for at in range(0, starts.size, PART_TOKENS))
        hashes = (Strings(data, starts[piece], ends[piece]).hashes() for piece in pieces)
        return np.concatenate([((own >> np.uint64(32)) % count).astype(np.uint8) for own in hashes])

    def _counted(self, shares: np.ndarray) -> Iterator[tuple[pa.Array, np.ndarray]]:
        """The terms of each share, and how often each occurs."""
        data, starts, ends = self.tokens
        for share in range(int(shares.max()) + 1):
            own = np.flatnonzero(shares == share)
            if own.size:
                vocabulary = Vocabulary()
                counts = np.bincount(vocabulary.add(Strings(data, starts[own], ends[own])))
                yield vocabulary.terms(), counts


@kernel
def _add_squares(squares: float, counts: np.ndarray) -> float:
    for count in counts:
        squares += damped(count) * damped(count)
    return squares


@kernel
def _scaled_by(counts: np.ndarray, factor: float) -> np.ndarray:
    values = np.empty_like(counts)
    for at in range(counts.size):
        values[at] = fixed_point(damped(counts[at]) * factor)
    return values
