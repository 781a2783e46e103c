"""A prediction taken apart into its terms, and the terms that tell each class."""

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from nbspark.counts.selection import leaders
from nbspark.model.variants import bernoulli
from nbspark.text.tokenizer import Text
from nbspark.text.vocabulary import UNKNOWN, Bags

if TYPE_CHECKING:
    from nbspark.model.classifier import Model

ABSENT_TERMS_SHOWN = 10


def explain(model: "Model", text: Text) -> dict[str, Any]:
    """Amounts are natural logs, for the winner and the runner-up: prior + terms + absent = total = score.

    None stands for an infinite amount, which only α = 0 gives.
    """
    (scored,) = model.score(model.tokenizer.array([text]))
    pair, variant = np.argsort(-scored.scores[0], kind="stable")[:2], model.scorer.variant
    tokens = Counter(model.tokenize(text))
    rows = model.rows_of(list(tokens))
    known = [term for term, row in zip(tokens, rows, strict=True) if row != UNKNOWN]
    counts, rows = np.array([tokens[term] for term in known], np.uint32), rows[rows != UNKNOWN]
    amounts = variant.amounts(Bags(np.array([0, rows.size]), rows, counts, scored.known))
    weights = np.array([model.scorer.term_weights(rows, label) for label in pair])
    parts = variant.log_likelihood(weights) if variant.weights is bernoulli else weights * amounts
    prior = model.scorer.log_priors[pair] if variant.has_prior or not known else np.zeros(2)
    absent, absent_terms = _absent(model, rows, pair) if variant.weights is bernoulli else (np.zeros(2), [])
    coefficient = 0.0 if variant.weights is bernoulli else _log_coefficient(amounts)
    with np.errstate(invalid="ignore"):
        evidence = parts.sum(axis=1) + absent
    probabilities = model.probabilities(scored)[0]
    return {
        "prediction": model.labels[pair[0]],
        "probability": float(probabilities[pair[0]]),
        "runner_up": model.labels[pair[1]],
        "runner_up_probability": float(probabilities[pair[1]]),
        "prior": _sides(prior),
        "terms": [{"term": known[at], "count": int(counts[at]), **_sides(parts[:, at])} for at in _strongest(parts)],
        "absent": _sides(absent),
        "absent_terms": absent_terms,
        "unknown_terms": sorted(tokens.keys() - set(known)),
        "log_coefficient": coefficient,
        "log_likelihood": _sides((evidence if variant.has_prior else -evidence) + coefficient),
        "likelihood_of": "class" if variant.has_prior else "other classes",
        "total": _sides(prior + evidence),
        "score": _sides(scored.scores[0, pair]),
    }


def top_terms(model: "Model", count: int) -> dict[Any, list[str]]:
    """By the log ratio of a term's rates inside and outside the class, times the root of its count inside.

    The ratio alone would list rare words, and the count alone common ones.
    """
    counts, unit = model.counts, model.scorer.variant.unit
    rows, totals = counts.rows, counts.per_class(0) / unit + 1
    share = totals[counts.classes] / totals.sum()
    inside = counts.values[:, 0] / unit
    outside = counts.per_term(0)[rows] / unit - inside
    ratio = np.log1p(inside / share) - np.log1p(outside / (1 - share))
    merit = ratio * np.sqrt(inside)
    telling = np.flatnonzero(ratio > 1e-9)
    best = telling[leaders(counts.terms, rows[telling], counts.classes[telling], merit[telling], count)]
    found: dict[Any, list[str]] = {label: [] for label in model.labels}
    for label, term in zip(counts.classes[best].tolist(), counts.terms.take(rows[best]).to_pylist(), strict=True):
        found[model.metadata.classes.labels[label]].append(term)
    return found


def _absent(model: "Model", present: np.ndarray, pair: np.ndarray) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Σ log(1 − p) over the terms that the document lacks, and those that matter most."""
    rows = np.delete(np.arange(len(model.counts.terms)), present)
    parts = np.array([-np.logaddexp(0, model.scorer.term_weights(rows, label)) for label in pair])
    shown = _strongest(parts)[:ABSENT_TERMS_SHOWN]
    return parts.sum(axis=1), [{"term": model.counts.terms[rows[at]].as_py(), **_sides(parts[:, at])} for at in shown]


def _log_coefficient(amounts: np.ndarray) -> float:
    """log(n! / Π x!), which is the same for every class and so is no part of the score."""
    return math.lgamma(amounts.sum() + 1) - sum(math.lgamma(amount + 1) for amount in amounts)


def _strongest(parts: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.argsort(-np.abs(parts[0] - parts[1]), kind="stable")


def _sides(pair: np.ndarray) -> dict[str, float | None]:
    winner, runner_up = pair.tolist()
    values = {"winner": winner, "runner_up": runner_up, "difference": winner - runner_up}
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
