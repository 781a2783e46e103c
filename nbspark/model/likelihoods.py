"""What the counts say about terms, apart from any document."""

import numpy as np

from nbspark.counts.selection import leaders
from nbspark.counts.table import Counts
from nbspark.model.metadata import ModelMetadata
from nbspark.model.variants import variant_named
from nbspark.model.weights import Margins, SmoothedLog, limit


def likelihoods(metadata: ModelMetadata, counts: Counts, row: int) -> np.ndarray:
    """For each class, the variant's estimate p of the term in this row of the counts."""
    classes = metadata.classes
    variant = variant_named(metadata.settings.variant)
    log = SmoothedLog(metadata.settings.alpha or 0.0, variant.unit * classes.weight_unit)
    term = counts.take(np.array([row]))
    parts = variant.weights(term, Margins(counts, classes.sizes), log)
    weights = parts.per_token + parts.per_term.sum()
    weights[term.classes] += parts.pairs
    return np.exp(variant.log_likelihood(limit(weights)))[: len(classes.names)]


def most_telling_terms(metadata: ModelMetadata, counts: Counts, count: int) -> list[list[str]]:
    """For each class, the best terms by: the log ratio of their rates inside and outside it × √(count inside).

    The ratio alone would list rare words, and the count alone common ones.
    """
    size = len(metadata.classes.names)
    unit = variant_named(metadata.settings.variant).unit * metadata.classes.weight_unit
    margins = Margins(counts, metadata.classes.sizes)
    own_totals = margins.totals / unit + 1
    share = (own_totals / (own_totals + margins.totals_elsewhere / unit + size - 1))[counts.classes]
    rows = counts.rows
    inside = counts.values[:, 0] / unit
    outside = counts.per_term(0)[rows] / unit - inside
    ratio = np.log1p(inside / share) - np.log1p(outside / (1 - share))
    merit = ratio * np.sqrt(inside)
    telling = np.flatnonzero((ratio > 1e-9) & (counts.classes < size))
    best = telling[leaders(counts.terms, rows[telling], counts.classes[telling], merit[telling], count)]
    found: list[list[str]] = [[] for _ in range(size)]
    for label, term in zip(counts.classes[best].tolist(), counts.terms.take(rows[best]).to_pylist(), strict=True):
        found[label].append(term)
    return found
