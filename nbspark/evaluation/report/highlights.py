"""Which stretches of a mistaken document pulled towards the prediction, and which towards its label.

The document is scored again with each word blanked out in turn. That needs no knowledge of the model's terms, so it
holds for every tokenizer and for a refined model's word pairs and character n-grams.
"""

import unicodedata
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa

from nbspark.evaluation.mistakes import Mistake
from nbspark.model.classifier import Classifier

SHADES = 3
MAX_WORD = 24  # a longer run of letters is taken for a script that has no spaces, and cut into pieces
PIECE = 4
MAX_MARGIN = 1e4  # α = 0 gives infinite scores


def highlight(classifier: Classifier, mistake: Mistake) -> list[tuple[str, int]]:
    """The text in pieces, each with a shade from −SHADES (towards the label) to SHADES (towards the prediction)."""
    pieces = list(_pieces(mistake.text))
    keys = [piece.casefold() for piece in pieces]
    words = [key for key in dict.fromkeys(keys) if not key.isspace() and key != "\0"]
    blanked = [
        "".join(" " if key == word else piece for key, piece in zip(keys, pieces, strict=True)) for word in words
    ]
    whole, *without = _margins(classifier, [mistake.text, *blanked], mistake)
    pulls = whole - np.array(without)
    shades = np.round(SHADES * pulls / max(np.abs(pulls).max(initial=0), 1e-9)).astype(int)
    shade_of = dict(zip(words, shades.tolist(), strict=True))
    runs = groupby(zip(keys, pieces, strict=True), key=lambda pair: shade_of.get(pair[0], 0))
    # A NUL stands between the tokens of a document that came as a list.
    return [("".join(piece for _, piece in run).replace("\0", " "), shade) for shade, run in runs]


def _margins(classifier: Classifier, texts: list[str], mistake: Mistake) -> np.ndarray:
    """For each text, how far the wrong class leads the missed one."""
    scores = np.concatenate([scored.scores for scored in classifier.score(pa.array(texts, pa.large_string()))])
    scores = np.nan_to_num(scores, posinf=MAX_MARGIN, neginf=-MAX_MARGIN)
    # With several labels, each score is already measured against the rest.
    neutral = np.zeros(len(texts)) if classifier.is_multilabel else scores.mean(axis=1)
    extra = neutral if mistake.extra is None else scores[:, mistake.extra]
    missed = neutral if mistake.missed is None else scores[:, mistake.missed]
    return extra - missed


def _pieces(text: str) -> Iterator[str]:
    """Words, and every other character by itself."""
    for is_word, characters in groupby(text, _joins_neighbours):
        run = "".join(characters)
        if not is_word:
            yield from run
        elif len(run) <= MAX_WORD:
            yield run
        else:
            yield from (run[start : start + PIECE] for start in range(0, len(run), PIECE))


def _joins_neighbours(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and unicodedata.east_asian_width(character) != "W"
