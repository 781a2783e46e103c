"""Parse files on the executors, each file from start to end in one task, in bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from io import BufferedReader
from itertools import groupby

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from nbspark.errors import InputError
from nbspark.files.locations import is_remote
from nbspark.inputs.decoding import explained_for, unpacked
from nbspark.inputs.parts import BATCH_SIZE, BadRow, FilePlan, ReadOptions, shown, strings
from nbspark.spark.corpus import header_key, printable
from nbspark.spark.reading.fetching import pieces_of, spooled

Work = Callable[[FilePlan, BufferedReader], Iterator[pa.Table]]

_TASK_BYTES = 1 << 25
_BYTES_PER_OPEN = 1 << 13  # what opening a file costs, in bytes parsed


def scan_rows(spark: SparkSession, parts: Sequence[FilePlan], request: ReadOptions) -> DataFrame:
    """The rows of all the files, whose columns are matched by name."""
    fields: dict[str, pa.Field] = {}
    for part in parts:
        for field in [*part.schema, *(pa.field(name, pa.string()) for name in part.constants)]:
            fields.setdefault(header_key(field.name), field)
    schema = pa.schema(fields.values())
    return scan(spark, parts, partial(_rows, schema, request.settings.skip_bad_rows is not None), schema)


def scan(spark: SparkSession, parts: Sequence[FilePlan], work: Work, schema: pa.Schema) -> DataFrame:
    """What `work` makes of each file, in the files' order."""
    frames = []
    for is_fetched, run in groupby(parts, key=_is_fetched):
        tasks = _tasks(run)
        if is_fetched:
            files = [part for task in tasks for part in task]
            source, opened = pieces_of(spark, files, len(tasks)), partial(spooled, files)
        else:
            source, opened = spark.range(len(tasks), numPartitions=len(tasks)), partial(_on_disk, tasks)
        frames.append(source.mapInArrow(partial(_worked, opened, work), from_arrow_schema(schema)))
    return reduce(lambda above, below: above.union(below), frames)


def refusal(path: str, bad: BadRow) -> InputError:
    return InputError(
        f"Line {bad.line} of {printable(path)} {bad.problem}: {shown(bad.text)}. "
        f"{bad.remedy}, or go on without such rows with --skip-bad-rows PATH."
    )


def _is_fetched(part: FilePlan) -> bool:
    return is_remote(part.name) and part.size > 0  # Spark yields nothing for an empty file


def _tasks(parts: Iterable[FilePlan]) -> list[list[FilePlan]]:
    tasks: list[list[FilePlan]] = []
    room = 0
    for part in parts:
        if room <= part.size:
            tasks.append([])
            room = _TASK_BYTES
        tasks[-1].append(part)
        room -= part.size + _BYTES_PER_OPEN
    return tasks


def _on_disk(tasks: Sequence[Sequence[FilePlan]], numbers: Iterable[pa.RecordBatch]) -> Iterator[tuple[FilePlan, str]]:
    """Spark too expects each executor to see a local file under the same path."""
    for batch in numbers:
        for number in batch.column(0).to_pylist():
            for part in tasks[number]:
                yield part, os.devnull if is_remote(part.name) else part.name


def _worked(
    opened: Callable[[Iterable[pa.RecordBatch]], Iterator[tuple[FilePlan, str]]],
    work: Work,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Small tables are joined, because each batch has a fixed cost in the JVM."""
    waiting: list[pa.Table] = []
    size = 0
    for part, path in opened(batches):
        with explained_for(part.name), open(path, "rb") as stream:
            for table in work(part, unpacked(stream)):
                waiting.append(table)
                size += table.get_total_buffer_size()
                if size > BATCH_SIZE // 4:
                    yield from _joined(waiting)
                    waiting, size = [], 0
    if waiting:
        yield from _joined(waiting)


def _joined(tables: Sequence[pa.Table]) -> list[pa.RecordBatch]:
    return [batch for batch in pa.concat_tables(tables).combine_chunks().to_batches() if batch.num_rows]


def _rows(schema: pa.Schema, skips_bad_rows: bool, part: FilePlan, stream: BufferedReader) -> Iterator[pa.Table]:
    for found in part.parse(stream):
        if not isinstance(found, BadRow):
            yield _aligned(found, part, schema)
        elif not skips_bad_rows:
            raise refusal(part.name, found)


def _aligned(columns: Sequence[pa.Array], part: FilePlan, schema: pa.Schema) -> pa.Table:
    length = len(columns[0])
    named = {header_key(name): strings([value] * length) for name, value in part.constants.items()}
    named |= zip(map(header_key, part.schema.names), columns, strict=True)
    arrays = [named.get(header_key(field.name), pa.nulls(length, field.type)) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)
