"""From counts on the cluster to a model on the driver: the steps that train, update, merge and refit share."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from nbspark.counts.corpus_stats import CorpusStats
from nbspark.counts.selection import frequent, in_use
from nbspark.counts.table import Counts
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import InputError, TooLargeError, listed
from nbspark.labels.classes import Classes, renamed
from nbspark.model.classifier import Model
from nbspark.model.metadata import ModelMetadata
from nbspark.model.variants import VARIANTS
from nbspark.options.model import ModelSettings
from nbspark.options.versions import LimitSettings
from nbspark.spark.corpus import Corpus
from nbspark.store.manifest import Manifest
from nbspark.store.pending import PendingVersion
from nbspark.tuning.choice import MIN_TEXTS, can_judge, choose, textbook, widest
from nbspark.tuning.holdout import Fold, contenders
from nbspark.workflows.stored import publish

MIN_LIMIT = 512 * 2**20
BYTES_PER_SELECTED_TERM = 100


def fit(
    blocks: ShardedCounts, metadata: ModelMetadata, limits: LimitSettings, folds: list[Fold] | None = None
) -> Model:
    """With `folds`, also choose what the metadata leaves open and calibrate."""
    classes, settings, notes = metadata.classes, metadata.settings, []
    classes.check()
    classes.priors(settings.priors)  # refuses weights that miss a class, before the long part
    if alike := classes.lookalikes():
        notes.append(
            f"These labels look alike but are separate classes: {listed(f'{a!r} and {b!r}' for a, b in alike.items())}."
        )
    judging = folds if folds and can_judge(folds) else []
    counts = _candidates(blocks, classes, widest(settings), judging, memory_limit(blocks.frame.sparkSession, limits))
    if not len(counts.terms):
        raise InputError("The model would have no terms. Check --text-col, --min-docs and --stop-words.")
    if judging:
        metadata = replace(metadata, **choose(counts, classes, judging, settings)._asdict())
    elif folds is not None:
        metadata = replace(metadata, settings=textbook(settings))
        notes.append(
            f"Fewer than {MIN_TEXTS} different documents are too few to choose settings or to calibrate: "
            f"this is {metadata.settings.variant} with alpha {metadata.settings.alpha:g}, uncalibrated."
        )
    used = in_use(counts, classes.sizes, metadata.settings).column(VARIANTS[str(metadata.settings.variant)].column)
    model = Model(metadata, used.commonest_first())
    model.details["notes"] = notes
    return model


def fit_version(
    spark: SparkSession, draft: PendingVersion, record: Manifest, limits: LimitSettings, folds: list[Fold] | None = None
) -> Model:
    """Fit from the record's stored counts and commit. A model that is too large leaves its counts for `refit`."""
    try:
        model = fit(ShardedCounts.read(spark, draft.folder, record.counts), record.metadata, limits, folds)
    except TooLargeError as error:
        if record.operation == "refit":
            raise TooLargeError(f"{error} Lower --top, raise --min-docs, or raise that limit.") from None
        metadata = replace(record.metadata, settings=textbook(record.metadata.settings))
        version = draft.commit(replace(record, metadata=metadata, weights=None)).version
        top = _suggested_top(memory_limit(spark, limits), metadata)
        raise TooLargeError(
            f"{error} The counts are kept, and any earlier version still scores. To make them fit, run: nbspark refit "
            f"--model {shlex.quote(str(draft.folder.root))} --version {version} --select chi2 --top {top}"
        ) from None
    return publish(model, draft, record)


def active(spark: SparkSession | None) -> SparkSession:
    if found := spark or SparkSession.getActiveSession():
        return found
    raise InputError("This needs a Spark session. Start one first, or pass spark=.")


def memory_limit(spark: SparkSession, limits: LimitSettings) -> int:
    """A quarter of the driver's heap, and at most half of a worker's memory where Spark has been told of that."""
    if limits.max_model_mb:
        return limits.max_model_mb << 20
    limit = max(_bytes(spark.conf.get("spark.driver.memory", None) or "1g") // 4, MIN_LIMIT)
    worker = spark.conf.get("spark.executor.pyspark.memory", None)
    return min(limit, _bytes(worker) // 2) if worker else limit


def new_classes(
    corpus: Corpus, census: CorpusStats, known: Classes | None = None
) -> tuple[dict[str, str], dict[str, int]]:
    """The class of each odd spelling in a batch, and the batch's documents in each class."""
    if not census.documents:
        unlabelled = f"All {census.unlabelled:,} rows lack a label. Check --label-col."
        raise InputError(unlabelled if census.unlabelled else "The input has no documents.")
    renames = (known or Classes.of(corpus.label_type.kind, {})).renames(census.documents, corpus.label_type)
    return renames, dict(sorted(renamed(census.documents, renames).items()))


def reading_details(corpus: Corpus, census: CorpusStats, renames: dict[str, str]) -> dict[str, Any]:
    return {"unlabelled": census.unlabelled, "merged_labels": renames} | corpus.notes()


def refuse_unknown_priors(settings: ModelSettings, classes: Classes) -> None:
    if isinstance(settings.priors, dict) and (extra := classes.named(settings.priors).keys() - classes.index.keys()):
        raise InputError(f"--priors names {listed(sorted(extra))}, but the classes are: {listed(classes.names)}.")


def _candidates(
    blocks: ShardedCounts, classes: Classes, settings: ModelSettings, folds: Sequence[Fold], limit: int
) -> Counts:
    """The terms that the model or any fold might use. No others reach the driver."""
    if settings.select != "none":
        removals = [fold.removal for fold in folds if fold.removal]
        return blocks.best(
            classes, limit, partial(contenders, sizes=classes.sizes, removals=removals, settings=settings)
        )
    return blocks.collect(
        classes, limit, partial(frequent, min_docs=settings.min_docs) if settings.min_docs > 1 else None
    )


def _suggested_top(limit: int, metadata: ModelMetadata) -> int:
    """A power of ten that fits even if every selected term is in every class."""
    most = limit // (BYTES_PER_SELECTED_TERM + 28 * len(metadata.classes.names))
    return 10 ** (len(str(max(most, 1))) - 1)


def _bytes(size: str) -> int:
    """Spark's notation, in which a bare number is MiB."""
    number, unit = re.findall(r"(\d+)([kmgt]?)", size.lower())[0]
    return int(number) << 10 * " kmgt".index(unit or "m")
