"""One run of a command: its options, its engine and its output."""

import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

lazy import pyarrow as pa

from nbspark.cli.terminal import progress_bar
from nbspark.errors import InputError, QualityError
from nbspark.options.base import TEXTS, Options, flag, option
from nbspark.spark.detection import PATH_OPTIONS, means_spark
lazy from nbspark.engine.local import LocalEngine
lazy from nbspark.engine.seam import Engine
lazy from nbspark.spark.compat import runs_here
lazy from nbspark.spark.engine import SparkEngine
lazy from nbspark.spark.failures import explained
lazy from nbspark.spark.session import session
lazy from nbspark.text.tokenizer import load_kernels

Show = Callable[[Any], None]


@dataclass(frozen=True)
class RunSettings(Options):
    json: bool = option(False, bool, "Print one JSON value and nothing else.")
    master: str | None = option(None, str, "Run on this Spark: local[N], a cluster's URL or sc://host.", metavar="URL")
    conf: tuple[str, ...] = option((), str, "A Spark property; may repeat.", repeats=True, metavar="KEY=VALUE")
    verbose: bool = option(False, bool, "Show Spark's log, and the traceback of an error.")

    @property
    def properties(self) -> dict[str, str]:
        if odd := [pair for pair in self.conf if "=" not in pair]:
            raise InputError(f"--conf takes KEY=VALUE, not {odd[0]!r}.")
        return dict(pair.split("=", 1) for pair in self.conf)


class Run(ExitStack):
    def __init__(self, given: dict[str, Any], arguments_are_paths: bool = True) -> None:
        """`given` holds only the options that the user gave, and the command's arguments under `input`."""
        super().__init__()
        self.given = given
        self.settings = RunSettings.among(given)
        self.inputs: tuple[str, ...] = TEXTS.checked("input", given.get("input", ()))
        self._input_paths = self.inputs if arguments_are_paths else ()
        self._progress = self.enter_context(ExitStack())

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.given:
                raise InputError(f"{flag(name)} is required.")

    def keywords(self) -> dict[str, Any]:
        """The options as keywords of the public function, with the engine to run on.

        This starts the engine. Commands ask before they import their function, so that numba loads while a JVM starts.
        """
        options = {name: value for name, value in self.given.items() if name not in (*RunSettings.declared(), "input")}
        return options | {"spark": self.engine}

    @cached_property
    def engine(self) -> Engine:
        paths = [path for name in PATH_OPTIONS for path in TEXTS.checked(name, self.given.get(name, ()))]
        engine = self._start_spark() if means_spark(self.given, [*self._input_paths, *paths]) else _start_local()
        if sys.stderr.isatty() and not self.settings.verbose:
            self._progress.enter_context(progress_bar(engine.progress))
        return engine

    def finish(self, result: Any, show: Show) -> None:
        self._progress.close()
        if self.settings.json:
            print(json.dumps(result, allow_nan=False, default=str))
        else:
            show(result)

    @contextmanager
    def showing_failed_figures(self, show: Show) -> Iterator[None]:
        """A missed quality gate still prints what was measured."""
        try:
            yield
        except QualityError as error:
            if error.figures:
                self.finish(error.figures, show)
            raise

    def _start_spark(self) -> Engine:
        properties = self.settings.properties
        needs_catalog = "table" in self.given or "output_table" in self.given
        master = self.settings.master or properties.get("spark.master")
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(lambda: load_kernels())  # the import, too, passes while the JVM starts
            spark = session(master, properties, hive=needs_catalog, verbose=self.settings.verbose)
        if not runs_here(spark):  # a local JVM ends with this process, which is quicker
            self.callback(spark.stop)
        self.enter_context(explained())
        return SparkEngine(spark)


def _start_local() -> Engine:
    # pyarrow imports pandas at its first conversion, which takes a third of a second, unless it finds none.
    hider = _PandasHider()
    sys.meta_path.insert(0, hider)
    pa.array([0])
    sys.meta_path.remove(hider)
    return LocalEngine()


class _PandasHider:
    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
