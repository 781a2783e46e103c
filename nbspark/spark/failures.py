"""Spark wraps an error in pages of stack trace. This finds the sentence that matters."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

lazy from pyspark.sql import DataFrame

from nbspark import errors
from nbspark.errors import InputError, ModelError, NbsparkError

DISK_FULL = "The disk is full. Nothing was replaced; free some space and run again."
WRONG_JAVA = "This Java does not suit this Spark, which needs Java 17 or later. Set JAVA_HOME, on the workers too."
MAX_GIST_CHARACTERS = 300

# An error in a worker reaches the driver only as text, in which Python has printed its class and its message.
_OWN_ERROR = re.compile(r"^\s*nbspark\.errors\.(\w+): (.*)", re.M)
_PY4J_PREAMBLE = re.compile(r"\AAn error occurred while calling \S+\s+: (?:[\w.$]+(?:Exception|Error): )*")
_ERROR_CLASS = re.compile(r"\A[^\n]*?\[[A-Z_.]{8,}\] ")

# Java's ways to say that a file's bytes are wrong. Any other failure to read it, such as a timeout, may pass.
_DAMAGE = re.compile(
    r"is not a Parquet file|ParquetDecodingException|CRC checksum|ChecksumException|Malformed ORC|"
    r"can ?not read class org\.apache\.parquet|SchemaColumnConvertNotSupported|PARQUET_COLUMN_DATA_TYPE_MISMATCH"
)
_UNREADABLE_FILE = re.compile(r"(?:reading file|read footer|in file)[^\n]*?(\w+:/[^\s;]*[^\s;.,])")
_MODEL_TABLE = re.compile(r"(.*/data/\d{6,}-[0-9a-f]{12}/[\w-]+)/[^/]+")


class _Cause(NamedTuple):
    """A failure outside our own code. The pattern's groups fill the message."""

    pattern: str
    kind: type[NbsparkError]
    message: str


_CAUSES = [
    _Cause(r"No space left on device|Disk quota exceeded|QuotaExceededException", NbsparkError, DISK_FULL),
    _Cause(
        r"java\.lang\.OutOfMemoryError|OutOfDirectMemoryError",
        NbsparkError,
        "Spark ran out of memory. Raise spark.driver.memory or spark.executor.memory; for very long documents, lower "
        "spark.sql.execution.arrow.maxRecordsPerBatch and spark.sql.parquet.columnarReaderBatchSize.",
    ),
    _Cause(
        r'(?s)CAST_INVALID_INPUT\] .*? cannot be cast to "(\w+)".*?== SQL.*?\n(.*?)\n',
        InputError,
        "The condition {1!r} met a value that is no {0}. In --where, put text in quotes or use try_cast.",
    ),
    _Cause(
        r'(?:No FileSystem for scheme "|ClassNotFoundException: Class org\.apache\.hadoop\.fs\.)(\w+)',
        InputError,
        "Spark has no connector for {} paths. Check the path, or add the connector with spark.jars.packages.",
    ),
    _Cause(
        r"ModuleNotFoundError: No module named '(\w+)",
        InputError,
        "A Spark worker's Python lacks '{}'. Install nbspark and its dependencies on every worker, or ship a packed "
        "environment with --archives; see docs/deployment.md.",
    ),
    _Cause(
        r"Python in worker has different version:? \(?(\d+[., ]+\d+)",
        InputError,
        "A Spark worker runs Python {}, unlike the driver. Set PYSPARK_PYTHON to the driver's version on every worker.",
    ),
    _Cause(
        r'Cannot run program "([^"]*)"',
        InputError,
        "A Spark worker cannot run '{}'. Set PYSPARK_PYTHON to a Python that exists on every worker.",
    ),
    _Cause(r"UnsupportedClassVersionError|sun\.misc\.Unsafe or java\.nio\.DirectByteBuffer", InputError, WRONG_JAVA),
]


@contextmanager
def explained() -> Iterator[None]:
    """Turn the Spark failures that have a known cause into nbspark's own errors. Also a decorator."""
    try:
        yield
    except NbsparkError:
        raise
    except Exception as error:
        if known := recognize(str(error)):
            raise known from error
        raise


def recognize(text: str) -> NbsparkError | None:
    """The error that Spark's message or log stands for, if it is a known one."""
    if found := _OWN_ERROR.search(text):
        return getattr(errors, found[1], NbsparkError)(found[2])
    for cause in _CAUSES:
        if found := re.search(cause.pattern, text):
            return cause.kind(cause.message.format(*found.groups()))
    if is_damage(text) and (file := _UNREADABLE_FILE.search(text)):
        if table := _MODEL_TABLE.fullmatch(file[1]):
            return ModelError(
                f"The model is damaged: Spark cannot read {table[1]}. Restore it, or use an earlier --version."
            )
        return InputError(
            f"Spark cannot read {file[1]}: it is damaged, has changed, or differs in type from the files beside it."
        )
    return None


def is_damage(error: Exception | str) -> bool:
    """Whether Spark failed because of what a file holds, so that trying again cannot help."""
    return _DAMAGE.search(str(error)) is not None


def analysed(frame: DataFrame) -> DataFrame:
    """Fail now if the plan is wrong. Spark Connect looks at one only when something is asked of it."""
    _ = frame.select("*").schema  # a filter alone would reuse the schema that it already knows
    return frame


def gist(error: BaseException) -> str:
    """The first sentence of an error's message, without Py4J's preamble or Spark's error class."""
    text = _ERROR_CLASS.sub("", _PY4J_PREAMBLE.sub("", str(error).strip()))
    sentence = re.split(r"(?<=\.) |\n| SQLSTATE|\(line ", text)[0][:MAX_GIST_CHARACTERS].rstrip(".;:")
    return (sentence if sentence.isprintable() else repr(sentence)) + "."


def root_cause(error: BaseException) -> str:
    """One line on an unexpected error: the last exception that its message quotes, which is the deepest."""
    quoted = re.findall(r"^(?:Caused by: |\s*)([\w.$]+(?:Exception|Error): .*)", str(error), re.M)
    return quoted[-1][: 2 * MAX_GIST_CHARACTERS] if quoted else f"{type(error).__name__}: {gist(error)}"
