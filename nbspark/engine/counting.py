"""The one pass over a corpus, and the sum of stored counts.

Each partition counts in bounded memory and splits its terms into shards. The shuffle groups the blocks by shard, and
one task adds up each group.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nbspark.counts.corpus_stats import CorpusStats, PartitionCounter
from nbspark.counts.packing import unpack
from nbspark.counts.table import Counts
from nbspark.engine.sharded import SCHEMA, ShardedCounts, cells, counts_row, row
from nbspark.options.tokens import TokenSettings
from nbspark.spark.compat import parallelism
from nbspark.spark.corpus import Corpus
from nbspark.spark.reducing import Batches, reduced
from nbspark.text.tokenizer import Tokenizer

MIN_SHARDS = 32
CENSUS_GROUPS = 16  # censuses cross the same shuffle, under negative shards, and at most this many reach the driver
PAIRS_AT_ONCE = 2_000_000


@contextmanager
def counted(
    corpus: Corpus, tokens: TokenSettings, sampling: bool, shards: int | None = None
) -> Iterator[tuple[ShardedCounts, CorpusStats]]:
    """Read the corpus once. The blocks are cached until the context ends."""
    tasks = parallelism(corpus.frame.sparkSession)
    shard_count, groups = shards or max(MIN_SHARDS, 2 * tasks), min(tasks, CENSUS_GROUPS)

    def count(batches: Batches) -> Iterator[pa.RecordBatch]:
        survey, context = PartitionCounter(Tokenizer(tokens), sampling), TaskContext.get()
        for batch in batches:
            for counts in survey.read(*batch.columns):
                yield from _sharded(counts, shard_count)
                del counts  # or it would stay in memory while the next are gathered
        yield from _sharded(survey.counts(), shard_count)
        yield row(-1 - (context.partitionId() if context else 0) % groups, pickle.dumps(survey.census()))

    def add(batches: Batches) -> Iterator[pa.RecordBatch]:
        for shard, group in groupby(cells(batches, "shard"), key=lambda cell: cell[0]):
            if shard < 0:
                yield row(shard, pickle.dumps(CorpusStats.total(pickle.loads(block) for _, block in group)))
            else:
                yield counts_row(shard, _total(unpack(block) for _, block in group))

    frame = _by_shard(corpus.labelled().mapInArrow(count, SCHEMA), add).persist()
    try:
        census = CorpusStats.total(pickle.loads(found.block) for found in frame.where("shard < 0").collect())
        yield ShardedCounts(frame.where("shard >= 0"), shard_count, census.tokens), census
    finally:
        frame.unpersist()


def sampled(corpus: Corpus, tokens: TokenSettings) -> CorpusStats:
    """The census alone, for documents that only judge a model."""

    def take(batches: Batches) -> CorpusStats:
        survey = PartitionCounter(Tokenizer(tokens), sampling=True, counting=False)
        for batch in batches:
            list(survey.read(*batch.columns))
        return survey.census()

    return reduced(corpus.labelled(), take, CorpusStats.total)


def summed(added: Sequence[ShardedCounts], subtracted: Sequence[ShardedCounts] = ()) -> ShardedCounts:
    """The sum of some counts less that of others, with their labels renamed to classes."""
    sources, shards = [*added, *subtracted], max(blocks.shards for blocks in added)
    signs, renames = [1] * len(added) + [-1] * len(subtracted), [blocks.renames for blocks in sources]

    def signed(source: int, block: pa.Buffer) -> Counts:
        counts = unpack(block)
        labels = tuple(renames[source].get(label, label) for label in counts.labels)
        return replace(counts, labels=labels, values=counts.values if signs[source] > 0 else -counts.values)

    def add(batches: Batches) -> Iterator[pa.RecordBatch]:
        for shard, group in groupby(cells(batches, "shard", "source"), key=lambda cell: cell[0]):
            yield counts_row(shard, _total(signed(source, block) for _, source, block in group))

    frames = [_resharded(blocks, shards).withColumn("source", F.lit(at)) for at, blocks in enumerate(sources)]
    while len(frames) > 1:
        frames.append(frames.pop().unionByName(frames.pop()))
    tokens = sum(sign * blocks.tokens for sign, blocks in zip(signs, sources, strict=True))
    return ShardedCounts(_by_shard(frames[0], add), shards, tokens)


def _by_shard(blocks: DataFrame, add: Callable[[Batches], Iterator[pa.RecordBatch]]) -> DataFrame:
    """groupBy(shard), streamed: applyInArrow would hold a whole group in memory, and Spark 3.5 lacks it."""
    grouped = blocks.repartition(parallelism(blocks.sparkSession), "shard").sortWithinPartitions("shard")
    return grouped.mapInArrow(add, SCHEMA)


def _sharded(counts: Counts, shards: int) -> Iterator[pa.RecordBatch]:
    return (counts_row(shard, part) for shard, part in counts.split(shards))


def _resharded(blocks: ShardedCounts, shards: int) -> DataFrame:
    def split(batches: Batches) -> Iterator[pa.RecordBatch]:
        for (block,) in cells(batches):
            yield from _sharded(unpack(block), shards)

    return blocks.frame if blocks.shards == shards else blocks.frame.mapInArrow(split, SCHEMA)


def _total(parts: Iterable[Counts]) -> Counts:
    """Memory follows the size of the sum, however many parts there are."""
    held: list[Counts] = []
    waiting = 0
    for part in parts:
        held.append(part)
        waiting += part.classes.size
        if waiting > max(PAIRS_AT_ONCE, 2 * held[0].classes.size):
            held = [Counts.total(held)]
            waiting = held[0].classes.size
    return Counts.total(held)
