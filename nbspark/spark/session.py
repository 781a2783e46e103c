"""Starting Spark, for the commands and for `nbspark.session()`. Other library functions use the caller's session."""

import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from site import getsitepackages
from typing import IO, Any
lazy from importlib.metadata import distributions

lazy from pyspark import SparkConf, SparkContext
lazy from pyspark.logger import PySparkLogger
lazy from pyspark.sql import SparkSession

from nbspark.errors import InputError, NbsparkError, require
from nbspark.files import machine
from nbspark.files.locations import Location, locate
from nbspark.spark.detection import is_submitted, means_spark, site_properties
from nbspark.spark.failures import recognize
from nbspark.spark.java import provide_java
from nbspark.spark.sockets import socket_properties
lazy from nbspark.spark.hadoop import locate_in_jvm

GIGABYTE = 1 << 30
MAX_DRIVER_MEGABYTES = 16 * 1024
LOCAL_JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    "-XX:MetaspaceSize=256m",  # no pauses as classes load
    # Java's optimizing compiler competes with the workers for cores, mostly over code that only starts Spark.
    # At ten times its usual thresholds, it compiles just the loops that move data.
    "-XX:Tier4InvocationThreshold=50000",
    "-XX:Tier4MinInvocationThreshold=6000",
    "-XX:Tier4CompileThreshold=150000",
    "-XX:Tier4BackEdgeThreshold=400000",
)
BATCH_LIMITS = {"spark.sql.execution.arrow.maxBytesPerBatch": "2m"}  # small batches stay in the processor's cache
DAEMON_PROPERTY = "spark.python.daemon.module"
_STORAGE_PROPERTIES = ("spark.hadoop.", "spark.jars", "spark.driver.extraClassPath")


def session(
    master: str | None = None, conf: Mapping[str, Any] | None = None, *, hive: bool = False, verbose: bool = False
) -> SparkSession:
    """The Spark session that the commands use. It finds Java, and suits Spark's settings to this machine.

    It joins a session that is already running, spark-submit's application, or the Connect server in SPARK_REMOTE.

    Args:
        master: A Spark master, or sc://host for Spark Connect. The default is this machine's cores.
        conf: Spark properties. They win over spark-defaults.conf, which wins over nbspark's defaults.
        hive: Use the Hive catalog, whose tables outlast the session.
        verbose: Show Spark's log.
    """
    require("nbspark.spark.compat", "spark")
    properties = {key: str(value) for key, value in (conf or {}).items()}
    master = master or properties.get("spark.master")
    if not verbose:
        _silence_query_errors()
        # PySpark says so wherever Arrow batches pass, and nbspark is tested with pandas 3.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
    remote = master or os.environ.get("SPARK_REMOTE", "")
    if remote.startswith("sc://"):
        require("grpc", "connect")
        properties.pop("spark.master", None)
        return SparkSession.builder.remote(remote).config(map=dict(properties)).getOrCreate()
    if hive:
        properties.setdefault("spark.sql.catalogImplementation", "hive")
    if is_submitted():
        return _join_application(master, properties)
    if SparkSession.getActiveSession():
        return SparkSession.builder.config(map=dict(properties)).getOrCreate()
    return _launch(default_properties(master) | properties, verbose)


