"""Loading, saving, inspecting, exporting and pruning. None of these needs an engine."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from nbspark.errors import InputError, ModelError
from nbspark.files.locations import Location, replace_file
from nbspark.model.classifier import Classifier
from nbspark.outputs.guards import check_target
from nbspark.store import pruning
from nbspark.store.folder import Folder
from nbspark.store.manifest import Manifest
from nbspark.store.pending import PendingVersion
from nbspark.workflows.results import StoredVersion


def open_folder(root: Location) -> Folder:
    if root.is_file():
        raise InputError(f"{root} is a file, and this needs a model folder. An exported model has no counts.")
    return Folder(root)


def open_newest(folder: Folder) -> Manifest:
    """The version that a change builds on. It may hold only counts, whose batches must not be left behind."""
    current = folder.open()
    newest = folder.latest()
    return current if current.version == newest else folder.open(newest)


def newest_if_any(folder: Folder) -> Manifest | None:
    """The newest version, or None where there is none or it is damaged, as it may be before a rollback."""
    with suppress(ModelError):
        return folder.manifest(folder.latest())
    return None


def load(root: Location, version: int | None = None) -> tuple[Classifier, StoredVersion | None]:
    """The model in a folder, with its version, or the model in an exported file."""
    if root.is_file():
        if version is not None:
            raise InputError(f"{root} is an exported model, which has no versions. Drop --version.")
        return Classifier.from_bytes(root.read(), root), None
    folder = Folder(root)
    while True:
        latest = folder.latest()
        try:
            manifest = folder.open(version)
            return load_version(folder, manifest), StoredVersion(folder, manifest)
        except ModelError:
            if folder.latest() == latest:  # or else a newer version came, and `prune` took ours while we read it
                raise


def load_version(folder: Folder, manifest: Manifest) -> Classifier:
    if manifest.weights is None:
        raise ModelError(
            f"Version {manifest.version} of {folder.root} was too large to fit, and holds only counts. "
            "Fit it with: nbspark refit --select chi2 --top K"
        )
    file = folder.root / manifest.weights.path
    try:
        return Classifier.from_bytes(file.read(), file)
    except FileNotFoundError:
        raise ModelError(f"The model is damaged: {file} is missing.") from None


def commit_classifier(classifier: Classifier, pending: PendingVersion, manifest: Manifest) -> StoredVersion:
    """Write the weights beside the manifest's counts, and commit."""
    weights = pending.write_weights(classifier.to_bytes(), len(classifier.counts.terms))
    committed = pending.commit(replace(manifest, metadata=classifier.metadata, weights=weights))
    return StoredVersion(pending.folder, committed)


def copy_version(source: StoredVersion, pending: PendingVersion) -> Manifest:
    """A manifest of the version's counts, which are copied unless they are in the same folder already."""
    folder, manifest = source
    folder.verify(manifest)
    if pending.folder.root == folder.root:
        return replace(manifest, operation="save")
    copied = pending.adopt(folder, manifest)
    is_one_batch = manifest.counts == manifest.batches[0].table
    counts = copied.batches[0].table if is_one_batch else pending.copy(folder, manifest.counts, "counts")
    return replace(copied, operation="save", counts=counts)


def inspect(root: Location, version: int | None = None) -> dict[str, Any]:
    """A model's summary, with its versions, its batches and each class's most telling terms."""
    folder = Folder(root)
    manifest = None if root.is_file() else folder.open(version)
    if manifest and manifest.weights is None:  # it was too large to fit, and holds only counts
        return manifest.metadata.summary() | {"terms": None} | manifest.summary() | {"versions": _history(folder)}
    classifier, stored = load(root, version)
    top_terms = dict(zip(classifier.metadata.classes.names, classifier.top_terms().values(), strict=True))
    about_version = stored.manifest.summary() if stored else {}
    return classifier.summary | about_version | {"top_terms": top_terms, "versions": _history(folder)}


def export(classifier: Classifier, target: Location, overwrite: bool, source: StoredVersion | None) -> dict[str, Any]:
    """Write one file that scores like the model, without the counts that updates need."""
    model_parts = [source.folder.root / name for name in ("data", "versions")] if source else []
    packed = classifier.to_bytes()
    replace_file(check_target(target, model_parts, overwrite, "--output", is_file=True), packed)
    return {"output": str(target), "bytes": len(packed)}


def prune(folder: Folder, keep: int) -> dict[str, Any]:
    if not any(folder.runs()):
        folder.open()  # says that there is no model here
    return pruning.prune(folder, keep)


def _history(folder: Folder) -> list[dict[str, Any]]:
    return [{"version": version} | _history_entry(folder, version) for version in folder.versions()]


def _history_entry(folder: Folder, version: int) -> dict[str, Any]:
    try:
        manifest = folder.manifest(version)
    except ModelError:
        return {"created": None, "operation": "unreadable", "documents": None, "terms": None}
    return {
        "created": manifest.created,
        "operation": manifest.operation,
        "documents": manifest.metadata.classes.total_documents,
        "terms": manifest.weights and manifest.weights.terms,
    }
