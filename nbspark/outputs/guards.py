"""Check an output before the long work, and write it after."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from nbspark.errors import InputError
from nbspark.files.globs import expand
from nbspark.files.locations import LocalPath, Location, canonical, is_connect, is_remote, locate
from nbspark.options.outputs import OutputSettings
from nbspark.outputs.formats import format_of
from nbspark.outputs.staging import staged_files
from nbspark.spark.failures import explained
from nbspark.spark.tables import check_table, staged_table

Summary = TypeVar("Summary")


@explained()
def check_output(
    spark: SparkSession, settings: OutputSettings, protected: Sequence[str], *, flag: str = "--output"
) -> None:
    """`protected` holds what the run reads: the inputs' paths or globs, the input table and the model's folder."""
    if settings.output_table is not None:
        return check_table(spark, settings.output_table, settings.overwrite, protected)
    target = _target(spark, settings)
    format_of(settings)
    for path in protected:
        if not (is_connect(spark) and is_remote(path)) and any(_overlap(target, one) for one in _meant(spark, path)):
            raise InputError(f"{flag} {settings.output} overlaps {path}, which this run reads. Choose another path.")
    _check_replaceable(target, settings.overwrite, flag)
    if isinstance(target, LocalPath):
        _check_writable(target, flag)


@explained()
def write(
    frame: DataFrame, settings: OutputSettings, summarize: Callable[[DataFrame], Summary] | None = None
) -> Summary | None:
    """Compute `frame` in a single action, call `summarize` on the staged rows, then publish them."""
    check_output(frame.sparkSession, settings, ())
    if settings.output_table is not None:
        stage = staged_table(frame, settings.output_table)
    else:
        target = _target(frame.sparkSession, settings)
        _check_not_scanned(frame, target)
        stage = staged_files(frame, target, settings)
    with stage as read_back:
        return summarize(read_back()) if summarize else None


def _target(spark: SparkSession, settings: OutputSettings) -> Location:
    if settings.output is None:
        raise InputError("Say where to write, with --output or --output-table.")
    target = locate(settings.output, spark)
    return LocalPath(target.path.resolve()) if isinstance(target, LocalPath) else target


def _meant(spark: SparkSession, path: str) -> list[Location]:
    return expand(path, spark) or [locate(path, spark)]


def _overlap(target: Location, other: Location) -> bool:
    other_uri = LocalPath(other.path.resolve()).uri if isinstance(other, LocalPath) else other.uri
    first, second = (uri.rstrip("/") + "/" for uri in (target.uri, other_uri))
    return first.startswith(second) or second.startswith(first)


def _check_not_scanned(frame: DataFrame, target: Location) -> None:
    """Only the plan knows where the files of an input table or view lie."""
    folder = canonical(target.uri) + "/"
    if target.is_folder() and any(canonical(unquote(uri)).startswith(folder) for uri in frame.inputFiles()):
        raise InputError(f"--output {target} holds files that this run reads. Choose another path.")


def _check_replaceable(target: Location, overwrite: bool, flag: str) -> None:
    if not target.exists():
        return
    if not (target.is_file() or target.is_folder()):
        raise InputError(f"{flag} {target} is a pipe or a device. Give the path of a file.")
    for entry in target.entries():  # a slip such as `--output . --overwrite` must not delete a person's files
        if not entry.name.startswith(("part-", ".part-", "_", "._", ".DS_Store")):
            raise InputError(
                f"{flag} {target} is a folder of other files, such as {entry.name!r}. Choose another path."
            )
    if not overwrite:
        raise InputError(f"{target} already exists. Set --overwrite to replace it, or choose another {flag}.")


def _check_writable(target: LocalPath, flag: str) -> None:
    folder = next(parent for parent in target.path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {target}: {folder} is not a writable folder. Choose another {flag}.")
