"""One run of a command: its options, its Spark session (started only when asked for) and its output."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nbspark.cli.terminal import progress_bar
from nbspark.errors import InputError
from nbspark.files.locations import is_remote
from nbspark.options.base import Option, Options, flag, option
from nbspark.options.inputs import InputSettings
from nbspark.options.outputs import OutputSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from nbspark.spark.corpus import Corpus


@dataclass(frozen=True)
class RunSettings(Options):
    json: bool = option(False, bool, "Print one JSON value and nothing else.")
    master: str | None = option(None, str, "Spark master, or sc://host for Connect.  [default: local]", metavar="URL")
    conf: tuple[str, ...] = option((), str, "A Spark property; may repeat.", repeats=True, metavar="KEY=VALUE")
    verbose: bool = option(False, bool, "Show Spark's log, and the traceback of an unexpected error.")

    @property
    def properties(self) -> dict[str, str]:
        if odd := [pair for pair in self.conf if "=" not in pair]:
            raise InputError(f"--conf takes KEY=VALUE, not {odd[0]!r}.")
        return dict(pair.split("=", 1) for pair in self.conf)


class Run(ExitStack):
    def __init__(self, given: dict[str, Any]) -> None:
        super().__init__()
        self.given, self.settings = given, RunSettings.among(given)
        self.inputs: tuple[str, ...] = Option(str, "", repeats=True).checked("input", given.get("input", ()))
        self._progress = self.enter_context(ExitStack())

    def options(self, *groups: type[Options]) -> dict[str, Any]:
        """What the user gave of these groups."""
        return {name: self.given[name] for group in groups for name in group.declared() if name in self.given}

    def checked(self, *groups: type[Options]) -> dict[str, Any]:
        """The same, once each group has accepted it."""
        for group in groups:
            group.among(self.given)
        return self.options(*groups)

    def required(self, name: str) -> Any:
        if name not in self.given:
            raise InputError(f"{flag(name)} is required.")
        return self.given[name]

    @cached_property
    def spark(self) -> "SparkSession":
        from nbspark.spark.failures import explained
        from nbspark.spark.session import start

        properties, hive = self.settings.properties, bool({"table", "output_table"} & set(self.given))
        master = self.settings.master or properties.get("spark.master")
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(_warm_up)
            session = start(master, properties, self.settings.verbose, hive)
        if not str(session.conf.get("spark.master", "")).startswith("local["):  # a local JVM ends with us, sooner
            self.callback(session.stop)
        self.enter_context(explained())
        if sys.stderr.isatty() and not self.settings.verbose:
            self._progress.enter_context(progress_bar(session))
        return session

    def spark_for(self, *paths: str) -> "SparkSession | None":
        """A session only if these paths need one, or may do so because the cluster's file system is the default."""
        may_be_cluster = "PYSPARK_GATEWAY_PORT" in os.environ or self.settings.master
        return self.spark if may_be_cluster or any(map(is_remote, paths)) else None

    @property
    def has_input(self) -> bool:
        return bool(self.inputs) or "table" in self.given

    def corpus(self, labelled: bool = True, paths: Sequence[str] | None = None) -> "Corpus":
        settings, paths = InputSettings.among(self.given), self.inputs if paths is None else paths
        if not paths and not settings.table:
            raise InputError("Give an INPUT: files, folders or globs, or --table.")
        spark = self.spark
        from nbspark.spark.reading.inputs import read_corpus

        return read_corpus(spark, paths, settings, labelled=labelled)

    def check_output(self, output: OutputSettings) -> None:
        spark = self.spark
        from nbspark.spark.writing import check_output

        others = (self.given[name] for name in ("model", "table", "skip_bad_rows") if name in self.given)
        check_output(spark, output, [*self.inputs, *others])

    def finish(self, result: Any, show: Callable[[Any], None]) -> None:
        self._progress.close()
        if self.settings.json:
            print(json.dumps(result, allow_nan=False, default=str))
        else:
            show(result)


def _warm_up() -> None:
    """A second of loading that can pass while the JVM starts."""
    import scipy.optimize  # noqa: F401

    from nbspark.options.tokens import TokenSettings
    from nbspark.text.tokenizer import Tokenizer

    Tokenizer(TokenSettings()).tokenize("a")
