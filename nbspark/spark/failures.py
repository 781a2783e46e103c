"""Spark wraps a worker's error in pages of stack trace. This finds the sentence that matters."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nbspark.errors import InputError, ModelError, NbsparkError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# How Python prints an InputError. A `raise_error` in Spark SQL can start its message with it too.
INPUT_ERROR = "nbspark.errors.InputError: "

_KNOWN: list[tuple[str, type[NbsparkError], str]] = [
    (re.escape(INPUT_ERROR) + r"(.*)", InputError, "{}"),
    (r"No space left on device|Disk quota exceeded|QuotaExceededException", NbsparkError,
     "The disk is full. Nothing was replaced; free some space and run again."),
    (r"java\.lang\.OutOfMemoryError|OutOfDirectMemoryError", NbsparkError,
     "Spark ran out of memory. Raise spark.driver.memory or spark.executor.memory; for very long documents, lower "
     "spark.sql.execution.arrow.maxRecordsPerBatch and spark.sql.parquet.columnarReaderBatchSize."),
    (r"(?s)CAST_INVALID_INPUT\] .*? cannot be cast to \"(\w+)\".*?== SQL.*?\n(.*?)\n", InputError,
     "The condition {1!r} met a value that is no {0}. In --where, put text in quotes or use try_cast."),
    (r'(?:No FileSystem for scheme "|ClassNotFoundException: Class org\.apache\.hadoop\.fs\.)(\w+)', InputError,
     "Spark has no connector for {} paths. Check the path, or add the connector with spark.jars.packages."),
    (r"ModuleNotFoundError: No module named '(\w+)(?s:.*)(?:PythonRunner|pyspark/worker|worker\.py)|"
     r"(?:pyspark/worker|worker\.py|Python worker)(?s:.*)ModuleNotFoundError: No module named '(\w+)", InputError,
     "A Spark worker's Python lacks '{}'. Install nbspark and its dependencies on every worker, or ship a packed "
     "environment with --archives; see docs/deployment.md."),
    (r"Python in worker has different version:? \(?(\d+[., ]+\d+)", InputError,
     "A Spark worker runs Python {}, unlike the driver. Set PYSPARK_PYTHON to the driver's version on every worker."),
    (r'Cannot run program "([^"]*)"', InputError,
     "A Spark worker cannot run '{}'. Set PYSPARK_PYTHON to a Python that exists on every worker."),
    (r"UnsupportedClassVersionError|sun\.misc\.Unsafe or java\.nio\.DirectByteBuffer", InputError,
     "This Java does not suit this Spark. Spark 3.5 needs Java 8, 11 or 17, and Spark 4 needs 17 or later. "
     "Set JAVA_HOME, on the workers too."),
    (r"(?:reading file|read footer|in file)[^\n]*?(\w+:/\S*/data/\d{6,}-[0-9a-f]{12}/[\w-]+)/part-\S*\.parquet",
     ModelError, "The model is damaged: Spark cannot read {}. Restore it, or use an earlier --version."),
    (r"error while reading file ([!-~]+?)\.?\s", InputError,
     "Spark cannot read {}: it is damaged, has changed, or differs in type from the files beside it."),
]  # fmt: skip


@contextmanager
def explained() -> Iterator[None]:
    """Turn the Spark failures that have a known cause into nbspark's own errors. Also a decorator."""
    try:
        yield
    except NbsparkError:
        raise
    except Exception as error:
        text = str(error)
        for pattern, kind, message in _KNOWN:
            if found := re.search(pattern, text):
                raise kind(message.format(*filter(None, found.groups()))) from None
        raise


def analysed(frame: "DataFrame") -> "DataFrame":
    """Fail now if the plan is wrong. Spark Connect looks at one only when something is asked of it."""
    _ = frame.select("*").schema  # a filter alone would reuse the schema that it already knows
    return frame


def gist(error: Exception) -> str:
    """The first sentence of Spark's message, without its error class."""
    text = re.sub(r"\A(.*?\[[A-Z_.]{8,}\] |An error occurred.*Exception: )", "", str(error).strip(), flags=re.S)
    sentence = re.split(r"(?<=\.) |\n| SQLSTATE|\(line ", text)[0][:300].rstrip(".;:")
    return (sentence if sentence.isprintable() else repr(sentence)) + "."
