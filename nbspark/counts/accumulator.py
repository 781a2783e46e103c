"""Running counts over a stream of documents, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from nbspark.counts.large_document import LargeDocument
from nbspark.counts.pairs import Entries, PairCounts
from nbspark.counts.table import Counts
from nbspark.jit import COPIED
from nbspark.text.strings import Strings
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import Vocabulary

# Together these keep a worker within a gigabyte.
MAX_TABLE_BYTES = 560 * 2**20  # for terms and pairs, in whatever proportion the corpus has them
MAX_TERMS = 5_400_000  # just short of where a vocabulary would grow again
MAX_SPELLING_BYTES = 2**26
MAX_WAITING_TOKENS = 12_000_000
MAX_WAITING_ENTRIES = 500_000
MAX_DOCUMENT_TOKENS = 2**21  # a document with more is counted apart
BYTES_PER_TERM = 64
BYTES_PER_PAIR = 36


class CountAccumulator:
    """Turns tokens into term numbers at once, and lets those wait until there are enough to count class by class."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._vocabulary = Vocabulary()
        self._pairs = PairCounts()
        self._large: list[LargeDocument] = []
        self._numbers = np.empty(MAX_WAITING_TOKENS, np.int32)
        self._pairs_per_token = 1.0  # the share of the last tokens that made a new pair
        self._clear_waiting()

    @property
    def is_full(self) -> bool:
        """Whether it is time to pop the counts."""
        return (
            self._table_bytes(len(self._pairs)) > 0.95 * MAX_TABLE_BYTES
            or len(self._vocabulary) > MAX_TERMS
            or self._vocabulary.spelling_bytes > MAX_SPELLING_BYTES
            or bool(self._large)
        )

    def add(self, texts: Strings, offsets: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        """Count text i under each of `classes[offsets[i]:offsets[i + 1]]`, with the weights of those entries."""
        strings, token_offsets = self._tokenizer(texts)
        size = strings.starts.size
        documents = np.repeat(np.arange(texts.starts.size), offsets[1:] - offsets[:-1])
        classes = classes[offsets[0] : offsets[-1]].astype(np.int64)
        weights = weights[offsets[0] : offsets[-1]].astype(np.int64)
        if not weights.all():
            documents, classes, weights = (column[weights != 0] for column in (documents, classes, weights))
        if texts.starts.size == 1 and size > MAX_DOCUMENT_TOKENS:
            self._large.append(LargeDocument(strings, classes, weights))
            return

        if self._used + size + COPIED > self._numbers.size:
            self._count_waiting()
            if size + COPIED > self._numbers.size:
                self._numbers = np.empty(size + COPIED, np.int32)
        self._numbers[self._used : self._used + size] = self._vocabulary.add(strings)
        token_offsets = token_offsets + self._used
        entries = Entries(token_offsets[documents], token_offsets[documents + 1], classes, weights)
        self._waiting.append(entries)
        self._used += size
        self._waiting_entries += documents.size
        self._waiting_tokens += int((entries.ends - entries.starts).sum())
        expected_pairs = len(self._pairs) + self._waiting_tokens * self._pairs_per_token
        if (
            self._table_bytes(expected_pairs) > MAX_TABLE_BYTES
            or self._waiting_tokens > MAX_WAITING_TOKENS
            or self._waiting_entries > MAX_WAITING_ENTRIES
        ):
            self._count_waiting()

    def pop_shards(self, labels: Sequence[str], shards: int) -> Iterator[tuple[int, Counts]]:
        """The counts so far, as `Counts.split` would give them, except that a shard may come more than once.

        Read them all before adding more. The accumulator then starts again, and keeps the tables that it has grown.
        """
        self._count_waiting()
        yield from self._pairs.pop(self._vocabulary.pop(), labels, shards)
        self._pairs_per_token = 1.0
        while self._large:
            for counts in self._large.pop().parts(labels):
                yield from counts.split(shards)

    def pop(self, labels: Sequence[str]) -> Counts:
        """The counts so far, in one piece."""
        parts = [counts for _, counts in self.pop_shards(labels, 1)] or [Counts.empty(labels)]
        return parts[0] if len(parts) == 1 else Counts.total(parts).relabelled(labels, {})

    def _table_bytes(self, pairs: float) -> float:
        return BYTES_PER_TERM * len(self._vocabulary) + BYTES_PER_PAIR * pairs

    def _count_waiting(self) -> None:
        if self._waiting_tokens:
            before = len(self._pairs)
            entries = Entries(*map(np.concatenate, zip(*self._waiting, strict=True)))
            self._pairs.add(self._numbers, entries, len(self._vocabulary))
            self._pairs_per_token = (len(self._pairs) - before) / self._waiting_tokens
        self._clear_waiting()

    def _clear_waiting(self) -> None:
        self._waiting: list[Entries] = []
        self._used = 0  # how much of `_numbers`
        self._waiting_entries = 0
        self._waiting_tokens = 0  # once for each of their document's classes
