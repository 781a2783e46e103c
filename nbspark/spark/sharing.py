"""Sending a large value, such as a model, to each worker once."""

import pickle
import uuid
from collections.abc import Callable
from typing import Any

from pyspark import cloudpickle
from pyspark.sql import SparkSession

from nbspark.errors import TooLargeError
from nbspark.spark.compat import is_connect

MIN_BROADCAST_BYTES = 2**17  # a smaller value travels faster inside the task
MAX_CONNECT_BYTES = 100 * 2**20  # a Connect message holds 128 MiB
MAX_KEPT_BYTES = 2**25  # of pickles, for the values that a worker keeps from earlier tasks
MAX_KEPT_VALUES = 16

_kept: dict[str, tuple[Any, int]] = {}  # on a worker: each value and the size of its pickle, least recently used first


def share[Value](spark: SparkSession, value: Value) -> Callable[[], Value]:
    """A getter that works on the workers: by a broadcast on classic Spark, and by a closure under Connect."""
    content = cloudpickle.dumps(value)
    if len(content) >= MIN_BROADCAST_BYTES and not is_connect(spark):
        broadcast = spark.sparkContext.broadcast(content)
        return _Getter(lambda: broadcast.value)
    if len(content) > MAX_CONNECT_BYTES:
        raise TooLargeError(
            f"The model packs to {len(content) >> 20} MB, and Spark Connect can send {MAX_CONNECT_BYTES >> 20}. "
            "Make it smaller with nbspark refit --select chi2 --top K, or run with spark-submit."
        )
    return _Getter(lambda: content)


class _Getter[Value]:
    """Holds its value for as long as its task runs, so that the models of one query never push each other out."""

    def __init__(self, fetch: Callable[[], bytes]) -> None:
        self._fetch = fetch
        self._key = uuid.uuid4().hex
        self._held: list[Value] = []

    def __call__(self) -> Value:
        if not self._held:
            self._held.append(_load_once(self._key, self._fetch))
        return self._held[0]


def _load_once(key: str, fetch: Callable[[], bytes]) -> Any:
    if key in _kept:
        _kept[key] = _kept.pop(key)
    else:
        while len(_kept) >= MAX_KEPT_VALUES or sum(size for _, size in _kept.values()) > MAX_KEPT_BYTES:
            del _kept[next(iter(_kept))]
        content = fetch()
        _kept[key] = pickle.loads(content), len(content)
    return _kept[key][0]
