"""Documents as callers give them, turned into one Arrow array of strings."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nbspark.errors import InputError
from nbspark.text.characters import BOUNDARY
from nbspark.text.strings import encoded, offsets_from

Text = str | list[str] | None


def arrow_texts(texts: Iterable[Text]) -> pa.Array | pa.ChunkedArray:
    """Python's documents in Arrow. A lone surrogate becomes U+FFFD, as it does in a file."""
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return texts
    if isinstance(texts, str | bytes | bytearray | memoryview):
        raise InputError("Give a list of texts, not one string: ['a text'].")
    if isinstance(texts, Mapping) or len(getattr(texts, "shape", ())) > 1:  # iterating would give the column names
        raise InputError(f"Give a list of texts, not a {type(texts).__name__}. Pass its text column: data['text'].")
    texts = texts if hasattr(texts, "__len__") else list(texts)  # an iterator can be read only once
    try:
        if isinstance(texts, list) and texts and all(type(text) is str for text in texts):
            # The usual case goes round pa.array, whose first call imports pandas and doubles a short program's time.
            return encoded(texts)
        return pa.array(texts, from_pandas=True)
    except UnicodeError:
        return pa.array([_without_surrogates(text) for text in texts], from_pandas=True)


def _without_surrogates(text: Any) -> Any:
    if isinstance(text, str):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return [_without_surrogates(token) for token in text] if isinstance(text, list | tuple | np.ndarray) else text


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind)


def joined(documents: pa.Array) -> pa.Array:
    """Lists of tokens as strings, with BOUNDARY between the tokens."""
    tokens = documents.flatten().cast(pa.large_string()).fill_null("")
    offsets = offsets_from(documents.value_lengths().fill_null(0).to_numpy())
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, tokens), pa.scalar(BOUNDARY, pa.large_string()))


def split_at_spaces(texts: pa.Array) -> pa.Array:
    return joined(pc.utf8_split_whitespace(texts))
