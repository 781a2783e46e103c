"""A model for each fold of a corpus that has seen only the other folds, from one more pass of counting.

A document's fold follows from its text, so its copies share it. Each fold's counts are kept under labels of their
own, and leaving those out of the sum gives exactly the counts of training without the fold.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from nbspark.counts.documents import Documents
from nbspark.counts.near_copies import signatures
from nbspark.counts.ordering import commonest_first
from nbspark.counts.table import CLASS_BITS, DOCUMENTS, Counts
from nbspark.engine.counting import PassSettings, count_documents
from nbspark.engine.seam import Batches
from nbspark.evaluation.outcomes import Labels
from nbspark.inputs.corpus import Corpus
from nbspark.labels.classes import MAX_CLASSES, Classes
from nbspark.labels.spelling import LabelType
from nbspark.model.classifier import Classifier
from nbspark.model.metadata import ModelMetadata
from nbspark.model.variants import variant_named
from nbspark.text.strings import MIXER, chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer

FOLDS = 5


@dataclass(frozen=True)
class FoldModels:
    """For each fold, the metadata and the counts of the model that has not seen it."""

    parts: list[tuple[ModelMetadata, Counts]]

    @cached_property
    def classifiers(self) -> list[Classifier]:
        return [Classifier(metadata, counts) for metadata, counts in self.parts]


def fit_folds(corpus: Corpus, metadata: ModelMetadata) -> FoldModels:
    """`metadata` is that of a plain naive Bayes model of this whole corpus, with no selection of terms."""
    classes = metadata.classes
    width = len(classes.columns)
    folds = int(np.clip(MAX_CLASSES // width, 2, FOLDS))
    counts, sizes = _count_by_fold(corpus, metadata, folds)
    sizes = sizes.reshape(folds, width)

    # A label of these counts is a slot: fold × width + column.
    slots = np.array([int(label) if label.isdecimal() else -1 for label in counts.labels], np.int64)[counts.classes]
    keys = counts.rows << CLASS_BITS | slots % width
    parts = []
    for fold in range(folds):
        is_seen = (slots >= 0) & (slots // width != fold)
        others = Counts.from_pairs(counts.terms, classes.columns, keys[is_seen], counts.values[is_seen])
        others = commonest_first(others.column(variant_named(metadata.settings.variant).column)).counts
        parts.append((replace(metadata, classes=_resized(classes, classes.sizes - sizes[fold])), others))
    return FoldModels(parts)


def copy_keys(texts: pa.Array) -> np.ndarray:
    """A hash that each prepared text shares with its copies, and with most of its near-copies."""
    keys = np.empty(len(texts), np.uint64)
    for rows, chunk in chunks(texts):
        keys[rows] = chunk.hashes()
    for looser in signatures(texts).T[:2]:  # 0 where a text is too short to have this signature
        keys = np.where(looser != 0, looser, keys)
    return keys


def folds_of(keys: np.ndarray, folds: int) -> np.ndarray:
    return (keys * MIXER >> np.uint64(32)).astype(np.int64) % folds


def _count_by_fold(corpus: Corpus, metadata: ModelMetadata, folds: int) -> tuple[Counts, np.ndarray]:
    """The counts of the terms in use under each slot, and the size of each slot."""
    classes, tokens, label_type = metadata.classes, metadata.tokens, corpus.label_type
    width = len(classes.columns)
    names = [str(slot) for slot in range(folds * width)]
    source = corpus.documents()
    schema = source.schema.set(source.schema.get_field_index("label"), pa.field("label", pa.list_(pa.string())))

    def relabel(batches: Batches) -> Iterator[pa.RecordBatch]:
        tokenizer = Tokenizer(tokens)
        for batch in batches:
            documents = Documents.of(batch, tokenizer, label_type)
            labelled = batch.take(documents.rows)
            slots = _slot_lists(documents, classes, label_type, folds)
            columns = [slots if name == "label" else labelled.column(name) for name in schema.names]
            yield pa.record_batch(columns, schema.names)

    # Adding up these slots counts each document once.
    once = set(names[width - 1 :: width] if classes.is_multilabel else names)
    min_docs = metadata.settings.min_docs * classes.weight_unit if metadata.settings.min_docs > 1 else 0

    def keep_frequent(shard: Counts) -> Counts:
        is_counted = np.array([label in once for label in shard.labels], bool)[shard.classes]
        return shard.take(np.flatnonzero(np.bincount(shard.rows, shard.values[:, DOCUMENTS] * is_counted) >= min_docs))

    settings = PassSettings(tokens, LabelType("string", "exact", is_list=True), sample_megabytes=None)
    with count_documents(source.map(relabel, schema), settings) as counted:
        slots = Classes.of("string", counted.stats.documents)
        counts = counted.counts.collect(slots, corpus.engine.model_memory, keep_frequent if min_docs else None)
    return counts, np.array([counted.stats.weights[name] for name in names], np.int64)


def _slot_lists(documents: Documents, classes: Classes, label_type: LabelType, folds: int) -> pa.ListArray:
    """Each document's slots, as text: one for each label, and for a multi-label model one for its total."""
    rows, _, columns, _ = Labels.of(documents.labels, classes, label_type)
    count = len(documents.texts)
    if classes.is_multilabel:
        rows = np.append(rows, np.arange(count))
        columns = np.append(columns, np.full(count, len(classes.names)))
    slots = folds_of(copy_keys(documents.texts), folds)[rows] * len(classes.columns) + columns
    offsets = offsets_from(np.bincount(rows, minlength=count)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(slots[np.argsort(rows, kind="stable")]).cast(pa.string()))


def _resized(classes: Classes, sizes: np.ndarray) -> Classes:
    """The same classes with other `sizes`, some of which may be 0."""
    amounts = tuple(sizes.tolist())
    if classes.weights is not None:
        return replace(classes, weights=amounts)
    total = amounts[-1] if classes.is_multilabel else None
    return replace(classes, documents=amounts[: len(classes.names)], all_documents=total)
