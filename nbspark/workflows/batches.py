"""Which batches a new version holds. No batch counts twice, and none goes without a word."""

from collections.abc import Sequence

from nbspark.errors import InputError, listed
from nbspark.options.versions import UpdateSettings
from nbspark.store.manifest import Batch, Manifest


def refuse_unknown_batches(old: Manifest, forget: Sequence[str]) -> None:
    ids = [batch.id for batch in old.batches]
    if unknown := set(forget) - set(ids) - set(old.forgotten):
        raise InputError(f"There is no batch {listed(sorted(unknown))}. The model has: {listed(ids)}.")


def reason_not_to_add(old: Manifest, settings: UpdateSettings, batch_id: str, fingerprint: str) -> str | None:
    """Why a batch that was just counted would count twice, or None if it is new to the model."""
    kept = [batch for batch in old.batches if batch.id not in settings.forget]
    twin = next((batch for batch in kept if batch.fingerprint == fingerprint), None)
    if twin is not None:
        return f"The model already has these documents, as batch '{twin.id}', so they were not added again."
    if any(batch.id == batch_id for batch in kept):
        raise InputError(
            f"The model already has a batch '{batch_id}' with other content. To replace it, add --forget {batch_id}."
        )
    if settings.keep_last and batch_id in old.forgotten and batch_id not in settings.forget:
        return (
            f"Batch '{batch_id}' was forgotten earlier, so it was not added as the newest. "
            f"To add it all the same, also give --forget {batch_id}."
        )
    return None


def next_batches(old: Sequence[Batch], new: Batch | None, settings: UpdateSettings) -> list[Batch]:
    """The batches after an update, oldest first. One that replaces another of its name takes that one's place."""
    batches = [batch for batch in old if batch.id not in settings.forget]
    if new is not None:
        replaced = next((at for at, batch in enumerate(old) if batch.id == new.id), len(old))
        batches.insert(sum(batch.id not in settings.forget for batch in old[:replaced]), new)
    if settings.keep_last is None:
        return batches
    # Merged models may each have had a batch of one name. Those are kept or forgotten together.
    newest_ids = list(dict.fromkeys(batch.id for batch in reversed(batches)))[: settings.keep_last]
    return [batch for batch in batches if batch.id in newest_ids]


def lost_batch_notes(newest: Manifest | None, batches: Sequence[Batch]) -> list[str]:
    """A rollback, or a merge into another model's folder, leaves out batches that the newest version had."""
    if newest is None:
        return []
    fingerprints = {batch.fingerprint for batch in batches}
    lost = [batch.id for batch in newest.batches if batch.fingerprint not in fingerprints]
    if not lost:
        return []
    return [f"This version lacks these batches of version {newest.version}: {listed(lost)}. An update can add them."]
