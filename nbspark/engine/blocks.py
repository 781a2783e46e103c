"""Counts as rows of a dataset. A row holds one block: the packed counts of some terms of one shard."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from nbspark.counts.packing import pack, unpack
from nbspark.counts.table import OCCURRENCES, Counts
from nbspark.engine.seam import Batches
from nbspark.errors import ModelError

SCHEMA = pa.schema(
    {"shard": pa.int32(), "tokens": pa.int64(), "footprint": pa.int64(), "crc32": pa.int64(), "block": pa.binary()}
)
TOKENS_MODULUS = 2**63  # weighted sums of tokens may wrap around, which does no harm to a check of equality


class Block(NamedTuple):
    shard: int
    tokens: int  # the block's sum of occurrences; the total over all blocks proves that none was lost
    footprint: int  # the bytes that a worker needs to score with its terms
    crc32: int | None  # None in format 1, which relies on Parquet's own checksums
    content: pa.Buffer | None

    @classmethod
    def of(cls, shard: int, counts: Counts) -> Block:
        content = pa.py_buffer(pack(counts))
        tokens = int(counts.values[:, OCCURRENCES].sum()) % TOKENS_MODULUS
        return cls(shard, tokens, counts.footprint, zlib.crc32(content, shard), content)

    @classmethod
    def other(cls, shard: int, content: bytes) -> Block:
        """Something that is not counts, to ride through the same shuffle."""
        return cls(shard, 0, 0, None, pa.py_buffer(content))

    def counts(self) -> Counts:
        if self.content is None or self.crc32 not in (None, zlib.crc32(self.content, self.shard)):
            raise ModelError("The model is damaged: its counts have changed. Restore it, or use an earlier --version.")
        return unpack(self.content)

    def row(self) -> pa.RecordBatch:
        content = None if self.content is None else memoryview(self.content)
        return pa.record_batch([[value] for value in (*self[:-1], content)], schema=SCHEMA)


def blocks_of(batches: Batches) -> Iterator[Block]:
    for batch in batches:
        numbers = [batch.column(name).to_pylist() for name in SCHEMA.names[:-1]]
        contents = (cell.as_buffer() for cell in batch.column("block"))
        yield from map(Block._make, zip(*numbers, contents, strict=True))
