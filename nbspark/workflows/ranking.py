"""Counts and rankings of terms, from a corpus or from a model's stored counts."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from nbspark.counts.selection import Ranking, best_terms, best_terms_per_class, frequent
from nbspark.counts.table import DOCUMENTS, OCCURRENCES, Counts
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import InputError, TooLargeError
from nbspark.labels.classes import Classes
from nbspark.options.base import refuse_unknown
from nbspark.options.evaluation import RankSettings
from nbspark.options.inputs import ColumnSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.spark.corpus import Corpus
from nbspark.spark.failures import explained
from nbspark.workflows.fitting import active, memory_limit
from nbspark.workflows.stored import Path, open_folder
from nbspark.workflows.training import counting, token_settings


def count(docs: DataFrame | Corpus, **options: Any) -> DataFrame:
    """DataFrame(term, label, documents, occurrences), counted now and held by the executors."""
    refuse_unknown(options, ColumnSettings, TokenSettings)
    corpus = Corpus.of(docs, ColumnSettings.among(options))
    with counting(corpus, token_settings(corpus, options)) as found:
        return found.owned().blocks.pairs(found.classes)


def rank(docs: DataFrame | Corpus | None = None, spark: SparkSession | None = None, **options: Any) -> DataFrame:
    """The best terms of `docs`, or of the folder `model`, best first: term, score, counts and, for chi2, p_value."""
    spark = active(spark) if docs is None else Corpus.of(docs, ColumnSettings()).frame.sparkSession
    return as_frame(spark, ranking(spark, docs, **options))


@explained()
def ranking(
    spark: SparkSession,
    docs: DataFrame | Corpus | None,
    model: Path | None = None,
    version: int | None = None,
    **options: Any,
) -> pa.Table:
    if (docs is None) == (model is None):
        raise InputError("rank needs either an input or --model, and not both.")
    refuse_unknown(options, RankSettings, LimitSettings, ColumnSettings, TokenSettings)
    settings, limit = RankSettings.among(options), memory_limit(spark, LimitSettings.among(options))
    if model is not None:
        if options.keys() & TokenSettings.declared().keys():
            raise InputError("With --model the terms are the model's own, so tokenizer options do not apply.")
        folder = open_folder(model, spark)
        record = folder.open(version)
        return _table(ShardedCounts.read(spark, folder, record.counts), record.metadata.classes, settings, limit)
    corpus = Corpus.of(docs, ColumnSettings.among(options))  # type: ignore[arg-type]
    with counting(corpus, token_settings(corpus, options)) as found:
        found.classes.check()
        return _table(found.blocks, found.classes, settings, limit)


def as_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    from pyspark.sql.pandas.types import from_arrow_schema

    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    return spark.createDataFrame(rows, from_arrow_schema(table.schema))


def _table(blocks: ShardedCounts, classes: Classes, settings: RankSettings, limit: int) -> pa.Table:
    from scipy.special import chdtrc

    try:
        counts = blocks.best(classes, limit, partial(_leaders, sizes=classes.sizes, settings=settings))
    except TooLargeError as error:
        raise TooLargeError(f"{error} Lower --top.") from None
    rows, scores, pairs = _ranked(counts, classes.sizes, settings)
    columns = {"term": counts.terms.take(rows).cast(pa.string()), "score": scores}
    if pairs is not None:
        columns = {"label": classes.array.take(counts.classes[pairs]), **columns}
        columns["class_documents"] = counts.values[pairs, DOCUMENTS]
    columns |= {"documents": counts.per_term(DOCUMENTS)[rows], "occurrences": counts.per_term(OCCURRENCES)[rows]}
    if settings.by == "chi2":
        columns["p_value"] = chdtrc(1 if settings.per_class else len(classes.names) - 1, scores)
    return pa.table(columns)


def _ranked(counts: Counts, sizes: np.ndarray, settings: RankSettings) -> Ranking:
    return (best_terms_per_class if settings.per_class else best_terms)(counts, sizes, settings.by, settings.top)


def _leaders(counts: Counts, sizes: np.ndarray, settings: RankSettings) -> Counts:
    counts = frequent(counts, settings.min_docs)
    return counts.take(np.unique(_ranked(counts, sizes, settings).rows))
