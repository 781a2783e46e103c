"""Rows as the lines of a CSV, TSV or JSON Lines file."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.outputs.escaping import Escaper
from nbspark.outputs.values import TEXT, as_text, concatenate, is_number, json_members
from nbspark.text.strings import offsets_of

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_QUOTERS = {name: Escaper({ord('"'): b'""'}, f'"\r\n{mark}'.encode()) for name, mark in _DELIMITERS.items()}
# A spreadsheet may run a cell that starts so as a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"^[=+\-@\t\r\n＝＋－＠]"
_HARMLESS = r"^[+-]([0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?)?$"
_JSON_SPACE = " \t\r\n"


def header(names: Sequence[str], format_name: str) -> bytes:
    if format_name == "jsonl":
        return b""
    cells = _cells(pa.array(names, TEXT), format_name)
    return (_DELIMITERS[format_name].join(cells.to_pylist()) + "\n").encode()


def lines(batch: pa.RecordBatch, format_name: str, has_records: bool = False) -> pa.Buffer:
    """The rows, each with its line end. With `has_records`, the first column holds JSON objects for the rest to join."""
    if not batch.num_rows:
        return pa.py_buffer(b"")
    if has_records:
        rows = _extended_records(batch)
    elif format_name == "jsonl":
        rows = concatenate("{", *json_members(batch.schema.names, batch.columns), "}\n")
    else:
        cells = [_cells(column, format_name) for column in batch.columns]
        cells[-1] = concatenate(cells[-1], "\n")
        rows = concatenate(*cells, separator=_DELIMITERS[format_name])
    offsets = offsets_of(rows)
    return rows.buffers()[2][offsets[0] : offsets[-1]]


def _cells(values: pa.Array, format_name: str) -> pa.Array:
    text = as_text(values).fill_null("")
    return text if is_number(values.type) else _QUOTERS[format_name](_defuse_formulas(text))


def _defuse_formulas(text: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(is_formula).as_py():
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(is_formula, concatenate("'", text), text)


def _extended_records(batch: pa.RecordBatch) -> pa.Array:
    """Each record is not parsed, so it stays byte for byte as it was up to its closing brace."""
    records = batch.column(0).cast(TEXT)
    unclosed = pc.binary_slice(pc.ascii_rtrim(records, _JSON_SPACE).view(pa.large_binary()), 0, -1).view(TEXT)
    is_empty = pc.match_substring_regex(unclosed, r"^\s*\{\s*$")
    comma = pc.if_else(is_empty, pa.scalar("", TEXT), pa.scalar(",", TEXT))
    return concatenate(unclosed, comma, *json_members(batch.schema.names[1:], batch.columns[1:]), "}\n")
