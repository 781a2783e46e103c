"""Spark wraps a worker's error in pages of stack trace. This finds the sentence that matters."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nbspark.errors import InputError, NbsparkError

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
                raise kind(message.format(*found.groups())) from None
        raise


def analysed(frame: "DataFrame") -> "DataFrame":
    """Fail now if the plan is wrong. Spark Connect looks at one only when something is asked of it."""
    _ = frame.schema
    return frame


def gist(error: Exception) -> str:
    """The first sentence of Spark's message, without its error class."""
    text = re.sub(r"\A.*?\[[A-Z_.]{8,}\] ", "", str(error).strip(), flags=re.S)
    sentence = re.split(r"(?<=\.) |\n| SQLSTATE", text)[0][:300].rstrip(".;:")
    return (sentence if sentence.isprintable() else repr(sentence)) + "."
