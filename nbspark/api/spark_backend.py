"""Reading and delivering on Spark, which adds DataFrames, catalog tables and remote files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from nbspark.api.backend import Backend, is_frame
from nbspark.engine.seam import Dataset
from nbspark.files.locations import Location, is_remote
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.tables import is_table
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.outputs.destinations import Destination
from nbspark.spark import writing
from nbspark.spark.compat import is_connect
from nbspark.spark.corpus import FrameCorpus, frame_corpus
from nbspark.spark.engine import SparkEngine
from nbspark.spark.frames import frame_of, to_frame
from nbspark.spark.reading import read_corpus


@dataclass(frozen=True)
class SparkBackend(Backend):
    engine: SparkEngine
    input_table: str | None  # the catalog table that the call reads, which no output may replace

    def read(self, source: Any, settings: InputSettings, labelled: bool) -> Corpus:
        if is_frame(source):
            return frame_corpus(self.engine, source, ColumnSettings.among(vars(settings)))
        if is_table(source):
            return super().read(source, settings, labelled)
        return read_corpus(self.engine, source, settings, labelled=labelled)

    def locations(self, paths: Sequence[str]) -> list[Location]:
        """Spark Connect can read a remote path but never write one, so none can be collided with."""
        return super().locations([path for path in paths if not (is_remote(path) and is_connect(self.engine.spark))])

    def check_output(self, protected: Sequence[Location], corpus: Corpus | None = None) -> Destination:
        reads = [*protected, *(corpus.files if corpus else ())]
        frame = corpus.frame if isinstance(corpus, FrameCorpus) else None
        return writing.check_output(self.engine, self.output, reads, table=self.input_table, frame=frame)

    def write_bad_rows(self, corpus: Corpus, path: str, protected: Sequence[Location]) -> int:
        return writing.write_bad_rows(corpus, path, protected)

    def result(self, rows: pa.Table | Dataset, source: Any) -> Any:
        """The rows as a DataFrame."""
        return to_frame(rows) if isinstance(rows, Dataset) else frame_of(self.engine.spark, rows)
