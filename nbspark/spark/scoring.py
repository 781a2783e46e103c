"""Scoring DataFrames, and the SQL function."""

import uuid
from collections.abc import Callable
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import BooleanType, StructField, StructType

from nbspark.model.classifier import Classifier
from nbspark.options.inputs import ColumnSettings
from nbspark.options.outputs import PredictSettings
from nbspark.outputs.columns import PredictionColumns
from nbspark.spark.compat import arrow_function
from nbspark.spark.corpus import FrameCorpus, rows_behind, text_column
from nbspark.spark.engine import SparkEngine
from nbspark.spark.frames import to_frame
from nbspark.spark.sharing import share
from nbspark.workflows.predicting import add_predictions

_shared: WeakKeyDictionary[Classifier, tuple[SparkSession, Callable[[], Classifier]]] = WeakKeyDictionary()


def transform(
    classifier: Classifier, frame: DataFrame, columns: ColumnSettings, settings: PredictSettings
) -> DataFrame:
    """The frame's rows that pass `keep`, with the prediction columns added. It is lazy, and works on streams.

    A frame that `nbspark.read` returned is scored in the task that reads its files, which saves a trip through the JVM.
    """
    corpus = FrameCorpus(SparkEngine(frame.sparkSession), frame, columns)
    corpus.check_tokenizer(classifier.metadata.tokens)
    new_columns = PredictionColumns(classifier, settings)
    new_columns.check_free(frame.columns)
    if rows := rows_behind(frame):
        return to_frame(add_predictions(classifier, new_columns, rows, corpus.layout.text_of), frame.schema)
    return _transform_by_udf(classifier, frame, text_column(frame, columns), new_columns)


def _transform_by_udf(classifier: Classifier, frame: DataFrame, text: Column, typed: PredictionColumns) -> DataFrame:
    """The UDF reads the text alone, so the other columns never leave Spark."""
    settings = typed.settings
    # Before Spark 4.1 results pass through pandas, which would round a long label beside a null. So labels travel as
    # their names, and maps as lists of entries, and Spark turns them back.
    named = PredictionColumns(classifier, settings, pa.array(classifier.metadata.classes.names, pa.string()))
    fields = [StructField(f"c{at}", from_arrow_type(_sent_type(kind))) for at, kind in enumerate(named.schema.types)]
    result = StructType([*fields, StructField("is_kept", BooleanType())])
    names = result.names
    model = _on_workers(classifier, frame.sparkSession)

    def predict(texts: pa.Array) -> pa.Array:
        found = named.predict(model(), texts)
        return pa.StructArray.from_arrays([*map(_sent, found.columns), pa.array(found.is_kept)], names)

    packed = f"_nbspark_{uuid.uuid4().hex}"
    scored = frame.select("*", arrow_function(predict, result)(text).alias(packed))
    if settings.keep:
        scored = scored.where(F.col(packed)["is_kept"])
    added = []
    for sent, field in zip(fields, typed.schema, strict=True):
        values = F.col(packed)[sent.name].cast(from_arrow_type(_sent_type(field.type)))
        added.append((F.map_from_entries(values) if pa.types.is_map(field.type) else values).alias(field.name))
    return scored.select("*", *added).drop(packed)


def register(classifier: Classifier, spark: SparkSession, name: str) -> None:
    """Make `name(text)` give the prediction in Spark SQL."""
    columns = PredictionColumns(classifier, PredictSettings())
    model = _on_workers(classifier, spark)

    def classify(texts: pa.Array) -> pa.Array:
        return columns.predict(model(), texts).columns[0]

    spark.udf.register(name, arrow_function(classify, from_arrow_type(columns.schema.types[0])))


def _on_workers(classifier: Classifier, spark: SparkSession) -> Callable[[], Classifier]:
    """A getter for the model, which is sent only once in a session however many queries use it."""
    if classifier not in _shared or _shared[classifier][0] is not spark:
        _shared[classifier] = spark, share(spark, classifier)
    return _shared[classifier][1]


def _sent_type(kind: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct({"key": kind.key_type, "value": kind.item_type})) if pa.types.is_map(kind) else kind


def _sent(values: pa.Array) -> pa.Array:
    if not pa.types.is_map(values.type):
        return values
    return pa.ListArray.from_arrays(
        values.offsets, pa.StructArray.from_arrays([values.keys, values.items], ["key", "value"])
    )
