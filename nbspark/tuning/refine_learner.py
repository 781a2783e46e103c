"""One class against the rest: which weights a class has, how freely each moves, and their training."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import kernel, u
from nbspark.model.refinement import Refinement, Weights
from nbspark.model.refinement_terms import KIND_MASK, TOKEN
from nbspark.text.strings import offsets_from
from nbspark.tuning.refine_examples import Examples, Vectors, in_threads
from nbspark.tuning.refine_lanes import WIDTH
from nbspark.tuning.refine_solver import STEP, WEIGHT, new_table, restrict, score_rows, solve

COST = 1.0
PASSES = 8
SLACK = 0.1
BIAS_STEP = 1.0
SMOOTHING = 1.0
RATIO_SHARE = 0.5
POWER = 2
PAIR_GROUPS = 1
DECAY = 0.0
POS_COST = 1.0
BIAS0 = 0.0
KINDS = (0, 1, 1, 1)


class Problem(NamedTuple):
    """One class in one round."""

    label: int
    round: int


class Column(NamedTuple):
    """One class's weights."""

    terms: np.ndarray
    values: np.ndarray
    documents: np.ndarray  # those of the class that have each term
    bias: float
    class_documents: float


NO_COLUMN = Column(np.empty(0, np.uint32), np.empty(0, np.float32), np.empty(0, np.float32), 0.0, 0.0)


def columns_of(refinement: Refinement | None, names: tuple[str, ...]) -> list[Column]:
    """A refinement's weights for each of these classes."""
    if refinement is None:
        return [NO_COLUMN] * len(names)
    weights = refinement.weights
    terms = np.repeat(np.arange(weights.keys.size, dtype=np.uint32), np.diff(weights.indptr))
    known = {
        name: Column(terms[pairs], weights.values[pairs], weights.pair_documents[pairs], bias, documents)
        for name, pairs, bias, documents in zip(
            refinement.names,
            _places_by_class(weights.classes, len(refinement.names)),
            weights.bias.tolist(),
            weights.class_documents.tolist(),
            strict=True,
        )
    }
    return [known.get(name, NO_COLUMN) for name in names]


def weights_of(columns: list[Column], vectors: Vectors) -> Weights:
    """The columns as rows in order of key, an order that says nothing about the documents."""
    by_key = np.argsort(vectors.keys)
    ranks = np.empty_like(by_key)
    ranks[by_key] = np.arange(by_key.size)
    rows = ranks[np.concatenate([column.terms for column in columns])]
    indptr = offsets_from(np.bincount(rows, minlength=by_key.size))
    order = _counting_order(rows, indptr)
    classes = np.repeat(np.arange(len(columns), dtype=np.uint32), [column.terms.size for column in columns])
    return Weights(
        keys=vectors.keys[by_key],
        term_documents=vectors.term_documents[-1][by_key],
        indptr=indptr,
        classes=classes[order],
        values=np.concatenate([column.values for column in columns])[order],
        pair_documents=np.concatenate([column.documents for column in columns])[order],
        bias=np.array([column.bias for column in columns], np.float32),
        class_documents=np.array([column.class_documents for column in columns], np.float64),
    )


