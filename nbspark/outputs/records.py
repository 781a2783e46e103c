"""JSON records that pass through unparsed, so that each stays byte for byte as it was."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.outputs.values import TEXT, concatenate, json_members


def extend_records(records: pa.Array, names: Sequence[str], columns: Sequence[pa.Array]) -> pa.Array:
    """Each record as a line, with the new keys before its closing brace."""
    trimmed = pc.ascii_rtrim_whitespace(records.cast(TEXT))
    unclosed = pc.binary_replace_slice(trimmed, -1, 2**31, "")
    is_empty = pc.match_substring_regex(unclosed, r"^\s*\{\s*$")
    comma = pc.if_else(is_empty, pa.scalar("", TEXT), pa.scalar(",", TEXT))
    return concatenate(unclosed, comma, *json_members(names, columns), "}\n")


def check_keys_free(records, columns):
    pass
