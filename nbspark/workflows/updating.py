"""Updating: add one batch to the stored counts, and subtract those that are forgotten."""

from dataclasses import replace

from nbspark.engine.seam import Engine
from nbspark.engine.sharded import grown_shard_count
from nbspark.engine.summing import sum_counts
from nbspark.errors import EmptyInputError
from nbspark.inputs.corpus import Corpus
from nbspark.labels.resolving import refuse_unrelated, resolve_classes
from nbspark.options.versions import LimitSettings, UpdateSettings
from nbspark.store.folder import Folder
from nbspark.store.manifest import Batch, Manifest
from nbspark.store.pending import pending_version
from nbspark.tuning import fitting
from nbspark.tuning.updating import carried_over, fit_updated
from nbspark.workflows.batches import next_batches, reason_not_to_add, refuse_unknown_batches
from nbspark.workflows.counting import CountedCorpus, counting
from nbspark.workflows.gate import Gate, plain_refit_command
from nbspark.workflows.publishing import Publisher
from nbspark.workflows.results import ModelResult, StoredVersion
from nbspark.workflows.stored import load_version, open_newest

NOTHING_TO_ADD = "The input is missing or empty, so no batch was added."


def update(
    engine: Engine,
    folder: Folder,
    corpus: Corpus | None,
    settings: UpdateSettings,
    limits: LimitSettings,
    gate: Gate | None,
) -> ModelResult:
    """Safe to run twice: a change that the model already has writes nothing."""
    with pending_version(folder) as pending:
        publisher = Publisher(engine, pending, limits, gate)
        old = open_newest(folder)
        refuse_unknown_batches(old, settings.forget)
        counted, new, notes = _count_batch(publisher, old, corpus, settings) if corpus else (None, None, [])
        if counted is None and settings.batch in settings.forget:  # a missing input must not erase what it replaces
            settings = replace(settings, forget=tuple(set(settings.forget) - {settings.batch}))
        batches = next_batches(old.batches, new, settings)
        dropped = tuple(batch.id for batch in old.batches if batch not in batches)
        if gate:
            publisher = replace(publisher, gate=replace(gate, forgotten=dropped, is_window=bool(settings.keep_last)))
        if _identities(batches) == _identities(old.batches):
            result = _unchanged(publisher, old)
        else:
            result = _changed(publisher, old, batches, counted if new else None, settings)
    report = counted.report(corpus, result.classifier.metadata.classes) if counted and corpus else None
    notes += result.notes
    if settings.keep_last and result.classifier.metadata.is_refined and not dropped:
        notes.append(_window_warning(folder, batches, settings.keep_last))
    return replace(result, notes=notes, batch=report)


def _window_warning(folder: Folder, batches: list[Batch], keep_last: int) -> str:
    """For the updates before a window first forgets, while there is still time to act."""
    return (
        f"The model holds {len({batch.id for batch in batches}):,} of the {keep_last:,} batches that --keep-last "
        "allows. Forgetting one will drop its refinement, and if that costs accuracy, --gate will refuse every update "
        f"from then on. To make it plain naive Bayes beforehand, run once: {plain_refit_command(folder)}"
    )


def _count_batch(
    publisher: Publisher, old: Manifest, corpus: Corpus, settings: UpdateSettings
) -> tuple[CountedCorpus | None, Batch | None, list[str]]:
    """The counted corpus, its batch unless the model must not add it, and notes that say why not."""
    tokens = old.metadata.tokens
    sample_for = old.metadata.given if fitting.needs_sample(old.metadata.given) else None
    try:
        with counting(corpus, tokens, sample_for, settings.batch, grown_shard_count([old.counts])) as counted:
            if reason := reason_not_to_add(old, settings, counted.batch_id, counted.stats.fingerprint):
                return counted, None, [reason]
            if not settings.allow_new_labels:
                refuse_unrelated(counted.labels, old.metadata.classes)
            return counted, counted.write_batch(publisher.pending, "batch"), []
    except EmptyInputError:
        if not settings.allow_empty:
            raise
        return None, None, [NOTHING_TO_ADD]


def _changed(
    publisher: Publisher, old: Manifest, batches: list[Batch], counted: CountedCorpus | None, settings: UpdateSettings
) -> ModelResult:
    known = old.metadata.classes
    classes = resolve_classes([batch.labels for batch in batches], known, settings.allow_new_labels)
    classes.check()
    added = [old.counts, *(batch.table for batch in batches if batch not in old.batches)]
    dropped = [batch for batch in old.batches if batch not in batches]
    total = sum_counts(
        [publisher.read(table) for table in added],
        [publisher.read(batch.table) for batch in dropped],
        grown_shard_count(added),
        classes.weight_unit,
    )
    carried = carried_over(old.metadata, classes, old.version)
    forgotten = {*old.forgotten, *(batch.id for batch in dropped)} - {batch.id for batch in batches}
    manifest = Manifest("update", carried, total.write(publisher.pending, "counts"), batches, sorted(forgotten))
    previous = load_version(publisher.pending.folder, old) if old.weights else None
    fitted = publisher.fit_or_keep_counts(
        manifest,
        lambda source: fit_updated(
            source,
            old.metadata,
            classes,
            previous,
            counted.sample if counted else None,
            counted.labels.label_type if counted else classes.label_type,
            forgot=[batch.id for batch in dropped],
            batch=counted.batch_id if counted else None,
            version=old.version,
        ),
        lambda _: carried,
    )
    new_classes = [name for name in classes.names if name not in known.index]
    return replace(publisher.publish(fitted, manifest), new_classes=new_classes)


def _unchanged(publisher: Publisher, old: Manifest) -> ModelResult:
    if old.weights is None:
        top = publisher.source(old.counts, old.metadata.classes).affordable_top
        publisher.advise_refit(f"Version {old.version} already has this change, but is too large to score.", top)
    folder = publisher.pending.folder
    notes = ["The model needed no change, so nothing was written."]
    return ModelResult(load_version(folder, old), StoredVersion(folder, old), notes, new_classes=[])


def _identities(batches: list[Batch]) -> list[tuple[str, str]]:
    return [(batch.id, batch.fingerprint) for batch in batches]
