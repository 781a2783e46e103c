"""A catalog table is written under another name, and renamed when complete."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from nbspark.errors import InputError
from nbspark.outputs.staging import ReadBack
from nbspark.spark.failures import gist

_NAME = re.compile(r"((\w+|`[^`]+`)\.){0,3}(\w+|`\w+`)")


def check_table(spark: SparkSession, name: str, overwrite: bool, protected: Sequence[str]) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"--output-table {name!r} is not a table's name. Use letters, digits and _, as in db.scores.")
    database = name.rpartition(".")[0]
    if database and not spark.catalog.databaseExists(database):
        raise InputError(f"The database of --output-table {name} does not exist. Create it first.")
    if (identity := _identity(spark, name)) is None:
        return
    if any(_identity(spark, other) == identity for other in protected if _NAME.fullmatch(other)):
        raise InputError(f"--output-table {name} is the table that this run reads. Choose another name.")
    if spark.catalog.getTable(name).tableType in ("VIEW", "TEMPORARY"):
        raise InputError(f"--output-table {name} is a view. Choose another name.")
    if not overwrite:
        raise InputError(f"The table {name} already exists. Set --overwrite to replace it.")


@contextmanager
def staged_table(frame: DataFrame, name: str) -> Iterator[ReadBack]:
    """Gives a way to read the staged rows, and publishes them if the block ends well."""
    spark, staged = frame.sparkSession, _sibling(name)
    try:
        _save(frame, staged, name)
        yield lambda: spark.table(staged)
        _publish(spark, staged, name)
    finally:
        spark.sql(f"DROP TABLE IF EXISTS {staged}")


def _identity(spark: SparkSession, name: str) -> tuple[str, ...] | None:
    try:
        table = spark.catalog.getTable(name)
    except (AnalysisException, ParseException):
        return None
    return tuple(part.lower() for part in (table.catalog or "", *(table.namespace or ()), table.name))


def _sibling(name: str) -> str:
    database, dot, _ = name.rpartition(".")
    return f"{database}{dot}nbspark_staged_{uuid.uuid4().hex}"


def _save(frame: DataFrame, table: str, name: str) -> None:
    try:
        frame.write.saveAsTable(table)
    except AnalysisException as error:
        raise InputError(f"Cannot write the table {name}: {gist(error)}") from None


def _publish(spark: SparkSession, result: str, name: str) -> None:
    if not spark.catalog.tableExists(name):
        return _rename(spark, result, name)
    old = _sibling(name)
    _rename(spark, name, old)
    try:
        _rename(spark, result, name)
    except BaseException:
        _rename(spark, old, name)
        raise
    spark.sql(f"DROP TABLE {old}")


def _rename(spark: SparkSession, table: str, name: str) -> None:
    """The new name has no catalog in it, since not every catalog accepts one there."""
    try:
        spark.sql(f"ALTER TABLE {table} RENAME TO {'.'.join(name.split('.')[-2:])}")
    except AnalysisException as error:
        raise InputError(f"Cannot name the table {name}: {gist(error)}") from None
