"""One class against the rest: how freely each weight moves, and the training of the weights."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import kernel
from nbspark.tuning.refine.class_terms import ClassTerms
from nbspark.tuning.refine.columns import Column, places_by_class
from nbspark.tuning.refine.examples import Examples
from nbspark.tuning.refine.lanes import WIDTH
from nbspark.tuning.refine.rehearsal import Rehearsal
from nbspark.tuning.refine.solver import STEP, WEIGHT, new_table, restrict, score_rows, solve
from nbspark.tuning.refine.vectors import Vectors
from nbspark.tuning.threads import in_threads

PASSES = 6
BIAS_STEP = 0.3
SMOOTHING = 0.3  # documents added to each side of naive Bayes's ratio


class Problem(NamedTuple):
    """One class in one round."""

    label: int
    round: int


class TrainingSet(NamedTuple):
    """Everything that the classes learn from."""

    examples: Examples
    vectors: Vectors
    start: list[Column]  # each class's previous weights
    rehearsal: Rehearsal | None
    usual_weight: float
    costs: np.ndarray  # how much each example matters, where 1 is usual
    rivals: int  # only so many of the first examples count against a class


class Learner:
    """Trains every class in every round, and scores the `judged` examples in the rounds that leave them out."""

    def __init__(self, training: TrainingSet, judged: np.ndarray) -> None:
        self.training = training
        self.judged = judged
        examples, vectors = training.examples, training.vectors
        self.final_round = len(vectors.is_usable) - 1
        owners = examples.label_owners
        members = (owners[places] for places in places_by_class(examples.label_numbers, len(examples.names)))
        self.members = [rows[np.argsort(examples.groups[rows], kind="stable")] for rows in members]
        self.masses = (vectors.term_documents * vectors.is_usable).sum(axis=1, dtype=np.float64)
        self.term_totals = np.count_nonzero(vectors.is_usable, axis=1)

    def learn(self) -> tuple[list[Column], np.ndarray]:
        """Each class's final weights, and the held-out scores: judged examples × classes."""
        classes = len(self.members)
        problems = [Problem(label, number) for label in range(classes) for number in range(self.final_round + 1)]
        blocks = [problems[at : at + WIDTH] for at in range(0, len(problems), WIDTH)]
        columns = []
        scores = np.empty((classes, self.judged.size), np.float32)
        folds = self.training.examples.folds[self.judged]
        for block, (learnt, block_scores) in zip(blocks, in_threads(self._learn_block, blocks), strict=True):
            columns += learnt
            for lane, problem in enumerate(block):
                np.copyto(scores[problem.label], block_scores[:, lane], where=folds == problem.round)
        return columns, np.ascontiguousarray(scores.T, np.float64)

    def _learn_block(self, block: list[Problem]) -> tuple[list[Column], np.ndarray]:
        """The columns of those problems that are in the final round, and every lane's scores of the judged rows."""
        training, vectors = self.training, self.training.vectors
        scratch = np.zeros(vectors.keys.size, np.uint32)
        labels = np.array([problem.label for problem in block])
        counted = {
            label: ClassTerms.of(training.examples, vectors, self.members[label], training.start[label], scratch)
            for label in set(labels.tolist())
        }
        starts = [counted[problem.label].starting_column(problem.round) for problem in block]
        places = scratch  # each term's row in the table, or 0 if no lane has it
        table = new_table(1 + _number_terms(np.concatenate([column.terms for column in starts]), places))
        for lane, (problem, column) in enumerate(zip(block, starts, strict=True)):
            own = places[column.terms]
            table[own, WEIGHT, lane] = column.values
            table[own, STEP, lane] = self._steps(problem, column)
            table[0, :, lane] = column.bias, BIAS_STEP
        rows, targets = self._targets(block)
        matrix = restrict(vectors.matrix, rows, places)
        if training.rehearsal:
            made_up = np.flatnonzero(rows >= training.examples.weights.size)
            is_new = np.array([training.start[label].class_documents == 0 for label in labels])
            scores = score_rows(*matrix, made_up, table)[:, : len(block)]
            margins = training.rehearsal.targets(labels, is_new, scores, training.examples.is_multilabel)
            targets[made_up, : len(block)] = margins
        solve(*matrix, targets, training.costs[rows], table, PASSES)

        learnt = []
        for lane, (problem, column) in enumerate(zip(block, starts, strict=True)):
            # A document's rare words would get equal weights, and so show that they came together.
            lone = places[column.terms[vectors.is_lone[problem.round][column.terms]]]
            if lone.size:
                table[lone, WEIGHT, lane] = table[lone, WEIGHT, lane].mean(dtype=np.float64)
            if problem.round == self.final_round:
                values = table[places[column.terms], WEIGHT, lane]
                learnt.append(column._replace(values=values, bias=float(table[0, WEIGHT, lane])))
        return learnt, score_rows(*matrix, np.searchsorted(rows, self.judged), table)

    def _targets(self, block: list[Problem]) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the matrix that the block reads, and for each lane 1 if a member, −1 if a rival, or else 0."""
        examples, rivals = self.training.examples, self.training.rivals
        is_read = np.ones(self.training.costs.size, bool)
        is_read[rivals : examples.weights.size] = False
        is_read[self.judged] = True
        for problem in block:
            is_read[self.members[problem.label]] = True
        rows = np.flatnonzero(is_read)
        folds = examples.folds[rows[rows < examples.weights.size]]
        targets = np.zeros((rows.size, WIDTH), np.float32)
        for lane, problem in enumerate(block):
            targets[:rivals, lane] = -1
            targets[np.searchsorted(rows, self.members[problem.label]), lane] = 1
            if problem.round != self.final_round:
                targets[np.flatnonzero(folds == problem.round), lane] = 0
        return rows, targets

    def _steps(self, problem: Problem, column: Column) -> np.ndarray:
        """Terms move more freely the larger their naive Bayes log-count ratio, after Wang and Manning's NBSVM."""
        if not column.terms.size:
            return column.values
        inside = column.documents
        outside = np.maximum(self.training.vectors.term_documents[problem.round][column.terms] - inside, 0)
        smoothing = np.float32(SMOOTHING * self.training.usual_weight)
        smoothed_mass = float(smoothing) * self.term_totals[problem.round]
        inside_mass = inside.sum(dtype=np.float64)
        outside_mass = max(self.masses[problem.round] - inside_mass, 0)
        offset = np.float32(np.log((outside_mass + smoothed_mass) / (inside_mass + smoothed_mass)))
        ratios = np.abs(np.log((inside + smoothing) / (outside + smoothing)) + offset)
        return np.square((1 + ratios / np.float32(max(ratios.mean(dtype=np.float64), 1e-6))) / 2)


@kernel
def _number_terms(terms: np.ndarray, places: np.ndarray) -> int:
    """Give each distinct term a place from 1 on, and return how many there are."""
    size = 0
    for term in terms:
        if places[term] == 0:
            size += 1
            places[term] = size
    return size
