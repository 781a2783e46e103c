"""Grow a labelled corpus to any size, with a vocabulary that keeps growing as real text's does.

Each copy of the source differs in two ways. Every rare word takes an ending drawn from a Zipf law, so the number of
words grows as size^0.6 (Heaps' law). And one word in twenty is swapped for a random one, which makes new word pairs,
new character pairs in Chinese, and new pairs of term and class.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

HEAPS_EXPONENT = 0.6
SWAPPED = 0.05
RARE = 2
FILES = 8
WORDS = re.compile(r"([A-Za-z]+|[\u4e00-\u9fff])")
SCHEMA = pa.schema({"label": pa.string(), "index": pa.float64(), "text": pa.string()})


def read_sources(paths: Sequence[str]) -> pa.Table:
    """Parquet files with the columns label and text."""
    schema = pa.schema({"label": pa.string(), "text": pa.string()})
    return pa.concat_tables(pq.read_table(path, columns=schema.names).cast(schema) for path in paths).drop_null()


def copies(source: pa.Table, seed: int = 0) -> Iterator[pa.Table]:
    """Endless altered copies. `index` numbers the labels, for peers that need that done for them."""
    random, split = np.random.default_rng(seed), [WORDS.split(text) for text in source["text"].to_pylist()]
    offsets = np.cumsum([0, *map(len, split)])
    pieces = pa.array(chain.from_iterable(split), pa.string()).dictionary_encode()
    spellings, codes = pieces.dictionary, pieces.indices.to_numpy()
    is_latin = pc.ascii_is_alpha(spellings).to_numpy(zero_copy_only=False)
    is_word = is_latin | pc.match_substring_regex(spellings, r"^\p{Han}$").to_numpy(zero_copy_only=False)
    words, rare = np.flatnonzero(is_word[codes]), is_latin & (np.bincount(codes) <= RARE)
    labels = source["label"].combine_chunks()
    index = labels.dictionary_encode().indices.cast(pa.float64())
    while True:
        endings = random.zipf(1 / HEAPS_EXPONENT, len(spellings))
        tails = pc.if_else(rare & (endings > 1), pa.array(endings).cast(pa.string()), "")
        altered, swaps = codes.copy(), int(SWAPPED * words.size)
        altered[random.choice(words, swaps)] = codes[random.choice(words, swaps)]
        parts = pc.binary_join_element_wise(spellings, tails, "").take(altered)
        texts = pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), parts), "")
        yield pa.table([labels, index, texts], schema=SCHEMA).take(random.permutation(len(labels)))


def grow(
    sources: Sequence[str], folder: Path, megabytes: float = np.inf, documents: float = np.inf, seed: int = 0
) -> Path:
    """Write so much text, or so many documents, as equal Parquet files. An existing folder is used again."""
    if (folder / "_DONE").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    writers = [pq.ParquetWriter(folder / f"part-{at}.parquet", SCHEMA) for at in range(FILES)]
    room, held = np.array([megabytes * 1e6, documents]), []
    for copy in copies(read_sources(sources), seed):
        sizes = np.cumsum(pc.binary_length(copy["text"]).to_numpy())
        held.append(copy[: int(min(np.searchsorted(sizes, room[0]), room[1]))])
        room, is_last = room - (sizes[-1], len(copy)), len(held[-1]) < len(copy)
        if is_last or sum(table.nbytes for table in held) > 128e6:
            table, held = pa.concat_tables(held), []
            for at, writer in enumerate(writers):
                writer.write_table(table[len(table) * at // FILES : len(table) * (at + 1) // FILES])
        if is_last:
            break
    for writer in writers:
        writer.close()
    (folder / "_DONE").touch()
    return folder


def batches(folder: Path) -> Iterator[pa.RecordBatch]:
    for file in sorted(folder.glob("*.parquet")):
        yield from pq.ParquetFile(file).iter_batches(10_000)


def megabytes(folder: Path) -> float:
    return sum(pc.sum(pc.binary_length(batch["text"])).as_py() or 0 for batch in batches(folder)) / 1e6


def as_csv(parquet: Path, folder: Path, files: int) -> Path:
    if not folder.exists():
        folder.mkdir()
        writers = [pyarrow.csv.CSVWriter(folder / f"part-{at}.csv", SCHEMA) for at in range(files)]
        for at, batch in enumerate(batches(parquet)):
            writers[at % files].write_batch(batch)
        for writer in writers:
            writer.close()
    return folder
