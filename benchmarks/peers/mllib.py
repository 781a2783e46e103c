"""MLlib pipelines. The exact one keeps every term, as nbspark does. The fast ones hash them into 262,144 buckets."""

from typing import Any

from pyspark.ml import Pipeline
from pyspark.ml import feature as ft
from pyspark.ml.classification import NaiveBayes
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

WORDS = r"[\p{L}\p{M}\p{N}]+"


def _counted(binary: bool = False) -> list[Any]:
    return [
        ft.RegexTokenizer(inputCol="text", outputCol="words", pattern=WORDS, gaps=False),
        ft.CountVectorizer(inputCol="words", outputCol="features", vocabSize=2**31 - 1, binary=binary),
    ]


def _hashed(*stages: Any) -> Pipeline:
    """It takes labels that are numbers already."""
    hashing = ft.HashingTF(inputCol="words", outputCol="features")
    return Pipeline(stages=[*stages, hashing, NaiveBayes(labelCol="index")])


def exact() -> Pipeline:
    indexer = ft.StringIndexer(inputCol="label", outputCol="class", handleInvalid="keep")
    return Pipeline(stages=[indexer, *_counted(), NaiveBayes(labelCol="class")])


def fast() -> Pipeline:
    return _hashed(ft.Tokenizer(inputCol="text", outputCol="words"))


def fast_with_pairs() -> Pipeline:
    return _hashed(
        ft.Tokenizer(inputCol="text", outputCol="one"),
        ft.NGram(inputCol="one", outputCol="two"),
        ft.SQLTransformer(statement="SELECT *, concat(one, two) AS words FROM __THIS__"),
    )


def selection(top: int) -> Pipeline:
    selector = ft.ChiSqSelector(numTopFeatures=top, labelCol="index", outputCol="selected")
    return Pipeline(stages=[*_counted(binary=True), selector])


def segmented(docs: DataFrame) -> DataFrame:
    """Chinese words joined by spaces, which cross back to the JVM faster than arrays do."""
    import pandas as pd

    @F.pandas_udf("string")  # type: ignore[call-overload]
    def cut(texts: pd.Series) -> pd.Series:
        import rjieba

        return texts.map(lambda text: " ".join(rjieba.cut(text)))

    return docs.withColumn("text", cut("text"))
