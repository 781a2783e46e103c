"""A sample's documents, matched to a model's classes and dealt into folds."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from nbspark.counts.near_copies import group_numbers
from nbspark.counts.sample import SIGNATURE_COLUMNS, Sample, label_entries
from nbspark.labels.classes import WEIGHT_UNIT, Classes
from nbspark.labels.spelling import LabelType
from nbspark.text.strings import offsets_from, offsets_of, whole

FOLDS = 5
NEVER_HELD_OUT = -1
MIN_TEXTS = 100  # fewer held-out documents cannot tell candidates apart
# Choosing scores its documents some thirty times, so these bound how many it takes.
MAX_JUDGED_TEXTS = 20_000
MAX_JUDGED_SCORES = 4_000_000  # documents × classes
MAX_JUDGED_BYTES = 10 * 2**20
MIN_JUDGED_TEXTS = 200  # however many classes there are
ENOUGH_LONG_TEXTS = 2_000  # so many are taken even past MAX_JUDGED_BYTES
MAX_CUT_SHARE = 0.1
MAX_ROW_SHARE = 0.02  # of the weight, so that one much-copied text cannot decide everything


@dataclass(frozen=True)
class FoldedSample:
    """A row for each distinct text and set of labels."""

    classes: Classes
    texts: pa.Array
    hashes: np.ndarray
    label_offsets: np.ndarray  # row i has the classes label_numbers[label_offsets[i] : label_offsets[i + 1]]
    label_numbers: np.ndarray
    counted: np.ndarray  # what each row added to its classes' sizes, in the units of the counts
    weights: np.ndarray  # in documents; lower for the rows that were sampled to fill a small class
    groups: np.ndarray  # near-copies have the same number
    folds: np.ndarray
    judged_folds: int  # settings are chosen on the folds below this
    is_mostly_whole: bool  # false if many texts were cut, and so cannot be subtracted from the corpus's counts

    @classmethod
    def of(cls, sample: Sample, classes: Classes, label_type: LabelType) -> FoldedSample:
        """In a model of one label a document, rows whose label it lacks are left out."""
        documents, spellings, names = label_entries(sample.rows["labels"].combine_chunks())
        numbers = np.array(classes.match(names, label_type), np.int64)[spellings]
        size = len(classes.names)
        documents, numbers = np.divmod(np.unique((documents * size + numbers)[numbers >= 0]), size)
        widths = np.bincount(documents, minlength=len(sample.rows))
        is_kept = (widths == 1) | classes.is_multilabel
        rows = sample.rows if is_kept.all() else sample.rows.filter(is_kept)
        offsets = offsets_from(widths[is_kept])
        numbers = numbers[is_kept[documents]]

        texts = whole(rows["text"])
        hashes = rows["hash"].to_numpy()
        groups = group_numbers(np.column_stack([rows[name].to_numpy() for name in SIGNATURE_COLUMNS]), hashes)
        millionths = rows["weight"].to_numpy()
        chances = sample.chances[is_kept]
        weights = millionths / WEIGHT_UNIT * (chances.min(initial=1) / chances)
        is_cut = rows["is_cut"].to_numpy()
        is_mostly_whole = bool(is_cut.sum() <= MAX_CUT_SHARE * len(rows))

        room = _judged_share(texts, size)
        first_labels = np.where(np.diff(offsets) > 0, np.append(numbers, 0)[offsets[:-1]], -1)
        folds = _deal(groups, first_labels, max(FOLDS, math.ceil(1 / room)))
        folds[(folds >= FOLDS) | (is_cut & is_mostly_whole)] = NEVER_HELD_OUT
        counted = millionths // (WEIGHT_UNIT // classes.weight_unit)
        judged_folds = max(int(room * FOLDS), 1)
        return cls(
            classes, texts, hashes, offsets, numbers, counted, weights, groups, folds, judged_folds, is_mostly_whole
        )

    @cached_property
    def judged_rows(self) -> np.ndarray:
        return np.flatnonzero((self.folds != NEVER_HELD_OUT) & (self.folds < self.judged_folds))

    @property
    def judged_texts(self) -> int:
        return self.distinct_texts(self.judged_rows)

    @property
    def fingerprint(self) -> str:
        """Equal for samples of the same texts."""
        return f"{int(np.unique(self.hashes).sum()):016x}"

    def distinct_texts(self, rows: np.ndarray) -> int:
        return np.unique(self.hashes[rows]).size

    def labels_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each label of these rows: the position of its row among them, and its class number."""
        widths = np.diff(self.label_offsets)[rows]
        owners = np.repeat(np.arange(rows.size), widths)
        entries = np.arange(owners.size) + (self.label_offsets[rows + 1] - np.cumsum(widths))[owners]
        return owners, self.label_numbers[entries]

    def truth(self, rows: np.ndarray) -> np.ndarray:
        """The rows' class numbers; or, with several labels, a rows × classes matrix of booleans."""
        owners, numbers = self.labels_of(rows)
        if not self.classes.is_multilabel:
            return numbers
        matrix = np.zeros((rows.size, len(self.classes.names)), bool)
        matrix[owners, numbers] = True
        return matrix

    def judging_weights(self, rows: np.ndarray) -> np.ndarray:
        """The rows' weights, scaled to add up to the number of independent documents among them."""
        weights = self.weights[rows]
        weights = np.minimum(weights, max(MAX_ROW_SHARE * weights.sum(), np.median(weights)))
        return weights * (np.unique(self.groups[rows]).size / weights.sum())


def _judged_share(texts: pa.Array, classes: int) -> float:
    """What share of these texts choosing has time for."""
    count = max(len(texts), 1)
    by_bytes = max(MAX_JUDGED_BYTES / max(np.ptp(offsets_of(texts)), 1), ENOUGH_LONG_TEXTS / count)
    by_number = min(MAX_JUDGED_TEXTS, max(MAX_JUDGED_SCORES // classes, MIN_JUDGED_TEXTS)) / count
    return min(by_bytes, by_number, 1.0)


def _deal(groups: np.ndarray, labels: np.ndarray, folds: int) -> np.ndarray:
    """Deal the groups out in turn, one class after another, so that every fold has its share of each class."""
    leaders = np.flatnonzero(groups == np.arange(groups.size))
    dealt = np.empty(groups.size, np.int64)
    dealt[leaders[np.argsort(labels[leaders], kind="stable")]] = np.arange(leaders.size) % folds
    return dealt[groups]
