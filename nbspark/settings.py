"""The options that shape a model and its predictions."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbspark.errors import InputError
from nbspark.options import Options, flag, option

WITH_PRIOR = ("multinomial", "binary", "bernoulli", "scaled")
VARIANTS = (*WITH_PRIOR, "complement", "binary-complement", "scaled-complement")
STATISTICS = ("chi2", "mi")
TOKENIZERS = ("unicode", "whitespace", "char", "jieba", "tokens")


@dataclass(frozen=True)
class TokenSettings(Options):
    """How text becomes terms. Word lists are read at once, so that they travel in the model."""

    tokenizer: str = option("unicode", str, "How to split text; an array column is tokens.", choices=TOKENIZERS)
    ngrams: int | None = option(None, int, "Longest n-gram.  [default: 1; 3 for char]", least=1, most=8, metavar="N")
    keep_case: bool = option(False, bool, "Do not lower-case.")
    stop_words: tuple[str, ...] = option((), object, "Words to leave out, one a line, in UTF-8.", metavar="FILE")
    user_dict: tuple[str, ...] = option((), object, "Words that jieba must keep whole, one a line.", metavar="FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "ngrams", self.longest_ngram)
        object.__setattr__(self, "stop_words", tuple(sorted(set(_lines("stop_words", self.stop_words)))))
        object.__setattr__(self, "user_dict", tuple(_lines("user_dict", self.user_dict)))
        if self.user_dict and self.tokenizer != "jieba":
            raise InputError("--user-dict is for --tokenizer jieba.")
        if self.stop_words and self.tokenizer == "char":
            raise InputError("--stop-words needs a tokenizer that finds words, and --tokenizer char does not.")

    @property
    def longest_ngram(self) -> int:
        return self.ngrams or (3 if self.tokenizer == "char" else 1)


@dataclass(frozen=True)
class ModelSettings(Options):
    """How counts become a model. These can change without the corpus."""

    variant: str | None = option(None, str, "Kind of naive Bayes.  [default: chosen]", choices=VARIANTS)
    alpha: float | None = option(
        None, float, "Smoothing, from 0 up.  [default: chosen]", least=0, most=1e100, metavar="A"
    )
    priors: Any = option(
        None, object, "empirical, uniform, or weights such as ham=9,spam=1.  [default: empirical]", metavar="P"
    )
    min_docs: int = option(1, int, "Use only terms found in this many documents.", least=1, metavar="N")
    select: str = option("none", str, "Use only the best terms by this statistic.", choices=(*STATISTICS, "none"))
    top: int | None = option(None, int, "How many terms --select keeps.  [default: chosen]", least=1, metavar="K")
    metric: str = option("accuracy", str, "What open settings are chosen by.", choices=("accuracy", "macro_f1"))
    calibrate: bool = option(True, bool, "Calibrate probabilities on held-out documents.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "priors", _priors(self.priors))
        if self.top is not None and self.select == "none":
            raise InputError("--top needs --select chi2 or --select mi.")
        if self.priors is not None and self.variant not in (None, *WITH_PRIOR):
            raise InputError(f"--variant {self.variant} has no prior, so --priors cannot apply. Drop one of the two.")

    @property
    def open(self) -> list[str]:
        """The settings left for training to choose."""
        names = ["variant", "alpha"] + ["top"] * (self.select != "none")
        return [name for name in names if getattr(self, name) is None]


@dataclass(frozen=True)
class LimitSettings(Options):
    max_model_mb: int | None = option(
        None, int, "Refuse a model that needs more memory in a worker.  [default: a quarter of the driver's heap]",
        least=1, metavar="MB",
    )  # fmt: skip


@dataclass(frozen=True)
class BatchSettings(Options):
    batch: str | None = option(None, str, "Name of this batch.  [default: a fingerprint of its content]", metavar="ID")


@dataclass(frozen=True)
class ForgetSettings(Options):
    forget: tuple[str, ...] = option((), str, "Drop this batch; may repeat.", repeats=True, metavar="ID")


@dataclass(frozen=True)
class EvaluateSettings(Options):
    report: str | None = option(None, str, "Also write a self-contained HTML report.", metavar="FILE.html")
    min_accuracy: float = option(0.0, float, "Exit with status 3 below this accuracy.", least=0, most=1, metavar="X")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.report is not None and not self.report.lower().endswith((".html", ".htm")):
            raise InputError(
                f"--report replaces the file that it names, so that must end in .html, unlike {self.report!r}."
            )


@dataclass(frozen=True)
class PredictSettings(Options):
    top_labels: int | None = option(None, int, "Add the K likeliest labels.", least=1, metavar="K")
    threshold: float = option(0.0, float, "Predict null below this probability.", least=0, most=1, metavar="P")
    probabilities: bool = option(False, bool, "Add the probability of every class.")
    prefix: str = option("", str, "Put this before the new columns' names, where the input has them already.")


@dataclass(frozen=True)
class RankSettings(Options):
    by: str = option("chi2", str, "Chi-square, or mutual information in bits.", choices=STATISTICS)
    top: int = option(20, int, "How many terms to list.", least=1, metavar="K")
    per_class: bool = option(False, bool, "List each class's own terms, against the rest.")
    min_docs: int = option(1, int, "List only terms found in this many documents.", least=1, metavar="N")


def _lines(name: str, source: Any) -> list[str]:
    """The entries of a list, or of the file at a path."""
    if isinstance(source, str | os.PathLike):
        try:
            source = Path(source).expanduser().read_text("utf-8-sig").splitlines()
        except OSError as error:
            raise InputError(f"{flag(name)}: cannot read {source}: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"{flag(name)}: {source} is not UTF-8. Save it as UTF-8.") from None
    if not isinstance(source, Iterable) or not all(isinstance(line, str) for line in source):
        raise InputError(f"{flag(name)} must be a file or a list of words, not {source!r}.")
    return [line.strip() for line in source if line.strip()]


def _priors(given: Any) -> str | dict[str, float] | None:
    if given is None or (isinstance(given, str) and given in ("empirical", "uniform")):
        return given
    try:
        pairs = given.items() if isinstance(given, Mapping) else (pair.rsplit("=", 1) for pair in given.split(","))
        weights = {str(label).strip(): float(weight) for label, weight in pairs}
    except (AttributeError, TypeError, ValueError):
        weights = {}
    if not weights or not all(0 < weight < float("inf") for weight in weights.values()):
        raise InputError(f"--priors must be empirical, uniform or positive weights like ham=9,spam=1, not {given!r}.")
    return weights
