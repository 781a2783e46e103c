"""Parquet and ORC, which Spark reads by itself."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql.types import StructType

from nbspark.errors import InputError
from nbspark.files.locations import LocalPath, unglobbed
from nbspark.inputs.columns import check_columns, stacked
from nbspark.inputs.listing import InputFile, check_visible
from nbspark.inputs.parts import ReadOptions
from nbspark.spark.corpus import printable
from nbspark.spark.failures import analysed, gist
from nbspark.spark.reading.footers import read_footer, spark_schema, with_timestamps

FORMATS = ("parquet", "orc")
_MAX_IN_ORDER = 64  # Spark reads the largest file first, unless each has a scan of its own


def read_files(spark: SparkSession, files: Sequence[InputFile], request: ReadOptions) -> Iterator[DataFrame]:
    """A frame for each run of files with the same columns: Spark would give them all those of one file."""
    check_visible(file.name for file in files)
    for (_, footer), group in groupby(files, key=lambda file: (_base(file), read_footer(file))):
        run = list(group)
        frame = _load(spark, run, spark_schema(footer))
        check_columns(frame.columns, request, printable(run[0].name))
        is_one_scan = request.labelled or not 1 < len(files) <= _MAX_IN_ORDER
        scans = [frame] if is_one_scan else [_load(spark, [file], frame.schema) for file in run]
        yield from (with_timestamps(scan, footer) for scan in scans)


def read_unlisted(spark: SparkSession, paths: Sequence[str], request: ReadOptions) -> DataFrame:
    """Under Spark Connect the client cannot look at remote files, so only these formats can be read."""
    frames = []
    for path in paths:
        name = request.settings.format or path.rstrip("/").rpartition(".")[2].lower()
        if name not in FORMATS:
            raise InputError(
                f"Spark Connect reads only Parquet and ORC from {path}. Set --format if it is one of them; otherwise "
                "use --table, a path that client and server both mount, or spark-submit."
            )
        frames.append(_loaded(spark.read.format(name).option("mergeSchema", True), [path]))
    return stacked(frames)


def _base(file: InputFile) -> str | None:
    return file.given.uri if file.partition else None


def _load(spark: SparkSession, files: Sequence[InputFile], schema: StructType | None) -> DataFrame:
    reader = spark.read.format(files[0].format)
    if schema is not None:
        reader = reader.schema(schema)
    if base := _base(files[0]):
        reader = reader.option("basePath", base)
    reader = reader.option("mergeSchema", not isinstance(files[0].location, LocalPath))
    return _loaded(reader, [unglobbed(uri) for uri in _fewest_paths(files)])


def _fewest_paths(files: Sequence[InputFile]) -> list[str]:
    """Spark starts a task to look up each of many paths, so a folder stands for its files where it can."""
    folder = files[0].given
    is_flat = len(files) > 1 and all(file.given is folder and len(file.inside) == 1 for file in files)
    if is_flat and sum(not entry.name.startswith(("_", ".")) for entry in folder.entries()) == len(files):
        return [folder.uri]
    return [file.location.uri for file in files]


def _loaded(reader: DataFrameReader, paths: list[str]) -> DataFrame:
    try:
        return analysed(reader.load(paths))
    except (PySparkException, Py4JJavaError) as error:
        raise InputError(
            f"Cannot read {printable(paths[0])}: {gist(error)} Check the files, or set --format."
        ) from None
