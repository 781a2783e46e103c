"""nbspark as a pyspark.ml Estimator. Saved pipelines record this module's name, so the classes stay here."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

from pyspark.ml import Estimator
from pyspark.ml import Model as SparkModel
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nbspark.labels.classes import LabelType
from nbspark.ml.params import ClassifierParams
from nbspark.ml.persistence import ModelReader, ModelWriter
from nbspark.model.classifier import Model
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.versions import LimitSettings
from nbspark.spark.corpus import Corpus
from nbspark.spark.failures import explained
from nbspark.workflows.training import Counted, counting, needs_holdout, token_settings

_PREFIX = "_nbspark_"


class NaiveBayesClassifier(Estimator, ClassifierParams, DefaultParamsReadable, DefaultParamsWritable):
    """Text in, labels out. The Params are the options of `nbspark.train`, in camelCase."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> "NaiveBayesModel":
        return next(self.fitMultiple(dataset, [{}]))[1]

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, "NaiveBayesModel"]]:
        """Counts once for all the settings that tokenize alike."""
        return _Grid(dataset, [self.copy(params) for params in paramMaps])


class NaiveBayesModel(SparkModel, ClassifierParams, MLReadable, MLWritable):
    """`model` is the nbspark.Model inside. The probability vector is in the order of `model.labels`."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def _transform(self, dataset: DataFrame) -> DataFrame:
        scored = self.model.transform(
            dataset, text_col=self.getOrDefault("textCol"), probabilities=True, prefix=_PREFIX
        )
        label, vector = F.col(_PREFIX + "prediction"), array_to_vector(F.map_values(_PREFIX + "probabilities"))
        is_number = LabelType(self.model.metadata.classes.kind).is_number  # the stock evaluators take only doubles
        columns = {
            "rawPredictionCol": vector,
            "probabilityCol": vector,
            "predictionCol": label.cast("double") if is_number else label,
        }
        added = [value.alias(name) for param, value in columns.items() if (name := self.getOrDefault(param))]
        return scored.select("*", *added).drop(*scored.columns[len(dataset.columns) :])

    def write(self) -> ModelWriter:
        return ModelWriter(self)

    @classmethod
    def read(cls) -> ModelReader:
        return ModelReader(cls)


class _Grid:
    """The models of a grid, as an iterator that CrossValidator's threads can share."""

    def __init__(self, dataset: DataFrame, estimators: list[NaiveBayesClassifier]) -> None:
        self._dataset, self._waiting, self._lock = dataset, enumerate(estimators), threading.Lock()
        self._sampling = any(needs_holdout(ModelSettings.among(estimator.options())) for estimator in estimators)
        self._counted: dict[Any, Counted] = {}

    def __iter__(self) -> "_Grid":
        return self

    def __next__(self) -> tuple[int, NaiveBayesModel]:
        with self._lock:
            at, estimator = next(self._waiting)
            options = estimator.options()
            counted = self._count(options)
        with explained():
            model = NaiveBayesModel(counted.fit(ModelSettings.among(options), LimitSettings.among(options)))
        return at, estimator._copyValues(model._resetUid(estimator.uid))

    def _count(self, options: dict[str, Any]) -> Counted:
        corpus = Corpus.of(self._dataset, ColumnSettings.among(options))
        key = corpus.columns, token_settings(corpus, options)
        if key not in self._counted:
            with counting(corpus, key[1], self._sampling) as found:
                self._counted[key] = found.owned()
        return self._counted[key]
