"""The differences between Spark 3.5, Spark 4 and Spark Connect."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nbspark.errors import TooLargeError

CONNECT_CLOSURE_BYTES = 100 * 2**20  # a Connect message holds 128 MiB
CONNECT_PARALLELISM = 8  # a Connect client cannot see the size of the cluster


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def arrow_function(function: Callable[[pa.Array], pa.Array], result: str) -> Any:
    """A scalar UDF from Arrow to Arrow. Before Spark 4.1 the batches go through pandas."""

    def through_pandas(values: Any) -> Any:
        found = function(pa.array(values, from_pandas=True))
        if pa.types.is_struct(found.type):
            return pa.RecordBatch.from_struct_array(found).to_pandas()
        return found.to_pandas()

    kind, body = ("arrow_udf", function) if hasattr(F, "arrow_udf") else ("pandas_udf", through_pandas)
    udf = getattr(F, kind)(lambda values: body(values), result)  # a lambda has no type hints for Spark to misread
    return udf.asNondeterministic()  # or a filter on the result would compute it twice


def shipped(spark: SparkSession, content: bytes) -> Callable[[], bytes]:
    """A getter that works on the workers: a broadcast on classic Spark, and a closure under Connect."""
    if not is_connect(spark):
        broadcast = spark.sparkContext.broadcast(content)
        return lambda: broadcast.value
    if len(content) > CONNECT_CLOSURE_BYTES:
        raise TooLargeError(
            f"The model packs to {len(content) >> 20} MB, and Spark Connect can send {CONNECT_CLOSURE_BYTES >> 20}. "
            "Make it smaller with nbspark refit --select chi2 --top K, or run with spark-submit."
        )
    return lambda: content


def collected(frame: DataFrame) -> list[pa.RecordBatch]:
    """`collect` would pickle binary columns, several times slower. Spark 3.5 has `toArrow` only under another name."""
    return frame.toArrow().to_batches() if hasattr(frame, "toArrow") else frame._collect_as_arrow()  # type: ignore


def parallelism(spark: SparkSession) -> int:
    """How many tasks add up the counts: spark.sql.shuffle.partitions where it was set, or else one per core."""
    given = spark.conf.get("spark.sql.shuffle.partitions", None)
    if given and given.isdigit():
        return int(given)
    return CONNECT_PARALLELISM if is_connect(spark) else spark.sparkContext.defaultParallelism


def detached(frame: DataFrame) -> DataFrame:
    """The frame's rows, held by the executors with no way back to their source, until the result is dropped."""
    return frame.localCheckpoint(eager=True)


def batch_limits() -> dict[str, str]:
    """Small Arrow batches stay in the processor's cache. Spark 3.5 bounds only their rows, and hangs on huge ones."""
    if pyspark.__version__.startswith("3."):
        return {"spark.sql.execution.arrow.maxRecordsPerBatch": "1000"}
    return {"spark.sql.execution.arrow.maxBytesPerBatch": "2m"}
