"""A fitted stage on disk: Spark's own metadata, and the weights file beside it."""

from typing import Any

from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter

from nbspark.store.folder import WEIGHTS
from nbspark.workflows.stored import export, load


class ModelWriter(MLWriter):
    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.stage = stage

    def saveImpl(self, path: str) -> None:
        DefaultParamsWriter.saveMetadata(self.stage, path, self.sc)
        export(self.stage.model, f"{path}/{WEIGHTS}", spark=self.sparkSession)


class ModelReader(MLReader):
    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(path, self.sc)
        stage = self.kind(load(f"{path}/{WEIGHTS}", spark=self.sparkSession))._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(stage, metadata)
        return stage
