"""Linear SVMs with the squared hinge loss, eight at a time, by dual coordinate descent (as in LIBLINEAR).

Each lane minimises  Σ_t (w_t − start_t)² / (2 step_t)  +  Σ_i cost_i · max(0, margin_i − sign_i · score_i)².
A term's step says how freely its weight moves, and a step of 0 holds it still. The bias is term 0.
"""

import numpy as np

from nbspark.jit import AHEAD, aligned_zeros, inlined, kernel, prefetch, u
from nbspark.model.refinement_vectors import Matrix
from nbspark.text.strings import mixed
from nbspark.tuning.refine.lanes import WIDTH, add_product, load, spread, store

WEIGHT, STEP = 0, 1
SLACK = 0.1  # a document this far beyond its margin in every lane is unlikely to matter soon


def new_table(terms: int) -> np.ndarray:
    """Zeros, terms × (WEIGHT, STEP) × lanes, placed so that each term takes one cache line."""
    return aligned_zeros((terms, 2, WIDTH), np.float32)


def restrict(matrix: Matrix, rows: np.ndarray, places: np.ndarray) -> Matrix:
    """These rows, with term t renamed `places[t]`, or left out if that is 0. Each row gains the bias."""
    capacity = int(np.diff(matrix.offsets)[rows].sum()) + rows.size + AHEAD + 1  # the solver looks ahead
    part = Matrix.with_room(rows.size, capacity)
    _restrict(*matrix, rows, places, *part)
    return part


@kernel
def _restrict(
    offsets: np.ndarray, terms: np.ndarray, values: np.ndarray, rows: np.ndarray, places: np.ndarray,
    new_offsets: np.ndarray, new_terms: np.ndarray, new_values: np.ndarray,
) -> None:  # fmt: skip
    size = u(0)
    for at, row in enumerate(rows):
        new_terms[size] = 0
        new_values[size] = 1
        size += u(1)
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            place = places[terms[i]]
            new_terms[size] = place
            new_values[size] = values[i]
            size += u(place != 0)
        new_offsets[at + 1] = size


@inlined
def _row_sums(
    terms: np.ndarray, values: np.ndarray, start: int, end: int, table: np.ndarray, sums: np.ndarray
) -> None:  # fmt: skip
    """Put a document's score in `sums[0]`, and in `sums[1]` how far a step of 1 would move that score."""
    score = reach = spread(0)
    for i in range(u(start), u(end)):
        prefetch(table, u(terms[i + u(AHEAD)]) * u(2 * WIDTH))
        place = u(terms[i]) * u(2)
        score = add_product(score, load(table, place), spread(values[i]))
        reach = add_product(reach, load(table, place + u(STEP)), spread(values[i] * values[i]))
    store(sums, 0, score)
    store(sums, 1, reach)


@kernel
def solve(
    offsets: np.ndarray, terms: np.ndarray, values: np.ndarray,
    targets: np.ndarray, costs: np.ndarray, table: np.ndarray, passes: int,
) -> None:  # fmt: skip
    """Improve the table's weights in place. `targets` is documents × lanes: sign · margin, or 0 to leave one out."""
    duals = np.zeros(targets.shape, np.float32)
    sums = np.empty((2, WIDTH), np.float32)
    moves = np.empty(WIDTH, np.float32)
    order = np.empty(costs.size, np.int64)
    resting_until = np.zeros(costs.size, np.int32)
    for sweep in range(passes):
        awake = _shuffle_awake(order, resting_until, sweep)
        for at, row in enumerate(awake):
            soon = awake[min(at + 2, awake.size - 1)]
            for ahead in range(0, 64, 16):
                prefetch(terms, offsets[soon] + ahead)
                prefetch(values, offsets[soon] + ahead)
            _row_sums(terms, values, offsets[row], offsets[row + 1], table, sums)
            softness = np.float32(0.5) / costs[row]
            largest_move = np.float32(0)
            least_gradient = np.float32(np.inf)
            for lane in range(WIDTH):
                target, dual = targets[row, lane], duals[row, lane]
                sign = np.float32(1 if target > 0 else -1)
                gradient = sign * (sums[0, lane] - target) + softness * dual if target else np.float32(np.inf)
                change = max(-gradient / (sums[1, lane] + softness), -dual)
                duals[row, lane] = dual + change
                moves[lane] = sign * change
                largest_move = max(largest_move, abs(change))
                least_gradient = min(least_gradient, gradient)
            if largest_move > 0:
                move = load(moves, 0)
                for i in range(u(offsets[row]), u(offsets[row + 1])):
                    place = u(terms[i]) * u(2)
                    pull = add_product(spread(0), move, spread(values[i]))
                    store(table, place, add_product(load(table, place), load(table, place + u(STEP)), pull))
            elif least_gradient > SLACK:
                resting_until[row] = 2 * sweep + 2


@kernel
def score_rows(
    offsets: np.ndarray, terms: np.ndarray, values: np.ndarray, rows: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """Rows × lanes."""
    scores = np.empty((rows.size, WIDTH), np.float32)
    sums = np.empty((2, WIDTH), np.float32)
    for at, row in enumerate(rows):
        _row_sums(terms, values, offsets[row], offsets[row + 1], table, sums)
        store(scores, at, load(sums, 0))
    return scores


@inlined
def _shuffle_awake(order: np.ndarray, resting_until: np.ndarray, sweep: int) -> np.ndarray:
    """The rows that are not resting, in an order that depends only on them and on the sweep."""
    size = 0
    for row in range(order.size):
        if resting_until[row] <= sweep:
            other = (mixed(mixed(u(sweep + 1) << u(32) | u(row))) >> u(32)) * u(size + 1) >> u(32)
            order[size] = order[other]
            order[other] = row
            size += 1
    return order[:size]
