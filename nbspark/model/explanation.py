"""A prediction taken apart into its terms. The parts add up to the score: prior + terms + absent = total."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.labels.classes import Classes
from nbspark.model.refinement import Explained
from nbspark.model.scorer import Scorer
from nbspark.text.vocabulary import Bags

ABSENT_TERMS_SHOWN = 10


@dataclass(frozen=True)
class Analysis:
    """One document as a model saw it."""

    classes: Classes
    scorer: Scorer
    vocabulary: pa.Array  # the model's terms
    bags: Bags
    tokens: list[str]
    refined: Explained | None
    scores: np.ndarray  # one for each class
    probabilities: np.ndarray
    decision: np.ndarray  # a class number, or with several labels a boolean for each


@dataclass(frozen=True)
class Breakdown:
    """The parts of the scores of two sides. Each array has a row, or one value, for each side.

    With several labels the first side holds a label's log odds, and the second, the rest, is all zeros.
    """

    terms: list[str]
    counts: list[int]
    amounts: np.ndarray  # sides × terms
    prior: np.ndarray
    absent: np.ndarray  # the sum over the terms that the document lacks

    @property
    def evidence(self) -> np.ndarray:
        return self.amounts.sum(axis=1) + self.absent


def explain(analysis: Analysis) -> dict[str, Any]:
    """None stands for an infinite amount, which α = 0 can give."""
    labels = analysis.classes.labels
    if not analysis.classes.is_multilabel:
        winner = int(analysis.decision)
        runner_up = next(int(at) for at in np.argsort(-analysis.scores, kind="stable") if at != winner)
        return {"prediction": labels[winner], **_compare(analysis, winner, runner_up)}
    ranked = np.argsort(-analysis.probabilities, kind="stable").tolist()
    predicted = [at for at in ranked if analysis.decision[at]]
    first, *others = ({"label": labels[at], **_compare(analysis, at, None)} for at in predicted or ranked[:1])
    return {"prediction": [labels[at] for at in predicted], **first, "other_labels": others}


def _compare(analysis: Analysis, label: int, other: int | None) -> dict[str, Any]:
    variant = analysis.scorer.variant
    sides = [label] if other is None else [label, other]
    probability = float(analysis.probabilities[label])
    lists_absent = variant.scores_absent_terms and other is not None
    with np.errstate(invalid="ignore"):
        plain = _naive_bayes(analysis, sides, split_absent=lists_absent)
        parts = _with_refinement(plain, analysis.refined, sides)
        has_coefficient = not variant.scores_absent_terms and other is not None
        coefficient = _log_coefficient(variant.amounts(analysis.bags)) if has_coefficient else 0.0
        likelihood = plain.evidence if variant.has_prior or other is None else -plain.evidence
        return {
            "probability": probability,
            "runner_up": None if other is None else analysis.classes.labels[other],
            "runner_up_probability": 1 - probability if other is None else float(analysis.probabilities[other]),
            "refined": analysis.refined is not None,
            "prior": _sides(parts.prior),
            "terms": [
                {"term": parts.terms[at], "count": parts.counts[at], **_sides(parts.amounts[:, at])}
                for at in _strongest(parts.amounts)
            ],
            "absent": _sides(parts.absent),
            "absent_terms": _strongest_absent(analysis, sides) if lists_absent else [],
            "unknown_terms": sorted(set(analysis.tokens) - set(parts.terms)),
            "log_coefficient": coefficient,
            "log_likelihood": _sides(likelihood + coefficient),
            "likelihood_of": "label against the rest" if other is None else variant.likelihood_of,
            "total": _sides(parts.prior + parts.evidence),
            "score": _sides(_both_sides(analysis.scores[sides])),
        }


def _naive_bayes(analysis: Analysis, sides: list[int], split_absent: bool) -> Breakdown:
    """With `split_absent`, a Bernoulli term shows log p. Otherwise it shows the gain over being absent."""
    scorer = analysis.scorer
    bags = analysis.bags
    rows = bags.terms.astype(np.int64)
    weights = np.array([scorer.term_weights(rows, side) for side in sides])
    amounts = scorer.variant.log_likelihood(weights) if split_absent else weights * scorer.variant.amounts(bags)
    uses_prior = scorer.variant.has_prior or not rows.size
    prior = scorer.log_priors[sides] if uses_prior else np.zeros(len(sides))
    absent = np.zeros(len(sides))
    if split_absent:
        absent = _absent(analysis, sides)[1].sum(axis=1)
    elif scorer.variant.scores_absent_terms:
        absent = scorer.scores(bags)[0, sides] - amounts.sum(axis=1) - prior
    terms = analysis.vocabulary.take(rows).to_pylist()
    return Breakdown(terms, bags.counts.tolist(), _both_sides(amounts), _both_sides(prior), _both_sides(absent))


def _with_refinement(plain: Breakdown, refined: Explained | None, sides: list[int]) -> Breakdown:
    """Naive Bayes's parts at their share of the blend, plus the refinement's. A term that both use is listed once."""
    if refined is None:
        return plain
    counts = dict(zip(refined.terms, refined.counts.tolist(), strict=True))
    counts = dict(zip(plain.terms, plain.counts, strict=True)) | counts
    places = {term: at for at, term in enumerate(counts)}
    amounts = np.zeros((len(counts), 2))
    amounts[: len(plain.terms)] = refined.bayes_factor * plain.amounts.T
    np.add.at(amounts, np.array([places[term] for term in refined.terms], int), _both_sides(refined.amounts.T[sides]).T)
    return Breakdown(
        terms=list(counts),
        counts=list(counts.values()),
        amounts=amounts.T,
        prior=refined.bayes_factor * plain.prior + _both_sides(refined.bias[sides]),
        absent=refined.bayes_factor * plain.absent,
    )


def _absent(analysis: Analysis, sides: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the terms that the document lacks, and sides × those terms of log(1 − p)."""
    rows = np.delete(np.arange(len(analysis.vocabulary)), analysis.bags.terms.astype(np.int64))
    return rows, np.array([-np.logaddexp(0, analysis.scorer.term_weights(rows, side)) for side in sides])


def _strongest_absent(analysis: Analysis, sides: list[int]) -> list[dict[str, Any]]:
    rows, amounts = _absent(analysis, sides)
    amounts = amounts * (analysis.refined.bayes_factor if analysis.refined else 1)
    shown = _strongest(amounts)[:ABSENT_TERMS_SHOWN]
    return [{"term": analysis.vocabulary[rows[at]].as_py(), **_sides(amounts[:, at])} for at in shown]


def _log_coefficient(amounts: np.ndarray) -> float:
    """log(n! / Π x!), which is the same for every class and so is no part of the score."""
    return math.lgamma(amounts.sum() + 1) - sum(math.lgamma(amount + 1) for amount in amounts)


def _both_sides(sides: np.ndarray) -> np.ndarray:
    """Add the rest's side, of zeros, where there is only a label's."""
    return sides if len(sides) == 2 else np.concatenate([sides, np.zeros_like(sides)])


def _strongest(amounts: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(amounts[0] - amounts[1]), kind="stable")


def _sides(pair: np.ndarray) -> dict[str, float | None]:
    winner, runner_up = pair.tolist()
    values = {"winner": winner, "runner_up": runner_up, "difference": winner - runner_up}
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
