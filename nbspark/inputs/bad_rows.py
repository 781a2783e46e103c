"""The report that --skip-bad-rows writes: JSON Lines of file, line, problem and row."""

from collections.abc import Iterator, Sequence
from io import BufferedReader

import pyarrow as pa
from pyspark.sql import SparkSession

from nbspark.errors import InputError
from nbspark.files.locations import Location, locate
from nbspark.inputs.listing import is_data
from nbspark.inputs.parts import BadRow, FilePlan, strings
from nbspark.options.outputs import OutputSettings
from nbspark.outputs.formats import named_format
from nbspark.spark.reading.scanning import scan
from nbspark.spark.writing import check_output, write

_SCHEMA = pa.schema([("file", pa.string()), ("line", pa.int64()), ("problem", pa.string()), ("row", pa.string())])
_OPENINGS = (b'{"file":', b"\xef\xbb\xbffile,line,problem", b"file,line,problem", b"\xef\xbb\xbffile\tline\tproblem")


def set_aside(spark: SparkSession, parts: Sequence[FilePlan], path: str, inputs: Sequence[str]) -> int:
    """Write the malformed rows and count them: now, because a lazy frame may be computed never or twice."""
    name = named_format(path)
    if name == "parquet":
        raise InputError(f"--skip-bad-rows writes JSON Lines or CSV, not {path}. End it in .jsonl or .csv.")
    output = OutputSettings(path, name or "jsonl", overwrite=True)
    check_output(spark, output, inputs, flag="--skip-bad-rows")
    if not _is_replaceable(locate(path, spark)):
        raise InputError(f"{path} exists and is no report of bad rows. Give --skip-bad-rows another path.")
    return write(scan(spark, parts, _bad_rows, _SCHEMA), output, summarize=lambda rows: rows.count()) or 0


def _bad_rows(part: FilePlan, stream: BufferedReader) -> Iterator[pa.Table]:
    for found in part.parse(stream):
        if isinstance(found, BadRow):
            yield pa.table([strings([part.name]), [found.line], [found.problem], strings([found.text])], schema=_SCHEMA)


def _is_replaceable(target: Location) -> bool:
    """A rerun replaces its own earlier report, and nothing else."""
    if not target.is_file():
        return all(_is_replaceable(target / entry.name) for entry in target.entries() if is_data(entry.name))
    with target.open() as stream:
        start = stream.read(64)
    return not start or start.startswith(_OPENINGS)
