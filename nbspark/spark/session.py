"""The Spark session of a command. Library functions never come here: they use the caller's."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import psutil
from pyspark.sql import SparkSession

from nbspark.errors import InputError, NbsparkError
from nbspark.spark.compat import batch_limits
from nbspark.spark.failures import explained
from nbspark.spark.java import provide_java


def start(master: str | None, properties: Mapping[str, str], verbose: bool = False, hive: bool = False) -> SparkSession:
    """Join spark-submit's application or a Connect server, or else start Spark: locally, unless `master` is given."""
    remote = master if master and master.startswith("sc://") else None if master else os.environ.get("SPARK_REMOTE")
    if not verbose:  # PySpark would print each error that we go on to explain
        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            logging.getLogger(name).addFilter(lambda _: False)
    if remote:
        return SparkSession.builder.remote(remote).config(map=dict(properties)).getOrCreate()
    catalog = {"spark.sql.catalogImplementation": "hive"} if hive else {}
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        return _launch(_defaults(master) | catalog | dict(properties), verbose)
    if master:
        raise InputError("Under spark-submit, give --master to spark-submit itself, before the script's name.")
    session = SparkSession.builder.config(map={**catalog, **properties}).getOrCreate()
    for key, value in batch_limits().items():
        session.conf.set(key, session.conf.get(key, None) or value)
    return session


def _defaults(master: str | None) -> dict[str, str]:
    shared = {
        "spark.app.name": "nbspark",
        "spark.master": master or f"local[{_cores()}]",
        "spark.driver.memory": f"{min(max(_memory() // 3 >> 20, 1024), 16384)}m",
        "spark.driver.maxResultSize": "0",  # every collect has its own bound
        "spark.ui.showConsoleProgress": "false",
    } | batch_limits()
    if not shared["spark.master"].startswith("local"):
        return shared
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    return shared | {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC -XX:MetaspaceSize=256m",  # no pauses as classes load
        "spark.sql.shuffle.partitions": str(_cores()),
        "spark.sql.files.maxPartitionNum": str(2 * _cores()),  # a longer task adds up more before the shuffle
    }


def _cores() -> int:
    """No more than leave each Python worker a gigabyte, beside the JVM's third of the memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(cores, _memory() * 2 // 3 >> 30), 1)


def _memory() -> int:
    container = Path("/sys/fs/cgroup/memory.max")
    limit = container.read_text().strip() if container.exists() else ""
    return min(psutil.virtual_memory().total, int(limit) if limit.isdigit() else sys.maxsize)


def _launch(properties: dict[str, str], verbose: bool) -> SparkSession:
    provide_java()
    with tempfile.TemporaryFile() as log, explained():
        try:
            with _output_to(sys.__stderr__ if verbose else log):
                session = SparkSession.builder.config(map=dict(properties)).getOrCreate()
        except Exception as error:
            log.seek(0)
            lines = [*log.read().decode(errors="replace").splitlines(), *str(error).splitlines()]
            causes = [line.strip() for line in lines if "Error" in line or "Exception" in line] or lines[-1:]
            raise _failure_to_start(causes) from None
    if not verbose:
        session.sparkContext.setLogLevel("OFF")
    return session


def _failure_to_start(causes: list[str]) -> Exception:
    if any("UnsupportedClassVersionError" in cause for cause in causes):
        return RuntimeError("UnsupportedClassVersionError")  # which `explained` knows
    return NbsparkError(f"Spark did not start: {causes[0]} Check --master and --conf; --verbose shows Spark's log.")


@contextmanager
def _output_to(file: IO | None) -> Iterator[None]:
    """A JVM started in here inherits the file as its standard output and error, for good."""
    assert file is not None
    with ExitStack() as restore:
        for descriptor in (1, 2):
            saved = os.dup(descriptor)
            restore.callback(os.close, saved)
            restore.callback(os.dup2, saved, descriptor)
            os.dup2(file.fileno(), descriptor)
        yield
