"""A corpus after its one pass, from which any number of models can be fitted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from nbspark.counts.corpus_stats import CorpusStats
from nbspark.counts.sample import Sample
from nbspark.engine.counting import PassSettings, count_documents
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import EmptyInputError, InputError, TooLargeError
from nbspark.inputs.corpus import Corpus
from nbspark.labels.classes import Classes
from nbspark.labels.resolving import LabelCounts, resolve_classes
from nbspark.model.metadata import ModelMetadata
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.store.manifest import Batch, Manifest
from nbspark.store.pending import PendingVersion
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning import fitting
from nbspark.workflows.publishing import TermSource
from nbspark.workflows.results import BatchReport


@dataclass(frozen=True)
class CountedCorpus:
    counts: ShardedCounts
    stats: CorpusStats
    sample: Sample | None
    labels: LabelCounts
    tokens: TokenSettings
    batch_name: str | None = None

    @cached_property
    def classes(self) -> Classes:
        """The classes of a model of this corpus alone."""
        return resolve_classes([self.labels])

    @property
    def batch_id(self) -> str:
        return self.batch_name or self.stats.fingerprint

    def detached(self) -> CountedCorpus:
        """A copy that outlives `counting`, and never reads the corpus again."""
        return replace(self, counts=self.counts.detached())

    def fit(self, settings: ModelSettings, limits: LimitSettings) -> fitting.Fitted:
        metadata = fitting.new_metadata(self.tokens, settings, self.classes)
        source = TermSource(self.counts, self.classes, limits.model_bytes(self.counts.blocks.engine.model_memory))
        try:
            return fitting.fit_trained(source, metadata, self.sample, self.labels.label_type, batch=self.batch_id)
        except TooLargeError as error:
            raise TooLargeError(f"{error} Set select and top, or give model= to keep the counts for refit.") from None

    def write_batch(self, pending: PendingVersion, name: str) -> Batch:
        added = datetime.now(UTC).isoformat()
        return Batch(self.batch_id, self.stats.fingerprint, self.labels, self.counts.write(pending, name), added)

    def write_version(self, pending: PendingVersion, metadata: ModelMetadata) -> Manifest:
        """Write the counts as a model's only batch."""
        batch = self.write_batch(pending, "counts")
        return Manifest("train", metadata, batch.table, [batch])

    def report(self, corpus: Corpus, classes: Classes) -> BatchReport:
        merged = {spelling: name for spelling, name in classes.spellings.items() if spelling in self.labels.documents}
        without_class = self.labels.total_documents - sum(self.labels.documents[s] for s in self.labels.spellings)
        unlabelled = self.stats.unlabelled + (0 if classes.is_multilabel else without_class)
        weightless = {"weightless": self.stats.weightless} if self.stats.weightless else {}
        return BatchReport(unlabelled, merged, corpus.notes() | weightless)


@contextmanager
def counting(
    corpus: Corpus,
    tokens: TokenSettings,
    sample_for: ModelSettings | None = None,
    batch_name: str | None = None,
    min_shards: int = 1,
    with_terms: bool = True,
) -> Iterator[CountedCorpus]:
    """Read the corpus once. With `sample_for`, also keep the sample that fitting those settings needs."""
    corpus.check_tokenizer(tokens)
    if tokens.tokenizer == "jieba":
        Tokenizer(tokens).tokenize("")  # a missing extra shows now, and not in a worker
    megabytes = fitting.sample_megabytes(sample_for) if sample_for else None
    settings = PassSettings(tokens, corpus.label_type, megabytes, with_terms)
    with count_documents(corpus.documents(), settings, min_shards) as (counts, stats, sample):
        _refuse_empty(stats)
        labels = LabelCounts.of(corpus.label_type, stats.documents, stats.weights if corpus.is_weighted else None)
        yield CountedCorpus(counts, stats, sample, labels, tokens, batch_name)


def _refuse_empty(stats: CorpusStats) -> None:
    if stats.documents:
        return
    if stats.weightless:
        raise InputError("Every labelled row has a weight of 0, to six decimal places. Check --weight-col.")
    if stats.unlabelled:
        raise InputError(f"No row has a label ({stats.unlabelled:,} read). Check --label-col.")
    raise EmptyInputError("The input has no documents.")
