"""The options that shape a model and its predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from nbspark.errors import InputError
from nbspark.options.base import Options, option


class Recipe(NamedTuple):
    """What a variant of naive Bayes is made of: a formula, and the kind of count that goes into it."""

    formula: str
    counted: str


# The one list of variants. Where several do equally well, choosing takes the earliest.
RECIPES = {
    "multinomial": Recipe("multinomial", "occurrences"),
    "binary": Recipe("multinomial", "documents"),
    "bernoulli": Recipe("bernoulli", "documents"),
    "scaled": Recipe("multinomial", "scaled"),
    "complement": Recipe("complement", "occurrences"),
    "binary-complement": Recipe("complement", "documents"),
    "scaled-complement": Recipe("complement", "scaled"),
}
VARIANTS = tuple(RECIPES)
WITH_PRIOR = tuple(name for name, recipe in RECIPES.items() if recipe.formula != "complement")
STATISTICS = ("chi2", "mi")
METRICS = ("accuracy", "macro_f1", "auc")
DEFAULT_SAMPLE_MB = 128


@dataclass(frozen=True)
class ModelSettings(Options):
    """How counts become a model. These can change without the corpus."""

    variant: str | None = option(None, str, "Kind of naive Bayes.  [default: chosen]", choices=VARIANTS)
    alpha: float | None = option(
        None, float, "Smoothing, from 0 up.  [default: chosen]", minimum=0, maximum=1e100, metavar="A"
    )
    priors: Any = option(
        None, object, "empirical, uniform, or weights such as ham=9,spam=1.  [default: empirical]", metavar="P"
    )
    min_docs: int = option(1, int, "Use only terms found in this many documents.", minimum=1, metavar="N")
    select: str = option("none", str, "Use only the best terms by this statistic.", choices=(*STATISTICS, "none"))
    top: int | None = option(None, int, "How many terms --select keeps.  [default: chosen]", minimum=1, metavar="K")
    metric: str = option("accuracy", str, "What the settings that you do not give are chosen by.", choices=METRICS)
    calibrate: bool = option(True, bool, "Calibrate probabilities on held-out documents.")
    refine: bool | None = option(
        None, bool, "Learn discriminative weights on top of naive Bayes.  [default: where they do better]"
    )
    refine_mb: int = option(
        DEFAULT_SAMPLE_MB, int, "Most text that refinement learns from.", minimum=1, maximum=1024, metavar="MB"
    )
    positive: str | None = option(
        None, object, "The class that --min-precision or --min-recall is about.", metavar="LABEL"
    )
    min_precision: float | None = option(
        None, float, "Predict --positive only as often as keeps this precision.", minimum=0, maximum=1, metavar="P"
    )
    min_recall: float | None = option(
        None, float, "Predict --positive often enough to reach this recall.", minimum=0, maximum=1, metavar="R"
    )
    fixed_terms: bool = False  # no flag: --tokenizer or --ngrams was given, so refinement adds no terms of its own

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> ModelSettings:
        fixed_terms = any(given.get(name) is not None for name in ("tokenizer", "ngrams"))
        return replace(super().among(given), fixed_terms=fixed_terms)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "priors", _priors(self.priors))
        object.__setattr__(self, "positive", _spelling(self.positive))
        if self.top is not None and self.select == "none":
            raise InputError("--top needs --select chi2 or --select mi.")
        if self.priors is not None and self.variant not in (None, *WITH_PRIOR):
            raise InputError(f"--variant {self.variant} has no prior, so --priors cannot apply. Drop one of the two.")
        if self.min_precision is not None and self.min_recall is not None:
            raise InputError("Give --min-precision or --min-recall, not both: each one fixes the threshold.")
        if 0 in (self.min_precision, self.min_recall):  # asking for nothing is how refit removes an operating point
            for name in ("positive", "min_precision", "min_recall"):
                object.__setattr__(self, name, None)
        if (self.min_precision is None and self.min_recall is None) != (self.positive is None):
            raise InputError("--positive LABEL and one of --min-precision and --min-recall must be given together.")

    @property
    def wants_refinement(self) -> bool:
        """Giving a variant, α, priors or --no-calibrate asks for plain naive Bayes, unless --refine is given too."""
        if self.refine is not None:
            return self.refine
        return self.variant is None and self.alpha is None and self.priors is None and self.calibrate

    @property
    def unset(self) -> list[str]:
        """The settings left for training to choose."""
        names = ["variant", "alpha"] + ["top"] * (self.select != "none")
        return [name for name in names if getattr(self, name) is None]


def _spelling(label: Any) -> str | None:
    """Python callers give a label in its own type, such as 1 or True."""
    if label is None:
        return None
    return str(label).lower() if isinstance(label, bool) else str(label)


def _priors(given: Any) -> str | dict[str, float] | None:
    if given is None or (isinstance(given, str) and given in ("empirical", "uniform")):
        return given
    try:
        pairs = given.items() if isinstance(given, Mapping) else (pair.rsplit("=", 1) for pair in given.split(","))
        weights = {str(label).strip(): float(weight) for label, weight in pairs}
    except AttributeError, TypeError, ValueError:
        weights = {}
    are_positive = all(weight > 0 for weight in weights.values())
    if not weights or not are_positive or math.isinf(sum(weights.values())):
        raise InputError(f"--priors must be empirical, uniform or positive weights like ham=9,spam=1, not {given!r}.")
    return weights
