"""One call of a public function: its options, the engine that it runs on, and the inputs that it reads."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from nbspark.engine.local import LocalEngine
from nbspark.engine.seam import Engine
from nbspark.errors import InputError, listed
from nbspark.files.locations import Location, is_remote
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.reading import read_files
from nbspark.inputs.tables import table_corpus
from nbspark.options.base import Group, refuse_unknown
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.options.outputs import OutputSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import GateSettings
from nbspark.outputs import destinations
from nbspark.outputs.bad_rows import write_bad_rows
from nbspark.store.folder import Folder
from nbspark.workflows.gate import Gate
from nbspark.workflows.stored import open_folder

if TYPE_CHECKING:
    import pandas

    from nbspark.spark.compat import DataFrame, SparkSession

PathName: TypeAlias = str | os.PathLike[str]
Docs: TypeAlias = "PathName | Iterable[PathName] | DataFrame | pandas.DataFrame | pa.Table"
Session: TypeAlias = "SparkSession | Engine | None"  # the command line passes the engine that it has chosen

_INPUTS = ("docs", "validation", "gate")
_OTHER_PATHS = ("model", "models", "output", "report", "skip_bad_rows")
_SPARK_ONLY = ("table", "where", "output_table")
_NEEDS_SPARK = "Tables, where= and remote paths need Spark. Pass spark=nbspark.session()."


class Call:
    def __init__(self, arguments: Mapping[str, Any], prefers_spark: bool = False) -> None:
        """`arguments` are a function's own by name, with its other keywords under `reading`. None means not given.

        With `prefers_spark`, an active session is used although nothing in the arguments asks for one.
        """
        reading = arguments.get("reading", {})
        refuse_unknown(reading, InputSettings, also=[name for name in arguments if name != "reading"])
        self.given = {name: value for name, value in {**arguments, **reading}.items() if value is not None}
        for name in _INPUTS:
            if name in self.given and not _is_frame(self.given[name]) and not _is_table(self.given[name]):
                self.given[name] = _path_list(self.given[name])
        self.notes: dict[str, Any] = {}  # about the reading, for the summary
        self._prefers_spark = prefers_spark

    def settings(self, group: type[Group]) -> Group:
        return group.among(self.given)

    def token_settings(self, corpus: Corpus) -> TokenSettings:
        """An array column is taken as tokens."""
        return TokenSettings.among(({"tokenizer": "tokens"} if corpus.is_tokenized else {}) | self.given)

    @cached_property
    def engine(self) -> Engine:
        spark = self.given.get("spark")
        if isinstance(spark, Engine):
            return spark
        frames = [self.given[name] for name in _INPUTS if _is_frame(self.given.get(name))]
        session = frames[0].sparkSession if frames else spark or self._needed_session()
        return LocalEngine() if session is None else _spark_engine(session)

    @property
    def is_spark(self) -> bool:
        return self.engine.name == "spark"

    @property
    def has_docs(self) -> bool:
        docs = self.given.get("docs")
        return "table" in self.given or not (docs is None or (isinstance(docs, list) and not docs))

    def folder(self, path: PathName) -> Folder:
        return open_folder(self.engine.locate(path))

    def corpus(self, name: str = "docs", labelled: bool = True) -> Corpus:
        """The input that the argument `name` gives. Rows that it skips are written to --skip-bad-rows now."""
        settings = self.settings(InputSettings)
        if not isinstance(self.given.get(name, []), list):
            self._refuse_file_options()
        corpus = self._read(self.given.get(name, []), settings, labelled)
        if settings.skip_bad_rows is not None:
            write = self._spark_writing.write_bad_rows if self.is_spark else write_bad_rows
            if skipped := write(corpus, settings.skip_bad_rows, self._inputs_and_model()):
                self.notes["bad_rows"] = skipped
        return corpus

    def gate(self) -> Gate | None:
        """The gate's documents are read like the input, but whole and unweighted."""
        if "gate" not in self.given:
            return None
        settings = replace(self.settings(InputSettings), table=None, where=None, skip_bad_rows=None, weight_col=None)
        return Gate(self._read(self.given["gate"], settings, labelled=True), self.settings(GateSettings).max_drop)

    def protected(self) -> list[Location]:
        """What the run reads or has written, and so what no output may replace."""
        bad_rows = [self.engine.locate(path) for path in self._paths("skip_bad_rows")]
        return [*self._inputs_and_model(), *bad_rows]

    def check_output(self) -> None:
        """Refuse an unsafe output before the long work."""
        if self.is_spark:
            self._spark_writing.check_output(self.engine, self._output, self.protected(), table=self.given.get("table"))
        else:
            destinations.check_output(self.engine, self._output, self.protected())

    def write_table(self, table: pa.Table, read: Iterable[Location]) -> None:
        protected = [*self.protected(), *read]
        if self.is_spark:
            self._spark_writing.write_table(table, self._output, self.engine, protected, table=self.given.get("table"))
        else:
            destinations.write_table(table, self._output, self.engine, protected)

    def like_input(self, table: pa.Table) -> Any:
        """A result as a DataFrame on Spark, as a pandas table for a pandas input, and otherwise as it is."""
        if self.is_spark:
            return import_module("nbspark.spark.compat").frame_of(self.engine.spark, table)  # type: ignore[attr-defined]
        return table.to_pandas() if hasattr(self.given.get("docs"), "iloc") else table

    def _read(self, source: Any, settings: InputSettings, labelled: bool) -> Corpus:
        columns = ColumnSettings.among(vars(settings))
        if _is_frame(source):
            from nbspark.spark.corpus import frame_corpus

            return frame_corpus(self.engine, source, columns)
        if _is_table(source):
            return table_corpus(self.engine, source, columns)
        if not source and settings.table is None:
            raise InputError("Give an INPUT: files, folders or globs, or --table.")
        if self.is_spark:
            from nbspark.spark.reading import read_corpus

            return read_corpus(self.engine, source, settings, labelled=labelled)
        if settings.table is not None or settings.where is not None:
            raise InputError(_NEEDS_SPARK)
        return read_files(self.engine, source, settings, labelled=labelled)

    def _refuse_file_options(self) -> None:
        file_options = InputSettings.declared().keys() - ColumnSettings.declared().keys()
        if not self._paths("gate") and (misplaced := sorted(file_options & self.given.keys())):
            raise InputError(f"These options apply to files, not to a table or a DataFrame: {listed(misplaced)}.")

    def _needed_session(self) -> Any:
        """The active session if the arguments need one, and None if they can do without."""
        session = import_module("nbspark.spark.compat").active_session() if "pyspark.sql" in sys.modules else None
        paths = self._paths(*_INPUTS, *_OTHER_PATHS)
        if any(name in self.given for name in _SPARK_ONLY) or any(map(is_remote, paths)):
            if session is None:
                raise InputError(_NEEDS_SPARK)
            return session
        if session is None or self._prefers_spark:
            return session
        # On a cluster, a path with no scheme is on the cluster's file system.
        return session if any(_spark_engine(session).locate(path).local_path is None for path in paths) else None

    def _inputs_and_model(self) -> list[Location]:
        is_reachable = (lambda path: not is_remote(path)) if self._is_connect else (lambda _: True)
        return [self.engine.locate(path) for path in self._paths(*_INPUTS, "model") if is_reachable(path)]

    def _paths(self, *names: str) -> list[str]:
        values = [self.given[name] for name in names if name in self.given]
        listed_values = (item for value in values for item in (value if isinstance(value, list | tuple) else [value]))
        return [os.fspath(value) for value in listed_values if isinstance(value, str | os.PathLike)]

    @property
    def _is_connect(self) -> bool:
        return self.is_spark and import_module("nbspark.spark.compat").is_connect(self.engine.spark)  # type: ignore[attr-defined]

    @property
    def _output(self) -> OutputSettings:
        return self.settings(OutputSettings)

    @property
    def _spark_writing(self) -> Any:
        return import_module("nbspark.spark.writing")


def _spark_engine(session: Any) -> Engine:
    from nbspark.spark.engine import SparkEngine

    if not hasattr(session, "createDataFrame"):
        raise InputError(f"spark= must be a SparkSession, not {type(session).__name__}.")
    return SparkEngine(session)


def _is_frame(docs: Any) -> bool:
    return hasattr(type(docs), "mapInArrow")


def _is_table(docs: Any) -> bool:
    return isinstance(docs, pa.Table | pa.RecordBatch) or (hasattr(docs, "iloc") and hasattr(docs, "columns"))


def _path_list(docs: Any) -> list[str]:
    paths = [docs] if isinstance(docs, str | os.PathLike | Mapping) or not isinstance(docs, Iterable) else list(docs)
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                f"Expected paths, a Spark DataFrame, or a pandas or Arrow table, not {type(path).__name__}."
            )
    return [os.fspath(path) for path in paths]
