"""Scoring DataFrames: the model goes to the workers once, and a scalar UDF runs the same scorer as without Spark."""

import uuid
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nbspark.errors import InputError, listed
from nbspark.model.classifier import Model, Scored
from nbspark.options.base import refuse_unknown
from nbspark.options.inputs import ColumnSettings
from nbspark.options.outputs import PredictSettings
from nbspark.spark.compat import arrow_function, shipped
from nbspark.spark.corpus import Corpus

TOKENS = "_nbspark_tokens"
MODELS_PER_WORKER = 2
_RANKED = "array<struct<label:{},probability:double>>"
_getters: WeakKeyDictionary[Model, tuple[SparkSession, Callable[[], Model]]] = WeakKeyDictionary()  # on the driver
_unpacked: dict[str, Model] = {}  # on a worker


def on_workers(model: Model, spark: SparkSession) -> Callable[[], Model]:
    """A getter for the model. It is sent once per session, and unpacked once per worker process."""
    if model not in _getters or _getters[model][0] is not spark:
        key, content = uuid.uuid4().hex, shipped(spark, model.to_bytes())
        _getters[model] = spark, lambda: _unpack_once(key, content)
    return _getters[model][1]


def _unpack_once(key: str, content: Callable[[], bytes]) -> Model:
    if key not in _unpacked:
        for old in list(_unpacked)[: len(_unpacked) + 1 - MODELS_PER_WORKER]:
            del _unpacked[old]
        _unpacked[key] = Model.from_bytes(content())
    return _unpacked[key]


def transform(model: Model, docs: DataFrame | Corpus, **options: Any) -> DataFrame:
    refuse_unknown(options, PredictSettings, also=["text_col"])
    corpus = Corpus.of(docs, ColumnSettings.among(options))
    return predictions(model, corpus, PredictSettings.among(options)).drop(TOKENS)


def predictions(model: Model, corpus: Corpus, settings: PredictSettings) -> DataFrame:
    """Every row and column of the corpus, the new columns, and TOKENS."""
    corpus.check_tokenizer(model.metadata.tokens)
    types = {"prediction": "{}", "probability": "double", "known_terms": "bigint"}
    types |= {"top_labels": _RANKED} if settings.top_labels else {}
    types |= {"probabilities": _RANKED} if settings.probabilities else {}
    taken = {name.lower() for name in corpus.frame.columns}
    if clashes := [name for name in types if (settings.prefix + name).lower() in taken]:
        raise InputError(
            f"The input already has: {listed(settings.prefix + c for c in clashes)}. Set --prefix, such as nb_."
        )
    get, packed = on_workers(model, corpus.frame.sparkSession), f"_nbspark_{uuid.uuid4().hex}"
    fields = ", ".join(f"{name} {kind.format('string')}" for name, kind in types.items())
    udf = arrow_function(lambda texts: _predict(get(), texts, settings), f"struct<{fields}, tokens bigint>")
    new = {
        name: F.col(f"{packed}.{name}").cast(kind.format(model.metadata.classes.kind)) for name, kind in types.items()
    }
    if settings.probabilities:
        new["probabilities"] = F.map_from_entries(new["probabilities"])
    named = [value.alias(settings.prefix + name) for name, value in new.items()]
    scored = corpus.frame.select("*", udf(corpus.text()).alias(packed))
    return scored.select("*", *named, F.col(f"{packed}.tokens").alias(TOKENS)).drop(packed)


def register(model: Model, spark: SparkSession, name: str) -> None:
    get = on_workers(model, spark)

    def classify(texts: pa.Array) -> pa.Array:
        local = get()
        best = [part.winners for part in local.score(local.tokenizer.prepared(texts))]
        return local.metadata.classes.array.take(np.concatenate([np.zeros(0, np.int64), *best]))

    spark.udf.register(name, arrow_function(classify, model.metadata.classes.kind))


def _predict(model: Model, texts: pa.Array, settings: PredictSettings) -> pa.Array:
    names = pa.array(model.metadata.classes.names, pa.string())
    blocks = model.score(model.tokenizer.prepared(texts) if len(texts) else pa.array([""]))
    return pa.concat_arrays([_columns(model, part, names, settings) for part in blocks])[: len(texts)]


def _columns(model: Model, part: Scored, names: pa.Array, settings: PredictSettings) -> pa.Array:
    probabilities = model.probabilities(part)
    best = probabilities[np.arange(part.winners.size), part.winners]
    prediction = names.take(pa.array(part.winners, mask=best < settings.threshold))
    columns = {"prediction": prediction, "probability": pa.array(best), "known_terms": pa.array(part.known)}
    if settings.top_labels:
        order = np.argsort(-part.scores, axis=1, kind="stable")[:, : settings.top_labels]
        columns["top_labels"] = _ranked(names, order, np.take_along_axis(probabilities, order, axis=1))
    if settings.probabilities:
        columns["probabilities"] = _ranked(names, np.indices(probabilities.shape)[1], probabilities)
    return pa.StructArray.from_arrays([*columns.values(), pa.array(part.tokens)], [*columns, "tokens"])


def _ranked(names: pa.Array, classes: np.ndarray, probabilities: np.ndarray) -> pa.Array:
    entries = pa.StructArray.from_arrays([names.take(classes.ravel()), probabilities.ravel()], ["label", "probability"])
    return pa.ListArray.from_arrays(np.arange(0, classes.size + 1, classes.shape[1], dtype=np.int32), entries)
