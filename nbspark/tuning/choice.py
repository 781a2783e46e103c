"""Choose the open settings, and calibrate, on held-out documents."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nbspark.counts.table import Counts
from nbspark.evaluation.metrics import quality, standard_error
from nbspark.labels.classes import Classes
from nbspark.model import variants
from nbspark.model.calibration import Calibration, calibrate
from nbspark.model.scorer import winners
from nbspark.options.model import VARIANTS, WITH_PRIOR, ModelSettings
from nbspark.tuning.holdout import Fold, Trial

MIN_TEXTS = 100
ALPHAS = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
FIRST_ALPHAS = (1.0, 0.1, 0.01)
TOPS = (30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
REFINED = 3  # how many of the leading candidates go on to a finer search for α


class Candidate(NamedTuple):
    variant: str
    alpha: float
    top: int | None


class Choice(NamedTuple):
    settings: ModelSettings
    calibration: Calibration | None
    validation: dict[str, Any] | None


def can_judge(folds: list[Fold]) -> bool:
    return round(sum(fold.weights.sum() for fold in folds)) >= MIN_TEXTS


def textbook(settings: ModelSettings) -> ModelSettings:
    """What the open settings come to when there is nothing to judge by."""
    return replace(widest(settings), variant=settings.variant or "multinomial", alpha=_given(settings.alpha, 1.0))


def widest(settings: ModelSettings) -> ModelSettings:
    """The settings with the most terms that choosing may ask for."""
    return replace(settings, top=TOPS[-1]) if "top" in settings.open else settings


def choose(counts: Counts, classes: Classes, folds: list[Fold], settings: ModelSettings) -> Choice:
    search = Search(counts, classes, folds, settings)
    names = [settings.variant] if settings.variant else WITH_PRIOR if settings.priors else VARIANTS
    alphas = FIRST_ALPHAS if settings.alpha is None else [settings.alpha]
    search.judge([Candidate(*values) for values in product(names, alphas, search.tops)])
    if settings.alpha is None:
        for start in search.leaders()[:REFINED]:
            search.climb(start)
    best, *others = search.leaders()
    scores, lengths = search.scores(best), np.concatenate([trial.bags.lengths for trial in search.trials[best.top]])
    validation = {
        "metric": settings.metric,
        "score": search.results[best],
        "standard_error": standard_error(settings.metric, search.truth, winners(scores), search.weights),
        "documents": round(search.weights.sum()),
        "folds": len(folds),
        "runners_up": [other._asdict() | {"score": search.results[other]} for other in others[:3]],
    }
    lengths = variants.VARIANTS[best.variant].evidence(lengths)
    calibration = calibrate(scores, lengths, search.truth, search.weights) if settings.calibrate else None
    return Choice(replace(settings, **best._asdict()), calibration, validation)


class Search:
    def __init__(self, counts: Counts, classes: Classes, folds: list[Fold], settings: ModelSettings) -> None:
        self.metric, self.tops = settings.metric, _tops(settings, len(counts.terms))
        by_fold = [list(Trial.each(fold, counts, classes, widest(settings), self.tops)) for fold in folds]
        self.trials = dict(zip(self.tops, zip(*by_fold, strict=True), strict=True))
        self.truth = np.concatenate([fold.truth for fold in folds])
        self.weights = np.concatenate([fold.weights for fold in folds])
        self.results: dict[Candidate, float] = {}

    def scores(self, candidate: Candidate) -> np.ndarray:
        return np.concatenate(
            [trial.scores(candidate.variant, candidate.alpha) for trial in self.trials[candidate.top]]
        )

    def judge(self, candidates: list[Candidate]) -> None:
        for candidate in candidates:
            if candidate not in self.results:
                self.results[candidate] = quality(
                    self.metric, self.truth, winners(self.scores(candidate)), self.weights
                )

    def climb(self, candidate: Candidate) -> None:
        """Step along ALPHAS for as long as a neighbour does better."""
        at = ALPHAS.index(candidate.alpha)
        neighbours = [candidate._replace(alpha=alpha) for alpha in ALPHAS[max(at - 1, 0) : at + 2]]
        self.judge(neighbours)
        best = max(neighbours, key=self.results.__getitem__)
        if self.results[best] > self.results[candidate]:
            self.climb(best)

    def leaders(self) -> list[Candidate]:
        """The best α of each variant and number of terms, best first. Ties go to the one tried first."""
        best: dict[tuple[str, int | None], Candidate] = {}
        for candidate in sorted(self.results, key=self.results.__getitem__, reverse=True):
            best.setdefault((candidate.variant, candidate.top), candidate)
        return list(best.values())


def _tops(settings: ModelSettings, terms: int) -> list[int | None]:
    if "top" not in settings.open:
        return [settings.top]
    return list(TOPS[: int(np.searchsorted(TOPS, terms)) + 1])


def _given(value: float | None, default: float) -> float:
    return default if value is None else value
