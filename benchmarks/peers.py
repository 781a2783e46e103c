"""The peers, each with the settings under which it is fastest for the job."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml import feature as ft
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.stat import ChiSquareTest
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.bench import drain

WORDS = r"[\p{L}\p{M}\p{N}]+"


def floor(docs: DataFrame) -> None:
    """The Parquet scan and the transfer to a Python function that does nothing."""

    def nothing(batches: Iterator[Any]) -> Iterator[Any]:
        for _ in batches:
            pass
        yield from ()

    drain(docs.select("text", "label").mapInArrow(nothing, "x int"))


def _exact_features(binary: bool = False) -> list[Any]:
    return [
        ft.StringIndexer(inputCol="label", outputCol="class", handleInvalid="keep"),
        ft.RegexTokenizer(inputCol="text", outputCol="words", pattern=WORDS, gaps=False),
        ft.CountVectorizer(inputCol="words", outputCol="features", vocabSize=2**31 - 1, binary=binary),
    ]


def _hashed(*stages: Any) -> Pipeline:
    return Pipeline(
        stages=[*stages, ft.HashingTF(inputCol="words", outputCol="features"), NaiveBayes(labelCol="index")]
    )


def mllib_exact(docs: DataFrame) -> PipelineModel:
    return Pipeline(stages=[*_exact_features(), NaiveBayes(labelCol="class")]).fit(docs)


def mllib_fast(docs: DataFrame) -> PipelineModel:
    return _hashed(ft.Tokenizer(inputCol="text", outputCol="words")).fit(docs)


def mllib_bigrams(docs: DataFrame) -> PipelineModel:
    """MLlib-fast with NGram. It hashes, and so keeps no vocabulary."""
    return _hashed(
        ft.Tokenizer(inputCol="text", outputCol="one"),
        ft.NGram(inputCol="one", outputCol="two"),
        ft.SQLTransformer(statement="SELECT *, concat(one, two) AS words FROM __THIS__"),
    ).fit(docs)


def segmented(docs: DataFrame) -> DataFrame:
    """Words joined by spaces, which crosses back to the JVM faster than arrays do."""

    @F.pandas_udf("string")  # type: ignore[call-overload]
    def cut(texts: pd.Series) -> pd.Series:
        import rjieba

        return texts.map(lambda text: " ".join(rjieba.cut(text)))

    return docs.withColumn("text", cut("text"))


def mllib_chi2(docs: DataFrame) -> list[Any]:
    features = Pipeline(stages=_exact_features(binary=True)).fit(docs).transform(docs)
    return ChiSquareTest.test(features, "features", "class", flatten=True).orderBy(F.desc("statistic")).take(20)


def scikit_learn(texts: list[str], labels: list[str]) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)


def fasttext_file(texts: list[str], labels: list[str], path: Path) -> Path:
    with path.open("w") as file:
        file.writelines(
            f"__label__{label} {' '.join(text.lower().split())}\n" for text, label in zip(texts, labels, strict=True)
        )
    return path


def fasttext(path: Path) -> Any:
    import fasttext

    return fasttext.train_supervised(str(path), thread=2, verbose=0)
