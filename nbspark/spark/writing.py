"""Writing on Spark. Tables and remote files go through Spark's writers, and the rest is as on the local engine."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from nbspark.files.locations import Location, canonical, is_remote
from nbspark.inputs.corpus import Corpus
from nbspark.options.outputs import OutputSettings
from nbspark.outputs import bad_rows, destinations
from nbspark.spark.engine import SparkEngine
from nbspark.spark.failures import explained
from nbspark.spark.saving import RemoteFiles
from nbspark.spark.tables import Table, scanned_files


@explained()
def check_output(
    engine: SparkEngine,
    output: OutputSettings,
    protected: Sequence[Location],
    flag: str = "--output",
    table: str | None = None,
    frame: DataFrame | None = None,
) -> destinations.Destination:
    """Where `output` leads, if it is safe to write. The run reads `protected`, and any input `table` or `frame`."""
    own_columns = None if frame is None else frame.schema
    if frame is None and table is not None and Table(engine.spark, table).identity():
        frame = engine.spark.table(table)
    scanned = [] if frame is None else scanned_files(frame)
    if output.output_table is not None:
        destination = Table(engine.spark, output.output_table, output.overwrite, own_columns)
        destination.check(table, [*scanned, *(read.uri for read in protected)])
        return destination
    reads = [*protected, *_overlap_candidates(engine, output, scanned)]
    files = destinations.check_output(engine, output, reads, flag)
    if files.target.local_path:
        return files
    return RemoteFiles(files.target, files.file_format, files.overwrite, own_columns)


@explained()
def write_bad_rows(corpus: Corpus, path: str, protected: Sequence[Location]) -> int:
    return bad_rows.write_bad_rows(corpus, path, protected, check_output)


def _overlap_candidates(engine: SparkEngine, output: OutputSettings, uris: Sequence[str]) -> list[Location]:
    """Those of a table's files that the output could overlap. Locating every remote file would be slow."""
    local = [engine.locate(uri) for uri in uris if not is_remote(uri)]
    target = canonical(engine.locate(output.output).uri) if output.output else "/"
    return [*local, *(engine.locate(uri) for uri in uris if is_remote(uri) and uri.startswith(target))]
