"""The steps of reading, in order: list the files, read each run of one format, join, filter."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from nbspark.errors import InputError
from nbspark.files.locations import is_connect, is_remote
from nbspark.inputs import delimited, folders, json_files, lines, sheets
from nbspark.inputs.bad_rows import set_aside
from nbspark.inputs.columns import check_columns, spilled_rows, stacked, standardized, with_typed_labels
from nbspark.inputs.formats import with_formats
from nbspark.inputs.listing import InputFile, list_files
from nbspark.inputs.parts import FilePlan, ReadOptions
from nbspark.options.base import refuse_unknown
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.spark.corpus import Corpus, header_key, printable
from nbspark.spark.failures import explained
from nbspark.spark.reading import columnar
from nbspark.spark.reading.catalog import filtered, read_table
from nbspark.spark.reading.scanning import scan_rows

PathName = str | os.PathLike[str]
_TYPED_FORMATS = {"csv", "tsv", "xlsx"}
_PLANNERS: dict[str, Callable[[InputFile, ReadOptions], FilePlan | None]] = {
    "csv": delimited.plan,
    "tsv": partial(delimited.plan, usual="\t"),
    "xlsx": sheets.plan,
    "lines": lines.plan_plain,
}


def read(spark: SparkSession, *paths: PathName | Iterable[PathName], **options: Any) -> DataFrame:
    """Read files, folders, globs or `table=` into a DataFrame of `text`, `label` (if any) and the other columns."""
    refuse_unknown(options, InputSettings)
    if not hasattr(spark, "createDataFrame"):
        raise InputError(f"The first argument must be a SparkSession, not {type(spark).__name__}.")
    names = [
        os.fspath(name) for given in paths for name in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    settings = InputSettings.among(options)
    return standardized(read_corpus(spark, names, settings, labelled=options.get("label_col") is not None))


@explained()
def read_corpus(spark: SparkSession, paths: Sequence[str], settings: InputSettings, *, labelled: bool) -> Corpus:
    """Every row and column of the input. Rows are parsed, and malformed ones met, when the frame is computed."""
    if bool(paths) == (settings.table is not None):
        raise InputError("Give input paths or --table, not both." if paths else "Give an input path or --table.")
    request = ReadOptions(settings, labelled)
    if settings.table is None:
        return _read_files(spark, paths, request)
    return _corpus(read_table(spark, settings.table), request)


def _read_files(spark: SparkSession, paths: Sequence[str], request: ReadOptions) -> Corpus:
    if is_connect(spark) and any(map(is_remote, paths)):
        return _corpus(columnar.read_unlisted(spark, paths, request), request)
    files = with_formats(list_files(spark, paths), request)
    frames: list[DataFrame] = []
    parts: list[FilePlan] = []
    for name, run in groupby(files, key=lambda file: file.format):
        if name in columnar.FORMATS:
            frames += columnar.read_files(spark, list(run), request)
        elif planned := plan(spark, list(run), request):
            frames.append(scan_rows(spark, planned, request))
            parts += planned
    if not frames:
        raise InputError(f"{printable(files[0].name)} is empty. Check the step that wrote it.")
    frame = stacked(frames)
    if request.settings.no_header and frame.columns == ["1"]:
        request = replace(request, settings=replace(request.settings, text_col=("1",)))
    if any(file.format in _TYPED_FORMATS for file in files):
        frame = with_typed_labels(frame, request.settings)
    corpus = _corpus(frame, request)
    report = request.settings.skip_bad_rows
    bad_rows = set_aside(spark, parts, report, paths) if report is not None and parts else 0
    return replace(corpus, notes=partial(_notes, corpus.frame, parts, bad_rows))


def plan(spark: SparkSession, files: Sequence[InputFile], request: ReadOptions) -> list[FilePlan]:
    """How to parse each file of one format. A file with nothing in it has no plan."""
    if files[0].format == "folders":
        return folders.plan(files, request)
    if header_key(request.settings.label_col) in map(header_key, files[0].partition):
        request = replace(request, labelled=False)  # the folders give the labels, so the files need not
    if files[0].format in ("json", "jsonl"):
        return json_files.plan_all(spark, files, request)
    if files[0].format == "fasttext":
        return lines.plan_fasttext(files, request)
    return [part for file in files if (part := _PLANNERS[file.format](file, request))]


def _corpus(frame: DataFrame, request: ReadOptions) -> Corpus:
    settings = request.settings
    if not settings.no_header:
        check_columns(frame.columns, request, "The input")
    return Corpus(filtered(frame, settings.where), ColumnSettings(settings.text_col, settings.label_col))


def _notes(frame: DataFrame, parts: Sequence[FilePlan], bad_rows: int) -> dict[str, Any]:
    notes = {"spilled_rows": spilled_rows(frame, {name for part in parts for name in part.spill}), "bad_rows": bad_rows}
    return {name: count for name, count in notes.items() if count}
