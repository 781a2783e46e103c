"""Learn a refinement, or go on from an earlier one, and score held-out documents honestly."""

from typing import NamedTuple

import numpy as np

from nbspark.model.refinement import Refinement, bayes_factors, blended
from nbspark.model.refinement_terms import TermRules
from nbspark.text.strings import offsets_of
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.refine_examples import Examples, RefineSettings, vectorize
from nbspark.tuning.refine_learner import Learner, columns_of, weights_of

__all__ = ["Examples", "HeldOutScores", "RefineSettings", "Refined", "refine"]

SHORT_TEXT_BYTES = 300
GRAMS = (3, 4)
FOLDS = 2
BLEND = 0.3


class HeldOutScores(NamedTuple):
    """Naive Bayes's scores of some examples, each from counts that lack its fold."""

    rows: np.ndarray
    scores: np.ndarray  # rows × classes


class Refined(NamedTuple):
    refinement: Refinement
    positions: np.ndarray  # those of the HeldOutScores that were held out from the refinement too
    scores: np.ndarray  # positions × classes


def refine(
    examples: Examples,
    held_out: HeldOutScores,
    tokenizer: Tokenizer,
    settings: RefineSettings,
    previous: Refinement | None = None,
) -> Refined | None:
    """Returns None if the examples share no terms to learn from."""
    if not len(examples.texts):
        return None
    rules = previous.rules if previous else _choose_rules(examples, settings)
    folds = min(FOLDS, int(examples.folds.max()) + 1)
    vectors = vectorize(examples, tokenizer, rules, settings, folds, previous)
    if not vectors.keys.size:
        return None
    held_folds = examples.folds[held_out.rows]
    positions = np.flatnonzero((held_folds >= 0) & (held_folds < folds))
    judged = held_out.rows[positions]
    learner = Learner(examples, vectors, columns_of(previous, examples.names), judged, len(examples.texts))
    columns, linear = learner.learn()
    bayes, lengths = held_out.scores[positions], vectors.lengths[judged]
    blend = _choose_blend(linear, bayes, lengths)
    refinement = Refinement(examples.names, rules, weights_of(columns, vectors), vectors.documents, blend)
    return Refined(refinement, positions, blended(linear, bayes, bayes_factors(blend, lengths)))


def _choose_rules(examples: Examples, settings: RefineSettings) -> TermRules:
    if not settings.richer:
        return TermRules()
    is_short = np.diff(offsets_of(examples.texts)).mean() <= SHORT_TEXT_BYTES
    return TermRules(True, *GRAMS) if is_short else TermRules(True)


def _choose_blend(linear: np.ndarray, bayes: np.ndarray, lengths: np.ndarray) -> float:
    scaled = bayes * bayes_factors(1, lengths)[:, None]
    finite = np.isfinite(scaled).all(axis=1)
    spread = scaled[finite].std(axis=1).mean() if finite.any() else 0
    return float(BLEND * linear.std(axis=1).mean() / spread) if spread > 0 else 0.0
