"""A bounded sample of documents, picked by the hash of their text.

So it is the same however the corpus is partitioned, and all copies of a text are in it or none is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nbspark.text.strings import offsets_of

MAX_TEXTS = 20_000
MAX_BYTES = 8 * 2**20
ENOUGH_TEXTS = 200  # long documents may pass MAX_BYTES until there are this many
LONGEST_TEXT = 2**18  # which this keeps bounded
SCHEMA = pa.schema({"hash": pa.uint64(), "label": pa.large_string(), "text": pa.large_string(), "copies": pa.int64()})


@dataclass(frozen=True)
class Sample:
    """Every (text, label) whose hash is below `ceiling`, with its number of copies, in order of hash."""

    rows: pa.Table
    ceiling: int = 2**64 - 1

    @classmethod
    def empty(cls) -> "Sample":
        return cls(SCHEMA.empty_table())

    def with_documents(self, hashes: np.ndarray, labels: pa.Array, texts: pa.Array) -> "Sample":
        wanted = np.flatnonzero((hashes < np.uint64(self.ceiling)) & (np.diff(offsets_of(texts)) <= LONGEST_TEXT))
        columns = [hashes[wanted], labels.take(wanted), texts.take(wanted), np.ones(wanted.size, np.int64)]
        grown = Sample(pa.concat_tables([self.rows, pa.table(columns, SCHEMA.names).cast(SCHEMA)]), self.ceiling)
        is_overgrown = len(grown.rows) > 2 * MAX_TEXTS or grown.rows.nbytes > 2 * MAX_BYTES
        return Sample.total([grown]) if is_overgrown else grown

    @classmethod
    def total(cls, samples: Sequence["Sample"], most_texts: int = MAX_TEXTS) -> "Sample":
        """The sample of all their documents together, in order and within its bounds."""
        rows, ceiling = pa.concat_tables([s.rows for s in samples]).combine_chunks(), min(s.ceiling for s in samples)
        if not len(rows):
            return cls(rows, ceiling)
        rows = rows.sort_by([("hash", "ascending"), ("label", "ascending")])
        hashes, labels = rows["hash"].to_numpy(), rows["label"].chunk(0).dictionary_encode().indices.to_numpy()
        new_text = np.append(True, hashes[1:] != hashes[:-1])
        spent = np.cumsum(new_text * np.diff(offsets_of(rows["text"].chunk(0))))
        beyond = hashes[np.cumsum(new_text) > np.where(spent > MAX_BYTES, ENOUGH_TEXTS, most_texts)]
        ceiling = min([ceiling, *beyond[:1].tolist()])
        firsts = np.flatnonzero(new_text | np.append(True, labels[1:] != labels[:-1]))
        copies, kept = np.add.reduceat(rows["copies"].to_numpy(), firsts), hashes[firsts] < np.uint64(ceiling)
        return cls(rows.take(firsts[kept]).set_column(3, "copies", pa.array(copies[kept])), ceiling)
