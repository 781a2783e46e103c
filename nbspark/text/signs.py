"""Signs: the few runs of punctuation that carry meaning, such as :) and the ++ of C++."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Where a sign counts. None does before a letter, so the :p of "key:page" is no face.
ANYWHERE = 1
NOT_AFTER_WORD = 2  # which rules out the :/ of a URL
ENDS_WORD = 3  # it becomes the end of the word before it
ENDS_LETTER = 4  # the same, for a word of one letter: C# but not item#3

PLACE = 128  # the column of the table, after those of the ASCII characters, that says where a sign counts


class Sign(NamedTuple):
    text: str  # in ASCII
    place: int


# These are part of edition 2 of the token rules, and must not change.
SIGNS = (
    Sign("++", ENDS_WORD),
    Sign("#", ENDS_LETTER),
    *(Sign(face, ANYWHERE) for face in (":)", ":(", ":-)", ":-(", ";)", ";-)", ":')", ":'(", "^_^")),
    *(Sign(f":{nose}{mouth}", NOT_AFTER_WORD) for nose in ("", "-") for mouth in "DdPpOo/\\|*[]"),
    *(Sign(face, NOT_AFTER_WORD) for face in (";(", ";D", ";d", ";P", ";p", "=)", "=(", "=D", "=d", "<3", "</3")),
)


def sign_table(signs: Sequence[Sign]) -> np.ndarray:
    """The signs as a trie of uint8. No sign may be the beginning of another.

    Row 0 is the root. `table[row, character]` is the next row, or 0. `table[row, PLACE]` is 0 until a sign is whole.
    """
    rows = {"": 0}
    table = np.zeros((1 + sum(len(sign.text) for sign in signs), PLACE + 1), np.uint8)
    for text, place in signs:
        for at, character in enumerate(text):
            table[rows[text[:at]], ord(character)] = rows.setdefault(text[: at + 1], len(rows))
        table[rows[text], PLACE] = place
    return table
