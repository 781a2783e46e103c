"""Parquet and ORC through Spark's own readers, which split large remote files and skip what a filter rules out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import accumulate

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from nbspark.errors import EmptyInputError, InputError, printable
from nbspark.files.locations import Location, unglobbed
from nbspark.inputs.columns import find_path, header_key
from nbspark.inputs.compression import COMPRESSED_SUFFIX
from nbspark.inputs.listing import TABLE_LOG_GLOB, InputFile, in_table
from nbspark.inputs.sources import ReadOptions, Source
from nbspark.inputs.widening import common_schema, plain_type, with_leaves
from nbspark.spark.corpus import arrow_schema, column
from nbspark.spark.failures import analysed, gist, is_damage
from nbspark.spark.frames import spark_type

FORMATS = ("parquet", "orc")


def can_read(source: Source, own: pa.Schema, wanted: pa.Schema) -> bool:
    """Whether Spark gives just the values that pyarrow would, for the wanted columns of a file with these `own`."""
    if source.format not in FORMATS or is_hidden(source.name) or COMPRESSED_SUFFIX.search(source.name):
        return False
    by_key = {header_key(field.name): field for field in own}
    if any(header_key(name) in by_key for name in source.constants) or any(name.endswith("_2") for name in own.names):
        return False  # Spark would prefer the folder's value, or the column may have been renamed
    pairs = ((by_key.get(header_key(field.name), field), field) for field in wanted)
    return all(found.name == field.name and _is_read_alike(found.type, field.type) for found, field in pairs)


def load(spark: SparkSession, files: Sequence[tuple[Source, InputFile]], schema: pa.Schema, *more: Column) -> DataFrame:
    """The columns of `schema`, and any more, in whatever order Spark reads the files."""
    scans: dict[tuple, list[InputFile]] = defaultdict(list)
    for source, file in files:
        scans[source.format, file.given.uri if source.constants else None, tuple(source.constants)].append(file)
    spark_schema = from_arrow_schema(
        pa.schema((field.name, spark_type(field.type)) for field in schema), prefer_timestamp_ntz=True
    )
    frames = []
    for (name, base, _), members in scans.items():
        reader = spark.read.format(name).schema(spark_schema).option("parquet.page.verify-checksum.enabled", True)
        reader = reader.option("basePath", base) if base else reader.option("recursiveFileLookup", True)
        scan = reader.load(fewest_paths([file.location for file in members]))
        frames.append(scan.select(*map(column, schema.names), *more))
    return union(frames)


def load_unlisted(spark: SparkSession, paths: Sequence[str], request: ReadOptions) -> DataFrame:
    """Under Spark Connect the client cannot look at remote files, so Spark finds them and their columns."""
    frames = [_load_unlisted(spark, path, request) for path in paths]
    schemas = [arrow_schema(frame) for frame in frames]
    common = from_arrow_schema(common_schema(schemas), prefer_timestamp_ntz=True)
    aligned = []
    for frame in frames:
        own = {header_key(name): column(name) for name in frame.columns}
        columns = [own.get(header_key(one.name), F.lit(None)).cast(one.dataType).alias(one.name) for one in common]
        aligned.append(frame.select(columns))
    return union(aligned)


def union(frames: Sequence[DataFrame]) -> DataFrame:
    """In order. Joining halves keeps the plan shallow."""
    if len(frames) < 3:
        return reduce(lambda above, below: above.union(below), frames)
    return union(frames[: len(frames) // 2]).union(union(frames[len(frames) // 2 :]))


def file_path() -> Column:
    """The name of each row's file, without Spark's percent-encoding."""
    return F.url_decode(F.replace(F.col("_metadata.file_path"), F.lit("+"), F.lit("%2B")))


def fewest_paths(files: Iterable[Location]) -> list[str]:
    """Spark starts a task to look up each of many paths, so a folder stands for its files where it holds no others."""
    folders: dict[str, list[Location]] = defaultdict(list)
    for file in files:
        folders[file.uri.rpartition("/")[0]].append(file)
    paths = []
    for members in folders.values():
        folder = members[0].parent
        is_whole = len(members) > 1 and sum(not is_hidden(name) for name in folder.names()) == len(members)
        paths += [folder.uri] if is_whole else [file.uri for file in members]
    return [unglobbed(path) for path in paths]


def is_hidden(path: str) -> bool:
    """Whether Spark's readers pass over this file in silence."""
    name = path.rpartition("/")[2]
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_read_alike(own: pa.DataType, wanted: pa.DataType) -> bool:
    """The two libraries disagree on some times, and on types that Spark lacks."""

    def is_shared(kind: pa.DataType) -> bool:
        is_time = pa.types.is_temporal(kind) and kind != pa.date32()
        return not is_time and (spark_type(kind) == kind or kind in (pa.large_string(), pa.large_binary()))

    leaves: list[pa.DataType] = []
    with_leaves(own, lambda leaf: leaves.append(leaf) or leaf)  # type: ignore[func-returns-value]
    return all(map(is_shared, leaves)) and spark_type(plain_type(own)) == spark_type(wanted)


def _load_unlisted(spark: SparkSession, path: str, request: ReadOptions) -> DataFrame:
    name = request.settings.format or path.rstrip("/").rpartition(".")[2].lower()
    if name not in FORMATS:
        raise InputError(
            f"Spark Connect reads only Parquet and ORC from {path}. Set --format if it is one of them; otherwise "
            "use --table, a path that client and server both mount, or spark-submit."
        )
    _refuse_tables(spark, path)
    try:
        frame = analysed(spark.read.format(name).option("mergeSchema", True).load(path))
    except (PySparkException, Py4JJavaError) as error:
        if not (isinstance(error, AnalysisException) or is_damage(error)):
            raise
        kind = EmptyInputError if "PATH_NOT_FOUND" in str(error) else InputError
        raise kind(f"Cannot read {printable(path)}: {gist(error)} Check the files, or set --format.") from error
    for wanted, flag in request.settings.flags(request.labelled).items():
        find_path(arrow_schema(frame), wanted, flag, printable(path))
    return frame


def _refuse_tables(spark: SparkSession, path: str) -> None:
    """Loading a path fails if nothing is there, which is all that a Connect client can learn of a folder."""
    store, names = re.findall(r"^(\w+:(?://[^/]*)?)?(.*)", path.rstrip("/"), re.S)[0]
    for folder in accumulate(names.split("/"), lambda above, name: f"{above}/{name}"):
        with suppress(PySparkException, Py4JJavaError):
            analysed(spark.read.format("binaryFile").load(f"{store}{folder}/{TABLE_LOG_GLOB}"))
            raise in_table(f"{store}{folder}")
