"""Bring the bytes of files on HDFS or an object store to the workers, with Spark's own credentials.

A file of moderate size comes whole, from Spark's binaryFile source. A larger one comes through the text source, which
cuts it at each byte 0x0A and leaves all other bytes alone, and is put together again on the worker's disk.
"""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from nbspark.errors import InputError, NbsparkError, printable
from nbspark.files.locations import Location, canonical, is_remote
from nbspark.inputs.formats import look_at_each
from nbspark.inputs.sources import Source
from nbspark.spark.partitioning import key_for_each_partition
from nbspark.spark.reading.native import fewest_paths, file_path, is_hidden, union

MAX_WHOLE_BYTES = 2**26
_NEVER_SPLIT = (".gz", ".zst")  # by the text source, which unpacks them
MAX_SCANS = 200  # Spark is slow to plan a union of more
# The column `block` holds where a stretch of JSON Lines starts, or else one of these.
WHOLE = -2  # the piece is the whole file
JOINED = -1  # the pieces are all the lines of the file


class Fetcher:
    """Makes frames of (file, block, position, piece), in which the pieces of a file are together and in order."""

    def __init__(self, spark: SparkSession, locations: Mapping[str, Location]) -> None:
        self.spark = spark
        self.locations = locations

    def in_any_order(self, sources: Sequence[Source], can_split: Callable[[Source], bool]) -> DataFrame:
        """With no shuffle. Files for which `can_split` holds are JSON Lines, which several tasks may share."""
        unfetched = [source for source in sources if not _is_fetched(source)]
        whole = [source for source in sources if _is_fetched(source) and source.size <= MAX_WHOLE_BYTES]
        large = [source for source in sources if _is_fetched(source) and source.size > MAX_WHOLE_BYTES]
        unsplit = [source for source in large if source.name.endswith(_NEVER_SPLIT)]
        shared = [source for source in large if not source.name.endswith(_NEVER_SPLIT) and can_split(source)]
        taken = {source.name for source in (*unsplit, *shared)}
        frames = [self._one(source) for source in large if source.name not in taken]
        frames += [self._names(unfetched)] if unfetched else []
        frames += [self._whole(whole)] if whole else []
        frames += [self._lines(unsplit).withColumn("block", F.lit(JOINED))] if unsplit else []
        frames += [self._lines(shared)] if shared else []
        return self._side_by_side(frames)

    def in_order(self, groups: Sequence[Sequence[Source]]) -> DataFrame:
        """A partition for each group. Spark reads the largest file first, so very many must be shuffled into order."""
        if len(groups) <= MAX_SCANS and all(len(group) == 1 for group in groups):
            return self._side_by_side(look_at_each(self._one, [source for (source,) in groups]))
        keys = key_for_each_partition(len(groups))
        places = [(canonical(source.name), key) for key, group in zip(keys, groups, strict=True) for source in group]
        rows = [(name, key, number) for number, (name, key) in enumerate(places)]
        order = self.spark.createDataFrame(rows, "file string, key int, number int")
        pieces = self.in_any_order([source for group in groups for source in group], lambda _: False)
        # Spell each name as `canonical` does, for the join.
        pieces = pieces.withColumn("file", F.regexp_replace("file", "^(\\w+):///", "$1:/"))
        pieces = pieces.withColumn("position", F.monotonically_increasing_id()).join(F.broadcast(order), "file", "left")
        return pieces.repartition(len(groups), "key").sortWithinPartitions("number", "position").drop("key", "number")

    def _side_by_side(self, frames: list[DataFrame]) -> DataFrame:
        """Spark 4.1 merges frames that are all single partitions into one task, unless one has no partition."""
        nothing = self.spark.range(0).select(_columns(F.lit(""), F.lit(WHOLE), F.lit(None)))
        return union([*frames, nothing])

    def _one(self, source: Source) -> DataFrame:
        """The pieces of one file, in one partition."""
        if not _is_fetched(source):
            return self._names([source])
        if source.size <= MAX_WHOLE_BYTES:
            return self._whole([source])
        lines = self._lines([source]).coalesce(1).sortWithinPartitions("block", "position")
        return lines.withColumn("block", F.lit(JOINED))

    def _names(self, sources: Sequence[Source]) -> DataFrame:
        """For files that need no fetching, because they are local or empty."""
        names = F.array(*(F.lit(source.name) for source in sources))
        numbers = self.spark.range(len(sources), numPartitions=min(len(sources), MAX_SCANS))
        return numbers.select(_columns(names[F.col("id").cast("int")], F.lit(WHOLE), F.lit(None)))

    def _whole(self, sources: Sequence[Source]) -> DataFrame:
        files = self.spark.read.format("binaryFile").load(self._paths(sources), recursiveFileLookup=True)
        return files.select(_columns(F.col("path"), F.lit(WHOLE), F.col("content")))

    def _lines(self, sources: Sequence[Source]) -> DataFrame:
        lines = self.spark.read.text(self._paths(sources), lineSep="\n", recursiveFileLookup=True)
        return lines.select(_columns(file_path(), F.col("_metadata.file_block_start"), F.col("value")))

    def _paths(self, sources: Sequence[Source]) -> list[str]:
        if hidden := next((source for source in sources if is_hidden(source.name)), None):
            raise InputError(
                f"Spark does not read {printable(hidden.name)}, as its name starts with _ or a dot. Rename it."
            )
        return fewest_paths(self.locations[source.name] for source in sources)


