"""Choose the variant, α and number of terms that the user left unset, on held-out documents."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.model.tuned import Candidate, RunningMeans
from nbspark.model.variants import variant_named
from nbspark.options.model import VARIANTS, WITH_PRIOR, ModelSettings
from nbspark.tuning.folds import FoldedSample
from nbspark.tuning.holdout import HeldPart, Totals, Trial
from nbspark.tuning.judging import Judge, Merit, Standings, prefer
from nbspark.tuning.threads import in_threads

ALPHAS = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
FIRST_ALPHAS = (1.0, 0.1, 0.01)
TOPS = (30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
FINALISTS = 3  # how many of the leading candidates go on to a finer search for α
RUNNERS_UP = 3
# Small batches change the settings only once they add up to this many documents, or to this share of the model.
ENOUGH_TO_CHANGE = 500
ENOUGH_SHARE_TO_CHANGE = 1 / 3
SMALL_BATCH = 1_000  # with fewer held-out texts, an update also draws on the scores of earlier batches


def default_settings(settings: ModelSettings) -> ModelSettings:
    """What the unset settings come to when there is nothing to choose by."""
    alpha = 1.0 if settings.alpha is None else settings.alpha
    return replace(with_most_terms(settings), variant=settings.variant or "multinomial", alpha=alpha)


def with_most_terms(settings: ModelSettings) -> ModelSettings:
    """The settings with the most terms that choosing may ask for."""
    return replace(settings, top=TOPS[-1]) if "top" in settings.unset else settings


def candidate_of(settings: ModelSettings) -> Candidate:
    assert settings.variant is not None and settings.alpha is not None
    return Candidate(settings.variant, settings.alpha, settings.top)


class Search:
    """Tries each variant at a few values of α, and then follows the best ones along a finer grid."""

    def __init__(
        self,
        whole: Totals,
        sample: FoldedSample,
        parts: list[HeldPart],
        settings: ModelSettings,
        incumbent: Candidate | None = None,
    ) -> None:
        """The `incumbent` is what the model uses now. Only a clear win replaces it."""
        self.judge = Judge(sample, np.concatenate([part.rows for part in parts]), settings.metric)
        self.merits: dict[Candidate, Merit] = {}
        self._settings = settings
        self._incumbent = incumbent
        self._tops = _tops(settings, len(whole.counts.terms), incumbent)
        by_part = in_threads(lambda part: Trial.for_each_top(part, whole, sample.classes, settings, self._tops), parts)
        self._trials = dict(zip(self._tops, zip(*by_part, strict=True), strict=True))

    def find_best(self) -> Candidate:
        settings = self._settings
        alphas = FIRST_ALPHAS if settings.alpha is None else [settings.alpha]
        self._try([Candidate(*values) for values in product(self._variants(), alphas, self._tops)])
        if settings.alpha is None:
            self._climb(self._leaders()[:FINALISTS])
        self._try([self._incumbent] if self._incumbent else [])
        if len(self.merits) == 1:
            return next(iter(self.merits))
        noise = self.judge.noise(self.scores(self._leaders()[0]))
        return prefer(self.merits, noise, self.judge.guessing_score, self._incumbent)

    def find_best_so_far(self, earlier: RunningMeans | None) -> tuple[Candidate, RunningMeans | None]:
        """For an update. A small batch scores every candidate, so that its scores add up with other batches'."""
        if self.judge.rows.size >= SMALL_BATCH or (len(self._tops) > 1 and not self._incumbent):
            return self.find_best(), None
        named = self._small_batch_candidates()
        self._try(list(named.values()))
        noise = self.judge.noise(self.scores(self._leaders()[0]))
        merits = {name: self.merits[candidate] for name, candidate in named.items()}
        standings = Standings.of(merits, noise, self.judge.weights.sum(), earlier)
        enough = min(ENOUGH_TO_CHANGE, ENOUGH_SHARE_TO_CHANGE * self.judge.sample.classes.total_documents)
        if self._incumbent and self._incumbent in self.merits and standings.running.documents < enough:
            return self._incumbent, standings.running
        favourite = next((name for name, candidate in named.items() if candidate == self._incumbent), None)
        winner = prefer(standings.merits, standings.noise, self.judge.guessing_score, favourite)
        return named[winner], standings.running

    def scores(self, candidate: Candidate) -> np.ndarray:
        """The judge's rows × classes."""
        settings = replace(self._settings, **candidate._asdict())
        return np.concatenate([trial.scores(settings) for trial in self._trials[candidate.top]])

    def known_tokens(self, candidate: Candidate) -> np.ndarray:
        return np.concatenate([trial.bags.lengths for trial in self._trials[candidate.top]])

    def terms_by_part(self, candidate: Candidate) -> list[pa.Array]:
        """The terms that are in use without each held-out part."""
        return [trial.terms for trial in self._trials[candidate.top]]

    def runners_up(self, winner: Candidate) -> list[dict[str, Any]]:
        others = [other for other in self._leaders() if other._replace(alpha=winner.alpha) != winner]
        return [other._asdict() | {"score": self.merits[other].score} for other in others[:RUNNERS_UP]]

    def _small_batch_candidates(self) -> dict[str, Candidate]:
        """By the names that their running means have. Other numbers of terms are tried only for the incumbent."""
        incumbent = self._incumbent
        top = incumbent.top if incumbent and len(self._tops) > 1 else self._tops[0]
        alphas = ALPHAS if self._settings.alpha is None else [self._settings.alpha]
        named = {f"{name} {alpha:g}": Candidate(name, alpha, top) for name, alpha in product(self._variants(), alphas)}
        if incumbent:
            others = [incumbent._replace(top=other) for other in self._tops if other != top]
            named |= {f"{other.variant} {other.alpha:g} {other.top}": other for other in others}
        return named

    def _variants(self) -> list[str]:
        if self._settings.variant:
            return [self._settings.variant]
        names = WITH_PRIOR if self._settings.priors else VARIANTS
        is_multilabel = self.judge.sample.classes.is_multilabel  # where Bernoulli scores several times more slowly
        return [name for name in names if not (is_multilabel and variant_named(name).scores_absent_terms)]

    def _try(self, candidates: list[Candidate]) -> None:
        untried = [candidate for candidate in dict.fromkeys(candidates) if candidate not in self.merits]
        merits = in_threads(lambda candidate: self.judge.merit(self.scores(candidate)), untried)
        self.merits.update(zip(untried, merits, strict=True))

    def _climb(self, climbers: list[Candidate]) -> None:
        """Step each candidate along ALPHAS for as long as a neighbour does better."""
        while climbers:
            neighbourhoods = [_with_neighbours(candidate) for candidate in climbers]
            self._try([candidate for neighbours in neighbourhoods for candidate in neighbours])
            moved = [max(neighbours, key=lambda at: self.merits[at].score) for neighbours in neighbourhoods]
            climbers = [new for new, old in zip(moved, climbers, strict=True) if new != old]

    def _leaders(self) -> list[Candidate]:
        """The best α of each variant and number of terms, best first. Ties go to the one tried first."""
        best: dict[tuple[str, int | None], Candidate] = {}
        for candidate in sorted(self.merits, key=lambda at: -self.merits[at].score):
            best.setdefault((candidate.variant, candidate.top), candidate)
        return list(best.values())


def _with_neighbours(candidate: Candidate) -> list[Candidate]:
    """The candidate comes first, so that it wins a tie."""
    at = ALPHAS.index(candidate.alpha)
    return [candidate, *(candidate._replace(alpha=alpha) for alpha in ALPHAS[max(at - 1, 0) : at + 2])]


def _tops(settings: ModelSettings, terms: int, incumbent: Candidate | None) -> list[int | None]:
    if "top" not in settings.unset:
        return [settings.top]
    present = [incumbent.top] if incumbent and incumbent.top else []
    return [*sorted({*TOPS[: int(np.searchsorted(TOPS, terms)) + 1], *present})]
