"""The order of a model's terms: roughly by their counts, so that those which scoring meets most lie together in memory.

Ties go by hash, so a model's bytes do not depend on which worker met which term first. The hash is read from its lowest
bit up. Those bits also give a term's shard, so shards can be put in order separately and then be interleaved.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nbspark.counts.table import Counts
from nbspark.jit import kernel, signed, u
from nbspark.text.strings import Strings, frozen

RARITY_BITS = 6
RARITIES = 2**RARITY_BITS
_MIRRORED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint64)


class Ordered(NamedTuple):
    """The terms of rarity r are those from `bounds[r]` to `bounds[r + 1]`."""

    counts: Counts
    bounds: list[int]


def commonest_first(counts: Counts) -> Ordered:
    keys = Strings.of(counts.terms).hashes()
    sizes = np.zeros(RARITIES + 1, np.int64)
    _make_sort_keys(frozen(counts.per_term(0)), keys, sizes[1:])
    return Ordered(counts.take(np.argsort(keys)), sizes.cumsum().tolist())


def interleaved(shards: Iterable[tuple[int, Ordered]]) -> Iterator[Counts]:
    """Pieces of numbered shards which, once stacked, are `commonest_first` of them all."""
    in_turn = sorted(shards, key=lambda shard: f"{shard[0]:032b}"[::-1])
    for rarity in range(RARITIES):
        for _, (counts, bounds) in in_turn:
            if bounds[rarity] < bounds[rarity + 1]:
                yield counts.between(bounds[rarity], bounds[rarity + 1])


@kernel
def _make_sort_keys(totals: np.ndarray, hashes: np.ndarray, sizes: np.ndarray) -> None:
    """Mirror each hash, and put its term's rarity above it: the fewer binary digits a total has, the rarer."""
    for i in range(hashes.size):
        rarity = RARITIES - 1 - signed(np.log2(max(totals[i], 1)))
        sizes[u(rarity)] += 1
        mirrored = u(0)
        for shift in range(0, 64, 8):
            mirrored = mirrored << u(8) | _MIRRORED_BYTES[hashes[i] >> u(shift) & u(255)]
        hashes[i] = u(rarity) << u(64 - RARITY_BITS) | mirrored >> u(RARITY_BITS)