def for_workers(sources: Iterable[Source]) -> dict[str, Source]:
    """The sources by name, without the driver's means to open the remote ones."""
    return {canonical(one.name): replace(one, open=_nothing) if is_remote(one.name) else one for one in sources}


def arrived(sources: Mapping[str, Source], batches: Iterable[pa.RecordBatch]) -> Iterator[Source]:
    """Each file of these pieces, as a source that can be opened until the next one is asked for."""
    for (name, block), runs in groupby(_runs(batches), key=itemgetter(0)):
        if (source := sources.get(canonical(name))) is None:
            raise NbsparkError(f"{printable(name)} appeared after the input was listed. Run again.")
        if block == WHOLE:
            for _, pieces in runs:
                is_fetched = pieces[0].is_valid
                yield replace(source, open=partial(_in_memory, pieces[0].as_buffer())) if is_fetched else source
            continue
        with tempfile.NamedTemporaryFile() as copy:
            _join((pieces for _, pieces in runs), copy, source.size)
            if block != JOINED:
                name = f"{source.name} (counting from byte {block:,})" if block else source.name
                source = replace(source, name=name, format="jsonl")
            yield replace(source, open=partial(open, copy.name, "rb"))  # type: ignore[arg-type]


def _columns(file: Column, block: Column, piece: Column) -> list[Column]:
    position = F.monotonically_increasing_id().alias("position")
    return [file.alias("file"), block.cast("long").alias("block"), position, piece.cast("binary").alias("piece")]


def _is_fetched(source: Source) -> bool:
    return is_remote(source.name) and source.size > 0  # Spark gives nothing for an empty file


def _nothing() -> io.BufferedReader:
    return _in_memory(pa.py_buffer(b""))


def _in_memory(content: pa.Buffer) -> io.BufferedReader:
    return io.BufferedReader(pa.BufferReader(content))


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[tuple[str, int], pa.Array]]:
    """The pieces of each stretch of rows with the same file and block."""
    for batch in batches:
        files, blocks = batch.column("file"), batch.column("block")
        ends = sorted(set(chain.from_iterable(pc.run_end_encode(one).run_ends.to_pylist() for one in (files, blocks))))
        for start, end in zip([0, *ends], ends, strict=False):
            yield (files[start].as_py(), blocks[start].as_py()), batch.column("piece")[start:end]


def _join(runs: Iterable[pa.Array], copy: Any, size: int) -> None:
    content = b""
    for at, pieces in enumerate(runs):
        content = b"\n".join(pieces.to_pylist())
        copy.writelines([b"\n", content] if at else [content])
    # The text source drops a last line end. The size tells, or half a UTF-16 unit if Spark unpacked the file.
    if copy.tell() == size - 1 or (copy.tell() != size and copy.tell() % 2 and content[-1:] == b"\0"):
        copy.write(b"\n")
    copy.flush()
