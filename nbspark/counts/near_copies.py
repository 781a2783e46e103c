"""Telling which texts are near-copies of each other, so that they can be held out together.

A held-out text whose twin stays in the training data is easy to classify, and makes the model look too good.
"""

import numpy as np
import pyarrow as pa

from nbspark.jit import kernel, u
from nbspark.text.strings import MIXER, chunks

BANDS = 4
BINS_PER_BAND = 8
MIN_LETTERS_FOR_BANDS = 32  # a shorter text would leave too many bins empty
# A larger group than both of these is a template, which new documents will follow too. It is not kept together.
MAX_GROUP_TEXTS = 20
MAX_GROUP_SHARE = 0.02

_LETTER, _DIGIT, _NOT_ASCII = 1, 2, 4
_KINDS = np.array(
    [_NOT_ASCII if b > 127 else _LETTER * chr(b).isalpha() + _DIGIT * chr(b).isdigit() for b in range(256)], np.uint64
)
_NO_SHINGLE = u(2**64 - 1)


def signatures(texts: pa.Array) -> np.ndarray:
    """Texts × (1 + BANDS) hashes. Two texts that agree in any column, on a value other than 0, are near-copies.

    The first hashes the text without its ASCII case, spaces, punctuation and free-standing numbers. The others are
    MinHash bands (Broder 1997) over runs of 16 bytes of that, and so match texts that differ in a few words.
    """
    found = np.zeros((len(texts), 1 + BANDS), np.uint64)
    for rows, chunk in chunks(texts):
        _sign(*chunk, found[rows])
    return found


def group_numbers(signed: np.ndarray, text_hashes: np.ndarray) -> np.ndarray:
    """For each text, the first row of its group of near-copies. Equal texts are always in one group."""
    exact = _join([text_hashes])
    groups = exact
    is_distinct = exact == np.arange(exact.size)
    most = max(MAX_GROUP_TEXTS, MAX_GROUP_SHARE * is_distinct.sum())
    for columns in ([signed[:, 0]], list(signed.T)):  # a group that grows too large goes back to its smaller ones
        wider = _join([text_hashes, *columns])
        groups = np.where(np.bincount(wider, is_distinct)[wider] <= most, wider, groups)
    return groups


def _join(columns: list[np.ndarray]) -> np.ndarray:
    """The first row of each row's connected group, where rows are linked by an equal value in any column."""
    parents = np.arange(columns[0].size)
    for column in columns:
        order = np.argsort(column)
        ordered = column[order]
        links = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] != 0))
        _union(parents, order[links], order[links + 1])
    return parents


@kernel
def _union(parents: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> None:
    """Union-find, in which a group's root is its lowest row. At the end every row points at its root."""
    for i in range(firsts.size):
        a = firsts[i]
        b = seconds[i]
        while parents[a] != a:
            parents[a] = parents[parents[a]]
            a = parents[a]
        while parents[b] != b:
            parents[b] = parents[parents[b]]
            b = parents[b]
        parents[max(a, b)] = min(a, b)
    for row in range(parents.size):
        parents[row] = parents[parents[row]]


@kernel
def _sign(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, found: np.ndarray) -> None:
    lowest = np.empty(BANDS * BINS_PER_BAND, np.uint64)  # the lowest shingle hash in each bin
    kept = np.empty(data.size + 1, np.uint8)
    for row in range(starts.size):
        size = u(0)
        digits = u(0)
        in_word = u(0)  # 1 after an ASCII letter, and after any digits that follow it
        for at in range(u(starts[row]), u(ends[row])):
            kind = _KINDS[data[at]]
            is_digit = kind >> u(1) & u(1)
            in_word = kind & u(1) | is_digit & in_word
            kept[size] = data[at] | (kind & u(1)) << u(5)  # this bit lower-cases an ASCII letter
            size += in_word | kind >> u(2)
            digits += is_digit & ~in_word
        if size <= digits:  # the numbers are the content, so only an exact copy matches
            continue
        for at in range(lowest.size):
            lowest[at] = _NO_SHINGLE
        shingle = u(0)
        whole = u(0)
        for at in range(size):
            shingle = (shingle << u(4)) + (kept[at] + u(1)) * MIXER  # a byte is shifted out after 16 steps
            hashed = (shingle ^ shingle >> u(29)) * MIXER
            lowest[hashed >> u(59)] = min(lowest[hashed >> u(59)], hashed)
            whole += hashed
        found[row, 0] = whole
        if size >= MIN_LETTERS_FOR_BANDS:
            for at in range(lowest.size):
                found[row, 1 + at // BINS_PER_BAND] += (lowest[at] + u(1)) * MIXER
