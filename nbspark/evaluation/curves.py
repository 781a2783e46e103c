"""Each class's precision-recall curve, average precision and ROC AUC, in bounded memory.

These depend only on how many documents lie between one positive's probability and the next. So a first pass gathers
the positives' probabilities as thresholds, and a second weighs the documents at and between them. That is exact,
whatever the ties and however close to 0 or 1 the probabilities are. A class with very many positives takes a random
sample of them as its thresholds, and then only the order within each small gap is lost.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nbspark.counts.selection import places_within, ratio
from nbspark.evaluation import metrics
from nbspark.jit import kernel, u
from nbspark.text.strings import offsets_from

# Each class has an equal share of TOTAL_THRESHOLDS, within these bounds. With k, the error is at worst about 1/k.
TOTAL_THRESHOLDS = 2**21
MIN_THRESHOLDS = 2_000
MAX_THRESHOLDS = 2**15
MIN_WAITING = 2**17  # candidates gathered before the sample is cut down again


class Probabilities(NamedTuple):
    """What the second pass needs of a block of documents."""

    values: np.ndarray  # documents × classes
    has_class: np.ndarray  # documents × classes
    weights: np.ndarray

    def to_records(self) -> np.ndarray:
        """A record of fixed size for each document."""
        records = np.empty(self.weights.size, _record_type(self.values.shape[1]))
        for name, array in self._asdict().items():
            records[name] = array
        return records

    @classmethod
    def from_records(cls, data: bytes | np.ndarray, classes: int) -> Probabilities:
        records = np.frombuffer(data, _record_type(classes))
        return cls(*(records[name].copy() for name in cls._fields))


class Curve(NamedTuple):
    """The weight of one class's positives and negatives at each level of probability, lowest first."""

    positives: np.ndarray
    negatives: np.ndarray

    @property
    def roc_auc(self) -> float | None:
        has_both = self.positives.any() and self.negatives.any()
        return metrics.roc_auc(self.positives, self.negatives) if has_both else None

    @property
    def average_precision(self) -> float | None:
        """The mean over the positives of the precision at each one's own level, as scikit-learn takes it."""
        if not self.positives.any():
            return None
        recall, precision = self.points()
        return float((np.diff(recall, prepend=0) * precision).sum())

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """(recall, precision) as the threshold falls past each level that has a positive."""
        hits = np.cumsum(self.positives[::-1])
        precision = ratio(hits, hits + np.cumsum(self.negatives[::-1]))
        has_positive = self.positives[::-1] > 0
        return hits[has_positive] / hits[-1], precision[has_positive]


class Thresholds(NamedTuple):
    """Class k has the ascending `values[offsets[k] : offsets[k + 1]]`.

    Its m thresholds make 2m + 1 levels: below the first, equal to it, between it and the second, and so on.
    """

    offsets: np.ndarray
    values: np.ndarray

    def weigh(self, blocks: Iterable[Probabilities]) -> np.ndarray:
        """Levels × 2: the weight of the negatives and of the positives at every level of every class."""
        levels = self.total([])
        for block in blocks:
            _weigh(*block, self.offsets, self.values, levels)
        return levels

    def total(self, parts: Iterable[np.ndarray]) -> np.ndarray:
        """The sum of results of `weigh`."""
        levels = np.zeros((2 * self.values.size + self.offsets.size - 1, 2))
        for part in parts:
            levels += part
        return levels

    def curves(self, levels: np.ndarray) -> list[Curve]:
        starts = 2 * self.offsets + np.arange(self.offsets.size)
        return [Curve(own[:, 1], own[:, 0]) for own in np.split(levels, starts[1:-1])]


class ThresholdSample:
    """The probabilities of each class's positives: all of them, or a sample in proportion to their weights.

    Each positive draws a random wait, shorter the more it weighs, and those with the shortest waits are kept.
    """

    _ENTRY = np.dtype([("label", np.int32), ("wait", np.float32), ("probability", np.float64)])

    def __init__(self, classes: int) -> None:
        self._limit = int(np.clip(TOTAL_THRESHOLDS // classes, MIN_THRESHOLDS, MAX_THRESHOLDS))
        self._random = np.random.default_rng(0)
        self._longest_waits = np.full(classes, np.inf, np.float32)  # finite once a class's sample is full
        self._parts = [np.zeros(0, self._ENTRY)]
        self._waiting = 0

    def add(self, block: Probabilities) -> None:
        rows, labels = metrics.label_pairs(block.has_class)
        entries = np.empty(rows.size, self._ENTRY)
        entries["label"] = labels
        entries["wait"] = self._random.exponential(size=rows.size) / block.weights[rows]
        entries["probability"] = block.values[rows, labels]
        self._offer(entries)

    def merge(self, other: ThresholdSample) -> None:
        self._offer(np.concatenate(other._parts))

    def thresholds(self) -> Thresholds:
        self._cut_down()
        (entries,) = self._parts
        ends = np.cumsum(np.bincount(entries["label"], minlength=self._longest_waits.size))
        values = [np.unique(own) for own in np.split(entries["probability"], ends[:-1])]
        return Thresholds(offsets_from(np.array([own.size for own in values])), np.concatenate(values))

    def _offer(self, entries: np.ndarray) -> None:
        self._parts.append(entries[entries["wait"] <= self._longest_waits[entries["label"]]])
        self._waiting += self._parts[-1].size
        if self._waiting > max(MIN_WAITING, self._parts[0].size):
            self._cut_down()

    def _cut_down(self) -> None:
        entries = np.concatenate(self._parts)
        # The bits of a positive float sort as it does, so one key orders by label and then by wait.
        entries = entries[np.argsort(entries["label"].astype(np.int64) << 32 | entries["wait"].view(np.int32))]
        places = places_within(entries["label"])
        lasts = entries[places == self._limit - 1]
        self._longest_waits[lasts["label"]] = lasts["wait"]
        self._parts = [entries[places < self._limit]]
        self._waiting = 0


def _record_type(classes: int) -> np.dtype:
    return np.dtype([("values", np.float64, (classes,)), ("has_class", bool, (classes,)), ("weights", np.float64)])


@kernel
def _weigh(
    probabilities: np.ndarray, has_class: np.ndarray, weights: np.ndarray,
    offsets: np.ndarray, thresholds: np.ndarray, levels: np.ndarray,
) -> None:  # fmt: skip
    """Add each document's weight to its level in each class."""
    for label in range(probabilities.shape[1]):
        first, stop = offsets[label], offsets[label + 1]
        if first == stop:
            continue  # a class with no positives has no curve
        for row in range(weights.size):
            probability = probabilities[row, label]
            # Find the first threshold that is not below it. Most lie near the bottom, so widen the search from there.
            at, width = first, 1
            while at + width <= stop and thresholds[u(at + width - 1)] < probability:
                at += width
                width *= 8
            width = min(width, stop - at + 1)
            while width > 1:
                half = width >> 1
                at += half * (thresholds[u(at + half - 1)] < probability)
                width -= half
            is_equal = at < stop and thresholds[u(at)] == probability
            levels[u(2 * at + label + is_equal), u(has_class[row, label])] += weights[row]
