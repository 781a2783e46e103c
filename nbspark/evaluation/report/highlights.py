"""Which stretches of a mistaken document pulled towards the prediction, and which towards its label."""

import re
from itertools import groupby

import numpy as np

from nbspark.evaluation.totals import Mistake
from nbspark.labels.classes import LabelType
from nbspark.model.classifier import Model
from nbspark.text.characters import ROLE_SHIFT, WORD, alphabet
from nbspark.text.vocabulary import UNKNOWN

SHADES = 3


def highlighted(model: Model, mistake: Mistake) -> list[tuple[str, int]]:
    """The text in pieces, each with a shade from −SHADES (towards the label) to SHADES (towards the prediction)."""
    tokens = model.metadata.tokens
    codes = np.array([ord(character) for character in mistake.text], np.int64)
    entries = alphabet(tokens.tokenizer, tokens.keep_case).characters[codes]
    folded, pulls = "".join(map(chr, (entries & (1 << ROLE_SHIFT) - 1).tolist())), np.zeros(codes.size)
    in_word = (entries >> ROLE_SHIFT == WORD) & (tokens.tokenizer in ("unicode", "whitespace"))
    inside = np.concatenate([[False], in_word[1:] & in_word[:-1], [False]])  # between two letters of one word
    for term, pull in _pulls(model, mistake).items():
        for found in re.finditer(r"\W+".join(map(re.escape, term.split(" "))), folded):
            if not inside[found.start()] and not inside[found.end()]:
                pulls[found.start() : found.end()] += pull
    shades = np.round(SHADES * pulls / max(np.abs(pulls).max(initial=0), 1e-9)).astype(int).tolist()
    runs = groupby(zip(mistake.text, shades, strict=True), key=lambda pair: pair[1])
    return [("".join(character for character, _ in run), shade) for shade, run in runs]


def _pulls(model: Model, mistake: Mistake) -> dict[str, float]:
    classes, terms = model.metadata.classes, sorted(set(model.tokenize(mistake.text)))
    label = classes.renames({mistake.label: 1}, LabelType("string", typed=True)).get(mistake.label, mistake.label)
    rows = model.rows_of(terms)
    if label not in classes.index:
        return {}
    wrong, right = (
        model.scorer.term_weights(rows[rows != UNKNOWN], classes.index[n]) for n in (mistake.prediction, label)
    )
    known = [term for term, row in zip(terms, rows, strict=True) if row != UNKNOWN]
    return dict(zip(known, (np.clip(wrong, -50, 50) - np.clip(right, -50, 50)).tolist(), strict=True))
