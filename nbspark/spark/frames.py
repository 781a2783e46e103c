"""Rows of any Arrow types into a DataFrame and out again. Each value is unchanged, widened with no loss, or refused."""

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from nbspark.engine.seam import Dataset, Engine
from nbspark.inputs.widening import MAX_DECIMAL_DIGITS, is_bytes, is_text, widen, with_leaves
from nbspark.spark.datasets import SparkDataset

_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}


def to_frame(dataset: Dataset, known: StructType | None = None) -> DataFrame:
    """`known` gives the first columns their Spark types and comments, which Arrow's schema cannot hold."""
    names = dataset.schema.names
    widened = with_spark_types(dataset, plain_names(names), len(known or ()))
    spark_schema = from_arrow_schema(widened.schema, prefer_timestamp_ntz=True)
    for field, own in zip(spark_schema, known or (), strict=False):
        field.dataType = own.dataType
        field.metadata = own.metadata
    return widened.to_frame(spark_schema).toDF(*names)  # type: ignore[attr-defined]


def frame_of(spark: SparkSession, table: pa.Table) -> DataFrame:
    """A small table as a DataFrame. Left to infer the schema, Spark would give a zone to times that have none."""
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    return spark.createDataFrame(rows, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


def with_spark_types(dataset: Dataset, names: list[str], unchanged: int = 0) -> Dataset:
    """Spark keeps times to the microsecond, so one with nanoseconds is an error when its row is computed."""
    own_names = dataset.schema.names
    types = dataset.schema.types
    schema = pa.schema(zip(names, [*types[:unchanged], *map(spark_type, types[unchanged:])], strict=True))
    return dataset.map_batches(lambda batch: _retyped(batch, schema, own_names), schema)


def from_frame(engine: Engine, frame: DataFrame, schema: pa.Schema) -> Dataset:
    """The frame's rows, with the names and types of `schema`, column for column."""
    rows = SparkDataset(engine, frame.toDF(*plain_names(schema.names)))
    return rows.map_batches(lambda batch: _retyped(batch, schema, schema.names), schema)


def spark_type(kind: pa.DataType) -> pa.DataType:
    """The nearest Arrow type that Spark has."""
    return with_leaves(kind, _spark_leaf)


def _spark_leaf(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return spark_type(kind.storage_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= MAX_DECIMAL_DIGITS
        return pa.decimal128(kind.precision, kind.scale) if fits else pa.string()
    if is_bytes(kind):
        return pa.binary()
    if is_text(kind) or pa.types.is_null(kind) or pa.types.is_time(kind):
        return pa.string()
    return _WIDER.get(kind, kind)


def plain_names(names: list[str]) -> list[str]:
    """`mapInArrow` fails on names that repeat or hold dots."""
    return [f"column_{number}" for number in range(len(names))]


def _retyped(batch: pa.RecordBatch, schema: pa.Schema, names: list[str]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(map(widen, batch.columns, schema.types, names, strict=True)), schema=schema)