class Learner:
    """Trains every class in every round, going on from the `start` columns."""

    def __init__(self, examples: Examples, vectors: Vectors, start: list[Column], judged: np.ndarray, rivals: int):
        """`judged` are the rows to score while held out. Only the first `rivals` rows count against a class."""
        self.examples, self.vectors, self.start = examples, vectors, start
        self.judged, self.rivals = judged, rivals
        self.final_round = len(vectors.usable) - 1
        self.costs = (COST * examples.weights / examples.weights.mean()).astype(np.float32)
        owners = np.repeat(np.arange(examples.weights.size), np.diff(examples.label_offsets))
        members = (owners[places] for places in _places_by_class(examples.label_numbers, len(start)))
        self.members = [rows[np.argsort(examples.groups[rows], kind="stable")] for rows in members]
        self.masses = (vectors.term_documents * vectors.usable).sum(axis=1, dtype=np.float64)

    def learn(self) -> tuple[list[Column], np.ndarray]:
        """Each class's final weights, and the held-out scores: judged rows × classes."""
        problems = [Problem(label, round) for label in range(len(self.start)) for round in range(self.final_round + 1)]
        blocks = [problems[at : at + WIDTH] for at in range(0, len(problems), WIDTH)]
        columns = []
        scores = np.empty((len(self.start), self.judged.size), np.float32)
        folds = self.examples.folds[self.judged]
        for block, (learnt, block_scores) in zip(blocks, in_threads(self._learn_block, blocks), strict=True):
            columns += learnt
            for lane, problem in enumerate(block):
                np.copyto(scores[problem.label], block_scores[:, lane], where=folds == problem.round)
        return columns, np.ascontiguousarray(scores.T, np.float64)

    def _learn_block(self, block: list[Problem]) -> tuple[list[Column], np.ndarray]:
        """The columns of those problems that are in the final round, and every lane's scores of the judged rows."""
        starts = [self._starting_column(problem) for problem in block]
        is_used = np.zeros(self.vectors.keys.size, bool)
        for column in starts:
            is_used[column.terms] = True
        places = np.cumsum(is_used, dtype=np.uint32) * is_used
        table = new_table(np.count_nonzero(is_used) + 1)
        signs = np.zeros((self.costs.size, WIDTH), np.float32)
        for lane, (problem, column) in enumerate(zip(block, starts, strict=True)):
            own = places[column.terms]
            table[own, WEIGHT, lane] = column.values
            table[own, STEP, lane] = self._steps(problem, column)
            table[0, :, lane] = column.bias, BIAS_STEP
            signs[: self.rivals, lane] = -1
            signs[self.members[problem.label], lane] = 1
            if problem.round != self.final_round:
                signs[self.examples.folds == problem.round, lane] = 0
        is_read = signs.any(axis=1)
        is_read[self.judged] = True
        rows = np.flatnonzero(is_read)
        matrix = restrict(*self.vectors.matrix, rows, places)
        solve(*matrix, signs[rows], self.costs[rows], table, PASSES, SLACK)
        learnt = [
            column._replace(values=table[places[column.terms], WEIGHT, lane], bias=float(table[0, WEIGHT, lane]))
            for lane, column in enumerate(starts)
            if block[lane].round == self.final_round
        ]
        return learnt, score_rows(*matrix, np.searchsorted(rows, self.judged), table)

    def _starting_column(self, problem: Problem) -> Column:
        """A class has a weight for each term that it had before, and for each usable term of its documents."""
        examples, old, rows = self.examples, self.start[problem.label], self.members[problem.label]
        if problem.round != self.final_round:
            rows = rows[examples.folds[rows] != problem.round]
        offsets, terms, _ = self.vectors.matrix
        usable = self.vectors.usable[problem.round]
        terms, documents = _class_terms(offsets, terms, rows, examples.weights, usable, old.terms, old.documents)
        values = np.zeros(terms.size, np.float32)
        values[: old.terms.size] = old.values
        if PAIR_GROUPS > 1:
            keep = (documents >= 2) | (self.vectors.keys[terms] & u(KIND_MASK) == TOKEN)
            terms, documents, values = terms[keep], documents[keep], values[keep]
        bias = old.bias if old.class_documents else BIAS0
        return Column(terms, values, documents, bias, old.class_documents + examples.weights[rows].sum())

    def _steps(self, problem: Problem, column: Column) -> np.ndarray:
        """Terms that naive Bayes finds telling move more freely (after Wang and Manning's NBSVM)."""
        if not column.terms.size:
            return column.values
        inside = column.documents
        outside = np.maximum(self.vectors.term_documents[problem.round][column.terms] - inside, 0)
        smoothing = np.float32(SMOOTHING * self.examples.weights.mean())
        spread = smoothing * self.vectors.keys.size
        mass = inside.sum(dtype=np.float64)
        offset = np.float32(np.log((max(self.masses[problem.round] - mass, 0) + spread) / (mass + spread)))
        ratios = np.abs(np.log((inside + smoothing) / (outside + smoothing)) + offset)
        steps = (1 - RATIO_SHARE + RATIO_SHARE * ratios / max(ratios.mean(), 1e-6)) ** POWER
        steps *= np.array(KINDS, np.float32)[self.vectors.keys[column.terms] & u(KIND_MASK)]
        old = self.start[problem.label]
        steps[: old.terms.size] /= 1 + DECAY * np.log1p(old.documents)
        return steps


def _places_by_class(classes: np.ndarray, count: int) -> list[np.ndarray]:
    """For each class, the places in `classes` that hold it."""
    numbers = classes.astype(np.int64)
    offsets = offsets_from(np.bincount(numbers, minlength=count))
    return np.split(_counting_order(numbers, offsets), offsets[1:-1])


@kernel
def _counting_order(numbers: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A stable argsort in linear time, given where each number's run will start."""
    order = np.empty(numbers.size, np.int64)
    next_places = offsets.copy()
    for at, number in enumerate(numbers):
        order[next_places[number]] = at
        next_places[number] += 1
    return order


@kernel
def _class_terms(
    offsets: np.ndarray, terms: np.ndarray, rows: np.ndarray, weights: np.ndarray, usable: np.ndarray,
    old_terms: np.ndarray, old_documents: np.ndarray,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """The old terms and then the other usable terms of these rows, with the documents that have each."""
    totals = np.zeros(usable.size, np.float32)
    found = np.empty(usable.size + 1, np.uint32)
    totals[old_terms] = old_documents
    found[: old_terms.size] = old_terms
    size = u(old_terms.size)
    for row in rows:
        weight = np.float32(weights[row])
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            term = terms[i]
            found[size] = term
            size += u((totals[term] == 0) & usable[term])
            totals[term] += weight
    return found[:size].copy(), totals[found[:size]]
