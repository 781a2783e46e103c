"""Adding up counts, one shard at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, starmap

import pyarrow as pa

from nbspark.counts.table import Counts
from nbspark.engine.blocks import SCHEMA, Block, blocks_of
from nbspark.engine.seam import Batches, Dataset
from nbspark.engine.sharded import ShardedCounts

MAX_WAITING_PAIRS = 2_000_000
_NUMBERED = SCHEMA.append(pa.field("source", pa.int32()))


def add_up(parts: Iterable[Counts]) -> Counts:
    """Memory follows the size of the sum, however many parts there are."""
    held: list[Counts] = []
    waiting = 0
    for part in parts:
        held.append(part)
        waiting += part.classes.size
        if waiting > max(MAX_WAITING_PAIRS, 2 * held[0].classes.size):
            held = [Counts.total(held)]
            waiting = held[0].classes.size
    return Counts.total(held)


def sum_counts(
    added: Sequence[ShardedCounts], subtracted: Sequence[ShardedCounts], shards: int, weight_unit: int
) -> ShardedCounts:
    """The sum of some counts less that of others, in so many shards and in this unit."""
    sources = [*added, *subtracted]
    finest_unit = max(source.weight_unit for source in sources)
    signs = [1] * len(added) + [-1] * len(subtracted)
    factors = [sign * finest_unit // source.weight_unit for sign, source in zip(signs, sources, strict=True)]
    divisor = finest_unit // weight_unit  # exact, since it is above 1 only when every weighted batch is subtracted
    renames = [source.renames for source in sources]

    def scaled(source: int, block: Block) -> Counts:
        counts = block.counts()
        labels = tuple(renames[source].get(label, label) for label in counts.labels)
        return replace(counts, labels=labels, values=counts.values * factors[source])

    def add(batches: Batches) -> Iterator[pa.RecordBatch]:
        for shard, group in groupby(_with_sources(batches), key=lambda pair: pair[1].shard):
            total = add_up(scaled(source, block) for source, block in group)
            yield Block.of(shard, total if divisor == 1 else replace(total, values=total.values // divisor)).row()

    first, *others = (_numbered(source, number, shards) for number, source in enumerate(sources))
    tokens = sum(factor * source.tokens for factor, source in zip(factors, sources, strict=True)) // divisor
    return ShardedCounts(first.union(others).group_by("shard", shards).map(add, SCHEMA), shards, tokens, weight_unit)


def _numbered(counts: ShardedCounts, source: int, shards: int) -> Dataset:
    """The blocks, cut into `shards` shards, with a column that says which source they came from."""
    needs_splitting = counts.shards != shards

    def number(batches: Batches) -> Iterator[pa.RecordBatch]:
        for block in blocks_of(batches):
            for piece in starmap(Block.of, block.counts().split(shards)) if needs_splitting else [block]:
                yield pa.record_batch([*piece.row().columns, [source]], schema=_NUMBERED)

    return counts.blocks.map(number, _NUMBERED)


def _with_sources(batches: Batches) -> Iterator[tuple[int, Block]]:
    for batch in batches:
        yield from zip(batch.column("source").to_pylist(), blocks_of([batch]), strict=True)
