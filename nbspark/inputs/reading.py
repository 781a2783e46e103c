"""Files as a corpus. The driver lists them and looks at their tops, and the workers read them."""

import pickle
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import pyarrow as pa

from nbspark.engine.seam import Dataset, Engine, Split
from nbspark.errors import EmptyInputError, InputError, printable
from nbspark.files.locations import Location, is_remote
from nbspark.inputs import scanning
from nbspark.inputs.columnar import unlabelled_number
from nbspark.inputs.columns import already_in_input
from nbspark.inputs.compression import access_explained
from nbspark.inputs.corpus import BAD_ROWS, Corpus
from nbspark.inputs.folders import sources_of
from nbspark.inputs.formats import COLUMNAR_FORMATS, HAND_TYPED_FORMATS, JSON_FORMATS, READERS, look_at_each
from nbspark.inputs.json_syntax import is_json_lines
from nbspark.inputs.layout import Layout
from nbspark.inputs.listing import Listing
from nbspark.inputs.schemas import full_schema, path_schema, wanted_schema
from nbspark.inputs.sources import SPLIT_BYTES, ReadOptions, Source
from nbspark.options.inputs import ColumnSettings, InputSettings

MIN_SPLIT_BYTES = 2**22
_BYTES_PER_OPEN = 2**15  # what opening a file costs, in bytes parsed
_MAX_SURVEYED_HERE = 2**24  # bytes, below which a job costs more than it saves
_SURVEYED_IN_FULL = (*JSON_FORMATS, "fasttext")


def read_files(engine: Engine, paths: Sequence[str], settings: InputSettings, *, labelled: bool) -> FileCorpus:
    """The files, folders and globs of `paths`, which the engine's workers must be able to open."""
    if settings.table is not None or settings.where is not None:
        raise InputError("--table and --where need Spark. Set --master, or pass spark=nbspark.session().")
    return FileCorpus.at(engine, paths, ReadOptions(settings, labelled))


