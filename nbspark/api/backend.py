"""How a call reads its input and delivers its result. The steps in between are the same on both engines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from nbspark.engine.seam import Dataset, Engine
from nbspark.errors import InputError
from nbspark.files.locations import Location
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.reading import read_files
from nbspark.inputs.tables import is_table, table_corpus
from nbspark.model.classifier import Classifier
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.options.outputs import OutputSettings, PredictSettings
from nbspark.outputs import bad_rows
from nbspark.outputs.destinations import Destination, check_output
from nbspark.outputs.rows import Rows
from nbspark.workflows import predicting

NEEDS_SPARK = "Tables, where= and remote paths need Spark. Pass spark=nbspark.session()."


@dataclass(frozen=True)
class Backend:
    """For local files, and for pandas and Arrow tables. `SparkBackend` adds what only Spark can reach."""

    engine: Engine
    output: OutputSettings

    def read(self, source: Any, settings: InputSettings, labelled: bool) -> Corpus:
        """`source` is a list of paths, or a table."""
        if is_table(source):
            matching = "exact" if settings.exact_labels else "plain"
            return table_corpus(self.engine, source, ColumnSettings.among(vars(settings)), matching)
        if settings.table is not None or settings.where is not None:
            raise InputError(NEEDS_SPARK)
        return read_files(self.engine, source, settings, labelled=labelled)

    def locations(self, paths: Sequence[str]) -> list[Location]:
        """The paths that an output could collide with."""
        return [self.engine.locate(path) for path in paths]

    def check_output(self, protected: Sequence[Location], corpus: Corpus | None = None) -> Destination:
        """Where the output goes, if that would replace neither `protected` nor a file of the corpus."""
        return check_output(self.engine, self.output, [*protected, *(corpus.files if corpus else ())])

    def write_table(self, table: pa.Table, protected: Sequence[Location]) -> None:
        self.check_output(protected).write(Rows.of_table(table, self.engine))

    def write_bad_rows(self, corpus: Corpus, path: str, protected: Sequence[Location]) -> int:
        return bad_rows.write_bad_rows(corpus, path, protected)

    def predict(
        self, classifier: Classifier, corpus: Corpus, settings: PredictSettings, protected: Sequence[Location]
    ) -> dict[str, Any]:
        summary = predicting.predict(classifier, corpus, settings, self.check_output(protected, corpus))
        return summary | {"output": self.output.output or self.output.output_table}

    def result(self, rows: pa.Table | Dataset, source: Any) -> Any:
        """The rows as a pandas table if the input was one, and otherwise as an Arrow table."""
        table = pa.Table.from_batches(rows.collect(), rows.schema) if isinstance(rows, Dataset) else rows
        return table.to_pandas() if hasattr(source, "iloc") else table


def is_frame(docs: Any) -> bool:
    """Whether this is a Spark DataFrame, told without importing pyspark."""
    return hasattr(type(docs), "mapInArrow")
