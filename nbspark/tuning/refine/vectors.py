"""Which terms a refinement may use, and the examples as unit vectors over them.

Training goes in rounds: round f leaves out fold f, and the final round leaves out nothing.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.jit import AHEAD, kernel, prefetch, u
from nbspark.model.refinement import Refinement
from nbspark.model.refinement_terms import UNKNOWN, KeyTable, is_phrase, token_keys
from nbspark.model.refinement_vectors import Matrix, inverse_frequencies
from nbspark.text.strings import Strings
from nbspark.tuning.refine.examples import Examples, RefineSettings, TermBags
from nbspark.tuning.threads import in_threads

MIN_PHRASE_GROUPS = 2  # the phrases of one document, or of its near-copies, would spell it out
DOCUMENTS, GROUPS, LAST_GROUP = range(3)


class Vectors(NamedTuple):
    """The terms of any previous refinement come first, in their order."""

    matrix: Matrix
    keys: np.ndarray
    idf: np.ndarray
    is_phrase: np.ndarray  # terms
    is_usable: np.ndarray  # rounds × terms
    is_lone: np.ndarray  # rounds × terms: new, and found in just one group
    term_documents: np.ndarray  # rounds × terms, with those of the previous refinement
    documents: float


def vectorize(
    examples: Examples, bags: TermBags, settings: RefineSettings, folds: int, previous: Refinement | None
) -> Vectors:
    old_terms = previous.weights.keys.size if previous else 0
    by_group = np.argsort(examples.groups, kind="stable")
    overall = _tally(examples, bags, by_group)
    is_kept = _is_supported(overall, is_phrase(bags.keys), settings.min_docs)
    if settings.selected is not None:
        selections = [settings.selected, *settings.selected_by_fold[:folds]]
        is_kept &= np.any([_is_among(bags.keys, terms) for terms in selections], axis=0)
    is_kept[:old_terms] = True
    bags = _keep_terms(bags, is_kept)
    overall = overall.compress(is_kept, axis=1)

    held = in_threads(lambda fold: _tally(examples, bags, by_group[examples.folds[by_group] == fold]), range(folds))
    rounds = np.array([*(overall - part for part in held), overall])
    phrases = is_phrase(bags.keys)
    is_usable = np.array([_is_supported(tallies, phrases, settings.min_docs) for tallies in rounds])
    is_usable[:, :old_terms] = True
    is_lone = rounds[:, GROUPS] == 1
    is_lone[:, :old_terms] = False
    term_documents = rounds[:, DOCUMENTS].copy()
    documents = float(examples.weights.sum())
    if previous:
        term_documents[:, :old_terms] += previous.weights.term_documents
        documents += previous.documents
    idf = inverse_frequencies(term_documents[-1], documents)
    matrix = Matrix.of_bags(bags.offsets, bags.numbers, bags.counts, idf)
    if settings.selected is not None:
        for number in range(folds + 1):
            has_own_selection = number < min(folds, len(settings.selected_by_fold))
            selected = settings.selected_by_fold[number] if has_own_selection else settings.selected
            is_usable[number] &= _is_among(bags.keys, selected)
        _rescale(matrix, is_usable[-1])
    return Vectors(matrix, bags.keys, idf, phrases, is_usable, is_lone, term_documents, documents)


def has_enough_groups(groups: np.ndarray, phrases: np.ndarray) -> np.ndarray:
    """Whether each term is in enough groups of near-copies to have a weight. `phrases` marks those that need more."""
    return (groups >= MIN_PHRASE_GROUPS) | ((groups > 0) & ~phrases)


def _keep_terms(bags: TermBags, is_kept: np.ndarray) -> TermBags:
    numbers = np.full(is_kept.size + 1, UNKNOWN, np.int32)  # the last one serves UNKNOWN itself
    kept = np.flatnonzero(is_kept)
    numbers[kept] = np.arange(kept.size)
    return bags._replace(numbers=numbers[bags.numbers], keys=bags.keys[kept])


def _rescale(matrix: Matrix, is_final: np.ndarray) -> None:
    """Give each row unit length over the final terms alone, as it will have when the refinement scores it."""
    rows = np.repeat(np.arange(matrix.offsets.size - 1), np.diff(matrix.offsets))
    lengths = np.sqrt(np.bincount(rows, np.square(matrix.values) * is_final[matrix.terms]))
    matrix.values[:] /= np.where(lengths > 0, lengths, 1)[rows]


def _is_supported(tallies: np.ndarray, phrases: np.ndarray, min_docs: int) -> np.ndarray:
    has_groups = has_enough_groups(tallies[GROUPS], phrases)
    return has_groups & (tallies[DOCUMENTS] >= min_docs) if min_docs > 1 else has_groups


def _is_among(keys: np.ndarray, terms: pa.Array) -> np.ndarray:
    return KeyTable(token_keys(Strings.of(terms).hashes())).find(keys) != UNKNOWN


def _tally(examples: Examples, bags: TermBags, rows: np.ndarray) -> np.ndarray:
    """(DOCUMENTS, GROUPS) × terms, among these rows. The rows of a group must adjoin."""
    tallies = np.zeros((bags.keys.size + 1, 3), np.float32)  # the first row takes UNKNOWN
    _add_tallies(bags.offsets, bags.numbers, rows, examples.weights, examples.groups, tallies)
    return tallies[1:, :LAST_GROUP].T


@kernel
def _add_tallies(
    offsets: np.ndarray, numbers: np.ndarray, rows: np.ndarray,
    weights: np.ndarray, groups: np.ndarray, tallies: np.ndarray,
) -> None:  # fmt: skip
    group = np.float32(0)
    for at, row in enumerate(rows):
        group += np.float32(at == 0 or groups[row] != groups[rows[at - 1]])
        weight = np.float32(weights[row])
        for i in range(offsets[row], offsets[row + 1]):
            prefetch(tallies, 3 * (numbers[u(min(i + 2 * AHEAD, numbers.size - 1))] + 1))
            term = u(numbers[u(i)] + 1)
            tallies[term, DOCUMENTS] += weight
            tallies[term, GROUPS] += np.float32(tallies[term, LAST_GROUP] != group)
            tallies[term, LAST_GROUP] = group
