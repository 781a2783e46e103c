"""Rows as the lines of a CSV, TSV or JSON Lines file."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.engine.seam import Dataset
from nbspark.outputs.escaping import Escaper
from nbspark.outputs.rows import Rows
from nbspark.outputs.values import TEXT, as_text, concatenate, is_number, json_members
from nbspark.text.strings import offsets_of

LINES = pa.schema({"line": TEXT})
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_QUOTERS = {name: Escaper({ord('"'): b'""'}, f'"\r\n{mark}'.encode()) for name, mark in _DELIMITERS.items()}
# A spreadsheet may run a cell that starts so as a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"^[=+\-@\t\r\n＝＋－＠]"
_HARMLESS = r"^[+-]([0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?)?$"


def header(names: Sequence[str], format_name: str) -> bytes:
    if format_name == "jsonl":
        return b""
    cells = _cells(pa.array(names, TEXT), format_name)
    return (_DELIMITERS[format_name].join(cells.to_pylist()) + "\n").encode()


def as_lines(rows: Rows, format_name: str) -> Dataset:
    """A dataset of the rows' lines, each with its line end. The lines of a batch lie side by side in its buffer."""
    return rows.dataset.map_batches(partial(_lines, format_name, rows.has_records), LINES)


def content_of(lines: pa.RecordBatch) -> pa.Buffer:
    offsets = offsets_of(lines.column(0))
    return (lines.column(0).buffers()[2] or pa.py_buffer(b""))[offsets[0] : offsets[-1]]


def extend_records(records: pa.Array, names: Sequence[str], columns: Sequence[pa.Array]) -> pa.Array:
    """JSON objects with new keys before their closing braces. They are not parsed, so their own bytes stay."""
    unclosed = pc.binary_replace_slice(pc.ascii_rtrim_whitespace(records.cast(TEXT)), -1, 2**31, "")
    is_empty = pc.match_substring_regex(unclosed, r"^\s*\{\s*$")
    comma = pc.if_else(is_empty, pa.scalar("", TEXT), pa.scalar(",", TEXT))
    return concatenate(unclosed, comma, *json_members(names, columns), "}\n")


def _lines(format_name: str, has_records: bool, batch: pa.RecordBatch) -> pa.RecordBatch:
    if not batch.num_rows:
        lines = pa.array([], TEXT)
    elif has_records:
        lines = extend_records(batch.column(0), batch.schema.names[1:], batch.columns[1:])
    elif format_name == "jsonl":
        lines = concatenate("{", *json_members(batch.schema.names, batch.columns), "}\n")
    else:
        cells = [_cells(column, format_name) for column in batch.columns]
        cells[-1] = concatenate(cells[-1], "\n")
        lines = concatenate(*cells, separator=_DELIMITERS[format_name])
    return pa.record_batch([lines], schema=LINES.with_metadata(batch.schema.metadata or {}))


def _cells(values: pa.Array, format_name: str) -> pa.Array:
    text = as_text(values).fill_null("")
    return text if is_number(values.type) else _QUOTERS[format_name](_defuse_formulas(text))


def _defuse_formulas(text: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(is_formula).as_py():
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(is_formula, concatenate("'", text), text)
