"""One call of a public function: its options, the engine that it runs on, and the inputs that it reads."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa
lazy import pandas

from nbspark.api.backend import NEEDS_SPARK, Backend, is_frame
from nbspark.engine.local import LocalEngine
from nbspark.engine.seam import Engine
from nbspark.errors import InputError, listed
from nbspark.files.locations import Location, is_remote
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.tables import is_table
from nbspark.model.classifier import Classifier
from nbspark.options.base import Option, Options, refuse_unknown
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.options.outputs import OutputSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import GateSettings
from nbspark.spark.detection import PATH_OPTIONS, SPARK_OPTIONS
from nbspark.store.folder import Folder
from nbspark.workflows.gate import Gate
from nbspark.workflows.stored import open_folder
lazy from nbspark.api.spark_backend import SparkBackend
lazy from nbspark.spark.compat import DataFrame, SparkSession, active_session
lazy from nbspark.spark.engine import SparkEngine

type PathName = str | os.PathLike[str]
type Docs = PathName | Iterable[PathName] | DataFrame | pandas.DataFrame | pa.Table
type Session = SparkSession | Engine | None  # the command line passes the engine that it has chosen

_INPUTS = ("docs", "validation", "gate")


class Call:
    def __init__(self, arguments: Mapping[str, Any], prefers_spark: bool = False) -> None:
        """`arguments` are a function's own by name, with its other keywords under `reading`. None means not given.

        With `prefers_spark`, an active session is used although nothing in the arguments asks for one.
        """
        reading = arguments.get("reading", {})
        own = {name: value for name, value in arguments.items() if name != "reading"}
        refuse_unknown(reading, InputSettings, also=list(own))
        self.given = {name: value for name, value in (own | reading).items() if value is not None}
        for name in _INPUTS:
            if name in self.given and not (is_frame(self.given[name]) or is_table(self.given[name])):
                self.given[name] = _path_list(self.given[name])
        if "max_drop" in self.given and "gate" not in self.given:
            raise InputError("--max-drop needs --gate INPUT, the documents to measure the drop on.")
        if "version" in self.given:
            Option(int, "").checked("version", self.given["version"])
            if isinstance(self.given.get("model"), Classifier):
                raise InputError("version= needs the path of a model's folder: a Model is one version already.")
        self._prefers_spark = prefers_spark
        self._bad_rows = 0

    def settings[Group: Options](self, group: type[Group]) -> Group:
        return group.among(self.given)

    def token_settings(self, corpus: Corpus) -> TokenSettings:
        """An array column is taken as tokens."""
        return TokenSettings.among(({"tokenizer": "tokens"} if corpus.is_tokenized else {}) | self.given)

    @cached_property
    def engine(self) -> Engine:
        spark = self.given.get("spark")
        if isinstance(spark, Engine):
            return spark
        frames = [self.given[name] for name in _INPUTS if is_frame(self.given.get(name))]
        session = frames[0].sparkSession if frames else spark or self._needed_session()
        return LocalEngine() if session is None else _spark_engine(session)

    @cached_property
    def backend(self) -> Backend:
        engine: Any = self.engine
        if engine.name != "spark":
            return Backend(engine, self.settings(OutputSettings))
        return SparkBackend(engine, self.settings(OutputSettings), self.given.get("table"))

    @property
    def has_docs(self) -> bool:
        docs = self.given.get("docs", [])
        return "table" in self.given or not isinstance(docs, list) or bool(docs)

    @property
    def summary(self) -> dict[str, Any]:
        """The keys of a result that tell of the call itself."""
        return ({"bad_rows": self._bad_rows} if self._bad_rows else {}) | {"engine": self.engine.name}

    def locate(self, path: object, what: str = "a model") -> Location:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected the path of {what}, not {type(path).__name__}.")
        return self.engine.locate(path)

    def folder(self, path: PathName) -> Folder:
        return open_folder(self.locate(path, "a model's folder"))

    def corpus(self, name: str = "docs", labelled: bool = True) -> Corpus:
        """The input that the argument `name` gives. Rows that it skips are written to --skip-bad-rows now."""
        settings = self.settings(InputSettings)
        source = self.given.get(name, [])
        if not isinstance(source, list):
            self._refuse_file_options(source)
        elif not source and settings.table is None:
            raise InputError("Give an INPUT: files, folders or globs, or --table.")
        corpus = self.backend.read(source, settings, labelled)
        if settings.skip_bad_rows is not None:
            read = self.backend.locations(self._paths(*_INPUTS, "model"))
            self._bad_rows = self.backend.write_bad_rows(corpus, settings.skip_bad_rows, read)
        return corpus

    def gate(self) -> Gate | None:
        """The gate's documents are read like the input, but whole and unweighted."""
        if "gate" not in self.given:
            return None
        settings = replace(self.settings(InputSettings), table=None, where=None, skip_bad_rows=None, weight_col=None)
        return Gate(self.backend.read(self.given["gate"], settings, True), self.settings(GateSettings).max_drop)

    def protected(self) -> list[Location]:
        """What the run reads or has written, and so what no output may replace."""
        return self.backend.locations(self._paths(*_INPUTS, "model", "skip_bad_rows"))

    def _refuse_file_options(self, source: Any) -> None:
        file_options = InputSettings.declared().keys() - ColumnSettings.declared().keys()
        misplaced = file_options & self.given.keys() - ({"exact_labels"} if is_table(source) else set())
        if misplaced and not self._paths("gate"):
            raise InputError(f"These options apply to files, not to a table in memory: {listed(sorted(misplaced))}.")

    def _needed_session(self) -> Any:
        """The active session if the arguments need one, and None if they can do without."""
        session = _active_session()
        paths = self._paths("docs", "models", *PATH_OPTIONS)
        if any(name in self.given for name in SPARK_OPTIONS) or any(map(is_remote, paths)):
            if session is None:
                raise InputError(NEEDS_SPARK)
            return session
        if session is None or self._prefers_spark:
            return session
        # On a cluster, a path with no scheme is on the cluster's file system.
        return session if any(_spark_engine(session).locate(path).local_path is None for path in paths) else None

    def _paths(self, *names: str) -> list[str]:
        values = [self.given[name] for name in names if name in self.given]
        items = (item for value in values for item in (value if isinstance(value, list) else [value]))
        return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]


def _active_session() -> Any:
    if "pyspark.sql" not in sys.modules:  # then there is none, and pyspark may not even be installed
        return None
    return active_session()


def _spark_engine(session: Any) -> Engine:
    if not hasattr(session, "createDataFrame"):
        raise InputError(f"spark= must be a SparkSession, not {type(session).__name__}.")
    return SparkEngine(session)


def _path_list(docs: Any) -> list[str]:
    is_one = isinstance(docs, str | os.PathLike | Mapping) or not isinstance(docs, Iterable)
    paths: list[Any] = [docs] if is_one else list(docs)
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                f"Expected paths, a Spark DataFrame, or a pandas or Arrow table, not {type(path).__name__}."
            )
    return [os.fspath(path) for path in paths]
