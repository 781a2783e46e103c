"""Chi-square and mutual information between a term's presence and the class, and the best terms by them.

`sizes` is always `Classes.sizes`: the documents under each label of the counts, in the counts' own unit. That unit is
1, or a fraction of a document where documents have weights; `unit` says how many make one document.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.counts.table import DOCUMENTS, Counts
from nbspark.options.model import ModelSettings

SIGNIFICANT_CHI2 = 6.635  # p = 0.01, with one degree of freedom
COMPARED_BITS = 40  # scores are compared to this many bits, so that equal tables tie however they were summed


class ContingencyTables(NamedTuple):
    """Tables of (term present or absent) × class, end to end. Each begins at its entry of `starts`.

    An entry is one class: `holding` of its `sizes` documents hold the term. A table may leave out the classes where
    none does. The numbers are float64, because products of counts overflow int64.
    """

    starts: np.ndarray
    holding: np.ndarray
    sizes: np.ndarray
    documents: float

    @classmethod
    def against_rest(
        cls, inside: np.ndarray, everywhere: np.ndarray, sizes: np.ndarray, documents: float
    ) -> ContingencyTables:
        """2 × 2 tables, for terms in `inside` of a class's `sizes` documents and in `everywhere` of all."""
        holding = np.column_stack([inside, everywhere - inside]).astype(np.float64)
        both_sizes = np.column_stack([sizes, documents - sizes]).astype(np.float64)
        return cls(2 * np.arange(inside.size), holding.ravel(), both_sizes.ravel(), float(documents))

    def sum(self, values: np.ndarray) -> np.ndarray:
        """From a value for each entry to their sum for each table."""
        return np.add.reduceat(values, self.starts)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each table to a copy for each of its entries."""
        return np.repeat(values, np.diff(self.starts, append=self.holding.size))


def chi2(tables: ContingencyTables) -> np.ndarray:
    """Pearson's statistic with no continuity correction: Σ (N n_k − N_k n)² / N_k, over n (N − n).

    The term is in n of all N documents, and in n_k of the N_k of class k.
    """
    total = tables.documents
    present = tables.sum(tables.holding)
    gaps = total * tables.holding - tables.sizes * tables.spread(present)
    unlisted = total - tables.sum(tables.sizes)
    squares = tables.sum(ratio(gaps**2, tables.sizes)) + present**2 * unlisted
    return ratio(squares, present * (total - present))


def mi(tables: ContingencyTables) -> np.ndarray:
    """Mutual information in bits: Σ over the cells of P(cell) log₂(observed / expected), with 0 log 0 = 0."""
    total = tables.documents

    def cell(observed: np.ndarray, size: np.ndarray, margin: np.ndarray) -> np.ndarray:
        excess = ratio(observed * total - size * margin, size * margin)
        return observed * np.log1p(excess, out=np.zeros_like(excess), where=(observed > 0) & (excess > -1))

    present = tables.sum(tables.holding)
    spread = tables.spread(present)
    with_term = cell(tables.holding, tables.sizes, spread)
    without_term = cell(tables.sizes - tables.holding, tables.sizes, total - spread)
    unlisted = total - tables.sum(tables.sizes)
    nats = tables.sum(with_term + without_term) + cell(unlisted, unlisted, total - present)
    return np.maximum(nats, 0) / (total * np.log(2))


STATISTICS = {"chi2": chi2, "mi": mi}


class Ranking(NamedTuple):
    """Terms, as rows of the counts, best first. A ranking for each class also says which (term, class) pairs."""

    rows: np.ndarray
    scores: np.ndarray
    pairs: np.ndarray | None = None


def best_terms(counts: Counts, sizes: np.ndarray, by: str, top: int, unit: int = 1) -> Ranking:
    """By the table of all the classes. With several labels a document, by each term's best label against the rest."""
    if counts.has_totals:
        scores = _best_label_scores(counts, sizes, by)
    else:
        holding = counts.values[:, DOCUMENTS].astype(np.float64)
        class_sizes = sizes.astype(np.float64)[counts.classes]
        scores = STATISTICS[by](ContingencyTables(counts.indptr[:-1], holding, class_sizes, float(sizes.sum())))
    rows = np.arange(scores.size)
    if top < scores.size:  # spare the sort most terms, but none that might tie with the last
        cut = np.partition(scores, -top)[-top]
        rows = np.flatnonzero(scores >= cut * (1 - 2.0 ** (2 - COMPARED_BITS)))
    best = rows[leaders(counts.terms, rows, np.zeros_like(rows), scores[rows], top)]
    return Ranking(best, _in_documents(scores[best], by, unit))


