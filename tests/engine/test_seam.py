"""Both engines keep the seam's promises."""

import threading
from functools import partial

import pyarrow as pa
import pytest

from nbspark.engine import spill
from nbspark.engine.local import LocalEngine
from nbspark.engine.seam import Split
from nbspark.errors import InputError

SCHEMA = pa.schema({"key": pa.int32(), "value": pa.int64()})


def numbers(engine, splits=5, each=6, size=2**20):
    def read(first):
        for value in range(first, first + each):
            yield pa.record_batch([[value % 7], [value]], schema=SCHEMA)

    return engine.scan([Split(partial(read, at * each), size) for at in range(splits)], SCHEMA)


def values(dataset, name="value"):
    return [value for batch in dataset.collect() for value in batch[name].to_pylist()]


def test_steps_keep_the_order_and_know_their_partition(engine):
    def number(partition, batches):
        for batch in batches:
            yield pa.record_batch([[partition], batch["value"]], schema=SCHEMA)

    numbered = numbers(engine).map_numbered(number, SCHEMA).map_batches(lambda batch: batch, SCHEMA)
    assert values(numbered) == list(range(30))
    assert values(numbered, "key") == [value // 6 for value in range(30)]


def test_a_group_is_whole_and_consecutive(engine):
    def keys_in_order(batches):
        keys = [key for batch in batches for key in batch["key"].to_pylist()]
        assert keys == sorted(keys)
        return sorted(set(keys)), len(keys)

    def joined(parts):
        parts = list(parts)
        return sorted(key for keys, _ in parts for key in keys), sum(rows for _, rows in parts)

    both = numbers(engine).pooled().union([numbers(engine, splits=1)])
    assert both.group_by("key", 7).reduce(keys_in_order, joined) == (list(range(7)), 36)


def test_a_failure_in_a_step_arrives_as_itself(engine):
    def fail(batches):
        raise InputError("On purpose.")
        yield

    with pytest.raises(InputError, match=r"^On purpose\.$"):
        numbers(engine).map(fail, SCHEMA).collect()


def test_what_outgrows_memory_comes_back_from_disk(monkeypatch):
    monkeypatch.setattr(spill, "MAX_BYTES_IN_MEMORY", 50)
    cached = numbers(LocalEngine(3)).group_by("key", 7).cached()
    assert sorted(values(cached)) == sorted(values(cached)) == list(range(30))
    assert sorted(values(cached.between("key", 2, 4))) == [value for value in range(30) if value % 7 in (2, 3)]


def test_all_threads_work_on_a_single_split():
    together = threading.Barrier(3, timeout=30)

    def wait_for_the_others(batches):
        for at, batch in enumerate(batches):
            if at == 0:
                together.wait()
            yield batch

    pooled = numbers(LocalEngine(3), splits=1, each=50).pooled()
    assert sorted(values(pooled.map(wait_for_the_others, SCHEMA))) == list(range(50))


def test_one_partition_is_scored_ahead_in_order():
    assert values(numbers(LocalEngine(4), splits=1, each=99).map_batches(lambda batch: batch, SCHEMA)) == [*range(99)]


def test_a_failure_stops_the_other_threads():
    has_started = threading.Event()

    def endless():
        while True:
            has_started.set()
            yield pa.record_batch([[0], [0]], schema=SCHEMA)

    def failing():
        has_started.wait()
        raise InputError("On purpose.")

    dataset = LocalEngine(2).scan([Split(endless, 1), Split(failing, 1)], SCHEMA)
    with pytest.raises(InputError):
        dataset.reduce(lambda batches: sum(1 for _ in batches), sum)


def test_spark_gives_each_task_its_share_of_the_groups(spark):
    from pyspark.sql import functions as F

    from nbspark.spark.datasets import SparkDataset
    from nbspark.spark.engine import SparkEngine

    spark.conf.set("spark.sql.shuffle.partitions", "13")
    try:
        keys = SparkDataset(SparkEngine(spark), spark.range(26).select(F.col("id").cast("int").alias("key")))
        tasks = keys.group_by("key", 26).to_frame().select("key", F.spark_partition_id()).collect()
    finally:
        spark.conf.unset("spark.sql.shuffle.partitions")
    assert dict(map(tuple, tasks)) == {key: key % 13 for key in range(26)}
