"""Learn a refinement, or go on from an earlier one, and score held-out documents honestly.

The examples become `vectors`, and the `learner` sets each class against the rest for the `solver`. Then `blend` adds
a share of naive Bayes's score. After an update, a `rehearsal` stands in for the earlier batches.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from nbspark.model.refinement import Refinement, bayes_factors, blended
from nbspark.model.refinement_terms import TermRules
from nbspark.text.strings import offsets_of
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.refine.blend import MAX_CELLS, choose_blend
from nbspark.tuning.refine.columns import columns_of, weights_of
from nbspark.tuning.refine.costs import balancing_costs, example_costs, noise_cost
from nbspark.tuning.refine.examples import Examples, RefineSettings, bag_texts
from nbspark.tuning.refine.lanes import WIDTH
from nbspark.tuning.refine.learner import Learner, TrainingSet
from nbspark.tuning.refine.rehearsal import make_rehearsal
from nbspark.tuning.refine.vectors import Vectors, vectorize

__all__ = ["BayesScores", "Examples", "RefineSettings", "Refined", "refine"]

SHORT_TEXT_CHARACTERS = 300  # texts this short on average have so few words that trigrams are worth their time
MEASURED_TEXTS = 2_000
MAX_TRIGRAM_BYTES = 32 * 2**20  # trigrams triple the time and memory that training takes
# Work is the entries of the documents × terms matrix, times the blocks of eight problems that read them.
WORK_PER_MEGABYTE = 8_000_000
SPARE_WORK = 24_000_000  # more folds than one are held out only while the work stays below this
MIN_BLOCKS = 2  # which run side by side
MAX_REHEARSED_TERMS = 2_000_000
MIN_RIVALS = 500


class BayesScores(NamedTuple):
    """Naive Bayes's scores of some examples, each from counts that lack its fold."""

    rows: np.ndarray
    scores: np.ndarray  # rows × classes


class Refined(NamedTuple):
    refinement: Refinement
    positions: np.ndarray  # those of the BayesScores that were held out from the refinement too
    scores: np.ndarray  # positions × classes


def refine(
    examples: Examples,
    held_out: BayesScores,
    tokenizer: Tokenizer,
    settings: RefineSettings,
    previous: Refinement | None = None,
) -> Refined | None:
    """Returns None if the examples hold no terms to learn from."""
    if not len(examples.texts):
        return None
    rules = previous.rules if previous else _choose_rules(examples, settings)
    bags = bag_texts(examples.texts, tokenizer, rules, previous.weights.keys if previous else np.empty(0, np.uint64))
    held_folds = examples.folds[held_out.rows]
    folds = min(_affordable_folds(bags.numbers.size, len(examples.names), settings), held_folds.max(initial=-1) + 1)
    positions = np.flatnonzero((held_folds >= 0) & (held_folds < folds))
    judged = held_out.rows[positions]
    lengths = bags.lengths[judged]
    vectors = vectorize(examples, bags, settings, int(folds), previous)
    del bags  # they take as much memory as the vectors
    if not vectors.is_usable[-1].any():
        return None

    bayes = held_out.scores[positions]
    some = slice(MAX_CELLS // len(examples.names))
    is_true = _label_matrix(examples, judged[some])
    training = _training_set(examples, vectors, settings, noise_cost(bayes[some], is_true), previous)
    columns, linear = Learner(training, judged).learn()
    blend = choose_blend(linear[some], bayes[some], lengths[some], is_true, previous)
    refinement = Refinement(
        names=examples.names,
        rules=rules,
        weights=weights_of(columns, vectors),
        blend=blend.weight,
        documents=vectors.documents,
        usual_weight=training.usual_weight,
        blend_merits=blend.merits,
    )
    return Refined(refinement, positions, blended(linear, bayes, bayes_factors(blend.weight, lengths)))


def _choose_rules(examples: Examples, settings: RefineSettings) -> TermRules:
    is_short = pc.mean(pc.utf8_length(examples.texts[:MEASURED_TEXTS])).as_py() <= SHORT_TEXT_CHARACTERS
    is_small = int(np.ptp(offsets_of(examples.texts))) <= MAX_TRIGRAM_BYTES
    return TermRules(word_pairs=settings.richer, trigrams=settings.richer and is_short and is_small)


def _affordable_folds(entries: int, classes: int, settings: RefineSettings) -> int:
    work = settings.megabytes * WORK_PER_MEGABYTE
    blocks = max((work if settings.every_fold else min(work, SPARE_WORK)) // max(entries, 1), MIN_BLOCKS)
    return max(blocks * WIDTH // classes - 1, 1)


def _training_set(
    examples: Examples, vectors: Vectors, settings: RefineSettings, cost: float, previous: Refinement | None
) -> TrainingSet:
    """Keep the work within its bound: with very many classes, each is set against only some of the other documents."""
    blocks = math.ceil(len(examples.names) * len(vectors.is_usable) / WIDTH)
    entries = settings.megabytes * WORK_PER_MEGABYTE // blocks
    rivals = min(max(int(np.searchsorted(vectors.matrix.offsets, entries)), MIN_RIVALS), examples.weights.size)
    usual_weight = previous.usual_weight if previous else float(np.median(examples.weights))
    start = columns_of(previous, examples.names)
    class_costs = settings.class_costs
    if class_costs is None:
        class_costs = balancing_costs(examples, np.array([column.class_documents for column in start]))
    class_costs = class_costs * cost
    costs = examples.weights * example_costs(examples, class_costs)
    rehearsal = None
    if previous:
        rehearsal = make_rehearsal(start, vectors.idf, usual_weight, min(entries // 2, MAX_REHEARSED_TERMS))
        vectors = vectors._replace(matrix=vectors.matrix.followed_by(rehearsal.matrix))
        costs = np.append(costs, rehearsal.weights * class_costs[rehearsal.classes])
    return TrainingSet(
        examples, vectors, start, rehearsal, usual_weight, (costs / usual_weight).astype(np.float32), rivals
    )


def _label_matrix(examples: Examples, rows: np.ndarray) -> np.ndarray:
    """Rows × classes: whether the example has the label."""
    places = np.full(examples.weights.size, rows.size)  # the other examples go to a spare row
    places[rows] = np.arange(rows.size)
    is_true = np.zeros((rows.size + 1, len(examples.names)), bool)
    is_true[places[examples.label_owners], examples.label_numbers] = True
    return is_true[:-1]
