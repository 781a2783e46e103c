"""Bring to the driver just the counts that a model needs, and make a classifier of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from nbspark.counts.ordering import commonest_first
from nbspark.counts.selection import frequent, in_use
from nbspark.counts.table import Counts, Keep
from nbspark.errors import InputError
from nbspark.labels.classes import Classes
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.model.refinement import Refinement
from nbspark.model.variants import variant_named
from nbspark.options.model import ModelSettings
from nbspark.tuning.holdout import Totals, selectable_terms


class CountSource(Protocol):
    """A corpus's counts, wherever they are. Both methods raise TooLargeError past the limit on a model's size."""

    @property
    def limit(self) -> int:
        """That limit, in bytes."""

    def collect(self, keep: Keep | None = None, column: int | None = None) -> Counts:
        """Every term, or those that `keep` passes in each shard; with all three counts, or one, commonest first."""

    def best(self, keep: Keep) -> Counts:
        """`keep` of all the terms, for a `keep` that picks a bounded number of them."""


def gather_counts(
    source: CountSource, classes: Classes, settings: ModelSettings, held: Sequence[Totals] = ()
) -> Counts:
    """The terms that the model might use, with all its documents or without any one of the `held` parts."""
    if settings.select == "none":
        return _frequent_counts(source, classes, settings)
    return _refuse_empty(source.best(partial(selectable_terms, classes=classes, held=held, settings=settings)))


def gather_classifier(source: CountSource, metadata: ModelMetadata, refinement: Refinement | None = None) -> Classifier:
    """`make_classifier` of `gather_counts`. Where no term is selected, only the count that is used is gathered."""
    classes, settings = metadata.classes, metadata.settings
    if settings.select != "none":
        return make_classifier(metadata, gather_counts(source, classes, settings), refinement)
    column = _frequent_counts(source, classes, settings, variant_named(settings.variant).column)
    return _classifier_of(metadata, column, refinement)


def make_classifier(metadata: ModelMetadata, counts: Counts, refinement: Refinement | None) -> Classifier:
    """From gathered counts, and metadata in which every setting has a value."""
    classes = metadata.classes
    used = in_use(counts, classes.sizes, metadata.settings, classes.weight_unit)
    column = used.column(variant_named(metadata.settings.variant).column)
    return _classifier_of(metadata, commonest_first(column).counts, refinement)


def _frequent_counts(
    source: CountSource, classes: Classes, settings: ModelSettings, column: int | None = None
) -> Counts:
    keep = partial(frequent, min_docs=settings.min_docs, unit=classes.weight_unit) if settings.min_docs > 1 else None
    return _refuse_empty(source.collect(keep, column))


def _refuse_empty(counts: Counts) -> Counts:
    if not len(counts.terms):
        raise InputError("The model would have no terms. Check --text-col, --min-docs and --stop-words.")
    return counts


def _classifier_of(metadata: ModelMetadata, column: Counts, refinement: Refinement | None) -> Classifier:
    if refinement:
        metadata = replace(metadata, refinement=refinement.summary())
    else:
        metadata = replace(metadata, refinement=None, refined_on=None)
    return Classifier(metadata, column, refinement)
