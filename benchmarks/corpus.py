"""Grow a labelled corpus to any size, with a vocabulary that keeps growing as real text's does.

Each copy of the source differs in two ways. Every rare word takes an ending drawn from a Zipf law, so the number of
words grows as size^0.6 (Heaps' law). And one word in twenty is swapped for a random one, which makes new word pairs,
new character pairs in Chinese, and new pairs of term and class.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.peers.preparing import write_lines

HEAPS_EXPONENT = 0.6
SWAPPED = 0.05
RARE = 2
FILES = 8
WORDS = re.compile(r"([A-Za-z]+|[\u4e00-\u9fff])")
SCHEMA = pa.schema({"label": pa.string(), "index": pa.float64(), "text": pa.string()})


def read_sources(paths: Sequence[Path]) -> pa.Table:
    """Parquet files with the columns label and text."""
    schema = pa.schema({"label": pa.string(), "text": pa.string()})
    return pa.concat_tables(pq.read_table(path, columns=schema.names).cast(schema) for path in paths).drop_null()


def copies(source: pa.Table, seed: int = 0) -> Iterator[pa.Table]:
    """Endless altered copies. `index` numbers the labels, for peers that need that done for them."""
    random = np.random.default_rng(seed)
    split = [WORDS.split(text) for text in source["text"].to_pylist()]
    offsets = np.cumsum([0, *map(len, split)])
    pieces = pa.array(chain.from_iterable(split), pa.string()).dictionary_encode()
    spellings, codes = pieces.dictionary, pieces.indices.to_numpy()
    is_latin = pc.ascii_is_alpha(spellings).to_numpy(zero_copy_only=False)
    is_word = is_latin | pc.match_substring_regex(spellings, r"^\p{Han}$").to_numpy(zero_copy_only=False)
    words = np.flatnonzero(is_word[codes])
    rare = is_latin & (np.bincount(codes) <= RARE)
    labels = source["label"].combine_chunks()
    index = labels.dictionary_encode().indices.cast(pa.float64())
    while True:
        endings = random.zipf(1 / HEAPS_EXPONENT, len(spellings))
        tails = pc.if_else(rare & (endings > 1), pa.array(endings).cast(pa.string()), "")
        altered = codes.copy()
        swaps = int(SWAPPED * words.size)
        altered[random.choice(words, swaps)] = codes[random.choice(words, swaps)]
        parts = pc.binary_join_element_wise(spellings, tails, "").take(altered)
        texts = pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), parts), "")
        yield pa.table([labels, index, texts], schema=SCHEMA).take(random.permutation(len(labels)))


def grow(sources: Sequence[Path], folder: Path, megabytes: float, seed: int = 0) -> Path:
    """Write so much text as equal Parquet files. An existing folder is used again."""
    if (folder / "_DONE").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    writers = [pq.ParquetWriter(folder / f"part-{at}.parquet", SCHEMA) for at in range(FILES)]
    room = megabytes * 1e6
    held = []
    for copy in copies(read_sources(sources), seed):
        sizes = np.cumsum(pc.binary_length(copy["text"]).to_numpy())
        held.append(copy[: int(np.searchsorted(sizes, room))])
        room -= sizes[-1]
        is_last = len(held[-1]) < len(copy)
        if is_last or sum(table.nbytes for table in held) > 128e6:
            table = pa.concat_tables(held)
            held = []
            for at, writer in enumerate(writers):
                writer.write_table(table[len(table) * at // FILES : len(table) * (at + 1) // FILES])
        if is_last:
            break
    for writer in writers:
        writer.close()
    (folder / "_DONE").touch()
    return folder


def parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("part-*"))


def converted(source: Path, name: str, write: Callable[[pa.Table, Path], None]) -> Path:
    """A corpus in another form, one file for each of its own. An existing folder is used again."""
    folder = source.with_name(f"{source.name}-{name}")
    if not (folder / "_DONE").exists():
        folder.mkdir(exist_ok=True)
        for part in parts(source):
            write(pq.read_table(part), folder / part.stem)
        (folder / "_DONE").touch()
    return folder


def write_csv(table: pa.Table, stem: Path) -> None:
    pyarrow.csv.write_csv(table, stem.with_suffix(".csv"))


def write_json_lines(table: pa.Table, stem: Path) -> None:
    stem.with_suffix(".jsonl").write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in table.to_pylist()))


def write_crawl(table: pa.Table, stem: Path) -> None:
    """Nested, compressed records with no label, as a web crawl has them."""
    with pa.CompressedOutputStream(str(stem.with_suffix(".jsonl.zst")), "zstd") as file:
        for number, text in enumerate(table["text"].to_pylist()):
            record = {"id": number, "page": {"text": text, "lang": "en"}, "meta": {"tags": ["a", "b"], "score": 0.5}}
            file.write(orjson.dumps(record) + b"\n")


def write_two_classes(table: pa.Table, stem: Path) -> None:
    labels = np.where(table["index"].to_numpy() % 2, "good", "bad")
    pq.write_table(pa.table({"label": labels, "text": table["text"]}), stem.with_suffix(".parquet"))


def write_tagged(table: pa.Table, stem: Path) -> None:
    """Two labels a document, and a weight."""
    rows = zip(table["label"].to_pylist(), table["index"].to_pylist(), strict=True)
    labels = [[label, f"group {index % 3:g}"] for label, index in rows]
    weights = np.arange(len(table)) % 4 / 2 + 0.5
    pq.write_table(pa.table({"label": labels, "text": table["text"], "weight": weights}), stem.with_suffix(".parquet"))


def as_fasttext(folder: Path) -> Path:
    """One file of fastText's own lines, made ahead so that fastText is not timed for it."""
    file = folder.with_name(f"{folder.name}.fasttext.txt")
    if not file.exists():
        write_lines(parts(folder), file.with_suffix(".tmp"))
        file.with_suffix(".tmp").rename(file)
    return file


def synthetic(folder: Path, terms: int, classes: int) -> Path:
    """Every term once; as many words from a Zipf law that all classes share; and a few that are each class's own."""
    if (folder / "_DONE").exists():
        return folder
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    documents = max(terms // 50, 16 * classes)
    for at, rare in enumerate(np.array_split(np.arange(documents * 50).reshape(-1, 50) % terms, FILES)):
        labels = random.integers(classes, size=len(rare))
        common = random.zipf(1.3, (len(rare), 45)) % terms
        own = labels[:, None] * 10 + random.integers(10, size=(len(rare), 5))
        words = pc.binary_join_element_wise("w", pa.array(np.hstack([rare, common, own]).ravel()).cast(pa.string()), "")
        texts = pc.binary_join(pa.ListArray.from_arrays(np.arange(0, len(words) + 1, 100, np.int32), words), " ")
        pq.write_table(pa.table({"label": labels, "text": texts}), folder / f"part-{at}.parquet")
    (folder / "_DONE").touch()
    return folder
