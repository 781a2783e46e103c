"""The documents that a model got wrong with the most confidence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nbspark.evaluation.outcomes import Outcomes

MAX_MISTAKES = 12
CANDIDATES = 10 * MAX_MISTAKES  # taken from each block, since some may be copies of one another
EXCERPT_CHARACTERS = 1200


class Mistake(NamedTuple):
    """`extra` is the likeliest class that was wrongly predicted, and `missed` the least likely that was left out."""

    probability: float  # that of `extra`, or 0 where there is none
    text: str
    labels: tuple[str, ...]  # as the input spells them
    origin: str
    predictions: tuple[int, ...]
    extra: int | None
    missed: int | None


def find_mistakes(outcomes: Outcomes) -> list[Mistake]:
    wrong = np.flatnonzero(~outcomes.is_right)
    probabilities = outcomes.probabilities[wrong]
    has_class = outcomes.has_class[wrong]
    is_predicted = outcomes.decisions[wrong]
    if not outcomes.is_multilabel:
        is_predicted = is_predicted[:, None] == np.arange(has_class.shape[1])
    extras = np.where(is_predicted & ~has_class, probabilities, -np.inf)
    misses = np.where(has_class & ~is_predicted, probabilities, np.inf)
    confidence = extras.max(axis=1)

    def mistake(at: int) -> Mistake:
        row = int(wrong[at])
        return Mistake(
            probability=max(float(confidence[at]), 0.0),
            text=outcomes.texts[row].as_py()[:EXCERPT_CHARACTERS],
            labels=outcomes.labels.spellings_of(row),
            origin="" if outcomes.origins is None else outcomes.origins[row].as_py() or "",
            predictions=tuple(np.flatnonzero(is_predicted[at]).tolist()),
            extra=int(extras[at].argmax()) if np.isfinite(confidence[at]) else None,
            missed=int(misses[at].argmin()) if np.isfinite(misses[at].min()) else None,
        )

    return worst_mistakes(map(mistake, np.argsort(-confidence, kind="stable")[:CANDIDATES]))


def worst_mistakes(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """The most confident, with one of each set of copies."""
    distinct: dict[tuple[str, tuple[str, ...]], Mistake] = {}
    for mistake in sorted(mistakes, key=lambda mistake: (-mistake.probability, mistake.text, mistake.origin)):
        distinct.setdefault((mistake.text, mistake.labels), mistake)
    return list(distinct.values())[:MAX_MISTAKES]
