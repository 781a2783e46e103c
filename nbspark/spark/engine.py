"""The engine for clusters, tables and callers' DataFrames. It uses only the DataFrame API, so Connect runs it too."""

import os
import re
from collections.abc import Callable, Sequence

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from nbspark.engine.seam import MIN_MODEL_MEMORY, Dataset, Engine, Progress, Split
from nbspark.files.locations import Location, unglobbed
from nbspark.spark import hadoop
from nbspark.spark.compat import is_connect
from nbspark.spark.datasets import SparkDataset, SplitDataset
from nbspark.spark.sharing import share

CONNECT_PARALLELISM = 8  # a Connect client cannot see the size of the cluster


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark

    @property
    def parallelism(self) -> int:
        """spark.sql.shuffle.partitions where it was set, or else one for each core."""
        given = self.spark.conf.get("spark.sql.shuffle.partitions", None)
        if given and given.isdigit():
            return int(given)
        return CONNECT_PARALLELISM if is_connect(self.spark) else self.spark.sparkContext.defaultParallelism

    @property
    def model_memory(self) -> int:
        """A quarter of the driver's heap, and at most half of a worker's memory where Spark has been told of that."""
        limit = max(_bytes(self.spark.conf.get("spark.driver.memory", None) or "1g") // 4, MIN_MODEL_MEMORY)
        worker = self.spark.conf.get("spark.executor.pyspark.memory", None)
        return min(limit, _bytes(worker) // 2) if worker else limit

    def progress(self) -> Progress | None:
        if is_connect(self.spark):
            return None
        tracker = self.spark.sparkContext.statusTracker()
        stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
        tasks = sum(stage.numTasks for stage in stages)
        if not tasks:
            return None
        done = sum(stage.numCompletedTasks for stage in stages)
        return Progress(f"Stage {stages[0].stageId + 1}: {done} of {tasks} tasks", done / tasks)

    def locate(self, path: str | os.PathLike[str]) -> Location:
        return hadoop.locate(path, self.spark)

    def scan(self, splits: Sequence[Split], schema: pa.Schema) -> Dataset:
        readers = self.share([split.read for split in splits])
        return SplitDataset(self, [split.size for split in splits], lambda number: readers()[number](), schema)

    def read(self, folder: Location, schema: pa.Schema) -> Dataset:
        reader = self.spark.read.schema(from_arrow_schema(schema))
        frame = reader.option("parquet.page.verify-checksum.enabled", "true").parquet(unglobbed(folder.uri))
        return SparkDataset(self, frame, schema=schema)

    def share[Value](self, value: Value) -> Callable[[], Value]:
        return share(self.spark, value)


def _bytes(size: str) -> int:
    """Spark's notation, in which a bare number is MiB."""
    number, unit = re.findall(r"(\d+)([kmgt]?)", size.lower())[0]
    return int(number) << 10 * " kmgt".index(unit or "m")