def best_terms_per_class(
    counts: Counts, sizes: np.ndarray, by: str, top: int, unit: int = 1, enough_docs: int = 0
) -> Ranking:
    """Each class against the rest, among the terms that are more frequent inside it than outside.

    Chi-square means little for a rare term. So its significant terms that are in at least `enough_docs` of the
    class's documents, or in half of them, come before all the others.
    """
    total = float(sizes[-1] if counts.has_totals else sizes.sum())
    rows = counts.rows
    inside = counts.values[:, DOCUMENTS]
    everywhere = counts.per_term(DOCUMENTS)[rows]
    class_sizes = sizes.astype(np.float64)[counts.classes]
    pairs = np.flatnonzero(inside * total > everywhere * class_sizes)  # never true of the column of totals
    tables = ContingencyTables.against_rest(inside[pairs], everywhere[pairs], class_sizes[pairs], total)
    scores = _in_documents(STATISTICS[by](tables), by, unit)

    classes = counts.classes[pairs].astype(np.int64)
    has_enough = inside[pairs] >= np.minimum(enough_docs * unit, class_sizes[pairs] / 2)
    is_first = has_enough & (scores >= SIGNIFICANT_CHI2) & (by == "chi2")
    best = leaders(counts.terms, rows[pairs], 2 * classes + ~is_first, scores, top)
    best = best[places_within(classes[best]) < min(top, best.size)]
    return Ranking(rows[pairs[best]], scores[best], pairs[best])


def leaders(terms: pa.Array, rows: np.ndarray, groups: np.ndarray, scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of each group's `top` scores: by group, then best first, then by the term `terms[rows]`."""
    top = min(top, scores.size)
    fraction, exponent = np.frexp(scores)
    rounded = np.ldexp(np.round(fraction * 2.0**COMPARED_BITS), exponent)

    # Comparing terms is slow, so first drop whatever scores below its group's last place.
    order = np.lexsort((-rounded, groups))
    sorted_groups = groups[order]
    group_starts = np.searchsorted(sorted_groups, sorted_groups, "left")
    group_ends = np.searchsorted(sorted_groups, sorted_groups, "right")
    last_places = order[np.minimum(group_starts + top, group_ends) - 1]
    kept = order[rounded[order] >= rounded[last_places]]

    keys = pa.table({"group": groups[kept], "score": -rounded[kept], "term": terms.take(rows[kept])})
    kept = kept[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()]
    return kept[places_within(groups[kept]) < top]


def frequent(counts: Counts, min_docs: int, unit: int = 1) -> Counts:
    """The terms in at least `min_docs` documents. 1 keeps every term, however little its documents weigh."""
    if min_docs <= 1:
        return counts
    return counts.take(np.flatnonzero(counts.per_term(DOCUMENTS) >= min_docs * unit))


def in_use(counts: Counts, sizes: np.ndarray, settings: ModelSettings, unit: int = 1) -> Counts:
    """The terms that a model uses. Where they are selected, the best come first."""
    counts = frequent(counts, settings.min_docs, unit)
    if settings.select == "none":
        return counts
    return counts.take(best_terms(counts, sizes, settings.select, settings.top or len(counts.terms)).rows)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """part / whole, and 0 where the whole is nothing."""
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0)


def _best_label_scores(counts: Counts, sizes: np.ndarray, by: str) -> np.ndarray:
    """For each term, the highest statistic of any label against the rest."""
    rows = counts.rows
    starts = counts.indptr[:-1]
    everywhere = counts.per_term(DOCUMENTS)
    tables = ContingencyTables.against_rest(
        counts.values[:, DOCUMENTS], everywhere[rows], sizes[counts.classes], sizes[-1]
    )
    best_present = np.maximum.reduceat(STATISTICS[by](tables), starts)

    # Never occurring under a label says something too, and most of all for the largest such label.
    largest_first = np.argsort(-sizes, kind="stable")
    size_ranks = np.sort(rows * sizes.size + np.argsort(largest_first)[counts.classes]) % sizes.size
    first_lacking = np.add.reduceat(size_ranks == places_within(rows), starts, dtype=np.int64)
    lacking_sizes = np.append(sizes[largest_first], 0)[first_lacking]
    tables = ContingencyTables.against_rest(np.zeros_like(everywhere), everywhere, lacking_sizes, sizes[-1])
    return np.maximum(best_present, STATISTICS[by](tables))


def _in_documents(scores: np.ndarray, by: str, unit: int) -> np.ndarray:
    """Chi-square grows with the number of documents, and mutual information does not."""
    return scores / unit if by == "chi2" else scores


def places_within(groups: np.ndarray) -> np.ndarray:
    """For sorted groups, each entry's place within its own, from 0."""
    return np.arange(groups.size) - np.searchsorted(groups, groups)
