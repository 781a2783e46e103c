"""Chi-square and mutual information between a term's presence and the class, and the best terms by them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.counts.table import DOCUMENTS, Counts
from nbspark.options.model import ModelSettings


class Tables(NamedTuple):
    """2 × K tables, end to end. Each lists some classes: `holding` of their `sizes` documents hold the term.

    In the classes that it leaves out, no document does. All are float64, because products of counts overflow int64.
    """

    starts: np.ndarray
    holding: np.ndarray
    sizes: np.ndarray
    documents: float

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def spread(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, np.diff(self.starts, append=self.holding.size))


def chi2(tables: Tables) -> np.ndarray:
    """Pearson's statistic with no continuity correction: Σ (N n_k − N_k n)² / N_k, over n (N − n)."""
    total, present = tables.documents, tables.sum(tables.holding)
    gaps = total * tables.holding - tables.sizes * tables.spread(present)
    squares = tables.sum(_ratio(gaps**2, tables.sizes)) + present**2 * (total - tables.sum(tables.sizes))
    return _ratio(squares, present * (total - present))


def mi(tables: Tables) -> np.ndarray:
    """Mutual information in bits: Σ over the cells of P(cell) log₂(observed / expected), with 0 log 0 = 0."""
    total, present = tables.documents, tables.sum(tables.holding)

    def cell(observed: np.ndarray, size: np.ndarray, margin: np.ndarray) -> np.ndarray:
        excess = _ratio(observed * total - size * margin, size * margin)
        return observed * np.log1p(excess, out=np.zeros_like(excess), where=observed > 0)

    spread, others = tables.spread(present), total - tables.sum(tables.sizes)
    lacking = tables.sizes - tables.holding
    listed = cell(tables.holding, tables.sizes, spread) + cell(lacking, tables.sizes, total - spread)
    return np.maximum(tables.sum(listed) + cell(others, others, total - present), 0) / (total * np.log(2))


STATISTICS = {"chi2": chi2, "mi": mi}


class Ranking(NamedTuple):
    """Terms (rows of the counts), best first. `pairs` is for a ranking per class."""

    rows: np.ndarray
    scores: np.ndarray
    pairs: np.ndarray | None = None


def best_terms(counts: Counts, documents: np.ndarray, by: str, top: int) -> Ranking:
    sizes = documents.astype(np.float64)
    tables = Tables(counts.indptr[:-1], counts.values[:, DOCUMENTS].astype(float), sizes[counts.classes], sizes.sum())
    scores, rows = STATISTICS[by](tables), np.arange(len(counts.terms))
    best = leaders(counts.terms, rows, np.zeros_like(rows), scores, top)
    return Ranking(best, scores[best])


def best_terms_per_class(counts: Counts, documents: np.ndarray, by: str, top: int) -> Ranking:
    """Each class against the rest, among the terms that are more frequent inside it than outside."""
    total, rows = float(documents.sum()), counts.rows
    inside, size = counts.values[:, DOCUMENTS].astype(float), documents[counts.classes].astype(float)
    outside = counts.per_term(DOCUMENTS)[rows] - inside
    pairs = np.flatnonzero(inside * (total - size) > outside * size)
    holding, sizes = np.column_stack([inside, outside])[pairs], np.column_stack([size, total - size])[pairs]
    scores = STATISTICS[by](Tables(2 * np.arange(pairs.size), holding.ravel(), sizes.ravel(), total))
    best = leaders(counts.terms, rows[pairs], counts.classes[pairs], scores, top)
    return Ranking(rows[pairs[best]], scores[best], pairs[best])


def leaders(terms: pa.Array, rows: np.ndarray, groups: np.ndarray, scores: np.ndarray, top: int) -> np.ndarray:
    """Where the `top` scores of each group are: by group, best first, ties by term."""
    fraction, exponent = np.frexp(scores)
    merit = np.ldexp(np.round(fraction * 2.0**40), exponent)  # equal tables tie, in whatever order they were summed
    order = np.lexsort((-merit, groups))
    firsts, lasts = (np.searchsorted(groups[order], groups[order], side) for side in ("left", "right"))
    near = order[merit[order] >= merit[order[np.minimum(firsts + min(top, order.size), lasts) - 1]]]
    contenders = pa.table({"group": groups[near], "demerit": -merit[near], "term": terms.take(rows[near])})
    near = near[pc.sort_indices(contenders, [(name, "ascending") for name in contenders.column_names]).to_numpy()]
    return near[np.arange(near.size) - np.searchsorted(groups[near], groups[near]) < min(top, near.size)]


def frequent(counts: Counts, min_docs: int) -> Counts:
    return counts if min_docs <= 1 else counts.take(np.flatnonzero(counts.per_term(DOCUMENTS) >= min_docs))


def in_use(counts: Counts, documents: np.ndarray, settings: ModelSettings) -> Counts:
    """The terms that a model uses; best first, where they are selected."""
    counts = frequent(counts, settings.min_docs)
    if settings.select == "none":
        return counts
    return counts.take(best_terms(counts, documents, settings.select, settings.top or len(counts.terms)).rows)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A table with an empty margin scores 0."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
