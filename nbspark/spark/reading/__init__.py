"""Reading on Spark: files anywhere, catalog tables and --where, as a corpus or as a DataFrame."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession

from nbspark.engine.seam import Dataset, Engine
from nbspark.errors import InputError
from nbspark.files.locations import is_remote
from nbspark.inputs.columns import find_path, path_to, unique_names
from nbspark.inputs.corpus import Corpus
from nbspark.inputs.layout import Layout
from nbspark.inputs.sources import ReadOptions
from nbspark.options.base import refuse_unknown
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.spark.compat import arrow_function, is_connect
from nbspark.spark.corpus import MATCHING_KEYS, FilesBehind, FrameCorpus, arrow_schema, column, text_column
from nbspark.spark.engine import SparkEngine
from nbspark.spark.failures import explained
from nbspark.spark.frames import with_spark_types
from nbspark.spark.reading import unlisted
from nbspark.spark.reading.catalog import filtered, read_table
from nbspark.spark.reading.files import SparkFileCorpus
from nbspark.spark.reading.filtering import FilteredCorpus
lazy from nbspark.spark.writing import write_bad_rows

PathName = str | os.PathLike[str]


@explained()
def read_corpus(engine: SparkEngine, paths: Sequence[str], settings: InputSettings, *, labelled: bool) -> Corpus:
    if paths and settings.table is not None:
        raise InputError("Give input paths or --table, not both.")
    request = ReadOptions(settings, labelled)
    if settings.table is not None:
        frame = read_table(engine.spark, settings.table)
    elif is_connect(engine.spark) and any(map(is_remote, paths)):
        frame = unlisted.load(engine.spark, paths, request)
    else:
        files = SparkFileCorpus.at(engine, paths, request)
        return files if settings.where is None else FilteredCorpus(files, settings.where)
    if settings.label_from:
        raise InputError("--label-from needs files that nbspark can list, and not a table. Set --label-col.")
    for name, flag in settings.flags(labelled).items():
        find_path(arrow_schema(frame), name, flag)
    columns = ColumnSettings.among(vars(settings))
    return FrameCorpus(engine, filtered(frame, settings.where), columns, "exact" if settings.exact_labels else None)


@explained()
def read(spark: SparkSession, *paths: PathName | Iterable[PathName], **options: Any) -> DataFrame:
    """Read files, folders, globs or `table=` into a DataFrame of `text`, `label` (if any) and the other columns."""
    refuse_unknown(options, InputSettings)
    groups = ([given] if isinstance(given, str | os.PathLike) else given for given in paths)
    names = [os.fspath(name) for group in groups for name in group]
    settings = InputSettings.among(options)
    if settings.weight_col is not None:
        raise InputError("read keeps every column, and weighs nothing. Give weight_col to train or evaluate.")
    corpus = read_corpus(SparkEngine(spark), names, settings, labelled=options.get("label_col") is not None)
    if isinstance(corpus, FrameCorpus):
        return _standardized(corpus.frame, corpus.layout)
    if settings.skip_bad_rows is not None:  # now, because a lazy frame may be computed never or twice
        write_bad_rows(corpus, settings.skip_bad_rows, [])
    files = cast(SparkFileCorpus, corpus.corpus if isinstance(corpus, FilteredCorpus) else corpus)
    frame = filtered(files.frame(files.schema, in_order=True), settings.where)
    frame = _standardized(frame, corpus.layout)
    return FilesBehind(partial(_files_behind, files), partial(_rows_behind, files, frame.columns)).attach(frame)


def _standardized(frame: DataFrame, layout: Layout) -> DataFrame:
    """The frame with its text as `text` and its label as `label`. Other columns of those names get a number."""
    schema, columns = arrow_schema(frame), layout.columns
    texts = [find_path(schema, name, "--text-col") for name in columns.text_col]
    standard = {"text": text_column(frame, columns) if len(texts) > 1 else column(*texts[0])}
    # A top-level column that is the text or the label is renamed where it stands. Anything else is added at the end.
    replaces = {texts[0][0]: "text"} if len(texts) == 1 and len(texts[0]) == 1 else {}
    if (label := path_to(schema, columns.label_col)) and label not in texts:
        standard["label"] = column(*label) if columns.label_sep is None else _split(column(*label), layout)
        replaces |= {label[0]: "label"} if len(label) == 1 else {}
    metadata = {MATCHING_KEYS[layout.matching]: True} if layout.matching in MATCHING_KEYS else {}
    named = {name: one.alias(name, metadata=metadata if name == "label" else {}) for name, one in standard.items()}
    others = [name for name in frame.columns if name not in replaces]
    renamed = dict(zip(others, unique_names([*standard, *others])[len(standard) :], strict=True))
    in_place = [
        named.pop(replaces[one]) if one in replaces else column(one).alias(renamed[one]) for one in frame.columns
    ]
    return frame.select(*in_place, *named.values())


def _split(labels: Column, layout: Layout) -> Column:
    """The lists that `label_sep` makes of the labels."""
    columns = ColumnSettings(label_sep=layout.columns.label_sep)
    of_labels = replace(layout, columns=columns, schema=pa.schema({"text": pa.string(), "label": pa.string()}))

    def split(values: pa.Array) -> pa.Array:
        return of_labels.spelled_labels(pa.record_batch([values], ["label"]))

    return arrow_function(split, "array<string>")(labels)


def _rows_behind(files: SparkFileCorpus, names: list[str]) -> Dataset | None:
    """The frame's rows, read straight from the files. None if they are remote, or if `read` did more than rename."""
    settings = files.request.settings
    if settings.where or settings.label_sep or files.is_remote or len(names) != len(files.schema):
        return None
    return with_spark_types(files.with_clean_labels(files.some_rows(files.schema, files.sources, apart=False)), names)


def _files_behind(files: SparkFileCorpus, engine: Engine, columns: ColumnSettings) -> Corpus | None:
    """The corpus of the files, if it has just the documents that these columns pick from the frame read from them."""
    settings = files.request.settings
    if (columns.text_col, columns.label_col) != (("text",), "label"):
        return None
    settings = replace(settings, weight_col=columns.weight_col, label_sep=settings.label_sep or columns.label_sep)
    request = ReadOptions(settings, labelled=True)
    for source in files.sources:
        own = files.surveys.get(source.name)
        if own is not None and not all(path_to(own, name) for name in request.required(source)):
            return None
    labelled = SparkFileCorpus(engine, files.sources, request, files.listing)
    return labelled if settings.where is None else FilteredCorpus(labelled, settings.where)
