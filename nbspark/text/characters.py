"""What each character is and what it folds to, by Unicode 13.0 whatever the Python.

An edition of the token rules is only data: the tables here. Stored models depend on them, so a released edition
must never change.
"""

import io
import sys
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from nbspark.options.tokens import RULES
from nbspark.text.signs import SIGNS, sign_table

# A character's role in splitting.
SEPARATOR = 0
WORD = 1  # part of a word
APART = 2  # a unit by itself, in a run of such: a CJK character
DROPPED = 3  # read as if it were not there
CLUSTER = 4  # a letter of a script that is written without spaces, such as Thai
CLUSTER_MARK = 5  # a vowel or tone mark that belongs to such a letter
EMOJI = 6  # a word by itself
FLAG_HALF = 7  # two of these are one emoji
SIGN = 8  # a separator, unless it begins one of the signs

# A character's role in normalizing.
ONE_TO_ONE = 0  # its NFKC is one character in any context, so the alphabet can fold it
NEEDS_NFKC = 1
UNASSIGNED = 2

ROLE_SHIFT = 24
CODE_MASK = 2**ROLE_SHIFT - 1
BY_CHARACTER = 128  # a folded byte from this up is not plain ASCII, and its character must be looked up
BOUNDARY = "\0"  # joins tokens that arrive already split
NORMALIZING = "unicode", "jieba", "char"  # the tokenizers that apply NFKC

# For each edition, the named sets of characters that the `unicode` tokenizer gives a role. Later entries win.
_EDITIONS = {
    1: {"cjk": APART, "selector": DROPPED},
    2: {
        "cjk": APART,
        "unspaced": CLUSTER,
        "unspaced_mark": CLUSTER_MARK,
        "emoji": EMOJI,
        "flag_half": FLAG_HALF,
        "skin_tone": DROPPED,
        "invisible": DROPPED,
        "pointing": DROPPED,
        "selector": DROPPED,
    },
}
_SIGNS = {1: (), 2: SIGNS}


class Alphabet(NamedTuple):
    """The rules of one tokenizer, as the splitting kernel reads them."""

    characters: np.ndarray  # uint32 for each code point: role << ROLE_SHIFT | folded code point
    byte_pairs: np.ndarray  # uint16 for each two bytes: both folded, as `_folded_bytes` gives them
    signs: np.ndarray  # from `sign_table`
    are_ideographs_apart: bool  # whether the common ideographs are APART; they always fold to themselves


@cache
def _stored() -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(files("nbspark.text").joinpath("characters.npz").read_bytes())))


def flagged(name: str) -> np.ndarray:
    """For each code point, whether it is in the named set."""
    return np.unpackbits(_stored()[name]).view(bool)


@cache
def normalizing_roles() -> np.ndarray:
    return np.where(flagged("assigned"), flagged("rough"), np.uint8(UNASSIGNED))


@cache
def alphabet(tokenizer: str, keep_case: bool, rules: int = RULES) -> Alphabet:
    codes = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    if not keep_case and tokenizer != "tokens":
        _fold(codes, "lower")
    roles = _roles(tokenizer, rules)
    if tokenizer in NORMALIZING:
        _fold(codes, "normal")
        _fold(roles, "normal")
    if tokenizer == "char":
        codes[flagged("space")] = ord(" ")

    folded = _folded_bytes(roles[:128], codes[:128])
    byte_pairs = (folded[:, None] << 8 | folded).ravel()
    codes.view(np.uint8)[ROLE_SHIFT // 8 :: 4] = roles
    return Alphabet(codes, byte_pairs, sign_table(_SIGNS[rules]), bool(roles[ord("中")] == APART))


def _folded_bytes(roles: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """An ASCII byte becomes its folded letter, 0 for a separator, or else BY_CHARACTER. Other bytes stay."""
    is_letter = (roles == WORD) & (codes > 0)
    plain = np.where(is_letter, codes, np.where(roles == SEPARATOR, 0, BY_CHARACTER))
    return np.append(plain, np.arange(128, 256)).astype(np.uint16)


def _fold(table: np.ndarray, mapping: str) -> None:
    """Give each character the entry of the character that it maps to."""
    source, target = _stored()[mapping].T
    table[source] = table[target]


def _roles(tokenizer: str, rules: int) -> np.ndarray:
    roles = np.full(sys.maxunicode + 1, APART if tokenizer == "char" else WORD, np.uint8)
    if tokenizer == "whitespace":
        roles[flagged("space")] = SEPARATOR
        return roles
    if tokenizer == "tokens":
        roles[ord(BOUNDARY)] = SEPARATOR
        return roles
    if tokenizer != "char":
        roles[~flagged("word")] = SEPARATOR
        roles[[ord(sign.text[0]) for sign in _SIGNS[rules]]] = SIGN
    # jieba finds the words in a run of letters by itself, and char has no words at all.
    used = {"char": (DROPPED,), "jieba": (DROPPED, EMOJI, FLAG_HALF)}.get(tokenizer)
    for name, role in _EDITIONS[rules].items():
        if used is None or role in used:
            roles[flagged(name) & flagged("word") if role == APART else flagged(name)] = role
    return roles
