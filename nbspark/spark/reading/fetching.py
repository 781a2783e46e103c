"""Bring each file on HDFS or an object store to one executor, through Spark's own file system and credentials.

Spark's text source cuts a file at each byte 0x0A and leaves all other bytes alone. Unlike binaryFile, it holds no
file in memory and has no limit on its size.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nbspark.files.locations import canonical, unglobbed
from nbspark.inputs.listing import check_visible
from nbspark.inputs.parts import FilePlan


def pieces_of(spark: SparkSession, parts: Sequence[FilePlan], tasks: int) -> DataFrame:
    """DataFrame(file, piece), with the pieces of a file together and in order."""
    check_visible(part.name for part in parts)
    lines = spark.read.text([unglobbed(part.name) for part in parts], lineSep="\n", recursiveFileLookup=True)
    pieces = lines.select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("position"),
        F.col("value").cast("binary").alias("piece"),
    )
    together = pieces.repartitionByRange(tasks, "file") if tasks > 1 else pieces.repartition(1, "file")
    return together.sortWithinPartitions("file", "block", "position").select("file", "piece")


def spooled(parts: Sequence[FilePlan], batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[FilePlan, str]]:
    """Each file, with the path of a copy on this executor's disk that lasts until the next is asked for."""
    by_name = {canonical(part.name): part for part in parts}
    for uri, runs in groupby(_runs(batches), key=itemgetter(0)):
        part = by_name[canonical(unquote(uri))]
        with tempfile.NamedTemporaryFile() as copy:
            for at, (_, content) in enumerate(runs):
                copy.writelines([b"\n", content] if at else [content])
            # The text source drops a last line end. The size tells, or half a UTF-16 unit if Spark unpacked the file.
            if copy.tell() == part.size - 1 or (copy.tell() != part.size and copy.tell() % 2 and content[-1:] == b"\0"):
                copy.write(b"\n")
            copy.flush()
            yield part, copy.name


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, bytes]]:
    for batch in batches:
        files, start = pc.run_end_encode(batch.column("file")), 0
        for uri, end in zip(files.values.to_pylist(), files.run_ends.to_pylist(), strict=True):
            yield uri, b"\n".join(batch.column("piece")[start:end].to_pylist())
            start = end
