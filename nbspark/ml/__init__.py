"""nbspark as stages of pyspark.ml. Saved pipelines record each class's module, so the classes must not move."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pyspark.ml import Estimator
from pyspark.ml import Model as SparkModel
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nbspark.api.call import Call
from nbspark.api.model import Model
from nbspark.ml.params import ClassifierParams
from nbspark.ml.persistence import ModelReader, ModelWriter
from nbspark.ml.vectorizer import TermVectorizer, TermVectorizerModel
from nbspark.options.model import ModelSettings
from nbspark.options.versions import LimitSettings
from nbspark.spark.failures import explained
from nbspark.tuning.fitting import needs_sample, sample_megabytes
from nbspark.workflows.counting import CountedCorpus, counting

__all__ = ["NaiveBayesClassifier", "NaiveBayesModel", "TermVectorizer", "TermVectorizerModel"]

_PREFIX = "_nbspark_"


class NaiveBayesClassifier(Estimator, ClassifierParams, DefaultParamsReadable, DefaultParamsWritable):
    """Text in, labels out. The Params are the options of `nbspark.train`, in camelCase."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> NaiveBayesModel:
        return next(self.fitMultiple(dataset, [{}]))[1]

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, NaiveBayesModel]]:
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
        vector = array_to_vector(F.map_values(_PREFIX + "probabilities"))
        prediction = F.col(_PREFIX + "prediction")
        if self.model.metadata.classes.label_type.is_number:  # the stock evaluators take only doubles
            prediction = prediction.cast("array<double>" if self.model.is_multilabel else "double")
        columns = {"rawPredictionCol": vector, "probabilityCol": vector, "predictionCol": prediction}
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
        self._dataset = dataset
        self._waiting = enumerate(estimators)
        self._lock = threading.Lock()
        self._counted: dict[Any, CountedCorpus] = {}

    def __iter__(self) -> _Grid:
        return self

    def __next__(self) -> tuple[int, NaiveBayesModel]:
        with explained():
            with self._lock:
                at, estimator = next(self._waiting)
                call = Call({"docs": self._dataset, **estimator.options()})
                counted = self._count(call)
            fitted = counted.fit(call.settings(ModelSettings), call.settings(LimitSettings))
        stage = NaiveBayesModel(Model.of(fitted.classifier, counted=replace(counted, sample=None)))
        return at, estimator._copyValues(stage._resetUid(estimator.uid))

    def _count(self, call: Call) -> CountedCorpus:
        """Settings that read, tokenize and sample alike share one pass."""
        corpus = call.corpus()
        tokens = call.token_settings(corpus)
        settings = call.settings(ModelSettings)
        sample_for = settings if needs_sample(settings) else None
        key = corpus.columns, tokens, sample_for and sample_megabytes(sample_for)
        if key not in self._counted:
            with counting(corpus, tokens, sample_for) as counted:
                self._counted[key] = counted.detached()
        return self._counted[key]