class FileCorpus(Corpus):
    def __init__(self, engine: Engine, sources: Sequence[Source], request: ReadOptions, listing: Listing) -> None:
        self.sources = sources
        self.request = request
        self.listing = listing
        self.peeked = self._peek()
        if request.settings.no_header and all(schema.names == ["1"] for _, schema in self.peeked):
            self.request = replace(request, settings=replace(request.settings, text_col=("1",)))
        self.from_paths = path_schema(sources, request.settings)
        super().__init__(engine, self._layout())

    @classmethod
    def at(cls, engine: Engine, paths: Sequence[str], request: ReadOptions) -> Self:
        if not paths:
            raise InputError("Give an input path or --table.")
        with access_explained(", ".join(paths)):
            listing = Listing.of(paths, engine.locate)
        return cls(engine, sources_of(listing, request), request, listing)

    @property
    def files(self) -> list[Location]:  # type: ignore[override]
        return [file.location for files in self.listing.files for file in files]

    @property
    def shards(self) -> list[str] | None:
        if any(source.format == "folders" for source in self.sources):
            return None
        return [group[0].name for group in self._groups(self.sources, in_order=True, in_parts=True)]

    @cached_property
    def surveys(self) -> dict[str, pa.Schema]:
        """All the columns of each file that is not empty. For JSON and fastText this costs a pass over the file."""
        needing_a_pass = [source for source in self.sources if source.format in _SURVEYED_IN_FULL]
        found: dict[str, pa.Schema | None] = {}
        if sum(source.size for source in needing_a_pass) > _MAX_SURVEYED_HERE:
            surveyed = self._scan(
                partial(scanning.surveys, self.request), scanning.SURVEYS, needing_a_pass, in_parts=False
            )
            pairs = (row.values() for batch in surveyed.collect() for row in batch.to_pylist())
            found = {name: pickle.loads(schema) for name, schema in pairs}
        found |= {source.name: schema for source, schema in self.peeked if READERS[source.format].survey is None}
        others = [source for source in self.sources if source.name not in found]
        schemas = look_at_each(partial(scanning.survey, self.request), others)
        found |= {source.name: schema for source, schema in zip(others, schemas, strict=True)}
        return {name: schema for name, schema in found.items() if schema is not None}

    @cached_property
    def schema(self) -> pa.Schema:
        """Of `rows`."""
        surveyed = [(source, self.surveys[source.name]) for source in self.sources if source.name in self.surveys]
        return full_schema(surveyed, self.from_paths, self.request.settings)

    def documents(self, origin: bool = False) -> Dataset:
        work = partial(scanning.documents, self.request, self.layout, origin)
        return self._scan(work, self.layout.document_schema(origin), self.sources, in_parts=not origin)

    def rows(self) -> Dataset:
        return self._scan(self._rows_work(self.schema), self.schema, self.sources, in_order=True)

    def json_lines(self, reserved: Collection[str] = ()) -> Dataset | None:
        if any(source.format not in JSON_FORMATS for source in self.sources):
            return None
        if not all(look_at_each(partial(is_json_lines, request=self.request), self._may_be_arrays())):
            return None
        if taken := [name for name in reserved if name in self.from_paths.names]:
            raise already_in_input(taken)
        schema = pa.schema({"record": pa.string(), "text": self.layout.text_type})
        work = partial(scanning.json_lines, self.request, self.layout, tuple(reserved))
        return self._scan(work, schema, self.sources, in_order=True)

    def bad_rows(self) -> Dataset:
        sources = [source for source in self.sources if source.format not in COLUMNAR_FORMATS]
        return self._scan(partial(scanning.bad_rows, self.request), BAD_ROWS, sources, in_parts=False)

    def notes(self) -> dict[str, int]:
        notes = {"spilled_rows": self._count_spilled_rows(), "skipped_files": len(self.listing.skipped)}
        return {name: count for name, count in notes.items() if count}

    def _peek(self) -> list[tuple[Source, pa.Schema]]:
        """The columns of the files that are not empty.

        Workers check each text file as they open it. So of remote ones, which are slow to reach from here, only the
        first of each format is looked at.
        """

        def peek(source: Source) -> pa.Schema | None:
            return READERS[source.format].peek(source, self.request)

        columnar = [source for source in self.sources if source.format in COLUMNAR_FORMATS]
        footers = dict(zip((source.name for source in columnar), look_at_each(peek, columnar), strict=True))
        peeked: list[tuple[Source, pa.Schema]] = []
        formats = set()
        for source in self.sources:
            is_like_earlier = source.format in formats and (is_remote(source.name) or source.format == "folders")
            schema = footers.get(source.name) or (None if is_like_earlier else peek(source))
            if schema is not None:
                peeked.append((source, schema))
                formats.add(source.format)
        if not peeked:
            raise EmptyInputError(f"{printable(self.sources[0].name)} is empty. Check the step that wrote it.")
        return peeked

    def _layout(self) -> Layout:
        settings = self.request.settings
        schemas = list(dict.fromkeys(schema.remove_metadata() for _, schema in self.peeked))
        is_hand_typed = any(source.format in HAND_TYPED_FORMATS for source, _ in self.peeked)
        matching = "exact" if settings.exact_labels else "folded" if is_hand_typed else "plain"
        numbers = (unlabelled_number(schema, settings.label_col) for _, schema in self.peeked if schema.metadata)
        schema = wanted_schema(schemas, self.from_paths, settings, self.request.labelled)
        columns = ColumnSettings.among(vars(settings))
        return Layout(columns, schema, matching, is_hand_typed, next(filter(None, numbers), None))

    def _may_be_arrays(self) -> list[Source]:
        """Of remote files, those that are named as JSON Lines are taken at their word."""
        return [one for one in self.sources if not (is_remote(one.name) and "jsonl" in one.name.rpartition("/")[2])]

    def _count_spilled_rows(self) -> int:
        """This costs a pass over the input, but only where a header ends in unnamed columns."""
        if not any(scanning.unnamed_columns(schema) for _, schema in self.peeked):
            return 0
        sources = [source for source in self.sources if source.format in HAND_TYPED_FORMATS]
        counts = self._scan(partial(scanning.spilled_rows, self.request), scanning.COUNTS, sources).collect()
        return sum(count for batch in counts for count in batch.column(0).to_pylist())

    def _rows_work(self, schema: pa.Schema) -> scanning.Work:
        return partial(scanning.rows, self.request, self.engine.share(self.surveys), self.schema, schema)

    def _scan(
        self,
        work: scanning.Work,
        schema: pa.Schema,
        sources: Sequence[Source],
        *,
        in_order: bool = False,
        in_parts: bool = True,
    ) -> Dataset:
        """`in_order` keeps the files in order and apart. `in_parts` lets several workers share a large file."""
        groups = self._groups(sources, in_order=in_order, in_parts=in_parts)
        return self.engine.scan([Split(partial(work, group), sum(map(_cost, group))) for group in groups], schema)

    def _groups(self, sources: Sequence[Source], *, in_order: bool, in_parts: bool) -> list[list[Source]]:
        """The files and parts of files that each split reads. There are a few splits for each worker."""
        size = sum(map(_cost, sources)) // (4 * self.engine.parallelism)
        size = min(max(size, MIN_SPLIT_BYTES), 2 * SPLIT_BYTES)
        groups: list[list[Source]] = []
        room = 0
        for source in sources:
            for part in self._parts(source, size) if in_parts else [source]:
                if room < _cost(part) or (in_order and source.format != "folders"):
                    groups.append([])
                    room = size
                groups[-1].append(part)
                room -= _cost(part)
        return groups

    def _parts(self, source: Source, size: int) -> list[Source]:
        find_parts = READERS[source.format].parts
        parts = find_parts(source, self.request, size) if find_parts and source.size > 2 * size else []
        return [replace(source, part=part, size=source.size // len(parts)) for part in parts] or [source]


def _cost(source: Source) -> int:
    return source.size + _BYTES_PER_OPEN
