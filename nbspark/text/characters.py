"""What each character is and what it folds to, by Unicode 13.0 whatever the Python."""

import io
import sys
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

SEPARATOR, WORD, APART, DROPPED = range(4)  # roles in splitting
SMOOTH, NEEDS_NFKC, UNASSIGNED = range(
    3
)  # roles in normalizing: a smooth character's NFKC is one character, in any context
ROLE_SHIFT = 24
BY_CHARACTER = 255
BOUNDARY = "\0"  # joins tokens that arrive already split


class Alphabet(NamedTuple):
    """`characters[code]` is role << ROLE_SHIFT | folded code.

    `octets[byte]` is the shortcut for ASCII: the folded byte of a word, 0 for a separator, or else BY_CHARACTER.
    """

    characters: np.ndarray
    octets: np.ndarray


@cache
def _stored() -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(files("nbspark.text").joinpath("characters.npz").read_bytes())))


def flagged(name: str) -> np.ndarray:
    return np.unpackbits(_stored()[name]).view(bool)


def _folding(*names: str) -> np.ndarray:
    """Every code point after the named mappings, applied from last to first."""
    codes = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    for name in names:
        source, target = _stored()[name].T
        codes[source] = codes[target]
    return codes


@cache
def roughness() -> np.ndarray:
    return np.where(flagged("assigned"), flagged("rough"), np.uint8(UNASSIGNED))


@cache
def alphabet(tokenizer: str, keep_case: bool) -> Alphabet:
    normalized = tokenizer in ("unicode", "jieba", "char")
    lowered = not keep_case and tokenizer != "tokens"
    codes = _folding(*["lower"] * lowered, *["normal"] * normalized)
    roles = _roles(tokenizer)
    if normalized:
        roles[flagged("selector")] = DROPPED
        source, target = _stored()["normal"].T
        roles[source] = roles[target]
    if tokenizer == "char":
        codes[flagged("space")] = ord(" ")
    octets = np.full(256, BY_CHARACTER, np.uint8)
    plain = np.flatnonzero((roles[:128] == WORD) & (codes[:128] > 0))
    octets[plain] = codes[plain]
    octets[np.flatnonzero(roles[:128] == SEPARATOR)] = 0
    return Alphabet(codes | roles.astype(np.uint32) << ROLE_SHIFT, octets)


def _roles(tokenizer: str) -> np.ndarray:
    roles = np.full(sys.maxunicode + 1, APART if tokenizer == "char" else WORD, np.uint8)
    if tokenizer == "unicode":
        roles[flagged("cjk")] = APART
    if tokenizer in ("unicode", "jieba"):
        roles[~flagged("word")] = SEPARATOR
    elif tokenizer == "whitespace":
        roles[flagged("space")] = SEPARATOR
    elif tokenizer == "tokens":
        roles[ord(BOUNDARY)] = SEPARATOR
    return roles
