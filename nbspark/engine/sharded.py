"""Counts on the cluster: a DataFrame with one packed block for each shard of the vocabulary."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nbspark.counts.packing import pack, unpack
from nbspark.counts.table import DOCUMENTS, OCCURRENCES, Counts
from nbspark.errors import NbsparkError, TooLargeError
from nbspark.files.locations import unglobbed
from nbspark.labels.classes import Classes
from nbspark.spark.compat import collected
from nbspark.spark.reducing import Batches, reduced
from nbspark.store.folder import Folder
from nbspark.store.manifest import Table
from nbspark.store.pending import PendingVersion

# `tokens` is the block's sum of occurrences. Their total proves that no block was lost.
SCHEMA = "shard int, tokens bigint, footprint bigint, block binary"
_ARROW = pa.schema({"shard": pa.int32(), "tokens": pa.int64(), "footprint": pa.int64(), "block": pa.binary()})
_WRITE_OPTIONS = {
    "compression": "none",  # the blocks are compressed already
    "parquet.enable.dictionary": "false",
    "parquet.page.size.row.check.min": "1",  # rows are large, so size up each page and row group at every row
    "parquet.page.size.row.check.max": "1",
}
DRIVER_THREADS = 4
Keep = Callable[[Counts], Counts]


def row(shard: int, block: bytes, tokens: int = 0, footprint: int = 0) -> pa.RecordBatch:
    return pa.record_batch([[shard], [tokens], [footprint], [block]], schema=_ARROW)


def counts_row(shard: int, counts: Counts, tokens: int | None = None) -> pa.RecordBatch:
    tokens = int(counts.values[:, OCCURRENCES].sum()) if tokens is None else tokens
    return row(shard, pack(counts), tokens, counts.footprint)


def cells(batches: Batches, *names: str) -> Iterator[tuple]:
    """For each row, the named numbers and then the block."""
    for batch in batches:
        yield from zip(
            *(batch[name].to_pylist() for name in names), (c.as_buffer() for c in batch["block"]), strict=True
        )


class Best(NamedTuple):
    counts: Counts | None  # None once they outgrow the limit
    tokens: int


@dataclass(frozen=True)
class ShardedCounts:
    frame: DataFrame
    shards: int
    tokens: int
    renames: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, spark: SparkSession, folder: Folder, table: Table) -> "ShardedCounts":
        reader = spark.read.schema(SCHEMA).option("parquet.page.verify-checksum.enabled", "true")
        return cls(reader.parquet(unglobbed((folder.root / table.path).uri)), table.shards, table.tokens, table.renames)

    def write(self, draft: PendingVersion, name: str) -> Table:
        self.frame.write.options(**_WRITE_OPTIONS).parquet(draft.location(name).uri)
        table = draft.sealed(name, self.shards, self.tokens, self.renames)
        self._audit(self.tokens if table.size else -1)
        return table

    def collect(self, classes: Classes, limit: int, keep: Keep | None = None) -> Counts:
        """Every block's terms, or those that `keep` passes, provided that they need at most `limit` bytes."""
        read = self._reader(classes)

        def narrow(batches: Batches) -> Iterator[pa.RecordBatch]:
            assert keep is not None
            for shard, tokens, block in cells(batches, "shard", "tokens"):
                yield counts_row(shard, keep(read(block)), tokens)

        if keep:
            return ShardedCounts(self.frame.mapInArrow(narrow, SCHEMA), self.shards, self.tokens).collect(
                classes, limit
            )
        # Shards are of a size, so one far past its share means that the whole is too large. It stays where it is.
        fits = F.col("footprint") <= 2 * limit // self.shards + 2**22
        batches = collected(self.frame.withColumn("block", F.when(fits, F.col("block"))))
        rows = list(cells(batches, "tokens", "footprint"))
        self._audit(sum(row[0] for row in rows))
        if (size := sum(row[1] for row in rows)) > limit or any(row[2] is None for row in rows):
            raise _too_large(f"{size >> 20:,} MB", limit)
        with ThreadPoolExecutor(DRIVER_THREADS) as pool:
            return Counts.stacked([Counts.empty(classes.names), *pool.map(read, (row[2] for row in rows))])

    def best(self, classes: Classes, limit: int, keep: Keep) -> Counts:
        """`keep` of all the terms, for a `keep` that picks a bounded number of winners. Only those reach the driver."""
        read = self._reader(classes)

        def total(parts: Iterable[Best]) -> Best:
            kept: Counts | None = Counts.empty(classes.names)
            tokens = 0
            for part in parts:
                tokens += part.tokens
                kept = keep(Counts.stacked([kept, part.counts])) if kept and part.counts else None
                kept = kept if kept and kept.footprint <= limit else None
            return Best(kept, tokens)

        def summarize(batches: Batches) -> Best:
            return total(Best(read(block), tokens) for tokens, block in cells(batches, "tokens"))

        best = reduced(self.frame, summarize, total)
        self._audit(best.tokens)
        if best.counts is None:
            raise _too_large("more", limit)
        return best.counts

    def pairs(self, classes: Classes) -> DataFrame:
        """DataFrame(term, label, documents, occurrences)."""
        read, names = self._reader(classes), classes.names

        def unfold(batches: Batches) -> Iterator[pa.RecordBatch]:
            for (block,) in cells(batches):
                counts = read(block)
                terms, labels = counts.terms.cast(pa.string()).take(counts.rows), pa.array(names).take(counts.classes)
                columns = [terms, labels, counts.values[:, DOCUMENTS], counts.values[:, OCCURRENCES]]
                yield pa.record_batch(columns, ["term", "label", "documents", "occurrences"])

        unfolded = self.frame.mapInArrow(unfold, "term string, label string, documents bigint, occurrences bigint")
        return unfolded.withColumn("label", F.col("label").cast(classes.kind))

    def _reader(self, classes: Classes) -> Callable[[bytes | pa.Buffer], Counts]:
        names, renames = classes.names, self.renames
        return lambda block: unpack(block).relabelled(names, renames)

    def _audit(self, tokens: int) -> None:
        if tokens != self.tokens:
            raise NbsparkError(
                "The counts that Spark wrote cannot all be read back, so nothing was saved. On a cluster, --model must "
                "be on storage that the driver and every executor share, such as hdfs:// or s3a://, and the input "
                "must not change during the run."
            )


def _too_large(needed: str, limit: int) -> TooLargeError:
    return TooLargeError(f"The terms need {needed} in each worker, and --max-model-mb is {limit >> 20:,}.")
