"""A bounded sample of a corpus's documents, for choosing, calibrating and refining.

Every text has a key, which is a hash that its near-copies nearly share. The sample holds the texts with the lowest
keys that fit its size, and some more of each class that those leave short. So it never depends on how the corpus is
partitioned or ordered.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.counts.documents import Documents
from nbspark.counts.near_copies import BANDS, signatures
from nbspark.labels.classes import WEIGHT_UNIT
from nbspark.options.model import DEFAULT_SAMPLE_MB
from nbspark.text.strings import MIXER, Strings, offsets_of

TEXTS_PER_MB = 2_000
MAX_TEXT_BYTES = 2**18  # a longer text is cut to this
MIN_TEXTS_PER_CLASS = 100
CLASS_SHARE = 0.25  # the texts that small classes add may take this share of the size, divided equally
MAX_CHARGED_COPIES = 32  # copies use up the size, since each partition sends its own, but one text cannot use it all
SLACK = 2  # a partition sends this many times its share, since partitions differ
NO_CEILING = 2**64 - 1
SIGNATURE_COLUMNS = [f"signature_{at}" for at in range(1 + BANDS)]
SCHEMA = pa.schema(
    {
        "key": pa.uint64(),
        "hash": pa.uint64(),  # of the whole text
        "labels_hash": pa.uint64(),
        "labels": pa.list_(pa.string()),
        "text": pa.large_string(),
        "is_cut": pa.bool_(),
        "copies": pa.int64(),
        "weight": pa.int64(),  # of all the copies, in millionths
        **dict.fromkeys(SIGNATURE_COLUMNS, pa.uint64()),
    }
)


@dataclass(frozen=True)
class Bounds:
    """A document is sampled if its key is at most `ceiling`, or at most the ceiling of one of its labels."""

    ceiling: int = NO_CEILING
    by_label: Mapping[str, int] = field(default_factory=dict)  # a label that is not here has no ceiling yet
    slack: int = SLACK

    def of_label(self, label: str) -> int:
        return max(self.by_label.get(label, NO_CEILING), self.ceiling)

    def of_documents(self, labels: pa.ListArray) -> np.ndarray:
        """The ceiling that applies to each document."""
        ceilings = np.full(len(labels), self.ceiling, np.uint64)
        if self.ceiling != NO_CEILING:
            documents, numbers, names = label_entries(labels)
            np.maximum.at(ceilings, documents, np.array(list(map(self.of_label, names)), np.uint64)[numbers])
        return ceilings

    @classmethod
    def lowest(cls, several: Sequence[Bounds]) -> Bounds:
        by_label: dict[str, int] = {}
        for bounds in several:
            for label in bounds.by_label:
                by_label[label] = min(by_label.get(label, NO_CEILING), bounds.of_label(label))
        return cls(min(bounds.ceiling for bounds in several), by_label, several[0].slack)


@dataclass(frozen=True)
class Sample:
    """A row for each distinct (text, labels) within `bounds`. The total of all partitions is in order of key."""

    rows: pa.Table
    bounds: Bounds = field(default_factory=Bounds)
    megabytes: float = DEFAULT_SAMPLE_MB
    is_complete: bool = True  # if not, some partition sent too little: sample again, starting from `bounds`

    @classmethod
    def empty(cls) -> Sample:
        return cls(SCHEMA.empty_table())

    @classmethod
    def total(cls, parts: Sequence[Sample]) -> Sample:
        """The sample of the whole corpus, from those of all its partitions."""
        parts = [part for part in parts if len(part.rows) or part.bounds.ceiling != NO_CEILING]
        if not parts:
            return cls.empty()
        megabytes = parts[0].megabytes
        sent = Bounds.lowest([part.bounds for part in parts])
        rows, wanted = _shrink([part.rows for part in parts], Bounds(), megabytes)
        rows = rows.sort_by([(name, "ascending") for name in ("key", "hash", "labels_hash")]).combine_chunks()
        if wanted.ceiling <= sent.ceiling and all(wanted.of_label(x) <= sent.of_label(x) for x in sent.by_label):
            return cls(rows, wanted, megabytes)
        # Rows that were not sent can only lower the ceilings, so the next pass may start from these.
        return cls(rows, replace(wanted, slack=8 * sent.slack), megabytes, is_complete=False)

    @cached_property
    def chances(self) -> np.ndarray:
        """The probability with which each row was sampled."""
        return self.bounds.of_documents(self.rows["labels"].combine_chunks()) / float(NO_CEILING)


class Sampler:
    """Samples one of `partitions` partitions, keeping little more than its share of the whole sample."""

    def __init__(self, partitions: int, bounds: Bounds | None = None, megabytes: float = DEFAULT_SAMPLE_MB) -> None:
        self._bounds = bounds or Bounds()
        self._megabytes = megabytes
        self._share = megabytes * min(self._bounds.slack / max(partitions, 1), 1)
        self._tables = [SCHEMA.empty_table()]
        self._cost = 0.0

    def add(self, documents: Documents, hashes: np.ndarray) -> None:
        """`hashes` are those of the documents' texts."""
        is_cut = np.diff(offsets_of(documents.texts)) > MAX_TEXT_BYTES
        texts = _cut(documents.texts, is_cut)
        signed = signatures(texts)
        shared = np.where(signed[:, 0] == 0, hashes, signed[:, 0] * MIXER)
        keys = (shared >> np.uint64(24) << np.uint64(24)) | hashes >> np.uint64(40)
        weights = documents.weights * (WEIGHT_UNIT // documents.weight_unit)
        columns = [keys, hashes, _hash_lists(documents.labels), documents.labels, texts, is_cut, np.ones_like(weights)]
        table = pa.table([*columns, weights, *np.ascontiguousarray(signed.T)], SCHEMA.names)
        is_wanted = keys <= self._bounds.of_documents(documents.labels)
        self._tables.append((table if is_wanted.all() else table.filter(is_wanted)).cast(SCHEMA))
        self._cost += _costs(self._tables[-1]).sum()
        if self._cost > 1.5 * self._share:
            self._compact()

    def sample(self) -> Sample:
        self._compact()
        return Sample(self._tables[0], self._bounds, self._megabytes)

    def _compact(self) -> None:
        rows, self._bounds = _shrink(self._tables, self._bounds, self._share)
        self._tables = [rows]
        self._cost = min(_costs(rows).sum(), self._share)


def label_entries(labels: pa.ListArray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """For each entry of the lists, its document and the number of its spelling; and the spellings."""
    encoded = labels.flatten().dictionary_encode()
    documents = np.repeat(np.arange(len(labels)), np.diff(labels.offsets.to_numpy()))
    return documents, encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _shrink(tables: list[pa.Table], bounds: Bounds, megabytes: float) -> tuple[pa.Table, Bounds]:
    """Join equal rows, lower the bounds until the rows fit this size, and keep those within them.

    The row that crosses a limit is kept, so that shrinking the result again finds the same bounds. The rows stay in
    the order that they came in, since sorting would copy all the texts twice more.
    """
    everything = pa.concat_tables(tables)
    identity = [everything[name].to_numpy() for name in ("labels_hash", "hash", "key")]
    order = np.lexsort(identity)
    is_first = np.arange(order.size) == 0
    for column in identity:
        is_first[1:] |= column[order[1:]] != column[order[:-1]]
    firsts = np.flatnonzero(is_first)
    distinct = order[firsts]  # in order of key
    for name in ("copies", "weight"):
        sums = np.zeros(order.size, np.int64)
        sums[distinct] = np.add.reduceat(everything[name].to_numpy()[order], firsts)
        everything = everything.set_column(SCHEMA.get_field_index(name), name, pa.array(sums))
    keys = everything["key"].to_numpy()[distinct]
    costs = _costs(everything)[distinct]
    ceiling = min([bounds.ceiling, *keys[np.cumsum(costs) > megabytes][:1].tolist()])
    labels = everything["labels"].combine_chunks().take(distinct)
    bounds = Bounds.lowest([bounds, Bounds(ceiling, _label_ceilings(keys, labels, costs, CLASS_SHARE * megabytes))])
    is_kept = np.zeros(order.size, bool)
    is_kept[distinct] = keys <= bounds.of_documents(labels)
    return everything.filter(is_kept), bounds


def _label_ceilings(keys: np.ndarray, labels: pa.ListArray, costs: np.ndarray, megabytes: float) -> dict[str, int]:
    """For each label, the key at which it has enough rows, or has used up its part of this size."""
    documents, numbers, names = label_entries(labels)
    order = np.argsort(numbers, kind="stable")
    documents = documents[order]
    numbers = numbers[order]
    starts = np.searchsorted(numbers, numbers)
    spent = np.append(0, np.cumsum(costs[documents]))
    is_beyond = np.arange(numbers.size) - starts + 1 >= MIN_TEXTS_PER_CLASS
    is_beyond |= spent[1:] - spent[starts] > megabytes / max(len(names), 1)
    ceilings = np.full(len(names), NO_CEILING, np.uint64)
    np.minimum.at(ceilings, numbers[is_beyond], keys[documents[is_beyond]])
    return dict(zip(names, ceilings.tolist(), strict=True))


def _costs(rows: pa.Table) -> np.ndarray:
    """How much of the sample's size each row takes, in megabytes. Short texts are charged a minimum."""
    lengths = np.maximum(pc.binary_length(rows["text"]).to_numpy(), 2**20 // TEXTS_PER_MB)
    return lengths * np.minimum(rows["copies"].to_numpy(), MAX_CHARGED_COPIES) / 2**20


def _hash_lists(labels: pa.ListArray) -> np.ndarray:
    """A hash of each list that ignores its order."""
    sums = np.append(np.uint64(0), np.cumsum(Strings.of(labels.flatten()).hashes()))
    offsets = labels.offsets.to_numpy()
    return np.diff(sums[offsets - offsets[0]])


def _cut(texts: pa.Array, is_long: np.ndarray) -> pa.Array:
    if not is_long.any():
        return texts
    mask = pa.array(is_long)
    starts = [text.as_buffer()[:MAX_TEXT_BYTES].to_pybytes().decode(errors="ignore") for text in texts.filter(mask)]
    return pc.replace_with_mask(texts, mask, pa.array(starts, texts.type))
