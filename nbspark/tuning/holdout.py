"""Naive Bayes's scores of held-out documents, from the counts that training without them would have given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.accumulator import CountAccumulator
from nbspark.counts.selection import best_terms, frequent, in_use
from nbspark.counts.table import Counts
from nbspark.labels.classes import Classes
from nbspark.model.scorer import Scorer
from nbspark.model.variants import variant_named
from nbspark.model.weights import Margins
from nbspark.options.model import ModelSettings
from nbspark.text.strings import Strings, chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import UNKNOWN, Bags, Vocabulary
from nbspark.tuning.folds import FOLDS, FoldedSample
from nbspark.tuning.threads import in_threads

DENSE_TERMS = 1024  # a trial's scorer is used once, so a larger dense table would not repay its making


class Totals(NamedTuple):
    """The counts of some documents, and how many of them each class has."""

    counts: Counts
    sizes: np.ndarray

    def minus(self, part: Totals) -> Totals:
        return Totals(self.counts.minus(part.counts), self.sizes - part.sizes)


@dataclass(frozen=True)
class HeldPart:
    """One fold or more, held out together."""

    rows: np.ndarray  # of the sample
    vocabulary: Vocabulary
    bags: Bags
    totals: Totals | None  # None for documents that training never saw


def hold_out(sample: FoldedSample, tokenizer: Tokenizer, trained_size: int | None) -> list[HeldPart]:
    """The judged rows, in as few parts as keep each within about a fifth of what was trained on.

    `trained_size` is in the units of the counts. It is None if the rows are not in the counts at all.
    """
    judged = sample.judged_rows
    share = sample.counted[judged].sum() / trained_size if trained_size else 0
    count = min(max(math.ceil(FOLDS * share), 1), sample.judged_folds)

    def make_part(number: int) -> HeldPart:
        rows = judged[sample.folds[judged] % count == number]
        vocabulary = Vocabulary()
        blocks = [vocabulary.bags(tokenizer(chunk), adding=True) for _, chunk in chunks(sample.texts.take(rows))]
        totals = count_rows(sample, rows, tokenizer) if trained_size else None
        return HeldPart(rows, vocabulary, _concatenate(blocks), totals)

    return list(in_threads(make_part, np.unique(sample.folds[judged] % count).tolist()))


def count_rows(sample: FoldedSample, rows: np.ndarray, tokenizer: Tokenizer) -> Totals:
    """What these rows add to the counts."""
    columns = sample.classes.columns
    owners, numbers = sample.labels_of(rows)
    if sample.classes.is_multilabel:  # every row also counts once in the last column
        owners = np.append(owners, np.arange(rows.size))
        numbers = np.append(numbers, np.full(rows.size, len(columns) - 1))[np.argsort(owners, kind="stable")]
        owners.sort()
    offsets = offsets_from(np.bincount(owners, minlength=rows.size))
    weights = sample.counted[rows][owners]
    accumulator = CountAccumulator(tokenizer)
    parts = []
    for block, chunk in chunks(sample.texts.take(rows)):
        if accumulator.is_full:
            parts.append(accumulator.pop(columns))
        accumulator.add(chunk, offsets[block.start : block.stop + 1], numbers, weights)
    last = accumulator.pop(columns)
    sizes = np.zeros(len(columns), np.int64)
    np.add.at(sizes, numbers, weights)
    return Totals(Counts.total([*parts, last]).relabelled(columns, {}) if parts else last, sizes)


def selectable_terms(counts: Counts, classes: Classes, held: Sequence[Totals], settings: ModelSettings) -> Counts:
    """The terms that --select would keep, with all the documents or without any one held-out part.

    Applying this to each shard first does not change the result, so only these terms need reach the driver.
    """
    assert settings.top is not None
    counts = frequent(counts, settings.min_docs, classes.weight_unit)
    is_wanted = np.zeros(len(counts.terms), bool)
    is_wanted[best_terms(counts, classes.sizes, settings.select, settings.top).rows] = True
    vocabulary = Vocabulary.of(counts.terms)
    for part in held:
        selected = in_use(*Totals(counts, classes.sizes).minus(part), settings, classes.weight_unit)
        is_wanted[vocabulary.find(Strings.of(selected.terms))] = True
    return counts.take(np.flatnonzero(is_wanted))


class Trial:
    """One held-out part against one set of terms, ready to be scored with any variant and α."""

    def __init__(self, part: HeldPart, training: Totals, classes: Classes) -> None:
        self.terms: pa.Array = training.counts.terms
        self._classes = classes
        # Weights are needed only for the terms that the part holds, so the bags are renumbered to just those.
        found = part.vocabulary.find(Strings.of(training.counts.terms))
        row_of_term = np.full(len(part.vocabulary), UNKNOWN)
        row_of_term[found[found != UNKNOWN]] = np.flatnonzero(found != UNKNOWN)
        is_known = row_of_term != UNKNOWN
        self.bags = _renumber(part.bags, is_known)
        own = training.counts.take(row_of_term[is_known])
        self._columns = [(own.column(at), Margins(training.counts.column(at), training.sizes)) for at in range(3)]

    @classmethod
    def for_each_top(
        cls, part: HeldPart, whole: Totals, classes: Classes, settings: ModelSettings, tops: Sequence[int | None]
    ) -> list[Trial]:
        """`tops` are numbers of selected terms, in rising order, or just None."""
        counts, sizes = whole.minus(part.totals) if part.totals else whole
        counts = in_use(counts, sizes, replace(settings, top=tops[-1]), classes.weight_unit)
        selections = (counts.take(np.arange(min(top, len(counts.terms)))) if top else counts for top in tops)
        return [cls(part, Totals(selected, sizes), classes) for selected in selections]

    def scores(self, settings: ModelSettings) -> np.ndarray:
        counts, margins = self._columns[variant_named(settings.variant).column]
        return Scorer(settings, self._classes, counts, margins, DENSE_TERMS).scores(self.bags)


def _concatenate(blocks: list[Bags]) -> Bags:
    return Bags(
        offsets_from(np.concatenate([np.diff(bags.indptr) for bags in blocks])),
        np.concatenate([bags.terms for bags in blocks]),
        np.concatenate([bags.counts for bags in blocks]),
        np.concatenate([bags.lengths for bags in blocks]),
    )


def _renumber(bags: Bags, is_known: np.ndarray) -> Bags:
    """The bags with only the known terms, numbered in their order."""
    is_kept = is_known[bags.terms]
    numbers = (np.cumsum(is_known) - 1).astype(np.uint32)
    indptr = offsets_from(is_kept)[bags.indptr]
    counts = bags.counts[is_kept]
    return Bags(indptr, numbers[bags.terms[is_kept]], counts, np.diff(offsets_from(counts)[indptr]))
