"""Fitted stages on disk: Spark's own metadata, with a classifier's weights in a file beside it."""

from dataclasses import asdict
from typing import Any

from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter

import nbspark
from nbspark.files.locations import replace_file
from nbspark.options.tokens import TokenSettings
from nbspark.spark.hadoop import locate
from nbspark.store.folder import WEIGHTS


class _StageWriter(MLWriter):
    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.stage = stage


class _StageReader(MLReader):
    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(path, self.sc)
        stage = self.kind(*self.read_arguments(path, metadata))._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(stage, metadata)
        return stage

    def read_arguments(self, path: str, metadata: dict[str, Any]) -> tuple[Any, ...]:
        """What the stage's constructor takes."""
        raise NotImplementedError


class ModelWriter(_StageWriter):
    def saveImpl(self, path: str) -> None:
        DefaultParamsWriter.saveMetadata(self.stage, path, self.sc)
        replace_file(locate(f"{path}/{WEIGHTS}", self.sparkSession), self.stage.model.to_bytes())


class ModelReader(_StageReader):
    def read_arguments(self, path: str, metadata: dict[str, Any]) -> tuple[Any, ...]:
        return (nbspark.load(f"{path}/{WEIGHTS}", spark=self.sparkSession),)


class VectorizerWriter(_StageWriter):
    def saveImpl(self, path: str) -> None:
        fitted = {"vocabulary": self.stage.vocabulary, "tokens": asdict(self.stage.tokens)}
        DefaultParamsWriter.saveMetadata(self.stage, path, self.sc, extraMetadata=fitted)


class VectorizerReader(_StageReader):
    def read_arguments(self, path: str, metadata: dict[str, Any]) -> tuple[Any, ...]:
        return metadata["vocabulary"], TokenSettings(**metadata["tokens"])
