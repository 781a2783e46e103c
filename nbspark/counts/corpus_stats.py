"""What one pass learns about the documents themselves, beside the counts of their terms."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from nbspark.counts.accumulator import CountAccumulator
from nbspark.counts.sample import Sample
from nbspark.counts.table import Counts
from nbspark.labels.classes import refuse_too_many
from nbspark.text.strings import MIXER, Strings, checked, chunks, offsets_of
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import Vocabulary


@dataclass
class CorpusStats:
    documents: Counter[str] = field(default_factory=Counter)  # by the label's spelling
    unlabelled: int = 0
    tokens: int = 0
    fingerprint: int = 0  # a sum over the documents, so that their order does not matter
    sample: Sample = field(default_factory=Sample.empty)

    @property
    def content_id(self) -> str:
        return f"{self.fingerprint % 2**64:016x}"

    @classmethod
    def total(cls, parts: Iterable["CorpusStats"]) -> "CorpusStats":
        whole = cls()
        for part in parts:
            whole.documents.update(part.documents)
            refuse_too_many(len(whole.documents))
            whole.unlabelled += part.unlabelled
            whole.tokens += part.tokens
            whole.fingerprint = (whole.fingerprint + part.fingerprint) % 2**64
            whole.sample = Sample.total([whole.sample, part.sample])
        return whole


class PartitionCounter:
    """One partition's pass. It hands over its counts whenever they reach their bound, and once at the end."""

    def __init__(self, tokenizer: Tokenizer, sampling: bool, counting: bool = True) -> None:
        self._tokenizer, self._sampling, self._counting = tokenizer, sampling, counting
        self._census, self._labels, self._sizes, self._tally = (
            CorpusStats(),
            Vocabulary(),
            np.zeros(0, np.int64),
            CountAccumulator(),
        )

    def read(self, texts: pa.Array, labels: pa.Array) -> Iterator[Counts]:
        texts, labels, unlabelled = labelled(self._tokenizer.prepared(texts), labels)
        self._census.unlabelled += unlabelled
        names = Strings.of(labels)
        classes, label_hashes, hashes = self._labels.add(names), names.hashes(), np.empty(len(texts), np.uint64)
        refuse_too_many(len(self._labels))
        sizes = np.bincount(classes, minlength=len(self._labels))
        self._sizes = sizes + np.pad(self._sizes, (0, sizes.size - self._sizes.size))
        for rows, chunk in chunks(texts):
            hashes[rows] = chunk.hashes()
            if self._counting:
                tokens = self._tokenizer(chunk)
                self._census.tokens += tokens.strings.starts.size
                self._tally.add(tokens, classes[rows], np.ones(chunk.starts.size, np.int64))
            if self._tally.is_full:
                yield self.counts()
        self._census.fingerprint += _fingerprint(hashes, label_hashes)
        if self._sampling:
            self._census.sample = self._census.sample.with_documents(hashes, labels, texts)

    def counts(self) -> Counts:
        return self._tally.pop(self._names())

    def census(self) -> CorpusStats:
        self._census.documents = Counter(dict(zip(self._names(), self._sizes.tolist(), strict=True)))
        return CorpusStats.total([self._census])

    def _names(self) -> Sequence[str]:
        return self._labels.terms().to_pylist()


def labelled(texts: pa.Array, labels: pa.Array) -> tuple[pa.Array, pa.Array, int]:
    """The rows that have a label, and the number of those that have none."""
    labels = checked(labels)
    rows = np.flatnonzero(np.diff(offsets_of(labels)))
    missing = len(labels) - rows.size
    return (texts.take(rows), labels.take(rows), missing) if missing else (texts, labels, 0)


def _fingerprint(texts: np.ndarray, labels: np.ndarray) -> int:
    both = (texts + labels * MIXER) * MIXER
    return int(((both ^ both >> np.uint64(32)) * MIXER).sum(dtype=np.uint64))
