"""The one tokenizer, for training, for scoring on Spark and for scoring without it."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nbspark.errors import InputError
from nbspark.options.tokens import TokenSettings
from nbspark.text.characters import BOUNDARY, alphabet
from nbspark.text.normalize import nfkc
from nbspark.text.split import Tokens, Units
from nbspark.text.strings import Strings, checked, offsets_from
from nbspark.text.vocabulary import UNKNOWN, Vocabulary

Text = str | list[str] | None


class Tokenizer:
    def __init__(self, settings: TokenSettings) -> None:
        self.settings = settings
        self._alphabet = alphabet(settings.tokenizer, settings.keep_case)
        self._stop_words = self._stop_terms(settings.stop_words) if settings.stop_words else None

    def __call__(self, texts: Strings) -> Tokens:
        units = self._units(texts)
        if self._stop_words is None:
            return self._ngrams(units)
        tokens = self._ngrams(units.only(self._stop_words.find(units.tokens.strings) == UNKNOWN))
        return tokens.only(self._stop_words.find(tokens.strings) == UNKNOWN)

    def array(self, texts: Iterable[Text]) -> pa.Array:
        """Python's documents, prepared."""
        if isinstance(texts, str):
            raise InputError("Give a list of texts, not one string: ['a text'].")
        try:
            return self.prepared(pa.array(texts, from_pandas=True))
        except (pa.ArrowException, TypeError, UnicodeError) as error:
            raise InputError(f"Each document must be a string or None: {error}") from None

    def prepared(self, texts: pa.Array | pa.ChunkedArray) -> pa.Array:
        """Arrow's documents as one array of checked strings, in which BOUNDARY joins any ready-made tokens."""
        if isinstance(texts, pa.ChunkedArray):
            texts = texts.cast(_wide(texts.type)).combine_chunks()
        if pa.types.is_list(texts.type) or pa.types.is_large_list(texts.type):
            if self.settings.tokenizer != "tokens":
                raise InputError(f"The documents are arrays, but the {self.settings.tokenizer} tokenizer takes text.")
            return checked(_joined(texts))
        texts = checked(texts if texts.type == pa.string() else texts.cast(pa.large_string()))
        return _joined(pc.utf8_split_whitespace(texts)) if self.settings.tokenizer == "tokens" else texts

    def tokenize(self, text: Text) -> list[str]:
        return self(Strings.of(self.array([text]))).strings.to_list()

    def _units(self, texts: Strings) -> Units:
        if self.settings.tokenizer in ("unicode", "char"):
            texts = nfkc(texts)
        elif self.settings.tokenizer == "jieba":
            texts = self._segmented(texts)
        return Units.of(texts, self._alphabet)

    def _ngrams(self, units: Units) -> Tokens:
        size = self.settings.longest_ngram
        return units.ngrams(words=size, characters=size if self.settings.tokenizer == "char" else 2)

    def _segmented(self, texts: Strings) -> Strings:
        cut = _jieba(self.settings.user_dict, self.settings.keep_case).cut
        phrases = _folded(texts, self.settings.keep_case)
        return Strings.of(pa.array([" ".join(cut(phrase)) for phrase in phrases], pa.large_string()))

    def _stop_terms(self, entries: tuple[str, ...]) -> Vocabulary:
        """An entry stops each of its words, so "don't" stops "don" and "t". A run of CJK stops only that term."""
        kind = self.settings.tokenizer
        splitter = kind if kind in ("whitespace", "tokens") else "jieba"  # whose alphabet keeps CJK runs whole
        texts = Strings.of(pa.array(entries, pa.large_string()))
        words = Units.of(nfkc(texts) if splitter == "jieba" else texts, alphabet(splitter, self.settings.keep_case))
        vocabulary = Vocabulary()
        vocabulary.add(words.tokens.strings)
        return vocabulary


def _wide(kind: pa.DataType) -> pa.DataType:
    return pa.large_list(pa.large_string()) if isinstance(kind, pa.ListType | pa.LargeListType) else pa.large_string()


def _joined(documents: pa.Array) -> pa.Array:
    tokens = documents.flatten().cast(pa.large_string()).fill_null("")
    offsets = offsets_from(documents.value_lengths().fill_null(0).to_numpy())
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, tokens), pa.scalar(BOUNDARY, pa.large_string()))


def _folded(texts: Strings, keep_case: bool) -> list[str]:
    """Each text as its folded words, one space apart."""
    (data, starts, ends), offsets = Units.of(nfkc(texts), alphabet("jieba", keep_case)).tokens
    content, bounds = data.tobytes(), zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    return [content[starts[first] : ends[last - 1]].decode() if last > first else "" for first, last in bounds]


@cache
def _jieba(user_dict: tuple[str, ...], keep_case: bool) -> Any:
    """A segmenter that knows the user's words: lines of `word [frequency] [tag]`, as in jieba's own files."""
    try:
        import rjieba
    except ImportError:
        raise InputError("The jieba tokenizer needs rjieba, on the workers too: pip install rjieba") from None
    segmenter, lines = rjieba.Jieba(), [line.split() for line in user_dict]
    words = _folded(Strings.of(pa.array([fields[0] for fields in lines], pa.large_string())), keep_case)
    for word, fields in zip(words, lines, strict=True):
        if word:
            segmenter.add_word(word, int(fields[1]) if fields[1:] and fields[1].isdecimal() else None, None)
    return segmenter
