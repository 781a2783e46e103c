"""Catalog tables, and the SQL condition that picks rows."""

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from nbspark.errors import InputError, listed
from nbspark.spark.corpus import printable
from nbspark.spark.failures import analysed, gist


def read_table(spark: SparkSession, name: str) -> DataFrame:
    try:
        return analysed(spark.table(name))
    except (AnalysisException, ParseException) as error:
        raise InputError(f"Cannot read the table {name!r}: {gist(error)} Check --table and the catalog.") from None


def filtered(frame: DataFrame, condition: str | None) -> DataFrame:
    try:
        return frame if condition is None else analysed(frame.where(condition))
    except (AnalysisException, ParseException) as error:
        columns = listed(map(printable, frame.columns))
        raise InputError(f"--where {condition!r} is not valid: {gist(error)} The input has: {columns}.") from None