def default_properties(master: str | None) -> dict[str, str]:
    """What nbspark sets when it starts Spark itself. The site's spark-defaults.conf keeps its say on the rest."""
    memory = machine.memory()
    # The JVM gets a third of the memory, and each core's Python worker a gigabyte of the rest.
    cores = max(min(machine.cores(), memory * 2 // 3 // GIGABYTE), 1)
    master = master or f"local[{cores}]"
    defaults = BATCH_LIMITS | {
        "spark.app.name": "nbspark",
        "spark.driver.memory": f"{min(max(memory // 3, GIGABYTE) >> 20, MAX_DRIVER_MEGABYTES)}m",
        "spark.driver.maxResultSize": "0",  # every collect has its own bound
        "spark.ui.showConsoleProgress": "false",
    }
    if master.startswith("local"):
        defaults |= {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.driver.defaultJavaOptions": " ".join(LOCAL_JAVA_OPTIONS),
            "spark.buffer.pageSize": "8m",  # or each task that sorts a few blocks takes 64 MB to do it
            "spark.sql.shuffle.partitions": str(cores),
            "spark.sql.files.maxPartitionNum": str(2 * cores),  # a longer task adds up more before the shuffle
        }
    site = site_properties()
    defaults = {key: value for key, value in defaults.items() if key not in site}
    return defaults | {"spark.master": master, "spark.submit.deployMode": "client"}  # this process is the driver


def locate_without_session(path: str, properties: Mapping[str, str]) -> Location:
    """A path on Spark's file systems, for use before a session starts or after it has stopped."""
    storage = {key: value for key, value in properties.items() if key.startswith(_STORAGE_PROPERTIES)}
    if not means_spark({"conf": storage}, [path]):
        return locate(path)
    require("nbspark.spark.compat", "spark")
    if not is_submitted():
        provide_java()
    local = {"spark.master": "local[1]", "spark.submit.deployMode": "client"}
    SparkContext._ensure_initialized(conf=SparkConf().setAll(list((storage | local).items())))  # starts only the JVM
    jvm: Any = SparkContext._jvm
    return locate_in_jvm(path, jvm, jvm.org.apache.spark.deploy.SparkHadoopUtil.get().conf())


def _silence_query_errors() -> None:
    """PySpark logs each error that we go on to explain. Its loggers need its own class, so it must make them."""
    for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        PySparkLogger.getLogger(name).addFilter(_drop_record)


def _drop_record(record: logging.LogRecord) -> bool:
    return False


def _join_application(master: str | None, properties: dict[str, str]) -> SparkSession:
    if master:
        raise InputError("Under spark-submit, give --master to spark-submit itself, before the script's name.")
    spark = SparkSession.builder.config(map=dict(properties)).getOrCreate()
    for key, value in BATCH_LIMITS.items():
        spark.conf.set(key, spark.conf.get(key, None) or value)
    return spark


def _launch(properties: dict[str, str], verbose: bool) -> SparkSession:
    provide_java()
    if properties["spark.master"].startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ["PYSPARK_PYTHON"] = sys.executable
        given = site_properties() | properties
        properties = properties | socket_properties(given)
        if _is_installed() and DAEMON_PROPERTY not in given:
            properties[DAEMON_PROPERTY] = "nbspark.spark.daemon"
    with tempfile.TemporaryFile() as log:
        try:
            with _output_to(2 if verbose else log.fileno()):
                spark = SparkSession.builder.config(map=dict(properties)).getOrCreate()
        except Exception as error:
            raise _failure_to_start(log, error) from error
    if not verbose:
        spark.sparkContext.setLogLevel("OFF")
    return spark


def _is_installed() -> bool:
    """Whether a new Python process finds nbspark by itself, before Spark has sent it any files."""
    return any(distributions(name="nbspark", path=getsitepackages()))


def _failure_to_start(log: IO[bytes], error: Exception) -> NbsparkError:
    log.seek(0)
    text = f"{log.read().decode(errors='replace')}\n{error}"
    lines = text.strip().splitlines()
    cause = next((line for line in lines if "Error" in line or "Exception" in line), lines[-1]).strip()
    advice = "Check --master and --conf; --verbose shows Spark's log."
    return recognize(text) or NbsparkError(f"Spark did not start: {cause} {advice}")


@contextmanager
def _output_to(descriptor: int) -> Iterator[None]:
    """A JVM started in here inherits the file as its standard output and error, for good."""
    with ExitStack() as restore:
        for standard in (1, 2):
            saved = os.dup(standard)
            restore.callback(os.close, saved)
            restore.callback(os.dup2, saved, standard)
            os.dup2(descriptor, standard)
        yield
