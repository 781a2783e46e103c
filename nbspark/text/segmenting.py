"""Chinese words, as rjieba finds them."""

from functools import cache
from typing import Any

from nbspark.errors import require
from nbspark.options.tokens import TokenSettings
from nbspark.text.characters import Alphabet, alphabet
from nbspark.text.normalize import nfkc
from nbspark.text.split import Units
from nbspark.text.strings import Strings


def segment(texts: Strings, settings: TokenSettings) -> Strings:
    """The texts with a space between their words."""
    cut = _segmenter(settings.user_dict, settings.keep_case, settings.rules).cut
    phrases = _folded(texts, alphabet("jieba", settings.keep_case, settings.rules))
    return Strings.of_list([" ".join(cut(phrase)) for phrase in phrases])


def _folded(texts: Strings, rules: Alphabet) -> list[str]:
    """Each text as its folded runs of letters, one space apart."""
    (data, starts, ends), offsets = Units.of(nfkc(texts), rules).tokens
    content = data.tobytes()
    bounds = zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    return [content[starts[first] : ends[last - 1]].decode() if last > first else "" for first, last in bounds]


@cache
def _segmenter(user_dict: tuple[str, ...], keep_case: bool, rules: int) -> Any:
    """A segmenter that knows the user's words: lines of `word [frequency] [tag]`, as in jieba's own files."""
    segmenter = require("rjieba", "jieba").Jieba()
    lines = [line.split() for line in user_dict]
    words = _folded(Strings.of_list([fields[0] for fields in lines]), alphabet("jieba", keep_case, rules))
    for word, fields in zip(words, lines, strict=True):
        if word:
            frequency = int(fields[1]) if fields[1:] and fields[1].isdecimal() else None
            segmenter.add_word(word, frequency, None)
    return segmenter
