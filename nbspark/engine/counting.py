"""The one pass over a corpus.

Each partition counts in bounded memory, and cuts its counts into a block for each shard of the vocabulary. The blocks
are grouped by shard and added up. A partition's stats and sample ride through the same shuffle, under numbers past the
last shard, so that the corpus is read only once.
"""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from nbspark.counts.corpus_stats import CorpusStats, PartitionCounter
from nbspark.counts.documents import Documents
from nbspark.counts.sample import Bounds, Sample, Sampler
from nbspark.engine.blocks import SCHEMA, Block, blocks_of
from nbspark.engine.seam import Batches, Courier, Dataset
from nbspark.engine.sharded import ShardedCounts, shard_count
from nbspark.engine.summing import add_up
from nbspark.labels.classes import WEIGHT_UNIT
from nbspark.labels.spelling import LabelType
from nbspark.options.tokens import TokenSettings
from nbspark.text.tokenizer import Tokenizer

MAX_STATS_GROUPS = 16  # at most this many sums of stats reach the driver


class CorpusPass(NamedTuple):
    counts: ShardedCounts
    stats: CorpusStats
    sample: Sample | None


@dataclass(frozen=True)
class PassSettings:
    tokens: TokenSettings
    label_type: LabelType
    sample_megabytes: int | None  # None for no sample
    counting: bool = True  # off for documents that only judge a model


@contextmanager
def count_documents(documents: Dataset, settings: PassSettings, min_shards: int = 1) -> Iterator[CorpusPass]:
    """Count a dataset of `text`, `label` and perhaps `weight`. The counts are cached until the context ends."""
    documents = documents.pooled()
    shards = max(shard_count(documents, settings.tokens), min_shards) if settings.counting else 0
    groups = min(documents.partitions, MAX_STATS_GROUPS) or 1
    steps = _Steps(settings, documents.engine.courier(), shards, documents.partitions, groups)
    shuffled = documents.map_numbered(steps.count, SCHEMA).group_by("shard", steps.last_key + 1)
    summed = shuffled.map(steps.add, SCHEMA).cached()
    try:
        stats, sample = steps.unpack(summed.between("shard", shards, steps.last_key + 1).collect())
        while sample is not None and not sample.is_complete:
            sample = _sample_again(documents, settings, sample.bounds)
        weight_unit = WEIGHT_UNIT if "weight" in documents.schema.names else 1
        counts = ShardedCounts(summed.between("shard", 0, shards), shards, stats.tokens, weight_unit)
        yield CorpusPass(counts, stats, sample)
    finally:
        summed.release()


def _sample_again(documents: Dataset, settings: PassSettings, bounds: Bounds) -> Sample | None:
    """A partition that held far more than its share of the sample could not send it all, and now knows what to send."""
    steps = _Steps(settings, documents.engine.courier(), 0, documents.partitions, groups=1, sample_bounds=bounds)
    return steps.unpack(documents.map_numbered(steps.count, SCHEMA).collect())[1]


@dataclass(frozen=True)
class _Steps:
    """The keys of the shuffle are the shards, then `groups` keys for stats, and then as many for samples."""

    settings: PassSettings
    courier: Courier
    shards: int
    partitions: int
    groups: int
    sample_bounds: Bounds | None = None

    @property
    def first_sample_key(self) -> int:
        return self.shards + self.groups

    @property
    def last_key(self) -> int:
        return self.first_sample_key + self.groups - 1

    def count(self, partition: int, batches: Batches) -> Iterator[pa.RecordBatch]:
        tokenizer = Tokenizer(self.settings.tokens)
        megabytes = self.settings.sample_megabytes
        sampler = Sampler(self.partitions, self.sample_bounds, megabytes) if megabytes else None
        counter = PartitionCounter(tokenizer, sampler, self.shards)
        tokens = 0
        documents = (Documents.of(batch, tokenizer, self.settings.label_type) for batch in batches)
        for shard, counts in counter.count(documents):
            block = Block.of(shard, counts)
            tokens += block.tokens
            yield block.row()
        stats = counter.stats()
        stats.tokens = tokens
        yield Block.other(self.shards + partition % self.groups, pickle.dumps(stats)).row()
        for number, piece in enumerate(self.courier.pack(sampler.sample()) if sampler else ()):
            content = pickle.dumps((partition, number, piece))
            yield Block.other(self.first_sample_key + partition % self.groups, content).row()

    def add(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        for key, blocks in groupby(blocks_of(batches), key=lambda block: block.shard):
            if key < self.shards:
                yield Block.of(key, add_up(block.counts() for block in blocks)).row()
            elif key < self.first_sample_key:
                yield Block.other(key, pickle.dumps(CorpusStats.total(_unpickled(blocks)))).row()
            else:
                yield from (block.row() for block in blocks)

    def unpack(self, batches: Batches) -> tuple[CorpusStats, Sample | None]:
        blocks = list(blocks_of(batches))
        stats = CorpusStats.total(_unpickled(block for block in blocks if block.shard < self.first_sample_key))
        pieces = sorted(_unpickled(block for block in blocks if block.shard >= self.first_sample_key))
        by_partition = groupby(pieces, key=lambda piece: piece[0])
        samples = [self.courier.unpack(content for *_, content in own) for _, own in by_partition]
        return stats, Sample.total(samples) if samples else None


def _unpickled(blocks: Iterable[Block]) -> Iterator[Any]:
    return (pickle.loads(block.content) for block in blocks if block.content)
