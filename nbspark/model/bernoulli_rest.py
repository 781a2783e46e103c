"""The part of a multi-label Bernoulli score that depends on both the term and the label, even where no count is.

If a label's documents never hold a term, then the documents that lack both number: those without the label, less
those with the term. Its logarithm is neither sparse nor a sum of a term's part and a label's part. But it takes few
distinct values, so it is worked out for each block of documents and never stored.
"""

import numpy as np

from nbspark.counts.table import Counts
from nbspark.jit import kernel
from nbspark.model.weights import Margins, SmoothedLog
from nbspark.text.vocabulary import Bags

LEVELS_AT_ONCE = 1024


class BernoulliRest:
    def __init__(self, counts: Counts, margins: Margins, log: SmoothedLog) -> None:
        self._log = log
        self._holding = counts.per_term(0)  # how many documents hold each term
        self._rests, self._rest_of_label = np.unique(margins.documents[-1] - margins.documents, return_inverse=True)
        levels, times = np.unique(margins.counts.per_term(0), return_counts=True)
        blocks = (slice(at, at + LEVELS_AT_ONCE) for at in range(0, max(levels.size, 1), LEVELS_AT_ONCE))
        sums = [(times[block, None] * self._table(levels[block])).sum(axis=0) for block in blocks]
        self._bias = -np.sum(sums, axis=0)

    def scores(self, bags: Bags) -> np.ndarray:
        """Documents × labels."""
        levels, level_of_entry = np.unique(self._holding[bags.terms], return_inverse=True)
        table = self._table(levels)
        sums = _sum_rows(bags.indptr, level_of_entry, np.ascontiguousarray(table.real))
        if np.iscomplexobj(table):
            sums = sums + 1j * _sum_rows(bags.indptr, level_of_entry, np.ascontiguousarray(table.imag))
        return (sums + self._bias)[:, self._rest_of_label]

    def term_weights(self, rows: np.ndarray, label: int) -> np.ndarray:
        """What each of these terms adds to the label's score."""
        return self._log(np.maximum(self._rests[self._rest_of_label[label]] - self._holding[rows], 0))

    def _table(self, levels: np.ndarray) -> np.ndarray:
        """Distinct term counts × distinct sizes of the rest."""
        return self._log(np.maximum(self._rests - levels[:, None], 0))


@kernel
def _sum_rows(indptr: np.ndarray, rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each document, the sum of its entries' rows of the table."""
    sums = np.zeros((indptr.size - 1, table.shape[1]))
    for document in range(indptr.size - 1):
        for i in range(indptr[document], indptr[document + 1]):
            for column in range(table.shape[1]):
                sums[document, column] += table[rows[i], column]
    return sums
