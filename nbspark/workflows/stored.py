"""Loading, saving, inspecting, exporting and pruning. On a local path none of these starts a JVM."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from nbspark.errors import InputError, ModelError
from nbspark.files.locations import locate, replace_file
from nbspark.model.classifier import Model
from nbspark.model.metadata import ModelMetadata
from nbspark.options.base import Option
from nbspark.store import pruning
from nbspark.store.folder import Folder
from nbspark.store.manifest import Manifest
from nbspark.store.pending import PendingVersion, pending_version

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Path = str | os.PathLike[str]


class StoredVersion(NamedTuple):
    """The version that a model came from."""

    folder: Folder
    stored: Manifest

    def record(self, draft: PendingVersion, metadata: ModelMetadata) -> Manifest:
        """This version's counts, copied unless the draft is in the same folder."""
        self.folder.verify(self.stored)
        if draft.folder.root.uri == self.folder.root.uri:
            return replace(self.stored, operation="save")
        record = draft.adopt(self.folder, self.stored)
        is_one_batch = self.stored.counts == self.stored.batches[0].table
        counts = record.batches[0].table if is_one_batch else draft.copy(self.folder, record.counts, "counts")
        return replace(record, operation="save", counts=counts)


def open_folder(model: Path, spark: "SparkSession | None") -> Folder:
    root = locate(model, spark)
    if root.is_file():
        raise InputError(f"{root} is a file, and this needs a model folder. An exported model has no counts.")
    return Folder(root)


def load(model: Path, version: int | None = None, spark: "SparkSession | None" = None) -> Model:
    """Open a model folder or an exported file. Pass `spark` for hdfs://, s3a:// and the like."""
    root = locate(model, spark)
    if root.is_file():
        if version is not None:
            raise InputError(f"{root} is an exported model, which has no versions. Drop --version.")
        return Model.from_bytes(root.read(), root)
    folder = Folder(root)
    while True:
        latest = folder.latest()
        try:
            return load_version(folder, folder.open(version))
        except ModelError:
            if folder.latest() == latest:  # or else a newer version came, and `prune` took ours while we read it
                raise


def load_version(folder: Folder, record: Manifest) -> Model:
    if record.weights is None:
        raise ModelError(
            f"Version {record.version} of {folder.root} was too large to fit, and holds only counts. "
            f"Fit it with: nbspark refit --version {record.version} --select chi2 --top K"
        )
    file = folder.root / record.weights.path
    try:
        model = Model.from_bytes(file.read(), file)
    except FileNotFoundError:
        raise ModelError(f"The model is damaged: {file} is missing.") from None
    model.origin, model.details = StoredVersion(folder, record), record.details()
    return model


def publish(model: Model, draft: PendingVersion, record: Manifest) -> Model:
    """Write the weights beside the record's counts, and commit."""
    weights = draft.write_weights(model.to_bytes(), len(model.counts.terms))
    record = draft.commit(replace(record, metadata=model.metadata, weights=weights))
    model.origin, model.details = model.origin or StoredVersion(draft.folder, record), model.details | record.details()
    return model


def save(model: Model, path: Path, spark: "SparkSession | None" = None) -> None:
    if model.origin is None:
        raise InputError("This model has no counts, so it cannot make a model folder. Use nbspark.export.")
    if not isinstance(model.origin, StoredVersion):
        spark = spark or model.origin.blocks.frame.sparkSession
    with pending_version(open_folder(path, spark)) as draft:
        publish(model, draft, model.origin.record(draft, model.metadata))


def inspect(model: Path, version: int | None = None, spark: "SparkSession | None" = None) -> dict[str, Any]:
    """A model's summary, with its versions, its batches and each class's most telling terms."""
    root = locate(model, spark)
    if not root.is_file() and not (record := Folder(root).open(version)).weights:
        return record.metadata.summary() | {"terms": None} | record.details() | {"versions": _history(Folder(root))}
    loaded = load(model, version, spark)
    terms = dict(zip(loaded.metadata.classes.names, loaded.top_terms().values(), strict=True))
    return loaded.summary | {"top_terms": terms, "versions": _history(Folder(root))}


def export(
    model: Path | Model,
    output: Path,
    version: int | None = None,
    overwrite: bool = False,
    spark: "SparkSession | None" = None,
) -> dict[str, Any]:
    """Write one file that scores like the model, without the counts that updates need."""
    loaded, target = model if isinstance(model, Model) else load(model, version, spark), locate(output, spark)
    source = loaded.origin.folder.root.uri if isinstance(loaded.origin, StoredVersion) else None
    if target.is_folder() or (source and target.uri.startswith((f"{source}/data/", f"{source}/versions/"))):
        raise InputError(f"{target} is a folder, or part of the model. Give --output the name of a file elsewhere.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Add --overwrite to replace it.")
    replace_file(target, loaded.to_bytes())
    return {"output": str(target), "bytes": len(loaded.to_bytes())}


def prune(model: Path, keep: int, spark: "SparkSession | None" = None) -> dict[str, Any]:
    """Keep the newest `keep` versions, and delete the others and whatever dead runs left."""
    folder = open_folder(model, spark)
    if not any(folder.runs()):
        folder.open()
    return pruning.prune(folder, Option(int, "", minimum=1).checked("keep", keep))


def _history(folder: Folder) -> list[dict[str, Any]]:
    return [{"version": version} | _entry(folder, version) for version in folder.versions()]


def _entry(folder: Folder, version: int) -> dict[str, Any]:
    try:
        record = folder.record(version)
    except ModelError:
        return {"created": None, "operation": "unreadable", "documents": None, "terms": None}
    documents, terms = sum(record.metadata.classes.documents), record.weights and record.weights.terms
    return {"created": record.created, "operation": record.operation, "documents": documents, "terms": terms}
