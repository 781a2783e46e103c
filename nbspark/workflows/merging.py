"""Merging: add up the counts of several models."""

from collections.abc import Sequence
from dataclasses import fields, replace

from nbspark.engine.seam import Engine
from nbspark.engine.sharded import ShardedCounts, grown_shard_count
from nbspark.engine.summing import sum_counts
from nbspark.errors import InputError, listed
from nbspark.labels.classes import Classes
from nbspark.labels.resolving import LabelCounts, refuse_unrelated, resolve_classes
from nbspark.options.base import flag
from nbspark.options.versions import LimitSettings, NewLabelSettings
from nbspark.store.folder import Folder
from nbspark.store.manifest import Batch, Manifest
from nbspark.store.pending import PendingVersion, pending_version
from nbspark.tuning.updating import carried_over, fit_merged
from nbspark.workflows.batches import lost_batch_notes
from nbspark.workflows.gate import Gate
from nbspark.workflows.publishing import Publisher
from nbspark.workflows.results import ModelResult, StoredVersion
from nbspark.workflows.stored import newest_if_any, open_newest


def merge(
    engine: Engine,
    folders: Sequence[Folder],
    target: Folder,
    settings: NewLabelSettings,
    limits: LimitSettings,
    gate: Gate | None,
) -> ModelResult:
    """The sum, under the first model's settings, becomes the next version in `target`."""
    with pending_version(target) as pending:
        publisher = Publisher(engine, pending, limits, gate)
        sources = [StoredVersion(folder, open_newest(folder)) for folder in folders]
        _refuse_unlike_tokens(sources)
        _refuse_shared_batches(sources)
        first = sources[0].manifest
        classes = _merged_classes([source.manifest for source in sources], settings)
        total = sum_counts(
            [ShardedCounts.read(engine, folder, manifest.counts) for folder, manifest in sources],
            [],
            grown_shard_count(source.manifest.counts for source in sources),
            classes.weight_unit,
        )
        carried = carried_over(first.metadata, classes, first.version)
        manifest = Manifest("merge", carried, total.write(pending, "counts"), _adopt_batches(pending, sources))
        lost = lost_batch_notes(newest_if_any(target), manifest.batches)
        models = [source.manifest.metadata for source in sources]
        fitted = publisher.fit_or_keep_counts(
            manifest, lambda source: fit_merged(source, models, classes), lambda _: carried
        )
        result = publisher.publish(fitted, manifest)
    new_classes = [name for name in classes.names if name not in first.metadata.classes.index]
    return replace(result, notes=[*result.notes, *lost], new_classes=new_classes)


def _merged_classes(manifests: Sequence[Manifest], settings: NewLabelSettings) -> Classes:
    first, *others = (manifest.metadata.classes for manifest in manifests)
    if not settings.allow_new_labels:
        for other in others:
            refuse_unrelated(LabelCounts(other.label_type, other.by_name()), first)
    batches = [batch.labels for manifest in manifests for batch in manifest.batches]
    classes = resolve_classes(batches, first, settings.allow_new_labels)
    classes.check()
    return classes


def _adopt_batches(pending: PendingVersion, sources: Sequence[StoredVersion]) -> list[Batch]:
    """Every model's batches, oldest first. They are copied, so that the result depends on no other folder."""
    batches: list[Batch] = []
    for number, (folder, manifest) in enumerate(sources):
        is_here = folder.root == pending.folder.root
        batches += (manifest if is_here else pending.adopt(folder, manifest, f"{number}-")).batches
    return sorted(batches, key=lambda batch: batch.added)


def _refuse_unlike_tokens(sources: Sequence[StoredVersion]) -> None:
    first = sources[0].manifest.metadata.tokens
    names = [field.name for field in fields(first)]
    for folder, manifest in sources:
        unlike = [name for name in names if getattr(manifest.metadata.tokens, name) != getattr(first, name)]
        if unlike:
            causes = ("they follow the token rules of different releases" if n == "rules" else flag(n) for n in unlike)
            raise InputError(
                f"{sources[0].folder.root} and {folder.root} tokenize differently ({listed(causes)}), "
                "so their counts do not add. Update one of them with the other's documents."
            )


def _refuse_shared_batches(sources: Sequence[StoredVersion]) -> None:
    holders: dict[str, Folder] = {}
    for folder, manifest in sources:
        for batch in manifest.batches:
            if holder := holders.get(batch.fingerprint):
                raise InputError(
                    f"The documents of batch '{batch.id}' of {folder.root} are also in {holder.root}, "
                    "and would count twice. Forget the batch in one of them."
                )
        holders |= {batch.fingerprint: folder for batch in manifest.batches}
