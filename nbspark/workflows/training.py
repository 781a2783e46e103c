"""Training: count once, choose and calibrate on held-out documents, and fit on everything."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame

from nbspark.counts.corpus_stats import CorpusStats
from nbspark.engine.counting import counted
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import TooLargeError
from nbspark.labels.classes import Classes
from nbspark.model.classifier import Model
from nbspark.model.metadata import ModelMetadata
from nbspark.options.base import refuse_unknown
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import BatchSettings, LimitSettings
from nbspark.spark.compat import detached
from nbspark.spark.corpus import Corpus
from nbspark.spark.failures import explained
from nbspark.store.manifest import Batch, Manifest
from nbspark.store.pending import PendingVersion, pending_version
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.holdout import Fold, make_folds
from nbspark.workflows.fitting import fit, fit_version, new_classes, reading_details, refuse_unknown_priors
from nbspark.workflows.stored import open_folder


@dataclass(frozen=True)
class Counted:
    """A corpus after its one pass. Any number of models can be fitted from it."""

    blocks: ShardedCounts
    census: CorpusStats
    tokens: TokenSettings
    classes: Classes
    batch: str | None = None

    def metadata(self, settings: ModelSettings) -> ModelMetadata:
        self.classes.check()
        refuse_unknown_priors(settings, self.classes)
        return ModelMetadata(self.tokens, settings, self.classes, tuple(settings.open))

    def folds(self, settings: ModelSettings) -> list[Fold] | None:
        if not needs_holdout(settings):
            return None
        return make_folds(
            self.census.sample, Tokenizer(self.tokens), self.classes, self.blocks.renames, trained_on=True
        )

    def owned(self) -> "Counted":
        """Held by the executors for as long as something refers to it, so that the corpus is never read again."""
        return replace(self, blocks=replace(self.blocks, frame=detached(self.blocks.frame)))

    def fit(self, settings: ModelSettings, limits: LimitSettings) -> Model:
        try:
            model = fit(self.blocks, self.metadata(settings), limits, self.folds(settings))
        except TooLargeError as error:
            raise TooLargeError(f"{error} Set select and top, or give model= to keep the counts for refit.") from None
        model.origin = self
        return model

    @explained()
    def record(self, draft: PendingVersion, metadata: ModelMetadata) -> Manifest:
        """Write the counts, as a model's only batch."""
        fingerprint, table = self.census.content_id, self.blocks.write(draft, "counts")
        return Manifest(
            "train", metadata, table, [Batch(self.batch or fingerprint, fingerprint, self.classes.by_name(), table)]
        )


def needs_holdout(settings: ModelSettings) -> bool:
    return bool(settings.open) or settings.calibrate


def token_settings(corpus: Corpus, options: Mapping[str, Any]) -> TokenSettings:
    """An array column is taken as tokens."""
    is_implied = corpus.is_tokenized and options.get("tokenizer") is None
    tokens = TokenSettings.among({**options, "tokenizer": "tokens"} if is_implied else options)
    corpus.check_tokenizer(tokens)
    if tokens.tokenizer == "jieba":
        Tokenizer(tokens).tokenize("")  # a missing extra shows now, and not in a worker
    return tokens


@contextmanager
def counting(
    corpus: Corpus, tokens: TokenSettings, sampling: bool = False, batch: str | None = None
) -> Iterator[Counted]:
    with explained(), counted(corpus, tokens, sampling) as (blocks, census):
        renames, documents = new_classes(corpus, census)
        yield Counted(
            replace(blocks, renames=renames), census, tokens, Classes.of(corpus.label_type.kind, documents), batch
        )


@explained()
def train(docs: DataFrame | Corpus, model: str | os.PathLike[str] | None = None, **options: Any) -> Model:
    """Train on DataFrame(text, label). With `model`, also add the result to that folder as its next version.

    The keywords are the flags of `nbspark train`: variant, alpha, ngrams, select, top, text_col and so on.
    """
    refuse_unknown(options, ColumnSettings, TokenSettings, ModelSettings, BatchSettings, LimitSettings)
    corpus, settings = Corpus.of(docs, ColumnSettings.among(options)), ModelSettings.among(options)
    spark, tokens, limits = corpus.frame.sparkSession, token_settings(corpus, options), LimitSettings.among(options)
    with (
        nullcontext() if model is None else pending_version(open_folder(model, spark)) as draft,
        counting(corpus, tokens, needs_holdout(settings), BatchSettings.among(options).batch) as found,
    ):
        details = reading_details(corpus, found.census, found.blocks.renames)
        if draft:
            fitted = fit_version(
                spark, draft, found.record(draft, found.metadata(settings)), limits, found.folds(settings)
            )
        else:
            fitted = found.fit(settings, limits)
            fitted.origin = found.owned()
    fitted.details |= details
    return fitted
