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
HIGH_BITS = u(0x8080808080808080)


def nfkc(texts: Strings) -> Strings:
    """Adjoining texts, with their rough stretches in NFKC. The alphabet folds the remaining characters."""
    edges = _rough_stretches(*texts, normalizing_roles())
    if not edges.size:
        return texts
    content, cuts = texts.data.tobytes(), [0, *edges.tolist(), texts.data.size]
    pieces = [content[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1)]
    pieces[1::2] = [unicodedata.normalize("NFKC", piece.decode()).encode() for piece in pieces[1::2]]
    growth = offsets_from(np.fromiter(map(len, pieces[1::2]), np.int64) - (edges[1::2] - edges[::2]))
    refuse_oversized(len(content) + int(growth[-1]))
    ends = texts.ends + growth[np.searchsorted(edges[1::2], texts.ends, "right")]
    return Strings.between(np.frombuffer(b"".join(pieces), np.uint8), np.append(0, ends))


@kernel
def _rough_stretches(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Start, end, start, end...: each stretch can be normalized alone and holds no unassigned character."""
    edges, found = np.empty(data.size + 2, np.int64), 0
    for row in range(starts.size):
        at, end = signed(starts[row]), signed(ends[row])
        base, marks, extends = at, 0, False
        while at < end:
            if at + 8 <= end and load_word(data, at) & HIGH_BITS == 0:
                base, marks, at = at + 7, 0, at + 8
                continue
            code, after = decode(data, at)
            kind = kinds[u(code)]
            if kind == NEEDS_NFKC:
                marks += 1
                if marks > MAX_MARKS:
                    base, marks, extends = at, 1, False
                if not (extends and base - edges[found - 1] <= NEARBY_BYTES):
                    edges[found] = base
                    found += 2
                edges[found - 1], extends = after, True
            elif kind == UNASSIGNED:
                base, marks, extends = after, 0, False
            else:
                base, marks = at, 0
            at = after
    return edges[:found]
