"""The columns of a corpus, from those of its files and of their paths."""

import datetime
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa

from nbspark.inputs.columns import field_at, header_key, path_to, unique_names
from nbspark.inputs.formats import COLUMNAR_FORMATS, JSON_FORMATS
from nbspark.inputs.json_types import storable
from nbspark.inputs.sources import Source
from nbspark.inputs.widening import FITS_DOUBLE, common_schema, plain_type, with_label_lists
from nbspark.options.inputs import InputSettings


def path_schema(sources: Sequence[Source], settings: InputSettings) -> pa.Schema:
    """The columns that paths give. Beside columnar files they are numbers or dates, where nothing is lost by that."""
    values: dict[str, set[str | None]] = {}
    for source in sources:
        for name, value in source.constants.items():
            values.setdefault(name, set()).add(value)
    has_types = all(source.format in COLUMNAR_FORMATS for source in sources)
    label_from_name = settings.label_col if settings.label_from else None
    return pa.schema(
        (name, _type_of_folders(found - {None}) if has_types and name != label_from_name else pa.string())
        for name, found in values.items()
    )


def own_names(names: Sequence[str], settings: InputSettings) -> list[str]:
    """With --label-from, a column of the file's own that has the label's name gets a number."""
    return unique_names([settings.label_col, *names])[1:] if settings.label_from else list(names)


def wanted_schema(
    schemas: Iterable[pa.Schema], from_paths: pa.Schema, settings: InputSettings, labelled: bool
) -> pa.Schema:
    """Only the text, label and weight, each named by its dotted path. Other columns cannot stand in the way."""
    fields = []
    for schema in (*(_renamed(schema, settings) for schema in schemas), from_paths):
        for path in filter(None, (path_to(schema, name) for name in settings.flags(labelled))):
            fields.append(pa.field(".".join(path), plain_type(field_at(schema, path).type), metadata=FITS_DOUBLE))
    return common_schema(pa.schema([field]) for field in with_label_lists(fields, settings.label_col))


def full_schema(
    surveyed: Sequence[tuple[Source, pa.Schema]], from_paths: pa.Schema, settings: InputSettings
) -> pa.Schema:
    """Every column, in the order first met. JSON values that disagree in shape become text, and others are refused."""
    json_schemas = [_renamed(schema, settings) for source, schema in surveyed if source.format in JSON_FORMATS]
    others = [_renamed(schema, settings) for source, schema in surveyed if source.format not in JSON_FORMATS]
    # Columns of the null type fix the order and leave the types open.
    only_names = [pa.schema((name, pa.null()) for name in own_names(schema.names, settings)) for _, schema in surveyed]
    common = common_schema([*only_names, _json_schema(json_schemas, others, settings), *others, from_paths])
    return pa.schema(map(_without_metadata, common))


def _json_schema(schemas: Iterable[pa.Schema], others: Sequence[pa.Schema], settings: InputSettings) -> pa.Schema:
    """A key that is always null takes its type from the files of other formats, if they have it."""
    fields = with_label_lists([field for schema in schemas for field in schema], settings.label_col)
    common = common_schema((pa.schema([field]) for field in fields), mixed_as_text=True)
    elsewhere = {header_key(name) for schema in others for name in schema.names}
    return pa.schema(storable(one) for one in common if one.type != pa.null() or header_key(one.name) not in elsewhere)


def with_shared_types(own: pa.Schema, full: pa.Schema, settings: InputSettings) -> pa.Schema:
    """A file's schema, with the type that each of its columns has in the corpus."""
    shared = {header_key(field.name): field.type for field in full}
    kinds = [shared[header_key(name)] for name in own_names(own.names, settings)]
    return pa.schema(zip(own.names, kinds, strict=True), own.metadata)


def _renamed(schema: pa.Schema, settings: InputSettings) -> pa.Schema:
    return pa.schema(map(pa.Field.with_name, schema, own_names(schema.names, settings), strict=True))


def _without_metadata(field: pa.Field) -> pa.Field:
    kind = field.type
    if pa.types.is_list(kind):
        kind = pa.list_(_without_metadata(kind.value_field))
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_without_metadata, kind))
    return pa.field(field.name, kind, field.nullable)


def _type_of_folders(values: set) -> pa.DataType:
    """A type fits if each value is spelled as that type spells it, so that month=01 stays text."""
    with suppress(ValueError):
        if values and all(str(int(value)) == value and abs(int(value)) < 2**63 for value in values):
            return pa.int32() if all(abs(int(value)) < 2**31 for value in values) else pa.int64()
    with suppress(ValueError):
        if values and all(str(float(value)) == value for value in values):
            return pa.float64()
    with suppress(ValueError):
        if values and all(str(datetime.date.fromisoformat(value)) == value for value in values):
            return pa.date32()
    return pa.string()
