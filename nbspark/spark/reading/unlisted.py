"""Remote Parquet and ORC under Spark Connect. The client cannot list or open the files, so it asks Spark about them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from nbspark.errors import EmptyInputError, InputError, printable
from nbspark.files.locations import unglobbed
from nbspark.inputs.columns import ColumnPath, find_path, header_key
from nbspark.inputs.listing import TABLE_LOG_GLOB, in_table
from nbspark.inputs.sources import ReadOptions
from nbspark.inputs.widening import common_schema
from nbspark.spark.corpus import arrow_schema, column
from nbspark.spark.failures import analysed, gist, is_damage
from nbspark.spark.reading.native import FORMATS, file_path, union


def load(spark: SparkSession, paths: Sequence[str], request: ReadOptions) -> DataFrame:
    """The rows of the paths, one path after another, with their columns matched by name."""
    frames = [_load_path(spark, path, request) for path in paths]
    schemas = [arrow_schema(frame) for frame in frames]
    common = from_arrow_schema(common_schema(schemas), prefer_timestamp_ntz=True)
    aligned = []
    for frame in frames:
        own = {header_key(name): column(name) for name in frame.columns}
        columns = [own.get(header_key(one.name), F.lit(None)).cast(one.dataType).alias(one.name) for one in common]
        aligned.append(frame.select(columns))
    return union(aligned)


def _load_path(spark: SparkSession, path: str, request: ReadOptions) -> DataFrame:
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
    _refuse_unread_subfolders(frame, path)
    for wanted, flag in request.settings.flags(request.labelled).items():
        merged = find_path(arrow_schema(frame), wanted, flag, printable(path))
        # Spark gives nulls for a column that a file lacks, so only a file with no values in it needs a look.
        for file in _files_with_only_nulls(frame, merged):
            own_schema = arrow_schema(spark.read.format(name).load(unglobbed(file)))
            own = find_path(own_schema, wanted, flag, printable(file))
            if ".".join(own).lower() != ".".join(merged).lower():
                raise InputError(
                    f"{printable(file)} spells '{wanted}' unlike the files beside it. Give it as a path of its own."
                )
    return frame


def _files_with_only_nulls(frame: DataFrame, path: ColumnPath) -> list[str]:
    """Spark counts rows from the files' footers, and skips each row group whose statistics show no null."""
    rows = frame.select(file_path().alias("file"), column(*path).alias("value"))
    nulls = rows.where(F.col("value").isNull()).groupBy("file").count()
    files = sorted(row["file"] for row in nulls.intersect(rows.groupBy("file").count()).collect())
    return [file for file in files if f"/{path[0]}=" not in file]  # there a folder's name gives the column


def _refuse_unread_subfolders(frame: DataFrame, path: str) -> None:
    """Spark passes over a subfolder in silence, unless it is named like day=2024-05-01."""
    everything = frame.sparkSession.read.format("binaryFile").load(path, recursiveFileLookup=True)
    if unread := set(everything.inputFiles()) - set(frame.inputFiles()):
        raise InputError(
            f"Spark Connect would leave out {printable(unquote(min(unread)))}, because of the folder that it lies in. "
            "Give each folder of files as a path of its own, or use a glob."
        )


def _refuse_tables(spark: SparkSession, path: str) -> None:
    """Loading a path fails if nothing is there, which is all that a Connect client can learn of a folder."""
    store, names = re.findall(r"^(\w+:(?://[^/]*)?)?(.*)", path.rstrip("/"), re.S)[0]
    for folder in accumulate(names.split("/"), lambda above, name: f"{above}/{name}"):
        with suppress(PySparkException, Py4JJavaError):
            analysed(spark.read.format("binaryFile").load(f"{store}{folder}/{TABLE_LOG_GLOB}"))
            raise in_table(f"{store}{folder}")
