"""How rows look in each output format."""

import csv
import io
import re
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, MapType, StringType, StructField, StructType

from nbspark.errors import InputError
from nbspark.options.outputs import OutputSettings
from nbspark.spark.corpus import column

DELIMITERS = {"csv": ",", "tsv": "\t"}
_EXTENSIONS = {"parquet": "parquet", "pq": "parquet", "csv": "csv", "tsv": "tsv"}
_EXTENSIONS |= {"jsonl": "jsonl", "json": "jsonl", "ndjson": "jsonl"}
# Parquet under one of these names would mislead whoever opens it.
_OTHER_FORMATS = re.compile(r"\.(xlsx?|ods|txt|orc|avro|html?|xml|md|gz|bz2|zst|zip|db|sqlite|feather|arrow)$", re.I)
# What a spreadsheet would run as a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"^(?![+-]([0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?)?$)(?=[=+\-@\t\r])"
_JSON_OPTIONS = {"ignoreNullFields": "false", "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}


def named_format(path: str) -> str | None:
    _, dot, extension = path.rstrip("/").rpartition(".")
    return _EXTENSIONS.get(extension.lower()) if dot else None


def format_of(settings: OutputSettings) -> str:
    path = (settings.output or "").rstrip("/")
    if settings.output_format is None and (other := _OTHER_FORMATS.search(path)):
        raise InputError(
            f"nbspark does not write {other[0]} files. End --output in .parquet, .csv, .tsv or .jsonl, "
            "or set --output-format."
        )
    return settings.output_format or named_format(path) or "parquet"


def write_folder(frame: DataFrame, uri: str, name: str) -> None:
    """A folder of part files, as Spark writes it."""
    if name == "jsonl":
        frame.write.options(**_JSON_OPTIONS).json(uri)
    else:
        cells = frame.select([_cell(field).alias(_inert(field.name)) for field in frame.schema])
        whole = {"ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
        cells.write.options(header=True, sep=DELIMITERS[name], escape='"', **whole).csv(uri)


def opening(names: Sequence[str], name: str) -> bytes:
    """What stands before the rows of a single file. Without the byte-order mark, Excel garbles all but ASCII."""
    if name == "jsonl":
        return b""
    header = io.StringIO()
    csv.writer(header, delimiter=DELIMITERS[name]).writerow(map(_inert, names))
    return (header.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig")


def line(fields: Sequence[StructField], name: str) -> Column:
    """A row of a single file, with its line end."""
    if name == "jsonl":
        row = F.to_json(F.struct(*(column(field.name) for field in fields)), _JSON_OPTIONS)
    else:
        row = F.concat_ws(DELIMITERS[name], *(_quoted(_cell(field), DELIMITERS[name]) for field in fields))
    return F.concat(row, F.lit("\n"))


def _cell(field: StructField) -> Column:
    values = column(field.name)
    if isinstance(field.dataType, ArrayType | MapType | StructType):
        return F.to_json(values, _JSON_OPTIONS)
    if isinstance(field.dataType, BinaryType):
        return F.hex(values)
    if isinstance(field.dataType, StringType):
        is_formula = F.substring(values, 1, 64).rlike(_FORMULA)
        return F.when(is_formula, F.concat(F.lit("'"), values)).otherwise(values)
    return values.cast("string")


def _inert(name: str) -> str:
    return re.sub(_FORMULA, "'", name)


def _quoted(cell: Column, delimiter: str) -> Column:
    quote = F.lit('"')
    enclosed = F.concat(quote, F.replace(cell, quote, F.lit('""')), quote)
    return F.when(cell.rlike(f'["\r\n{delimiter}]'), enclosed).otherwise(F.coalesce(cell, F.lit("")))
