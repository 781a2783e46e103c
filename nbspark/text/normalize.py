"""The part of NFKC that a table cannot do: characters that compose, reorder or expand.

Arrow's own normalizer is not used, because its result differs between pyarrow versions.
"""

import unicodedata

import numpy as np

from nbspark.jit import WINDOW, borrowing, find_bytes, kernel, signed, trailing_zeros, u
from nbspark.text.characters import ONE_TO_ONE, UNASSIGNED, normalizing_roles
from nbspark.text.strings import Strings, decode, offsets_from, refuse_oversized

NEARBY_BYTES = 48  # stretches closer than this are cheaper to normalize as one
MAX_MARKS = 256  # Python reorders a run of marks in quadratic time, and no language stacks this many


def nfkc(texts: Strings) -> Strings:
    """Adjoining texts, with the stretches that need it in NFKC. The alphabet folds the remaining characters."""
    edges = np.empty(texts.data.size + 2, np.int64)
    edges = edges[: _find_stretches(*texts, normalizing_roles(), edges)]
    if not edges.size:
        return texts
    content = texts.data.tobytes()
    cuts = [0, *edges.tolist(), len(content)]
    pieces = [content[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1)]
    pieces[1::2] = [unicodedata.normalize("NFKC", piece.decode()).encode() for piece in pieces[1::2]]
    growth = offsets_from(np.fromiter(map(len, pieces[1::2]), np.int64) - (edges[1::2] - edges[::2]))
    refuse_oversized(len(content) + int(growth[-1]))
    ends = texts.ends + growth[np.searchsorted(edges[1::2], texts.ends, "right")]
    return Strings.between(np.frombuffer(b"".join(pieces), np.uint8), np.append(0, ends))


@kernel
def _find_stretches(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, roles: np.ndarray, edges: np.ndarray
) -> int:
    """Write the start and the end of each stretch to normalize in `edges`. Returns how many edges there are.

    A stretch starts at the character that its first mark may join, so it can be normalized alone. It holds no
    unassigned character, which a later Python might treat differently.
    """
    found = row = 0
    base = marks = 0  # the last character that a mark may join, and how many have followed it
    seen_until = -1  # the end of the last character that is not ONE_TO_ONE
    can_extend = False  # whether the last stretch may grow to take in more
    for window in range(0, data.size, WINDOW):
        candidates = _candidates(data, window)
        while candidates:
            at = window + trailing_zeros(candidates)
            candidates &= candidates - u(1)
            code, after = decode(data, at)
            role = roles[u(code)]
            if role == ONE_TO_ONE:
                continue
            while ends[u(row)] <= at:
                row, seen_until, can_extend = row + 1, -1, False
            if role == UNASSIGNED:
                base, marks, seen_until, can_extend = after, 0, after, False
                continue
            if at != seen_until:
                base, marks = max(at - 1, signed(starts[u(row)])), 0
                while data[u(base)] >> 6 == 2:  # not the first byte of a character
                    base -= 1
            marks += 1
            if marks > MAX_MARKS:
                base, marks, can_extend = at, 1, False
            if not (can_extend and base - edges[found - 1] <= NEARBY_BYTES):
                edges[found] = base
                found += 2
            edges[found - 1] = seen_until = after
            can_extend = True
    return found


@borrowing
def _candidates(data: np.ndarray, window: int) -> np.uint64:
    """A bit for each byte that starts a character other than ASCII or a common ideograph, which NFKC never changes."""
    if window + WINDOW <= data.size:
        return find_bytes(data, window, 0xC0, 0xE3) | find_bytes(data, window, 0xEA, 0xFF)
    bits = u(0)
    for at in range(window, data.size):
        bits |= u(0xC0 <= data[u(at)] <= 0xE3 or data[u(at)] >= 0xEA) << u(at - window)
    return bits
