"""The differences between Spark 3.5, Spark 4 and Spark Connect."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type
from pyspark.sql.types import DataType, StructType

MAX_BELIEVED_BYTES = 2**47  # Spark's planner gives a larger size where it has no idea


def arrow_type(kind: DataType) -> pa.DataType:
    """Later versions of Spark must be told the zone of a timestamp. Earlier ones take UTC."""
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in signature(to_arrow_type).parameters else {}
    return to_arrow_type(kind, **zone)


def arrow_fields(schema: StructType) -> pa.Schema:
    return pa.schema(pa.field(field.name, arrow_type(field.dataType), field.nullable) for field in schema)


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def runs_here(spark: SparkSession) -> bool:
    """Whether the tasks run on the driver's own machine, in local mode."""
    return not is_connect(spark) and str(spark.sparkContext.master).partition("[")[0] == "local"


def active_session() -> SparkSession | None:
    return SparkSession.getActiveSession()


def estimated_bytes(frame: DataFrame) -> int:
    """The planner's guess at the frame's size, or 0 where there is none."""
    if is_connect(frame.sparkSession):
        return 0
    size = int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))
    return size if size < MAX_BELIEVED_BYTES else 0


def arrow_function(function: Callable[[pa.Array], pa.Array], result: str | DataType) -> Any:
    """A scalar UDF from Arrow to Arrow. Before Spark 4.1 the batches go through pandas."""

    def through_pandas(values: Any) -> Any:
        found = function(pa.array(values, from_pandas=True))
        if pa.types.is_struct(found.type):
            return pa.RecordBatch.from_struct_array(found).to_pandas()
        return found.to_pandas()

    kind, body = ("arrow_udf", function) if hasattr(F, "arrow_udf") else ("pandas_udf", through_pandas)
    udf = getattr(F, kind)(lambda values: body(values), result)  # a lambda has no type hints for Spark to misread
    return udf.asNondeterministic()  # or a filter on the result would compute it twice


def collect_arrow(frame: DataFrame) -> list[pa.RecordBatch]:
    """`collect` would pickle binary columns, several times slower. Spark 3.5 has `toArrow` only under other names."""
    if hasattr(frame, "toArrow"):
        return frame.toArrow().to_batches()
    return frame._to_table()[0].to_batches() if is_connect(frame.sparkSession) else frame._collect_as_arrow()  # type: ignore


def frame_of(spark: SparkSession, table: pa.Table) -> DataFrame:
    """A small table as a DataFrame. Spark 3.5 does not take Arrow tables."""
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    return spark.createDataFrame(rows, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


def batch_limits() -> dict[str, str]:
    """Small Arrow batches stay in the processor's cache. Spark 3.5 bounds only their rows, and hangs on huge ones."""
    if pyspark.__version__.startswith("3."):
        return {"spark.sql.execution.arrow.maxRecordsPerBatch": "1000"}
    return {"spark.sql.execution.arrow.maxBytesPerBatch": "2m"}
