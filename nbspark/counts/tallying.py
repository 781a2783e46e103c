"""The kernel that adds documents to the counts of their (term, class) pairs, one class after another.

Whether a term or a pair is new cannot be predicted, so the loops never branch on it. They write it down as if it were
new, and move on to the next free place only if it was.
"""

import numpy as np

from nbspark.counts.scaling import damped, fixed_point
from nbspark.counts.table import COLUMNS, DOCUMENTS, OCCURRENCES, SCALED
from nbspark.jit import AHEAD, COPIED, apart, copy_block, kernel, prefetch, signed, u

TIMES, PAIR = range(2)  # the columns of the array by term: its count in this document, and its pair in this class
NO_PAIR = 0  # pairs are numbered from 1
# Short documents are counted several at a time, so that a loop can ask for memory long before it needs it.
GROUP_TOKENS = 2048
FAR_AHEAD = 2 * AHEAD
TERM_OR_PAIR, COUNT, MEMBER = range(3)  # the columns of a group's rows, one for each distinct term of each document


@kernel
def count_by_class(
    numbers: np.ndarray, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, turns: np.ndarray,
    segments: np.ndarray, earlier: np.ndarray, by_term: np.ndarray, terms: np.ndarray, values: np.ndarray,
    bounds: np.ndarray, longest: int,
) -> tuple[int, float]:  # fmt: skip
    """Add the entries to `terms` and `values` until those are full. Returns how many, and the most that a count gained.

    Turn t counts the entries from `turns[t]` to `turns[t + 1]`. Its class already has the segments from
    `earlier[t, 0]` to `earlier[t, 1]`, and its new pairs come to lie from `bounds[t]` to `bounds[t + 1]`. No entry has
    more than `longest` tokens, and `numbers` has COPIED to spare at its end.
    """
    tokens = np.zeros(GROUP_TOKENS + longest + FAR_AHEAD, np.int32)
    rows = np.zeros((tokens.size, 3), np.uint32)
    factors = np.empty(GROUP_TOKENS)
    size, largest = bounds[0], 0.0
    for turn in range(turns.size - 1):
        for segment in range(earlier[turn, 0], earlier[turn, 1]):
            _link(by_term, terms, segments[segment, 0], segments[segment, 1], True)
        entry = turns[turn]
        while entry < turns[turn + 1]:
            members = _gather_group(numbers, starts, ends, entry, turns[turn + 1], terms.size - size, tokens)
            if not members:
                break
            used = found = 0
            for member in range(members):
                length = ends[u(entry + member)] - starts[u(entry + member)]
                first = found
                found = _list_terms(tokens, used, used + length, by_term, rows, found)
                size, squares, most = _find_pairs(rows, first, found, member, by_term, terms, size)
                factors[member] = 1 / np.sqrt(squares)
                largest += float(weights[u(entry + member)]) * most
                used += length
            _add_rows(rows, found, weights, entry, factors, values)
            entry += members
        bounds[turn + 1] = size
        for segment in range(earlier[turn, 0], earlier[turn, 1]):
            _link(by_term, terms, segments[segment, 0], segments[segment, 1], False)
        _link(by_term, terms, bounds[turn], size, False)
        if entry < turns[turn + 1]:
            return entry, largest
    return starts.size, largest


@apart
def _link(by_term: np.ndarray, terms: np.ndarray, first: int, end: int, is_linked: bool) -> None:
    """Make the terms of these pairs lead to them, or to no pair."""
    for pair in range(first, end):
        prefetch(by_term, u(terms[u(min(pair + 2 * AHEAD, end - 1))]) * u(2))
        by_term[u(terms[u(pair)]), PAIR] = pair if is_linked else NO_PAIR


@apart
def _gather_group(
    numbers: np.ndarray, starts: np.ndarray, ends: np.ndarray, first: int, stop: int, room: int, tokens: np.ndarray
) -> int:
    """Copy the tokens of the next entries side by side, fewer than `room` in all. Returns how many entries that is."""
    used = 0
    entry = first
    while entry < min(stop, first + GROUP_TOKENS) and used < GROUP_TOKENS:
        start, length = starts[u(entry)], ends[u(entry)] - starts[u(entry)]
        if used + length >= room:
            break
        soon = starts[u(min(entry + 8, starts.size - 1))]
        for line in range(3):
            prefetch(numbers, soon + line * COPIED)
        for done in range(0, length, COPIED):
            copy_block(tokens, used + done, numbers, start + done)
        used += length
        entry += 1
    return entry - first


@apart
def _list_terms(tokens: np.ndarray, start: int, end: int, by_term: np.ndarray, rows: np.ndarray, found: int) -> int:
    """Count one document's tokens in `by_term`, and give each distinct term a row. Returns where its rows end."""
    for i in range(u(start), u(end)):
        prefetch(by_term, u(tokens[i + u(FAR_AHEAD)]) * u(2))
        term = u(tokens[i])
        times = by_term[term, TIMES]
        by_term[term, TIMES] = times + 1
        rows[u(found), TERM_OR_PAIR] = term
        found += times == 0
    return found


@apart
def _find_pairs(
    rows: np.ndarray, first: int, stop: int, member: int, by_term: np.ndarray, terms: np.ndarray, size: int
) -> tuple[int, float, int]:
    """Fill in one document's rows. Returns the number of the next new pair, its squared length and its top count."""
    squares, most = 0.0, 0
    for row in range(u(first), u(stop)):
        term = u(rows[row, TERM_OR_PAIR])
        count, pair = signed(by_term[term, TIMES]), signed(by_term[term, PAIR])
        is_new = signed(pair == NO_PAIR)
        pair |= size & -is_new
        terms[u(size)] = term
        size += is_new
        by_term[term, TIMES], by_term[term, PAIR] = 0, pair
        rows[row, TERM_OR_PAIR], rows[row, COUNT], rows[row, MEMBER] = pair, count, member
        squares += damped(count) * damped(count)
        most = max(most, count)
    return size, squares, most


@apart
def _add_rows(
    rows: np.ndarray, found: int, weights: np.ndarray, first_entry: int, factors: np.ndarray, values: np.ndarray
) -> None:
    for row in range(u(found)):
        soon = u(rows[row + u(FAR_AHEAD), TERM_OR_PAIR]) * u(COLUMNS)
        prefetch(values, soon)
        prefetch(values, soon + u(COLUMNS - 1))
        pair, count, member = u(rows[row, TERM_OR_PAIR]), signed(rows[row, COUNT]), u(rows[row, MEMBER])
        weight = weights[u(first_entry) + member]
        values[pair, DOCUMENTS] += weight
        values[pair, OCCURRENCES] += weight * count
        values[pair, SCALED] += weight * fixed_point(damped(count) * factors[member])
