"""Parquet and ORC through Spark's own readers, which split large remote files and skip what a filter rules out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from nbspark.files.locations import Location, unglobbed
from nbspark.inputs.columns import header_key
from nbspark.inputs.compression import COMPRESSED_SUFFIX
from nbspark.inputs.listing import InputFile
from nbspark.inputs.sources import Source
from nbspark.inputs.widening import is_list, plain_type
from nbspark.spark.corpus import column
from nbspark.spark.frames import spark_type

FORMATS = ("parquet", "orc")


def can_read(source: Source, own: pa.Schema, wanted: pa.Schema) -> bool:
    """Whether Spark gives the same values as pyarrow for the wanted columns of a file whose schema is `own`."""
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
        frames.append(scan.select(*map(column, schema.names), *more) if base or more else scan)
    return union(frames)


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

    return all(map(is_shared, _leaves(own))) and spark_type(plain_type(own)) == spark_type(wanted)


def _leaves(kind: pa.DataType) -> list[pa.DataType]:
    """The plain types inside any lists, structs, maps and dictionaries."""
    if pa.types.is_dictionary(kind):
        return _leaves(kind.value_type)
    if pa.types.is_struct(kind) or pa.types.is_map(kind) or is_list(kind):
        return [leaf for at in range(kind.num_fields) for leaf in _leaves(kind.field(at).type)]
    return [kind]
