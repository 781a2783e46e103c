"""The part of NFKC that a table cannot do: characters that compose, reorder or expand.

Arrow's own normalizer is not used, because its result differs between pyarrow versions.
"""

import unicodedata

import numpy as np

from nbspark.jit import kernel, load_word, signed, u
from nbspark.text.characters import NEEDS_NFKC, UNASSIGNED, normalizing_roles
from nbspark.text.strings import Strings, decode, offsets_from, refuse_oversized

NEARBY_BYTES = 48  # stretches closer than this are cheaper to normalize as one
MAX_MARKS = 256  # Python reorders a run of marks in quadratic time, and no language stacks this many
HIGH_BITS = u(0x8080808080808080)  # none is set in ASCII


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
    found = 0
    for row in range(starts.size):
        at, end = signed(starts[row]), signed(ends[row])
        base = at  # the last character that a mark may join
        marks = 0  # how many have followed it
        can_extend = False  # whether the last stretch may grow to take in more
        while at < end:
            if at + 8 <= end and load_word(data, at) & HIGH_BITS == 0:
                at += 8
                while at + 32 <= end:
                    bits = load_word(data, at) | load_word(data, at + 8)
                    if (bits | load_word(data, at + 16) | load_word(data, at + 24)) & HIGH_BITS:
                        break
                    at += 32
                base, marks = at - 1, 0
                continue
            code, after = decode(data, at)
            role = roles[u(code)]
            if role == NEEDS_NFKC:
                marks += 1
                if marks > MAX_MARKS:
                    base, marks, can_extend = at, 1, False
                if not (can_extend and base - edges[found - 1] <= NEARBY_BYTES):
                    edges[found] = base
                    found += 2
                edges[found - 1] = after
                can_extend = True
            elif role == UNASSIGNED:
                base, marks, can_extend = after, 0, False
            else:
                base, marks = at, 0
            at = after
    return found
