"""Refitting: a new version with other settings, from the stored counts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nbspark.engine.seam import Engine
from nbspark.errors import InputError, TooLargeError
from nbspark.inputs.corpus import Corpus
from nbspark.options.versions import LimitSettings
from nbspark.store.folder import Folder
from nbspark.store.manifest import Manifest
from nbspark.store.pending import pending_version
from nbspark.tuning.refitting import fit_refitted
from nbspark.workflows.batches import lost_batch_notes
from nbspark.workflows.counting import CountedCorpus, counting
from nbspark.workflows.gate import Gate
from nbspark.workflows.publishing import Publisher
from nbspark.workflows.results import ModelResult
from nbspark.workflows.stored import load_version, newest_if_any, open_newest


def refit(
    engine: Engine,
    folder: Folder,
    version: int | None,
    changes: Mapping[str, Any],
    validation: Corpus | None,
    limits: LimitSettings,
    gate: Gate | None,
) -> ModelResult:
    """`changes` holds the model settings that the user gave. With none, an earlier `version` is rolled back to."""
    with pending_version(folder, base=version) as pending:
        publisher = Publisher(engine, pending, limits, gate)
        old = open_newest(folder) if version is None else folder.open(version)
        judged = _read_validation(validation, old, changes) if validation else None
        try:
            fitted = fit_refitted(
                publisher.source(old.counts, old.metadata.classes),
                old.metadata,
                dict(changes),
                load_version(folder, old) if old.weights else None,
                judged.sample if judged else None,
                judged.labels.label_type if judged else old.metadata.classes.label_type,
                version=old.version,
            )
        except TooLargeError as error:
            raise TooLargeError(f"{error} Lower --top, raise --min-docs, or raise that limit.") from None
        lost = lost_batch_notes(newest_if_any(folder), old.batches)
        result = publisher.publish(fitted, replace(old, operation="refit"))
    return replace(result, notes=[*result.notes, *lost])


def _read_validation(corpus: Corpus, old: Manifest, changes: Mapping[str, Any]) -> CountedCorpus:
    settings = replace(old.metadata.given, refine_mb=changes.get("refine_mb", old.metadata.settings.refine_mb))
    with counting(corpus, old.metadata.tokens, settings, with_terms=False) as judged:
        for batch in old.batches:
            if batch.fingerprint == judged.stats.fingerprint:
                raise InputError(
                    f"--validation holds the documents of batch '{batch.id}', which the model was trained on. "
                    "Give documents that it has not seen."
                )
        return judged
