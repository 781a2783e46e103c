"""The terms that say most about the class, from a corpus's counts or a model's."""

import numpy as np
import pyarrow as pa
lazy from scipy.special import chdtrc

from nbspark.counts.selection import Ranking, best_terms, best_terms_per_class, frequent
from nbspark.counts.table import DOCUMENTS, OCCURRENCES, Counts
from nbspark.engine.sharded import ShardedCounts
from nbspark.errors import TooLargeError
from nbspark.labels.classes import Classes
from nbspark.options.evaluation import RankSettings


def rank(counts: ShardedCounts, classes: Classes, settings: RankSettings, limit: int) -> pa.Table:
    """The best terms, best first. Only each shard's winners are gathered, and they may take `limit` bytes."""
    classes.check()

    def keep_best(shard: Counts) -> Counts:
        shard = frequent(shard, settings.min_docs, classes.weight_unit)
        return shard.take(np.unique(_rank_terms(shard, classes, settings).rows))

    try:
        best = counts.best(classes, limit, keep_best)
    except TooLargeError as error:
        raise TooLargeError(f"{error} Lower --top.") from None
    return _as_table(best, classes, settings)


def _rank_terms(counts: Counts, classes: Classes, settings: RankSettings) -> Ranking:
    arguments = counts, classes.sizes, settings.by, settings.top, classes.weight_unit
    return best_terms_per_class(*arguments, settings.enough_docs) if settings.per_class else best_terms(*arguments)


def _as_table(counts: Counts, classes: Classes, settings: RankSettings) -> pa.Table:
    def in_documents(amounts: np.ndarray) -> np.ndarray:
        return amounts if classes.weight_unit == 1 else amounts / classes.weight_unit

    rows, scores, pairs = _rank_terms(counts, classes, settings)
    columns = {"term": counts.terms.take(rows).cast(pa.string()), "score": scores}
    if pairs is not None:
        columns = {"label": classes.array.take(counts.classes[pairs]), **columns}
        columns["class_documents"] = in_documents(counts.values[pairs, DOCUMENTS])
    columns["documents"] = in_documents(counts.per_term(DOCUMENTS)[rows])
    columns["occurrences"] = in_documents(counts.per_term(OCCURRENCES)[rows])
    if settings.by == "chi2":
        is_against_rest = settings.per_class or classes.is_multilabel
        columns["p_value"] = chdtrc(1 if is_against_rest else len(classes.names) - 1, scores)
    return pa.table(columns)
