"""The one tokenizer, for training and for scoring, on every engine."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError
from nbspark.options.tokens import TokenSettings
from nbspark.text.characters import NORMALIZING, alphabet
from nbspark.text.normalize import nfkc
from nbspark.text.preparing import Text, arrow_texts, is_list, joined, split_at_spaces
from nbspark.text.segmenting import segment
from nbspark.text.split import Tokens, Units
from nbspark.text.strings import Strings, checked
from nbspark.text.vocabulary import UNKNOWN, Vocabulary

__all__ = ["Text", "Tokenizer"]

# The shortest and the longest n-gram, where there are no spaces to find words by.
CJK_NGRAMS = 1, 2
CLUSTER_NGRAMS = 2, 3


class Tokenizer:
    """Cuts texts into tokens. Many threads can use one at once."""

    def __init__(self, settings: TokenSettings) -> None:
        self.settings = settings
        self._alphabet = alphabet(settings.tokenizer, settings.keep_case, settings.rules)
        asked = 1, settings.longest_ngram
        self._lengths = np.array([asked, asked if settings.tokenizer == "char" else CJK_NGRAMS, CLUSTER_NGRAMS])
        self._stop_words = self._stop_terms(settings.stop_words) if settings.stop_words else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.settings,)

    def __call__(self, texts: Strings) -> Tokens:
        units = self._units(texts)
        if self._stop_words is None:
            return units.ngrams(self._lengths)
        tokens = units.only(self._stop_words.find(units.tokens.strings) == UNKNOWN).ngrams(self._lengths)
        return tokens.only(self._stop_words.find(tokens.strings) == UNKNOWN)

    def array(self, texts: Iterable[Text]) -> pa.Array:
        """Python's documents, prepared."""
        try:
            return self.prepared(arrow_texts(texts))
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise InputError(f"Each document must be a string or None: {error}") from None

    def prepared(self, texts: pa.Array | pa.ChunkedArray) -> pa.Array:
        """Arrow's documents as one array of checked strings, in which BOUNDARY joins any ready-made tokens."""
        if isinstance(texts, pa.ChunkedArray):
            wide = pa.large_list(pa.large_string()) if is_list(texts.type) else pa.large_string()
            texts = texts.cast(wide).combine_chunks()
        if is_list(texts.type):
            if self.settings.tokenizer != "tokens":
                raise InputError(f"The documents are arrays, but the {self.settings.tokenizer} tokenizer takes text.")
            return checked(joined(texts))
        if texts.type not in (pa.string(), pa.large_string()):
            texts = texts.cast(pa.large_string())
        texts = checked(texts)
        return split_at_spaces(texts) if self.settings.tokenizer == "tokens" else texts

    def tokenize(self, text: Text) -> list[str]:
        return self(Strings.of(self.array([text]))).strings.to_list()

    def _units(self, texts: Strings) -> Units:
        if self.settings.tokenizer in ("unicode", "char"):
            texts = nfkc(texts)
        elif self.settings.tokenizer == "jieba":
            texts = segment(texts, self.settings)
        return Units.of(texts, self._alphabet)

    def _stop_terms(self, entries: tuple[str, ...]) -> Vocabulary:
        """An entry stops each of its words, so "don't" stops "don" and "t". A run of CJK stops only that term."""
        texts, splitter = Strings.of_list(entries), self.settings.tokenizer
        if splitter in NORMALIZING:
            texts, splitter = nfkc(texts), "jieba"  # whose alphabet keeps runs of CJK whole
        words = Units.of(texts, alphabet(splitter, self.settings.keep_case, self.settings.rules))
        vocabulary = Vocabulary()
        vocabulary.add(words.tokens.strings)
        return vocabulary


def load_kernels() -> None:
    """A process's first kernel takes half a second to load, which a caller can spend when it suits."""
    Tokenizer(TokenSettings()).tokenize("a")
