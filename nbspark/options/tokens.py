"""How text becomes terms."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbspark.errors import InputError
from nbspark.options.base import Options, flag, option

TOKENIZERS = ("unicode", "whitespace", "char", "jieba", "tokens")
RULES = 2  # the newest edition of the token rules


@dataclass(frozen=True)
class TokenSettings(Options):
    """How text becomes terms. Word lists are read at once, so that they travel in the model."""

    tokenizer: str = option("unicode", str, "How to split text; an array column is tokens.", choices=TOKENIZERS)
    ngrams: int | None = option(
        None, int, "Longest n-gram.  [default: 1; 3 for char]", minimum=1, maximum=8, metavar="N"
    )
    keep_case: bool = option(False, bool, "Do not lower-case.")
    stop_words: tuple[str, ...] = option((), object, "Words to leave out, one a line, in UTF-8.", metavar="FILE")
    user_dict: tuple[str, ...] = option((), object, "Words that jieba must keep whole, one a line.", metavar="FILE")
    rules: int = RULES  # a model keeps the edition that it was trained with, so this is stored but is no option

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "ngrams", self.longest_ngram)
        object.__setattr__(self, "stop_words", tuple(sorted(set(_lines("stop_words", self.stop_words)))))
        object.__setattr__(self, "user_dict", tuple(_lines("user_dict", self.user_dict)))
        if self.rules not in range(1, RULES + 1):
            raise InputError(f"The token rules are edition {self.rules}, which this nbspark lacks. Upgrade nbspark.")
        if self.user_dict and self.tokenizer != "jieba":
            raise InputError("--user-dict is for --tokenizer jieba.")
        if self.stop_words and self.tokenizer == "char":
            raise InputError("--stop-words needs a tokenizer that finds words, and --tokenizer char does not.")

    @property
    def longest_ngram(self) -> int:
        return self.ngrams or (3 if self.tokenizer == "char" else 1)


def _lines(name: str, source: Any) -> list[str]:
    """The entries of a list, or of the file at a path."""
    try:
        if isinstance(source, str | os.PathLike):
            lines = Path(source).expanduser().read_text("utf-8").splitlines()
        else:
            lines = list(source) if isinstance(source, Iterable) else [source]  # an iterator can be read only once
    except OSError as error:
        raise InputError(f"{flag(name)}: cannot read {source}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{flag(name)}: {getattr(source, 'name', source)} is not UTF-8. Save it as UTF-8.") from None
    if not all(isinstance(line, str) for line in lines):
        raise InputError(f"{flag(name)} must be a file or a list of words, not {source!r}.")
    entries = (line.removeprefix("\ufeff").strip() for line in lines)
    return [entry for entry in entries if entry]
