"""One partition's pass over its documents, and what that pass learns beside the counts of their terms."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.counts.accumulator import CountAccumulator
from nbspark.counts.documents import Documents
from nbspark.counts.sample import Sampler
from nbspark.counts.table import Counts
from nbspark.labels.classes import refuse_too_many
from nbspark.labels.resolving import NO_LABEL, RESERVED, SURPLUS, refuse_too_heavy
from nbspark.text.strings import MIXER, Strings, chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import Vocabulary


@dataclass
class CorpusStats:
    """Sums over documents, so the stats of partitions add up."""

    documents: Counter[str] = field(default_factory=Counter)  # by the label's spelling
    weights: Counter[str] = field(default_factory=Counter)  # the same, in the documents' weight units
    unlabelled: int = 0
    weightless: int = 0
    tokens: int = 0  # in all the blocks that were emitted, to prove later that none was lost
    hash_sum: int = 0

    @property
    def fingerprint(self) -> str:
        """Names the labels, texts and weights, whatever their order."""
        return f"{self.hash_sum % 2**64:016x}"

    @classmethod
    def total(cls, parts: Iterable[CorpusStats]) -> CorpusStats:
        whole = cls()
        for part in parts:
            whole.documents.update(part.documents)
            refuse_too_many(len(whole.documents) - len(RESERVED))
            whole.weights.update(part.weights)
            whole.unlabelled += part.unlabelled
            whole.weightless += part.weightless
            whole.tokens += part.tokens
            whole.hash_sum += part.hash_sum
        return whole


class _Entries(NamedTuple):
    """Document i is counted `copies[j]` times under `spellings[j]`, for j from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    spellings: np.ndarray  # their numbers
    copies: np.ndarray


class PartitionCounter:
    """With no shards it keeps only the stats and the sample, which is all that validation documents need."""

    def __init__(self, tokenizer: Tokenizer, sampler: Sampler | None, shards: int) -> None:
        self._accumulator = CountAccumulator(tokenizer) if shards else None
        self._shards = shards
        self._sampler = sampler
        self._stats = CorpusStats()
        self._spellings = Vocabulary()
        self._totals = np.zeros((0, 2), np.int64)  # for each spelling: its documents, and their weight

    def count(self, batches: Iterable[Documents]) -> Iterator[tuple[int, Counts]]:
        """The counts with their shards: some whenever they outgrow their memory, and the rest at the end."""
        for documents in batches:
            entries = self._entries(documents)
            weights = entries.copies * np.repeat(documents.weights, np.diff(entries.offsets))
            self._add_totals(documents, entries, weights)
            hashes = np.empty(len(documents.texts), np.uint64)
            for rows, texts in chunks(documents.texts):
                hashes[rows] = texts.hashes()
                if self._accumulator is None:
                    continue
                self._accumulator.add(texts, entries.offsets[rows.start : rows.stop + 1], entries.spellings, weights)
                if self._accumulator.is_full:
                    yield from self._accumulator.pop_shards(self._names(), self._shards)
            self._stats.hash_sum += _hash_sum(documents, hashes)
            if self._sampler is not None:
                self._sampler.add(documents, hashes)
        if self._accumulator is not None:
            yield from self._accumulator.pop_shards(self._names(), self._shards)

    def stats(self) -> CorpusStats:
        for name, (documents, weight) in zip(self._names(), self._totals.tolist(), strict=True):
            self._stats.documents[name] = documents
            self._stats.weights[name] = weight
        return self._stats

    def _entries(self, documents: Documents) -> _Entries:
        """An entry for each label, and one under a reserved spelling for a document that has not exactly one."""
        offsets = documents.label_offsets
        numbers = self._spellings.add(Strings.of(documents.labels.values)).astype(np.int64)
        refuse_too_many(len(self._spellings) - len(RESERVED))
        copies = np.ones(numbers.size, np.int64)
        widths = np.diff(offsets)
        unusual = np.flatnonzero(widths != 1)
        if not unusual.size:
            return _Entries(offsets, numbers, copies)
        reserved = pa.array([NO_LABEL, SURPLUS]).take((widths[unusual] > 1).astype(np.int8))
        return _Entries(
            offsets_from(widths + (widths != 1)),
            np.insert(numbers, offsets[unusual], self._spellings.add(Strings.of(reserved))),
            np.insert(copies, offsets[unusual], np.abs(widths[unusual] - 1)),
        )

    def _add_totals(self, documents: Documents, entries: _Entries, weights: np.ndarray) -> None:
        if len(self._spellings) > len(self._totals):
            self._totals = np.pad(self._totals, ((0, len(self._spellings) - len(self._totals)), (0, 0)))
        np.add.at(self._totals[:, 0], entries.spellings, entries.copies)
        np.add.at(self._totals[:, 1], entries.spellings, weights)
        if documents.weight_unit > 1:
            refuse_too_heavy(int(self._totals[:, 1].sum()))
        self._stats.unlabelled += documents.unlabelled
        self._stats.weightless += documents.weightless

    def _names(self) -> list[str]:
        return self._spellings.terms().to_pylist()


def _hash_sum(documents: Documents, text_hashes: np.ndarray) -> int:
    """A sum of one hash for each document, in which a whole weight equals that many copies.

    Stored models hold these sums as the fingerprints of their batches, so the formula must not change.
    """
    running = np.append(np.uint64(0), Strings.of(documents.labels.values).hashes().cumsum())
    label_hashes = np.diff(running[documents.label_offsets])
    hashes = _mixed((text_hashes + label_hashes * MIXER) * MIXER)
    if documents.weight_unit > 1:
        copies, fractions = np.divmod(documents.weights.astype(np.uint64), np.uint64(documents.weight_unit))
        hashes = hashes * copies + _mixed(hashes) * fractions
    return int(hashes.sum(dtype=np.uint64))


def _mixed(hashes: np.ndarray) -> np.ndarray:
    return (hashes ^ hashes >> np.uint64(32)) * MIXER
