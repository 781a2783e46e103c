"""New versions from stored counts: update, merge and refit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from nbspark.engine.counting import counted, sampled, summed
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import InputError, listed
from nbspark.labels.classes import Classes, LabelType, renamed
from nbspark.model.classifier import Model
from nbspark.model.metadata import ModelMetadata
from nbspark.options.base import flag, refuse_unknown
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import WITH_PRIOR, ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import BatchSettings, ForgetSettings, LimitSettings
from nbspark.spark.corpus import Corpus
from nbspark.spark.failures import explained
from nbspark.store.manifest import Batch, Manifest, Table
from nbspark.store.pending import PendingVersion, pending_version
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.choice import MIN_TEXTS, can_judge
from nbspark.tuning.holdout import Fold, make_folds
from nbspark.workflows.fitting import active, fit_version, new_classes, reading_details, refuse_unknown_priors
from nbspark.workflows.stored import Path, load_version, open_folder


@explained()
def update(
    docs: DataFrame | Corpus | None = None, model: Path | None = None, spark: SparkSession | None = None, **options: Any
) -> Model:
    """Add `docs` to the model folder as one batch, and drop the batches in `forget`. Safe to run twice."""
    refuse_unknown(options, ColumnSettings, BatchSettings, ForgetSettings, LimitSettings)
    corpus = None if docs is None else Corpus.of(docs, ColumnSettings.among(options))
    name, forget = BatchSettings.among(options).batch, ForgetSettings.among(options).forget
    if model is None or not (corpus or forget) or (name and not corpus):
        raise InputError("update needs --model, and an input to add or a batch to --forget.")
    spark = corpus.frame.sparkSession if corpus else active(spark)
    with pending_version(open_folder(model, spark)) as draft:
        old = draft.folder.open()
        if unknown := set(forget) - {batch.id for batch in old.batches} - set(old.forgotten):
            raise InputError(
                f"There is no batch {listed(sorted(unknown))}. The model has: {listed(b.id for b in old.batches)}."
            )
        kept, dropped = [b for b in old.batches if b.id not in forget], [b for b in old.batches if b.id in forget]
        added, details = _new_batch(draft, corpus, name, old, kept) if corpus else ([], {})
        if [(b.id, b.fingerprint) for b in added] == [(b.id, b.fingerprint) for b in dropped]:
            fitted = load_version(draft.folder, old)
            details["notes"] = ["The model already has this change, so nothing was written."]
        else:
            metadata = replace(old.metadata, classes=_classes(old.metadata.classes.kind, kept + added))
            counts = _write_sum(spark, draft, [old.counts, *(b.table for b in added)], [b.table for b in dropped])
            record = Manifest("update", metadata, counts, kept + added, sorted({*old.forgotten, *forget}))
            fitted = fit_version(spark, draft, record, LimitSettings.among(options))
    fitted.details |= details
    return fitted


@explained()
def merge(*models: Path | Sequence[Path], model: Path, spark: SparkSession | None = None, **options: Any) -> Model:
    """Add up the models' counts, under the first one's settings, as the next version of the folder `model`."""
    refuse_unknown(options, LimitSettings)
    spark = active(spark)
    paths = [path for given in models for path in (given if isinstance(given, list | tuple) else [given])]
    if len(paths) < 2:
        raise InputError("merge needs two models or more.")
    with pending_version(open_folder(model, spark)) as draft:
        folders = [open_folder(path, spark) for path in paths]  # type: ignore[arg-type]
        records = [folder.open() for folder in folders]
        _refuse_unmergeable(records, paths)
        first, batches, totals = records[0].metadata, list[Batch](), []
        for at, (folder, record) in enumerate(zip(folders, records, strict=True)):
            known, classes = Classes.of(first.classes.kind, _documents(batches)), record.metadata.classes
            renames = known.renames(classes.by_name(), LabelType(classes.kind))
            own = record if folder.root.uri == draft.folder.root.uri else draft.adopt(folder, record, f"{at}-")
            batches += [
                replace(b, documents=dict(renamed(b.documents, renames)), table=_renamed(b.table, renames))
                for b in own.batches
            ]
            totals.append(ShardedCounts.read(spark, folder, _renamed(record.counts, renames)))
        metadata = replace(first, classes=_classes(first.classes.kind, batches))
        record = Manifest("merge", metadata, summed(totals).write(draft, "counts"), batches)
        return fit_version(spark, draft, record, LimitSettings.among(options))


@explained()
def refit(
    model: Path,
    version: int | None = None,
    validation: DataFrame | Corpus | None = None,
    spark: SparkSession | None = None,
    **options: Any,
) -> Model:
    """A new version with other settings, from the stored counts. With `version` alone, it rolls back to that one.

    On `validation` documents it calibrates, and chooses anew the settings that the user has never given.
    """
    if given := [flag(name) for name in TokenSettings.declared() if name in options]:
        raise InputError(f"refit cannot change {listed(given)}, because the stored counts depend on it. Train again.")
    refuse_unknown(options, ColumnSettings, ModelSettings, LimitSettings)
    corpus = None if validation is None else Corpus.of(validation, ColumnSettings.among(options))
    spark = corpus.frame.sparkSession if corpus else active(spark)
    with pending_version(open_folder(model, spark), base=version) as draft:
        old = draft.folder.open(version)
        changes = {name: options[name] for name in ModelSettings.declared() if options.get(name) is not None}
        metadata = _refitted_card(old.metadata, changes, validating=corpus is not None)
        folds = _validation_folds(corpus, metadata) if corpus else None
        fitted = fit_version(
            spark, draft, replace(old, operation="refit", metadata=metadata), LimitSettings.among(options), folds
        )
    if (
        metadata.settings.calibrate
        and not fitted.metadata.calibration
        and (old.metadata.calibration or changes.get("calibrate"))
    ):
        fitted.details["notes"].append(
            "Calibration was dropped, because it does not fit these settings: probabilities are now the textbook's. "
            "Add --validation INPUT to calibrate again."
        )
    return fitted


def _new_batch(
    draft: PendingVersion, corpus: Corpus, name: str | None, old: Manifest, kept: list[Batch]
) -> tuple[list[Batch], dict[str, Any]]:
    """The batch, counted and written, unless the model has it already."""
    corpus.check_tokenizer(old.metadata.tokens)
    with counted(corpus, old.metadata.tokens, sampling=False, shards=old.counts.shards) as (blocks, census):
        renames, documents = new_classes(corpus, census, old.metadata.classes)
        details, fingerprint = reading_details(corpus, census, renames), census.content_id
        twins = [batch for batch in kept if (batch.id == name if name else batch.fingerprint == fingerprint)]
        if twins and twins[0].fingerprint != fingerprint:
            raise InputError(
                f"The model already has a batch '{name}' with other content. To replace it, add --forget {name}."
            )
        if twins:
            return [], details
        table = replace(blocks, renames=renames).write(draft, "batch")
        return [Batch(name or fingerprint, fingerprint, documents, table)], details


def _write_sum(spark: SparkSession, draft: PendingVersion, added: list[Table], subtracted: list[Table]) -> Table:
    plus, minus = (
        [ShardedCounts.read(spark, draft.folder, table) for table in tables] for tables in (added, subtracted)
    )
    return summed(plus, minus).write(draft, "counts")


def _documents(batches: list[Batch]) -> Counter[str]:
    return sum((Counter(batch.documents) for batch in batches), Counter())


def _classes(kind: str, batches: list[Batch]) -> Classes:
    classes = Classes.of(kind, _documents(batches))
    classes.check()
    return classes


def _renamed(table: Table, renames: dict[str, str]) -> Table:
    return replace(
        table, renames=renames | {spelling: renames.get(name, name) for spelling, name in table.renames.items()}
    )


def _refuse_unmergeable(records: list[Manifest], paths: list[Any]) -> None:
    first, seen = asdict(records[0].metadata.tokens), dict[str, Any]()
    for record, path in zip(records, paths, strict=True):
        if unlike := [flag(name) for name, value in asdict(record.metadata.tokens).items() if value != first[name]]:
            raise InputError(
                f"{paths[0]} and {path} tokenize differently ({listed(unlike)}), so their counts do not add."
            )
        for batch in record.batches:
            if holder := seen.get(batch.id) or seen.get(batch.fingerprint):
                raise InputError(
                    f"Batch '{batch.id}' of {path} is also in {holder}, by name or content, and would count twice."
                )
        seen |= {key: path for batch in record.batches for key in (batch.id, batch.fingerprint)}


def _refitted_card(metadata: ModelMetadata, changes: dict[str, Any], validating: bool) -> ModelMetadata:
    values = asdict(metadata.settings) | changes
    reopened = [name for name in metadata.chosen if name not in changes]
    if validating:
        values |= dict.fromkeys(reopened) | {"calibrate": changes.get("calibrate", True)}
    if changes.get("select") == "none":
        values["top"] = changes.get("top")
    if "priors" not in changes and values["variant"] not in (None, *WITH_PRIOR) and values["priors"] == "empirical":
        values["priors"] = None
    settings = ModelSettings(**values)
    if "priors" in changes:
        refuse_unknown_priors(settings, metadata.classes)
    if settings.open and not validating:
        raise InputError("refit chooses nothing by itself: give --top K, or --validation INPUT to choose it on.")
    still_fits = (
        replace(settings, metric=metadata.settings.metric, calibrate=metadata.settings.calibrate) == metadata.settings
    )
    return ModelMetadata(
        metadata.tokens, settings, metadata.classes, tuple(dict.fromkeys([*reopened, *settings.open])),
        metadata.calibration if still_fits and settings.calibrate else None, metadata.validation if still_fits else None,
    )  # fmt: skip


def _validation_folds(corpus: Corpus, metadata: ModelMetadata) -> list[Fold]:
    corpus.check_tokenizer(metadata.tokens)
    census = sampled(corpus, metadata.tokens)
    renames, _ = new_classes(corpus, census, metadata.classes)
    folds = make_folds(census.sample, Tokenizer(metadata.tokens), metadata.classes, renames, trained_on=False)
    if not can_judge(folds):
        raise InputError(f"--validation needs at least {MIN_TEXTS} different documents of the model's classes.")
    return folds
