"""The options that shape a model and its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nbspark.errors import InputError
from nbspark.options.base import Options, option

WITH_PRIOR = ("multinomial", "binary", "bernoulli", "scaled")
VARIANTS = (*WITH_PRIOR, "complement", "binary-complement", "scaled-complement")
STATISTICS = ("chi2", "mi")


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
