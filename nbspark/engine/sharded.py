"""Counts that an engine holds, as a block for each shard of the vocabulary, and how they reach the driver."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from nbspark.counts.by_class import by_class
from nbspark.counts.ordering import commonest_first, interleaved
from nbspark.counts.table import DOCUMENTS, OCCURRENCES, Counts, Keep
from nbspark.engine.blocks import SCHEMA, TOKENS_MODULUS, Block, blocks_of
from nbspark.engine.seam import Batches, Dataset, Engine
from nbspark.errors import NbsparkError, TooLargeError
from nbspark.labels.classes import Classes
from nbspark.options.tokens import TokenSettings
from nbspark.store.folder import Folder
from nbspark.store.manifest import Table
from nbspark.store.pending import PendingVersion
from nbspark.tuning.threads import in_threads

MIN_SHARDS = 16
INPUT_BYTES_PER_SHARD = 2**28  # for single words; n-grams make more terms
MAX_SHARDS_FOR_INPUT = 2**10  # the vocabulary grows more slowly than the corpus
STORED_BYTES_PER_SHARD = 2**23  # about a million pairs of term and class


def shard_count(documents: Dataset, tokens: TokenSettings) -> int:
    """Enough shards to keep every worker busy, and for a worker to add up one at a time."""
    for_input = documents.input_size * tokens.longest_ngram**2 // INPUT_BYTES_PER_SHARD
    return _power_of_two(max(MIN_SHARDS, 2 * documents.engine.parallelism, min(for_input, MAX_SHARDS_FOR_INPUT)))


def grown_shard_count(tables: Iterable[Table]) -> int:
    """The shards for the sum of these tables: as many as they have, or more once they have grown large."""
    tables = list(tables)
    for_size = sum(table.size for table in tables) // STORED_BYTES_PER_SHARD
    return max(_power_of_two(for_size), *(table.shards for table in tables))


class _Leaders(NamedTuple):
    counts: Counts | None  # None once they outgrow the limit
    tokens: int


@dataclass(frozen=True)
class ShardedCounts:
    """The blocks count each spelling of a label by itself. Spellings become classes as the blocks are read."""

    blocks: Dataset
    shards: int
    tokens: int
    weight_unit: int = 1
    renames: Mapping[str, str] = field(default_factory=dict)  # only format 1 has them; see `Table`

    @classmethod
    def read(cls, engine: Engine, folder: Folder, table: Table) -> ShardedCounts:
        blocks = engine.read(folder.root / table.path, SCHEMA)
        return cls(blocks, table.shards, table.tokens, table.weight_unit, table.renames)

    def write(self, version: PendingVersion, name: str) -> Table:
        self.blocks.write(version.location(name))
        path, size = version.seal(name)
        if self.tokens and not size:
            raise _lost_blocks()
        return Table(path, size, self.shards, self.tokens, weight_unit=self.weight_unit)

    def detached(self) -> ShardedCounts:
        """Held for as long as something refers to the result, so that the corpus is never read again."""
        return replace(self, blocks=self.blocks.detached())

    def collect(self, classes: Classes, limit: int, keep: Keep | None = None, column: int | None = None) -> Counts:
        """All the terms, or those that `keep` lets through, provided that they need at most `limit` bytes.

        With `column`, the result is what a classifier holds: that one count, with the commonest terms first. That is
        done shard by shard, so that the other two counts never take up memory together.
        """
        read = self._reader(classes)
        share = 2 * limit // self.shards + 2**22

        def narrow(batches: Batches) -> Iterator[pa.RecordBatch]:
            for block in blocks_of(batches):
                if keep:
                    block = Block.of(block.shard, keep(read(block)))._replace(tokens=block.tokens)
                # Shards are about equal in size. If one is far over its share, the whole is too large to send.
                yield (block if block.footprint <= share else block._replace(content=None)).row()

        is_surely_small = 0 < self.blocks.input_size <= limit // 4
        wanted = self.blocks if is_surely_small and not keep else self.blocks.map(narrow, SCHEMA)
        blocks = list(blocks_of(wanted.collect()))
        self._check_tokens(sum(block.tokens for block in blocks))
        size = sum(block.footprint for block in blocks)
        if size > limit or any(block.content is None for block in blocks):
            raise TooLargeError(
                f"The terms need {size >> 20:,} MB in each worker, and the limit, --max-model-mb, is {limit >> 20:,}."
            )
        unpack = partial(_already_by_class, classes) if keep else read
        empty = Counts.empty(classes.columns)
        if column is None:
            blocks.sort(key=lambda block: block.shard)
            return Counts.stacked([empty, *in_threads(unpack, blocks)])
        ordered = in_threads(lambda block: (block.shard, commonest_first(unpack(block).column(column))), blocks)
        return Counts.stacked([empty.column(column), *interleaved(ordered)])

    def best(self, classes: Classes, limit: int, keep: Keep) -> Counts:
        """The terms that `keep` picks out of all of them.

        `keep` must pick a bounded number of winners. Each partition sends only its own winners to the driver.
        """
        read = self._reader(classes)

        def combine(parts: Iterable[_Leaders]) -> _Leaders:
            kept: Counts | None = Counts.empty(classes.columns)
            tokens = 0
            for part in parts:
                tokens += part.tokens
                kept = keep(Counts.stacked([kept, part.counts])) if kept and part.counts else None
                if kept and kept.footprint > limit:
                    kept = None
            return _Leaders(kept, tokens)

        def summarize(batches: Batches) -> _Leaders:
            return combine(_Leaders(read(block), block.tokens) for block in blocks_of(batches))

        leaders = self.blocks.pooled().reduce(summarize, combine)
        self._check_tokens(leaders.tokens)
        if leaders.counts is None:
            raise TooLargeError(f"The selected terms need more than the limit, --max-model-mb {limit >> 20:,}.")
        return leaders.counts

    def pairs(self, classes: Classes) -> Dataset:
        """A row for each term in each class that has it: term, label, documents and occurrences."""
        read = self._reader(classes)
        unit = classes.weight_unit
        amount = pa.int64() if unit == 1 else pa.float64()
        schema = pa.schema(
            {"term": pa.string(), "label": classes.array.type, "documents": amount, "occurrences": amount}
        )

        def unfold(batches: Batches) -> Iterator[pa.RecordBatch]:
            for block in blocks_of(batches):
                counts = read(block)
                own = counts.classes < len(classes.names)  # without a multi-label model's column of totals
                values = counts.values[own] if unit == 1 else counts.values[own] / unit
                terms = counts.terms.cast(pa.string()).take(counts.rows[own])
                labels = classes.array.take(counts.classes[own])
                yield pa.record_batch([terms, labels, values[:, DOCUMENTS], values[:, OCCURRENCES]], schema=schema)

        return self.blocks.map(unfold, schema)

    def _reader(self, classes: Classes) -> Callable[[Block], Counts]:
        renamed = {spelling: classes.spellings.get(name, name) for spelling, name in self.renames.items()}
        classes = replace(classes, spellings={**classes.spellings, **renamed})
        return lambda block: by_class(block.counts(), classes)

    def _check_tokens(self, tokens: int) -> None:
        if (tokens - self.tokens) % TOKENS_MODULUS:
            raise _lost_blocks()


def _already_by_class(classes: Classes, block: Block) -> Counts:
    return block.counts().relabelled(classes.columns, {})


def _power_of_two(at_least: int) -> int:
    """Shards grow by doubling, so a growing model is seldom cut up anew."""
    return 1 << max(at_least - 1, 0).bit_length()


def _lost_blocks() -> NbsparkError:
    return NbsparkError(
        "The counts that were written cannot all be read back, so nothing was saved. On a cluster, --model must "
        "be on storage that the driver and every executor share, such as hdfs:// or s3a://, and the input "
        "must not change during the run."
    )
