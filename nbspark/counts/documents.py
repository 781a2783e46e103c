"""A batch of labelled documents, checked and in the one form that counting, sampling and evaluation take."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError
from nbspark.labels.classes import WEIGHT_UNIT
from nbspark.labels.matching import fold
from nbspark.labels.resolving import refuse_too_heavy
from nbspark.labels.spelling import LabelType
from nbspark.text.strings import checked, offsets_from, offsets_of
from nbspark.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Documents:
    texts: pa.Array  # prepared for the tokenizer
    labels: pa.ListArray  # each document's spellings, with no repeats; an empty list means none of the labels
    weights: np.ndarray  # int64, in `weight_unit`s
    weight_unit: int
    rows: np.ndarray  # where each document stood in its batch
    unlabelled: int  # how many rows were left out for having no label
    weightless: int = 0  # and how many for a weight of 0

    @classmethod
    def of(cls, batch: pa.RecordBatch, tokenizer: Tokenizer, label_type: LabelType) -> Documents:
        """From a batch of `text`, `label` and perhaps `weight`. Rows with no label or no weight are left out."""
        labels = batch.column("label")
        is_list = pa.types.is_list(labels.type)
        if is_list:
            has_label = labels.is_valid().to_numpy(zero_copy_only=False)
        else:
            labels = checked(labels)
            has_label = np.diff(offsets_of(labels)) > 0
        is_weighted = "weight" in batch.schema.names
        weights = _millionths(batch.column("weight"), has_label) if is_weighted else has_label.astype(np.int64)
        rows = np.flatnonzero(weights)
        texts = tokenizer.prepared(batch.column("text"))
        if rows.size < len(texts):
            texts = texts.take(rows)
            labels = labels.take(rows)
        return cls(
            texts,
            _distinct(labels, label_type) if is_list else _lists(np.arange(rows.size + 1), labels),
            weights[rows],
            WEIGHT_UNIT if is_weighted else 1,
            rows,
            unlabelled=int(has_label.size - has_label.sum()),
            weightless=int(has_label.sum() - rows.size),
        )

    @property
    def label_offsets(self) -> np.ndarray:
        """Document i has the spellings `labels.values[label_offsets[i] : label_offsets[i + 1]]`."""
        return self.labels.offsets.to_numpy().astype(np.int64)


def _millionths(column: pa.Array, has_label: np.ndarray) -> np.ndarray:
    """The weights as whole millionths, and 0 for the rows with no label."""
    weights = np.where(has_label, column.to_numpy(zero_copy_only=False), 0.0)  # a null becomes NaN
    is_bad = ~(weights >= 0) | np.isinf(weights)
    if is_bad.any():
        found = "missing or NaN" if np.isnan(weights[is_bad][0]) else f"{weights[is_bad][0]:g}"
        raise InputError(f"A weight is {found}, but weights must be numbers from 0 up. Check --weight-col.")
    refuse_too_heavy(weights.sum() * WEIGHT_UNIT)
    return np.rint(weights * WEIGHT_UNIT).astype(np.int64)


def _distinct(lists: pa.ListArray, label_type: LabelType) -> pa.ListArray:
    """The lists without blank labels, and with each label once even if a document spells it in two ways."""
    spellings = checked(lists.flatten())
    encoded = spellings.dictionary_encode()
    names = encoded.dictionary.to_pylist()
    keys = [fold(name) for name in names] if label_type.matching == "folded" else names
    numbers: dict[str, int] = {"": 0}
    label_numbers = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    label_numbers = label_numbers[encoded.indices.to_numpy()]
    documents = np.repeat(np.arange(len(lists)), np.diff(lists.offsets.to_numpy()))
    _, firsts = np.unique(documents * len(numbers) + label_numbers, return_index=True)
    kept = np.sort(firsts[label_numbers[firsts] > 0])
    return _lists(offsets_from(np.bincount(documents[kept], minlength=len(lists))), spellings.take(kept))


def _lists(offsets: np.ndarray, spellings: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), spellings.cast(pa.string()))
