"""The differences between the versions of Spark 4, and Spark Connect."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import DataType, StructType

from nbspark.errors import InputError
from nbspark.spark.daemon import settle_worker

MAX_BELIEVED_BYTES = 2**47  # Spark's planner gives a larger size where it has no idea

if pyspark.__version__.startswith("3."):
    raise InputError(f"This is Spark {pyspark.__version__}, which cannot run on this Python. nbspark needs Spark 4.")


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

    def run(values):  # type: ignore[no-untyped-def]  # Spark would misread type hints
        settle_worker()
        return body(values)

    return getattr(F, kind)(run, result).asNondeterministic()  # or a filter on the result would compute it twice
