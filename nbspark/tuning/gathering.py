"""Bring to the driver just the counts that a model needs, and make a classifier of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from nbspark.counts.selection import frequent, in_use
from nbspark.counts.table import Counts
from nbspark.errors import InputError
from nbspark.labels.classes import Classes
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.model.refinement import Refinement
from nbspark.model.variants import variant_named
from nbspark.options.model import ModelSettings
from nbspark.tuning.holdout import Totals, selectable_terms

Keep = Callable[[Counts], Counts]


class CountSource(Protocol):
    """A corpus's counts, wherever they are. Both methods raise TooLargeError past the limit on a model's size."""

    @property
    def limit(self) -> int:
        """That limit, in bytes."""

    def collect(self, keep: Keep | None = None) -> Counts:
        """Every term, or those that `keep` passes in each shard."""

    def best(self, keep: Keep) -> Counts:
        """`keep` of all the terms, for a `keep` that picks a bounded number of them."""


def gather_counts(
    source: CountSource, classes: Classes, settings: ModelSettings, held: Sequence[Totals] = ()
) -> Counts:
    """The terms that the model might use, with all its documents or without any one of the `held` parts."""
    if settings.select != "none":
        counts = source.best(partial(selectable_terms, classes=classes, held=held, settings=settings))
    elif settings.min_docs > 1:
        counts = source.collect(partial(frequent, min_docs=settings.min_docs, unit=classes.weight_unit))
    else:
        counts = source.collect()
    if not len(counts.terms):
        raise InputError("The model would have no terms. Check --text-col, --min-docs and --stop-words.")
    return counts


def make_classifier(metadata: ModelMetadata, counts: Counts, refinement: Refinement | None) -> Classifier:
    """From gathered counts, and metadata in which every setting has a value."""
    classes = metadata.classes
    used = in_use(counts, classes.sizes, metadata.settings, classes.weight_unit)
    column = used.column(variant_named(metadata.settings.variant).column)
    if refinement:
        metadata = replace(metadata, refinement=refinement.summary())
    else:
        metadata = replace(metadata, refinement=None, refined_on=None)
    return Classifier(metadata, column.commonest_first(), refinement)
