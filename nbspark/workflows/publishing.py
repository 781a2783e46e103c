"""From stored counts to a live version: the last steps of train, update, merge and refit."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NoReturn

from nbspark.counts.table import BYTES_PER_PAIR, Counts, Keep
from nbspark.engine.local import LocalEngine
from nbspark.engine.seam import Engine
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import TooLargeError
from nbspark.labels.classes import Classes
from nbspark.labels.suspects import suspect_class_notes
from nbspark.model.metadata import ModelMetadata
from nbspark.options.versions import LimitSettings
from nbspark.store.manifest import Manifest, Table
from nbspark.store.pending import PendingVersion
from nbspark.tuning.fitting import Fitted
from nbspark.workflows.gate import Gate
from nbspark.workflows.results import ModelResult
from nbspark.workflows.stored import commit_classifier

MAX_BYTES_READ_HERE = 2**27
_BYTES_PER_TERM = 100


@dataclass(frozen=True)
class TermSource:
    """The counts that fitting may draw on, within the limit on a model's size."""

    counts: ShardedCounts
    classes: Classes
    limit: int

    def collect(self, keep: Keep | None = None, column: int | None = None) -> Counts:
        return self.counts.collect(self.classes, self.limit, keep, column)

    def best(self, keep: Keep) -> Counts:
        return self.counts.best(self.classes, self.limit, keep)

    @property
    def affordable_top(self) -> int:
        """A power of ten of terms that fits even if every term is in every class."""
        terms = self.limit // (_BYTES_PER_TERM + BYTES_PER_PAIR * len(self.classes.columns))
        return 10 ** (len(str(max(terms, 1))) - 1)


@dataclass(frozen=True)
class Publisher:
    """Makes one pending version live."""

    engine: Engine
    pending: PendingVersion
    limits: LimitSettings
    gate: Gate | None

    def read(self, table: Table) -> ShardedCounts:
        return ShardedCounts.read(self.engine, self.pending.folder, table)

    def source(self, table: Table, classes: Classes) -> TermSource:
        """Reading the stored counts back also proves that they are whole. A few are read faster with no Spark job."""
        folder = self.pending.folder
        is_near = folder.root.local_path is not None and table.size <= MAX_BYTES_READ_HERE
        counts = ShardedCounts.read(LocalEngine() if is_near else self.engine, folder, table)
        return TermSource(counts, classes, self.limits.model_bytes(self.engine.model_memory))

    def publish(self, fitted: Fitted, manifest: Manifest) -> ModelResult:
        classifier = fitted.classifier
        notes = [*fitted.notes, *suspect_class_notes(classifier.metadata.classes)]
        gate = self.gate.check(classifier, self.pending.folder) if self.gate else None
        if self.gate and gate is None:
            notes.append("No model was live, so --gate had nothing to compare with.")
        return ModelResult(classifier, commit_classifier(classifier, self.pending, manifest), notes, gate=gate)

    def fit_or_keep_counts(
        self,
        manifest: Manifest,
        fit: Callable[[TermSource], Fitted],
        metadata_without_weights: Callable[[TermSource], ModelMetadata],
    ) -> Fitted:
        """A model that is too large leaves its counts as a version, so that `refit` need not read the corpus."""
        source = self.source(manifest.counts, manifest.metadata.classes)
        try:
            return fit(source)
        except TooLargeError as error:
            if self.gate:  # later runs build on these counts, which the gate cannot judge
                raise TooLargeError(
                    f"{error} Nothing was saved. Raise that limit, or select terms: --select chi2 --top K."
                ) from None
            self.pending.commit(replace(manifest, metadata=metadata_without_weights(source), weights=None))
            self.advise_refit(str(error), source.affordable_top)

    def advise_refit(self, cause: str, top: int) -> NoReturn:
        folder = shlex.quote(str(self.pending.folder.root))
        raise TooLargeError(
            f"{cause} The counts are kept, and any earlier version still scores. To make them fit, run: "
            f"nbspark refit --model {folder} --select chi2 --top {top}"
        ) from None
