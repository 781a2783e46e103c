"""Held-out documents, and their scores under the model that training without them would have given."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.accumulator import CountAccumulator
from nbspark.counts.sample import MAX_TEXTS, Sample
from nbspark.counts.selection import best_terms, frequent, in_use
from nbspark.counts.table import Counts
from nbspark.labels.classes import Classes
from nbspark.model.scorer import Scorer
from nbspark.model.variants import VARIANTS, Margins
from nbspark.options.model import ModelSettings
from nbspark.text.strings import Strings, chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import UNKNOWN, Bags, Vocabulary

FOLDS = 5
MAX_SCORES = 2_000_000  # documents × classes, so that choosing among many classes stays quick


class Removal(NamedTuple):
    """What taking a fold out of the training data takes away."""

    counts: Counts
    documents: np.ndarray


@dataclass(frozen=True)
class Fold:
    terms: pa.Array
    bags: Bags
    truth: np.ndarray
    weights: np.ndarray  # each distinct text weighs 1, shared among its labels
    removal: Removal | None  # None for documents that training never saw


def make_folds(
    sample: Sample, tokenizer: Tokenizer, classes: Classes, renames: Mapping[str, str], trained_on: bool
) -> list[Fold]:
    """One fold, or as many as keep each within a fifth of the corpus."""
    rows = Sample.total([sample], most_texts=min(max(MAX_SCORES // len(classes.names), 500), MAX_TEXTS)).rows
    numbers = [classes.index.get(renames.get(label, label), -1) for label in rows["label"].to_pylist()]
    truth = np.array(numbers, np.int64)
    hashes, copies = rows["hash"].to_numpy(), rows["copies"].to_numpy()
    _, texts = np.unique(hashes, return_inverse=True)
    weights = copies / np.bincount(texts, copies)[texts]
    count = max(math.ceil(FOLDS * copies.sum() / classes.sizes.sum()), 1) if trained_on else 1
    folds = []
    for part in range(count):
        own = np.flatnonzero((hashes % np.uint64(count) == part) & (truth >= 0))
        if own.size:
            documents, vocabulary = rows["text"].take(own).combine_chunks(), Vocabulary()
            bags = vocabulary.bags(tokenizer(Strings.of(documents)), adding=True)
            removal = _removal(documents, truth[own], copies[own], tokenizer, classes) if trained_on else None
            folds.append(Fold(vocabulary.terms(), bags, truth[own], weights[own], removal))
    return folds


def _removal(texts: pa.Array, truth: np.ndarray, copies: np.ndarray, tokenizer: Tokenizer, classes: Classes) -> Removal:
    tally = CountAccumulator()
    for rows, chunk in chunks(texts):
        tally.add(tokenizer(chunk), truth[rows], copies[rows])
    return Removal(tally.pop(classes.names), np.bincount(truth, copies, len(classes.names)).astype(np.int64))


def contenders(counts: Counts, sizes: np.ndarray, removals: list[Removal], settings: ModelSettings) -> Counts:
    """The terms that the full data or any fold would select. Applying this to parts first changes nothing."""
    assert settings.top is not None
    counts = frequent(counts, settings.min_docs)
    wanted = np.zeros(len(counts.terms), bool)
    wanted[best_terms(counts, sizes, settings.select, settings.top).rows] = True
    vocabulary = Vocabulary.of(counts.terms)
    for removal in removals:
        selected = in_use(counts.minus(removal.counts), sizes - removal.documents, settings)
        wanted[vocabulary.find(Strings.of(selected.terms))] = True
    return counts.take(np.flatnonzero(wanted))


class Trial:
    """One fold against one set of terms, ready to be scored with any variant and α."""

    def __init__(self, fold: Fold, counts: Counts, sizes: np.ndarray, priors: np.ndarray) -> None:
        self.fold, self._counts, self._sizes, self._priors = fold, counts, sizes, priors
        self._columns: dict[int, tuple[Counts, Margins]] = {}

    @classmethod
    def each(
        cls, fold: Fold, counts: Counts, classes: Classes, settings: ModelSettings, tops: list[int | None]
    ) -> Iterator["Trial"]:
        """A trial for each number of selected terms."""
        sizes = classes.sizes
        if fold.removal:
            counts, sizes = counts.minus(fold.removal.counts), sizes - fold.removal.documents
        counts, priors = in_use(counts, sizes, settings), classes.priors(settings.priors, sizes)
        for top in tops:
            yield cls(fold, counts.take(np.arange(min(top, len(counts.terms)))) if top else counts, sizes, priors)

    @property
    def bags(self) -> Bags:
        return self._known[1]

    def scores(self, name: str, alpha: float) -> np.ndarray:
        variant = VARIANTS[name]
        if variant.column not in self._columns:
            margins = Margins(self._counts.column(variant.column), self._sizes)
            self._columns[variant.column] = self._known[0].column(variant.column), margins
        return Scorer(variant, alpha, *self._columns[variant.column], self._priors).scores(self.bags)

    @cached_property
    def _known(self) -> tuple[Counts, Bags]:
        """The counts of just the fold's terms, so that weights cost little, and the bags renumbered to match."""
        found = Vocabulary.of(self.fold.terms).find(Strings.of(self._counts.terms))
        rows = np.flatnonzero(found != UNKNOWN)
        rows = rows[np.argsort(found[rows])]
        numbers = np.full(len(self.fold.terms), UNKNOWN)
        numbers[found[rows]] = np.arange(rows.size)
        indptr, terms, counts, _ = self.fold.bags
        kept = numbers[terms] != UNKNOWN
        indptr, terms, counts = offsets_from(kept)[indptr], numbers[terms[kept]].astype(np.uint32), counts[kept]
        return self._counts.take(rows), Bags(indptr, terms, counts, np.diff(offsets_from(counts)[indptr]))
