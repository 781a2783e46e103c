"""Catalog tables, and the SQL condition that picks rows."""

from collections.abc import Sequence

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from nbspark.errors import InputError, listed, printable
from nbspark.spark.failures import analysed, gist


def read_table(spark: SparkSession, name: str) -> DataFrame:
    try:
        return analysed(spark.table(name))
    except (AnalysisException, ParseException) as error:
        raise InputError(f"Cannot read the table {name!r}: {gist(error)} Check --table and the catalog.") from None


def filtered(frame: DataFrame, condition: str | None, names: Sequence[str] = ()) -> DataFrame:
    """`names` are all the columns of the input, where the frame has only some."""
    try:
        return frame if condition is None else analysed(frame.where(condition))
    except (AnalysisException, ParseException) as error:
        columns = listed(map(printable, names or frame.columns))
        raise InputError(f"--where {condition!r} is not valid: {gist(error)} The input has: {columns}.") from None
