"""The kernels that sort, sum and gather the pairs of a table of counts."""

import numpy as np

from nbspark.jit import AHEAD, kernel, prefetch, trailing_zeros, u

COLUMNS = 3  # the counts that a pair has
CLASS_BITS = 20  # a pair's key is term << CLASS_BITS | class
CLASS_MASK = 2**CLASS_BITS - 1


@kernel
def write_keys(
    indptr: np.ndarray, classes: np.ndarray, numbers: np.ndarray, places: np.ndarray, keys: np.ndarray
) -> None:
    term = -1
    for pair in range(classes.size):
        term += indptr[u(term + 1)] == pair  # every term has a pair, so this needs no loop and no branch
        keys[u(pair)] = np.int64(numbers[u(term)]) << CLASS_BITS | places[u(classes[u(pair)])]


@kernel
def order_by_term(keys: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    """A counting sort. Term t's keys come to be those at `order[ends[t - 1] : ends[t]]`. `ends` starts as 0."""
    for i in range(keys.size):
        ends[u(keys[i] >> CLASS_BITS) + u(1)] += 1
    for at in range(1, ends.size):
        ends[at] += ends[at - 1]
    for i in range(keys.size):
        prefetch(ends, keys[u(min(i + 2 * AHEAD, keys.size - 1))] >> CLASS_BITS)
        prefetch(order, ends[u(keys[u(min(i + AHEAD, keys.size - 1))] >> CLASS_BITS)])
        term = u(keys[i] >> CLASS_BITS)
        order[u(ends[term])] = i
        ends[term] += 1


@kernel
def sum_pairs(
    keys: np.ndarray, values: np.ndarray, ends: np.ndarray, order: np.ndarray, totals: np.ndarray, held: np.ndarray,
    indptr: np.ndarray, classes: np.ndarray, sums: np.ndarray,
) -> bool:  # fmt: skip
    """Sum each term's values by class, into the CSR matrix of the last three arrays. Returns whether one overflowed.

    A term's values gather in `totals`, which has a row for each class. `held` has a bit for each row in use, so the
    classes come out in order with no sort. Both are all 0 between terms.
    """
    i = size = overflow = 0
    for term in range(indptr.size - 1):
        low, high = held.size, 0  # the words of `held` to look at
        while i < ends[term]:
            soon = u(order[u(min(i + AHEAD, order.size - 1))])
            prefetch(keys, soon)
            prefetch(values, soon * u(COLUMNS))
            prefetch(values, soon * u(COLUMNS) + u(COLUMNS - 1))
            at = u(order[u(i)])
            label = keys[at] & CLASS_MASK
            held[u(label >> 6)] |= u(1) << u(label & 63)
            for column in range(COLUMNS):
                before, value = totals[u(label), column], values[at, column]
                after = np.int64(u(before) + u(value))  # unsigned, or the compiler would assume that it fits
                overflow |= (before ^ after) & (value ^ after)  # negative if the sum has the sign of neither part
                totals[u(label), column] = after
            low, high = min(low, label >> 6), max(high, label >> 6)
            i += 1
        for word in range(low, high + 1):
            bits = held[u(word)]
            held[u(word)] = 0
            while bits:
                label = 64 * word + trailing_zeros(bits)
                bits &= bits - u(1)
                classes[u(size)] = label
                is_kept = False
                for column in range(COLUMNS):
                    sums[u(size), column] = totals[u(label), column]
                    is_kept |= totals[u(label), column] != 0
                    totals[u(label), column] = 0
                size += is_kept
        indptr[term + 1] = size
    return overflow < 0


@kernel
def take_pairs(
    classes: np.ndarray, values: np.ndarray, starts: np.ndarray, indptr: np.ndarray,
    new_classes: np.ndarray, new_values: np.ndarray,
) -> None:  # fmt: skip
    """Copy the pairs from each of `starts` on to the rows of the last two arrays that `indptr` gives."""
    for term in range(starts.size):
        soon = starts[u(min(term + AHEAD, starts.size - 1))]
        prefetch(classes, soon)
        prefetch(values, soon * values.shape[1])
        pair = starts[u(term)]
        for at in range(indptr[u(term)], indptr[u(term + 1)]):
            new_classes[u(at)] = classes[u(pair)]
            for column in range(values.shape[1]):
                new_values[u(at), u(column)] = values[u(pair), u(column)]
            pair += 1


@kernel
def sum_halves(classes: np.ndarray, values: np.ndarray, column: int, size: int) -> np.ndarray:
    """Each class's sum of the high 32 bits of a column, and of the low 32 bits. Neither can overflow."""
    sums = np.zeros((2, size), np.int64)
    for pair in range(classes.size):
        sums[0, classes[pair]] += values[pair, column] >> 32
        sums[1, classes[pair]] += values[pair, column] & (2**32 - 1)
    return sums


def group_by_remainder(hashes: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of the hashes in order of `hash % groups`, and where each group begins. Overwrites the hashes."""
    order = np.empty(hashes.size, np.int64)
    bounds = np.zeros(groups + 2, np.int64)
    _sort_by_remainder(hashes, groups, order, bounds)
    return order, bounds[:-1]


@kernel
def _sort_by_remainder(hashes: np.ndarray, groups: int, order: np.ndarray, bounds: np.ndarray) -> None:
    """A counting sort. Group g's cursor is `bounds[g + 1]`, which ends up where the next group begins."""
    for i in range(hashes.size):
        hashes[i] %= u(groups)
        bounds[hashes[i] + u(2)] += 1
    for at in range(2, bounds.size):
        bounds[at] += bounds[at - 1]
    for i in range(hashes.size):
        order[u(bounds[hashes[i] + u(1)])] = i
        bounds[hashes[i] + u(1)] += 1
