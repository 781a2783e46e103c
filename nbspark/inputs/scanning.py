"""What a worker makes of its share of the files. These steps are the same on both engines, for any storage."""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.inputs import json_records
from nbspark.inputs.columns import header_key
from nbspark.inputs.corpus import BAD_ROWS, numbered_rows
from nbspark.inputs.formats import READERS
from nbspark.inputs.headers import UNNAMED_AT_END
from nbspark.inputs.layout import Layout
from nbspark.inputs.schemas import own_names, with_shared_types
from nbspark.inputs.sources import BATCH_BYTES, BadRow, Parsed, ReadOptions, Source, strings
from nbspark.inputs.widening import conform

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Iterable[Source]], Batches]

ORIGIN = "\0origin"  # a column name that no input has
SURVEYS = pa.schema({"file": pa.string(), "schema": pa.binary()})
COUNTS = pa.schema({"count": pa.int64()})


def documents(request: ReadOptions, layout: Layout, origin: bool, sources: Iterable[Source]) -> Batches:
    batches = (
        batch
        for source in sources
        for batch in _good_rows(READERS[source.format].read(source, request, None), source, request, origin)
    )
    for batch in _joined(batches):
        yield layout.documents_of(batch, batch.column(ORIGIN) if origin else None)


def rows(
    request: ReadOptions, surveys: Callable[[], Mapping], full: pa.Schema, wanted: pa.Schema, sources: Iterable[Source]
) -> Batches:
    """The `wanted` columns, which are some of the `full` schema and perhaps ORIGIN. `surveys` has each file's own."""

    def rows_of(source: Source) -> Batches:
        if (own := surveys().get(source.name)) is not None:
            parsed = READERS[source.format].read(source, request, with_shared_types(own, full, request.settings))
            yield from _good_rows(parsed, source, request, ORIGIN in wanted.names)

    return (conform(batch, wanted) for batch in _joined(batch for source in sources for batch in rows_of(source)))


def json_lines(request: ReadOptions, layout: Layout, reserved: Collection[str], sources: Iterable[Source]) -> Batches:
    for source in sources:
        for batch in _good_rows(json_records.read_lines(source, request, reserved), source, request):
            lines = json_records.with_keys(batch[json_records.RECORD], source.constants)
            yield pa.RecordBatch.from_pydict({"record": lines, "text": layout.text_of(batch)})


def bad_rows(request: ReadOptions, sources: Iterable[Source]) -> Batches:
    def found() -> Batches:
        for source in sources:
            for bad in READERS[source.format].read(source, request, None):
                if isinstance(bad, BadRow):
                    columns = [strings([source.name]), [bad.line], [bad.problem], strings([bad.text])]
                    yield pa.record_batch(columns, schema=BAD_ROWS)

    return _joined(found())


def surveys(request: ReadOptions, sources: Iterable[Source]) -> Batches:
    """The pickles only travel from the workers of one job to its driver."""
    for source in sources:
        schema = pickle.dumps(survey(request, source))
        yield pa.record_batch([strings([source.name]), pa.array([schema])], schema=SURVEYS)


def survey(request: ReadOptions, source: Source) -> pa.Schema | None:
    reader = READERS[source.format]
    return (reader.survey or reader.peek)(source, request)


def spilled_rows(request: ReadOptions, sources: Iterable[Source]) -> Batches:
    """How many rows have text in the unnamed columns at the end of a header, where a stray delimiter pushed it."""
    count = 0
    for source in sources:
        reader = READERS[source.format]
        schema = reader.peek(source, request)
        if unnamed := unnamed_columns(schema):
            for batch in _good_rows(reader.read(source, request, schema), source, request):
                spilled = pc.binary_join_element_wise(*(batch.column(name) for name in unnamed), "")
                count += pc.sum(pc.not_equal(pc.utf8_trim_whitespace(spilled), "")).as_py()
    yield pa.record_batch([[count]], schema=COUNTS)


def unnamed_columns(schema: pa.Schema | None) -> list[str]:
    count = int((schema.metadata or {}).get(UNNAMED_AT_END, 0)) if schema else 0
    return schema.names[-count:] if schema and count else []


def _good_rows(parsed: Parsed, source: Source, request: ReadOptions, origin: bool = False) -> Batches:
    """A file's batches, with the columns that its path gives. A bad row stops the job, unless those are skipped."""
    before = 0
    for batch in parsed:
        if isinstance(batch, BadRow):
            if request.settings.skip_bad_rows is None:
                raise batch.refusal(source.name)
        elif batch.num_rows:
            yield _with_constants(batch, source, request, before if origin else None)
            before += batch.num_rows


def _with_constants(batch: pa.RecordBatch, source: Source, request: ReadOptions, before: int | None) -> pa.RecordBatch:
    """`before` is the number of earlier rows in the file, if the origin is wanted."""
    if not source.constants and before is None:
        return batch
    columns = dict(zip(own_names(batch.schema.names, request.settings), batch.columns, strict=True))
    taken = set(map(header_key, columns))
    for name, value in source.constants.items():
        if header_key(name) not in taken:
            columns[name] = strings([value] * batch.num_rows)
    if before is not None:
        is_document = source.format == "folders"
        columns[ORIGIN] = (
            strings([source.name]) if is_document else numbered_rows(f"{source.name}, row ", before, batch.num_rows)
        )
    return pa.record_batch(list(columns.values()), names=list(columns))


def _joined(batches: Batches) -> Batches:
    """Small batches with the same columns are joined, because every later step has a fixed cost for each."""
    for _, alike in groupby(batches, key=lambda batch: batch.schema):
        waiting, size = [], 0
        for batch in alike:
            waiting.append(batch)
            size += batch.get_total_buffer_size()
            if size >= BATCH_BYTES // 4:
                yield from _concatenate(waiting)
                waiting, size = [], 0
        yield from _concatenate(waiting)


def _concatenate(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    return pa.Table.from_batches(batches).combine_chunks().to_batches() if len(batches) > 1 else batches
