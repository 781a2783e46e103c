"""How well a set of held-out scores does, and which of several to prefer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nbspark.evaluation.metrics import ClassTotals, quality, standard_error
from nbspark.model.calibration import MAX_SCORE
from nbspark.model.linear import find_winners
from nbspark.model.tuned import RunningMeans
from nbspark.tuning.folds import FoldedSample

# Two models are judged on the same documents, so their difference varies less than either score does.
PAIRED_ERROR = 0.7
# Of near-equal candidates, one wins on rare classes if its coverage is higher by this much.
MIN_COVERAGE_GAIN = 0.03
NEAR_ENOUGH = 0.005  # a difference below this is small even where it is a few standard errors
DOUBTFUL_REACH = 2.0  # standard errors: what is near-equal where the best is no better than guessing
FADING = 0.95  # what earlier batches' scores count for at each new batch
MAX_REMEMBERED_DOCUMENTS = 3_000


class Merit(NamedTuple):
    score: float  # by the metric
    coverage: float  # the classes' mean √recall, in which finding some of a class counts for much more than none


@dataclass(frozen=True)
class Judge:
    """Some held-out rows of a sample. In the methods, `scores` is those rows × classes."""

    sample: FoldedSample
    rows: np.ndarray
    asked_metric: str

    @property
    def metric(self) -> str:
        """With several labels, accuracy would count a document only if every label were right."""
        is_replaced = self.asked_metric == "accuracy" and self.sample.classes.is_multilabel
        return "micro_f1" if is_replaced else self.asked_metric

    @cached_property
    def truth(self) -> np.ndarray:
        return self.sample.truth(self.rows)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.sample.judging_weights(self.rows)

    @property
    def guessing_score(self) -> float:
        """The accuracy of always guessing the commonest class. Other metrics give guessing no such reward."""
        return float(self.sample.classes.priors(None).max()) if self.metric == "accuracy" else -np.inf

    def merit(self, scores: np.ndarray) -> Merit:
        decisions = self._decide(scores)
        score = quality(self.metric, self.truth, decisions, self.weights, self._ranking(scores))
        if self.metric != "accuracy":
            return Merit(score, 0.0)
        totals = ClassTotals.of(self.truth, decisions, self.weights)
        # The added document keeps one lucky hit in a tiny class from counting as a recall of 100%.
        recall = totals.hits / (totals.support + 1)
        return Merit(score, float(np.sqrt(recall[totals.support > 0]).mean()))

    def noise(self, scores: np.ndarray) -> float:
        """The standard error of these scores' merit."""
        return self.standard_error(self._decide(scores), self._ranking(scores))

    def standard_error(self, decisions: np.ndarray, ranking: np.ndarray | None) -> float:
        error = standard_error(self.metric, self.truth, decisions, self.weights, ranking)
        # The bootstrap takes every row as independent, and near-copies are not.
        return error if self.metric == "auc" else error * float(np.sqrt(self.rows.size / self.weights.sum()))

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        """With several labels there is no threshold yet. The stand-in gives each document its best label, if it
        has any, and adds the highest scores until about as many labels are predicted as are true."""
        winners = find_winners(scores)
        if self.truth.ndim == 1:
            return winners
        has_label, labels = self._true_labels
        others = scores.copy()
        others[has_label, winners[has_label]] = np.inf
        wanted = max(labels, 1)
        return others >= np.partition(others.ravel(), -wanted)[-wanted]

    @cached_property
    def _true_labels(self) -> tuple[np.ndarray, int]:
        return np.flatnonzero(self.truth.any(axis=1)), int(self.truth.sum())

    def _ranking(self, scores: np.ndarray) -> np.ndarray | None:
        """For AUC: each class's lead over its best rival, which ranks documents as a joint probability does not."""
        if self.metric != "auc":
            return None
        scores = np.clip(scores, -MAX_SCORE, MAX_SCORE)
        if self.truth.ndim == 2:
            return scores
        second, best = np.partition(scores, -2, axis=1)[:, -2:].T
        return scores - np.where(scores == best[:, None], second[:, None], best[:, None])


class Standings(NamedTuple):
    """Merits on new documents, joined with the running means of earlier batches."""

    merits: dict[str, Merit]
    noise: float
    running: RunningMeans

    @classmethod
    def of(cls, merits: Mapping[str, Merit], noise: float, documents: float, old: RunningMeans | None) -> Standings:
        """`old` is ignored unless it scored the same candidates."""
        if old is None or old.means.keys() != merits.keys():
            old = RunningMeans(0, dict.fromkeys(merits, 0.0))
        total = documents + min(FADING * old.documents, MAX_REMEMBERED_DOCUMENTS)
        share = documents / total
        means = {name: share * merit.score + (1 - share) * old.means[name] for name, merit in merits.items()}
        joined = {name: Merit(means[name], share * merit.coverage) for name, merit in merits.items()}
        running = RunningMeans(round(total, 1), {name: round(mean, 5) for name, mean in means.items()})
        return cls(joined, noise * share**0.5, running)


def prefer[Key](merits: Mapping[Key, Merit], noise: float, guessing_score: float, favourite: Key | None = None) -> Key:
    """The highest score, and the first of equals, with two exceptions for differences that are within `noise`.

    The `favourite` keeps its place, and a candidate that finds the rare classes beats one that misses them.
    A score that guessing would also get shows nothing, so more of it may be given up to find the rare classes.
    """
    best = max(merits, key=lambda key: merits[key].score)
    reach = max(noise, min(2.5 * noise, NEAR_ENOUGH))
    if merits[best].score <= guessing_score + noise:
        reach = max(reach, DOUBTFUL_REACH * noise)
    near = [key for key, merit in merits.items() if merit.score >= merits[best].score - reach]
    if favourite is not None and merits[favourite].score >= merits[best].score - PAIRED_ERROR * noise:
        best = favourite
    finder = max(near, key=lambda key: merits[key].coverage)
    lead = max(merits[finder].score - merits[best].score, 0)  # a lead in accuracy explains as much of the coverage
    return finder if merits[finder].coverage > merits[best].coverage + lead + MIN_COVERAGE_GAIN else best
