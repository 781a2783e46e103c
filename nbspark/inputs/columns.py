"""How a name that the user gives finds its column. Case and spacing do not matter, and dots lead into structs."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.errors import InputError, listed, printable

ColumnPath = tuple[str, ...]  # a column's own name, and then the names of the fields that lead into it


def header_key(name: str) -> str:
    """Names with the same key stand for the same column."""
    return "_".join(name.casefold().split())


def find_column(names: Sequence[str], wanted: str, flag: str, holder: str = "The input") -> int:
    """The position of the wanted column. `flag` and `holder` go into the message if there is not exactly one."""
    found = _positions(names, wanted)
    if not found:
        raise InputError(f"Column '{wanted}' not found. {holder} has: {listed(map(printable, names))}. Set {flag}.")
    if len(found) > 1:
        raise InputError(f"{holder} has {len(found)} columns named '{wanted}'. Rename all but one, or set {flag}.")
    return found[0]


def path_to(fields: Iterable[pa.Field], wanted: str) -> ColumnPath | None:
    """The way to a column, or to a nested field such as meta.label where no column has that very name."""
    fields = list(fields)
    names = [field.name for field in fields]
    if found := _positions(names, wanted):
        return (names[found[0]],)
    for dot in (at for at, character in enumerate(wanted) if character == "."):
        for outer in (fields[at] for at in _positions(names, wanted[:dot])):
            if pa.types.is_struct(outer.type) and (inner := path_to(outer.type, wanted[dot + 1 :])):
                return (outer.name, *inner)
    return None


def find_path(schema: pa.Schema, wanted: str, flag: str, holder: str = "The input") -> ColumnPath:
    """Like `path_to`, but a column that is absent or ambiguous is an error."""
    path = path_to(schema, wanted)
    if path is not None and len(path) > 1:
        return path
    names = schema.names if path else list(_dotted_names(schema))
    return (names[find_column(names, wanted, flag, holder)],)


def field_at(schema: pa.Schema, path: ColumnPath) -> pa.Field:
    field = schema.field(path[0])
    for name in path[1:]:
        field = field.type.field(name)
    return field


def values_of(batch: pa.RecordBatch, wanted: str) -> pa.Array:
    """The values of a column or nested field. They are all null if this batch lacks it."""
    path = path_to(batch.schema, wanted)
    if path is None:
        return pa.nulls(batch.num_rows)
    values = batch.column(path[0])
    for name in path[1:]:
        values = pc.struct_field(values, [values.type.get_field_index(name)])
    return values


def unique_names(names: Sequence[str], first: Collection[str] = ()) -> list[str]:
    """Give each repeated name a number. Names in `first` have the first claim to stay as they are."""
    unique = list(names)
    taken: set[str] = set()
    reserved = set(map(header_key, names))
    for at in sorted(range(len(names)), key=lambda at: names[at] not in first):
        if header_key(names[at]) in taken:
            numbered = (f"{names[at]}_{number}" for number in count(2))
            unique[at] = next(name for name in numbered if header_key(name) not in taken | reserved)
        taken.add(header_key(unique[at]))
    return unique


def already_in_input(names: Iterable[str]) -> InputError:
    """The error for an input that has columns which predictions would add."""
    return InputError(f"The input already has: {listed(names)}. Set --prefix, such as nb_.")


def _positions(names: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name == wanted]
    key = header_key(wanted)
    return exact or [at for at, name in enumerate(names) if header_key(name) == key]


def _dotted_names(fields: Iterable[pa.Field]) -> Iterable[str]:
    for field in fields:
        if pa.types.is_struct(field.type) and field.type.num_fields:
            yield from (f"{field.name}.{inner}" for inner in _dotted_names(field.type))
        else:
            yield field.name
