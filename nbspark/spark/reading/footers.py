"""What the driver learns from the footer of a local Parquet or ORC file, with no Spark job."""

import json
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from nbspark.errors import InputError
from nbspark.files.locations import LocalPath
from nbspark.inputs.decoding import explained_for
from nbspark.inputs.listing import InputFile
from nbspark.spark.corpus import column, printable

_PLAIN_TYPES = {"string", "large_string", "bool", "int8", "int16", "int32", "int64", "float", "double"}
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


class Footer(NamedTuple):
    schema: pa.Schema
    nanoseconds: tuple[str, ...] = ()  # columns of timestamps as pandas writes them, which Spark refuses


def read_footer(file: InputFile) -> Footer | None:
    if not isinstance(file.location, LocalPath):
        return None
    from pyarrow import orc, parquet

    with explained_for(file.name), file.location.open() as stream:
        try:
            if file.format == "orc":
                return Footer(orc.ORCFile(stream).schema)
            stored = parquet.read_metadata(stream).schema
            return Footer(stored.to_arrow_schema(), tuple(leaf.path for leaf in stored if _is_nanoseconds(leaf)))
        except (pa.ArrowException, OSError):
            raise InputError(
                f"{printable(file.name)} is damaged, incomplete or not {file.format}. Copy it again, or set --format."
            ) from None


def spark_schema(footer: Footer | None) -> StructType | None:
    """None leaves it to a Spark job, wherever the two libraries might disagree on a type."""
    if footer is None or not (footer.nanoseconds or all(str(kind) in _PLAIN_TYPES for kind in footer.schema.types)):
        return None
    if not footer.nanoseconds and (recorded := (footer.schema.metadata or {}).get(_SPARK_SCHEMA)):
        return StructType.fromJson(json.loads(recorded))
    fields = [field.with_type(_as_stored(field, footer)) for field in footer.schema]
    try:
        return from_arrow_schema(pa.schema(fields), prefer_timestamp_ntz=True)
    except TypeError:
        return None


def with_timestamps(frame: DataFrame, footer: Footer | None) -> DataFrame:
    """Nanoseconds, which were read as integers, become Spark's timestamps of microseconds."""
    for field in [field for field in footer.schema if field.name in footer.nanoseconds] if footer else []:
        epoch = F.expr("TIMESTAMP '1970-01-01 00:00:00Z'" if field.type.tz else "TIMESTAMP_NTZ '1970-01-01'")
        micros = F.call_function("div", column(field.name), F.lit(1000))
        frame = frame.withColumn(field.name, epoch + F.expr("INTERVAL '0.000001' SECOND") * micros)
    return frame


def _is_nanoseconds(leaf: "pa.parquet.ColumnSchema") -> bool:
    return leaf.logical_type.type == "TIMESTAMP" and "nanoseconds" in str(leaf.logical_type)


def _as_stored(field: pa.Field, footer: Footer) -> pa.DataType:
    if field.name in footer.nanoseconds:
        return pa.int64()
    return pa.int32() if pa.types.is_null(field.type) else field.type
