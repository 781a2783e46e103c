"""The documents that a refinement learns from, and their vectors."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from nbspark.jit import AHEAD, kernel, prefetch, u
from nbspark.model.refinement import Refinement, inverse_frequencies, unit_vectors
from nbspark.model.refinement_terms import (
    KIND_MASK,
    TOKEN,
    UNKNOWN,
    KeyBags,
    KeyTable,
    TermRules,
    bag_terms,
    token_keys,
)
from nbspark.text.strings import Strings, chunks, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.tuning.refine_solver import Matrix

MAX_THREADS = 8  # each holds a copy of much of the matrix
MIN_GROUPS = 2  # a term of just one document, or of its near-copies, would help to read that document back
MIN_TOKEN_GROUPS = 2

Item = TypeVar("Item")
Result = TypeVar("Result")


class Examples(NamedTuple):
    """One row for each distinct text and set of labels, in an order that does not depend on the input's."""

    texts: pa.Array  # prepared
    label_offsets: np.ndarray  # row i has the classes label_numbers[label_offsets[i]:label_offsets[i + 1]]
    label_numbers: np.ndarray
    weights: np.ndarray  # in documents
    groups: np.ndarray  # equal for near-copies
    folds: np.ndarray  # whole groups; −1 is never held out
    names: tuple[str, ...]
    is_multilabel: bool


class RefineSettings(NamedTuple):
    richer: bool = True  # whether word pairs and character n-grams may be added to the tokens
    min_docs: int = 1
    megabytes: int = 64  # the bound on the sample, which also sets the bound on work
    selected: pa.Array | None = None  # the only terms that may be used
    selected_by_fold: Sequence[pa.Array] = ()  # what would have been selected without each fold


class Vectors(NamedTuple):
    """The examples as a matrix. The terms of any previous refinement come first, in their order.

    A round is one training: round f leaves out fold f, and the last round leaves out nothing.
    """

    matrix: Matrix
    lengths: np.ndarray  # tokens in each document
    keys: np.ndarray
    term_documents: np.ndarray  # rounds × terms, with those of the previous refinement
    usable: np.ndarray  # rounds × terms
    documents: float


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, so that they do not depend on the number of threads."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        yield from pool.map(function, items)


def vectorize(
    examples: Examples, tokenizer: Tokenizer, rules: TermRules, settings: RefineSettings, folds: int,
    previous: Refinement | None,
) -> Vectors:  # fmt: skip
    """Keep the terms that enough documents have, and say which of them each round may use."""
    old_keys = previous.weights.keys if previous else np.empty(0, np.uint64)
    table = KeyTable(old_keys, room=old_keys.size + examples.texts.nbytes // 12)
    bags, lengths = _numbered_bags(examples.texts, tokenizer, rules, table)
    by_group = np.argsort(examples.groups, kind="stable")

    def support(rows: np.ndarray, terms: int) -> np.ndarray:
        return _support(bags.offsets, bags.keys, rows, examples.weights, examples.groups.astype(np.int64), terms)

    overall = support(by_group, table.keys.size)
    is_kept = _is_supported(overall, table.keys, settings.min_docs)
    is_kept[: old_keys.size] = True
    if settings.selected is not None:
        is_kept[old_keys.size :] &= _is_among(table.keys[old_keys.size :], settings.selected)
    kept = np.flatnonzero(is_kept)
    keys = table.keys[kept]
    numbers = np.full(is_kept.size + 1, UNKNOWN, np.int32)  # the last serves UNKNOWN itself
    numbers[kept] = np.arange(kept.size)
    bags = bags._replace(keys=numbers[bags.keys])
    overall = overall[kept]

    held = in_threads(lambda fold: support(by_group[examples.folds[by_group] == fold], kept.size), range(folds))
    rounds = [*(overall - part for part in held), overall]
    usable = np.array([_is_supported(part, keys, settings.min_docs) for part in rounds])
    usable[:, : old_keys.size] = True
    if settings.selected is not None:
        for fold, terms in enumerate(settings.selected_by_fold[:folds]):
            usable[fold] &= _is_among(keys, terms)
        usable[-1] &= _is_among(keys, settings.selected)
    term_documents = np.array([part[:, 0] for part in rounds], np.float32)
    documents = float(examples.weights.sum())
    if previous:
        term_documents[:, : old_keys.size] += previous.weights.term_documents
        documents += previous.documents
    matrix = Matrix(*unit_vectors(*bags, inverse_frequencies(term_documents[-1], documents)))
    return Vectors(matrix, lengths, keys, term_documents, usable, documents)


def _numbered_bags(
    texts: pa.Array, tokenizer: Tokenizer, rules: TermRules, table: KeyTable
) -> tuple[KeyBags, np.ndarray]:
    """The texts' bags with term numbers in place of keys, and how many tokens each text has."""

    def bag(chunk: Strings) -> tuple[KeyBags, np.ndarray]:
        tokens = tokenizer(chunk)
        return bag_terms(tokens, rules), np.diff(tokens.offsets)

    parts = [
        (np.diff(bags.offsets), table.add(bags.keys), bags.counts, lengths)
        for bags, lengths in in_threads(bag, (chunk for _, chunk in chunks(texts)))
    ]
    sizes, numbers, counts, lengths = map(np.concatenate, zip(*parts, strict=True))
    return KeyBags(offsets_from(sizes), numbers, counts), lengths


def _is_supported(support: np.ndarray, keys: np.ndarray, min_docs: int) -> np.ndarray:
    need = np.where(keys & u(KIND_MASK) == TOKEN, MIN_TOKEN_GROUPS, MIN_GROUPS)
    has_groups = support[:, 1] >= need
    return has_groups & (support[:, 0] >= min_docs) if min_docs > 1 else has_groups


def _is_among(keys: np.ndarray, terms: pa.Array) -> np.ndarray:
    return KeyTable(token_keys(Strings.of(terms).hashes())).find(keys) != UNKNOWN


@kernel
def _support(
    offsets: np.ndarray, numbers: np.ndarray, rows: np.ndarray, weights: np.ndarray, groups: np.ndarray, terms: int
) -> np.ndarray:
    """Terms × (documents, groups), among these rows. The rows of a group must adjoin."""
    tallies = np.zeros((terms + 1, 3), np.float32)  # the third is the last group seen; the first row is for UNKNOWN
    group = np.float32(0)
    for at, row in enumerate(rows):
        group += np.float32(at == 0 or groups[row] != groups[rows[at - 1]])
        for i in range(offsets[row], offsets[row + 1]):
            prefetch(tallies, 3 * (numbers[u(min(i + AHEAD, numbers.size - 1))] + 1))
            term = u(numbers[u(i)] + 1)
            tallies[term, 0] += weights[row]
            tallies[term, 1] += tallies[term, 2] != group
            tallies[term, 2] = group
    return tallies[1:, :2]
