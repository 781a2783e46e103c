"""The functions whose result is a table.

That is a Spark DataFrame where the work ran on Spark, a pandas table where the input was one, and otherwise an Arrow
table. `**reading` takes the keywords of `nbspark.read`.
"""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from nbspark.api.call import Call, Docs, PathName, Session
from nbspark.api.training import Words
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import InputError
from nbspark.files.locations import Location
from nbspark.options.evaluation import AuditSettings, RankSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.spark.failures import explained
from nbspark.workflows import auditing, ranking
from nbspark.workflows.counting import counting
lazy from nbspark.spark.compat import DataFrame, SparkSession
lazy from nbspark.spark.reading import read as read_frame


@explained()
def count(
    docs: Docs | None = None,
    *,
    tokenizer: str | None = None,
    ngrams: int | None = None,
    keep_case: bool | None = None,
    stop_words: Words | None = None,
    user_dict: Words | None = None,
    spark: Session = None,
    **reading: Any,
) -> Any:
    """A table of term, label, documents and occurrences. On Spark it is counted now, and held by the executors."""
    call = Call(locals())
    corpus = call.corpus()
    with counting(corpus, call.token_settings(corpus)) as counted:
        pairs = counted.detached().counts.pairs(counted.classes)
    return call.backend.result(pairs, docs)


@explained()
def rank(
    docs: Docs | None = None,
    spark: Session = None,
    *,
    model: PathName | None = None,
    version: int | None = None,
    by: str = "chi2",
    top: int = 20,
    per_class: bool = False,
    min_docs: int = 1,
    enough_docs: int | None = None,
    tokenizer: str | None = None,
    ngrams: int | None = None,
    keep_case: bool | None = None,
    stop_words: Words | None = None,
    user_dict: Words | None = None,
    max_model_mb: int | None = None,
    **reading: Any,
) -> Any:
    """The best terms of `docs`, or of the folder `model`, best first: term, score, counts and, for chi2, p_value."""
    call = Call(locals(), prefers_spark=docs is None)
    return call.backend.result(rank_terms(call)[0], docs)


@explained()
def audit(
    docs: Docs | None = None,
    *,
    top: int = 20,
    tokenizer: str | None = None,
    ngrams: int | None = None,
    keep_case: bool | None = None,
    stop_words: Words | None = None,
    user_dict: Words | None = None,
    spark: Session = None,
    **reading: Any,
) -> Any:
    """The rows most probably mislabelled, worst first, with all their columns and the label that is suggested."""
    call = Call(locals())
    return call.backend.result(audit_rows(call)[0], docs)


@explained()
def read(spark: SparkSession, *paths: PathName | Iterable[PathName], **reading: Any) -> DataFrame:
    """Read files, folders, globs or `table=` into a Spark DataFrame of `text`, `label` and the other columns."""
    if not hasattr(spark, "createDataFrame"):
        raise InputError(f"The first argument must be a SparkSession, not {type(spark).__name__}.")
    return read_frame(spark, *paths, **reading)


def rank_terms(call: Call) -> tuple[pa.Table, Iterable[Location]]:
    """The ranking, and the files that it was read from."""
    if call.has_docs == ("model" in call.given):
        raise InputError("rank needs either an INPUT or --model, and not both.")
    if call.has_docs and "version" in call.given:
        raise InputError("--version needs --model: an INPUT has no versions.")
    settings = call.settings(RankSettings)
    if "enough_docs" in call.given and not (settings.per_class and settings.by == "chi2"):
        raise InputError("--enough-docs needs --per-class and --by chi2.")
    limit = call.settings(LimitSettings).model_bytes(call.engine.model_memory)
    if call.has_docs:
        corpus = call.corpus()
        with counting(corpus, call.token_settings(corpus)) as counted:
            counted.classes.check()
            return ranking.rank(counted.counts, counted.classes, settings, limit), corpus.files
    if call.given.keys() & TokenSettings.declared().keys():
        raise InputError("With --model the terms are the model's own, so tokenizer options do not apply.")
    folder = call.folder(call.given["model"])
    manifest = folder.open(call.given.get("version"))
    counts = ShardedCounts.read(call.engine, folder, manifest.counts)
    return ranking.rank(counts, manifest.metadata.classes, settings, limit), []


def audit_rows(call: Call) -> tuple[pa.Table, Iterable[Location]]:
    """The doubtful rows, and the files that they were read from."""
    settings = call.settings(AuditSettings)
    corpus = call.corpus()
    return auditing.audit(corpus, call.token_settings(corpus), settings), corpus.files
