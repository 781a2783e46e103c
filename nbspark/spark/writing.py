"""Writing on Spark. Tables and remote files go through Spark's writers, and the rest is as on the local engine."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from nbspark.files.locations import Location
from nbspark.inputs.corpus import Corpus
from nbspark.model.classifier import Classifier
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.outputs import bad_rows, destinations
from nbspark.outputs.rows import Rows
from nbspark.spark.engine import SparkEngine
from nbspark.spark.failures import explained
from nbspark.spark.saving import RemoteFiles
from nbspark.spark.tables import Table
from nbspark.workflows.predicting import predict_to


@explained()
def check_output(
    engine: SparkEngine,
    output: OutputSettings,
    protected: Sequence[Location],
    flag: str = "--output",
    table: str | None = None,
) -> destinations.Destination:
    """Where `output` leads, if it is safe to write. The run reads `protected`, and the table named `table`."""
    if output.output_table is not None:
        destination = Table(engine.spark, output.output_table, output.overwrite)
        destination.check(table, protected)
        return destination
    files = destinations.check_output(engine, output, protected, flag)
    return files if files.target.local_path else RemoteFiles(files.target, files.file_format, files.overwrite)


@explained()
def predict(
    classifier: Classifier,
    corpus: Corpus,
    settings: PredictSettings,
    output: OutputSettings,
    protected: Sequence[Location] = (),
    table: str | None = None,
) -> dict[str, Any]:
    destination = check_output(corpus.engine, output, [*protected, *corpus.files], table=table)
    return predict_to(destination, classifier, corpus, settings) | {"output": output.output or output.output_table}


@explained()
def write_table(
    rows: pa.Table, output: OutputSettings, engine: SparkEngine, protected: Sequence[Location], table: str | None = None
) -> None:
    check_output(engine, output, protected, table=table).write(Rows.of_table(rows, engine))


@explained()
def write_bad_rows(corpus: Corpus, path: str, protected: Sequence[Location]) -> int:
    return bad_rows.write_bad_rows(corpus, path, protected, check_output)
