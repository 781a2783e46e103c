"""Texts to tokens. Folded words are written out one space apart, so that every n-gram is a stretch of that buffer."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import COPIED, WINDOW, copy_block, find_bytes, kernel, trailing_zeros, u
from nbspark.text.characters import Alphabet
from nbspark.text.scan import SPACE, WORDS, scan
from nbspark.text.strings import Strings, frozen, offsets_from

GRAM_BLOCK = 2 * COPIED  # n-grams that are copied at once; few runs of CJK are longer


class Tokens(NamedTuple):
    """Document i has the strings from `offsets[i]` to `offsets[i + 1]`."""

    strings: Strings
    offsets: np.ndarray

    def only(self, kept: np.ndarray) -> Tokens:
        data, starts, ends = self.strings
        return Tokens(Strings(data, starts[kept], ends[kept]), offsets_from(kept)[self.offsets])


class Units(NamedTuple):
    """What n-grams are made of. Neighbours in a run of characters or clusters have no space between them."""

    tokens: Tokens
    kinds: np.ndarray  # WORDS, CHARACTERS or CLUSTERS, for each unit

    @classmethod
    def of(cls, texts: Strings, alphabet: Alphabet) -> Units:
        size = texts.data.size
        out = np.empty(2 * size + 2 * WINDOW, np.uint8)  # folding and spacing at most double a text
        starts = np.empty(size + WINDOW, np.uint32)
        ends = np.empty(size + WINDOW, np.uint32)
        kinds = np.zeros(size + WINDOW, np.uint8)
        offsets = np.zeros(texts.starts.size + 1, np.int64)
        folded = np.empty(size + 2 * WINDOW, np.uint8)
        used, count = scan(*texts, *alphabet, out, starts, ends, kinds, offsets, folded)
        return cls(Tokens(Strings(frozen(out[:used]), starts[:count], ends[:count]), offsets), kinds[:count])

    def only(self, kept: np.ndarray) -> Units:
        """Words close ranks over a dropped word, while a dropped character ends its run."""
        strings, offsets = self.tokens.only(kept)
        data, starts, ends = map(np.empty_like, strings)
        _respace(*strings, data, starts, ends)
        return Units(Tokens(Strings(frozen(data), starts, ends), offsets), self.kinds[kept])

    def ngrams(self, lengths: np.ndarray) -> Tokens:
        """Every stretch of units within one run. `lengths` is kinds × (shortest, longest)."""
        longest = int(lengths[: self.kinds.max(initial=WORDS) + 1].max())
        if longest == 1:
            return self.tokens
        (data, starts, ends), offsets = self.tokens
        gram_starts = np.empty(starts.size * longest + GRAM_BLOCK, np.uint32)
        gram_ends = np.empty_like(gram_starts)
        grams_before = np.empty(starts.size + 1, np.uint32)
        is_first = np.ones(starts.size + 1 + WINDOW, np.uint8)
        _mark_runs(starts, ends, offsets, self.kinds, is_first)
        count = _ngrams(starts, ends, self.kinds, is_first, lengths, longest, gram_starts, gram_ends, grams_before)
        gram_offsets = grams_before[offsets].astype(np.int64)
        return Tokens(Strings(data, gram_starts[:count], gram_ends[:count]), gram_offsets)


@kernel
def _respace(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray,
    out: np.ndarray, new_starts: np.ndarray, new_ends: np.ndarray,
) -> None:  # fmt: skip
    """Copy the strings to the last three arrays, with one space wherever there was a gap."""
    size = 0
    for i in range(starts.size):
        if i > 0 and starts[i] != ends[i - 1]:
            out[size] = SPACE
            size += 1
        new_starts[i] = size
        for at in range(starts[i], ends[i]):
            out[size] = data[at]
            size += 1
        new_ends[i] = size


@kernel
def _mark_runs(
    starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, kinds: np.ndarray, is_first: np.ndarray
) -> None:
    """Say of each unit whether it begins a run. With no branch, the loop handles many units in one step."""
    for i in range(u(1), u(starts.size)):
        is_after_gap = (kinds[i] != WORDS) & (starts[i] != ends[i - u(1)])
        is_first[i] = is_after_gap | (kinds[i] != kinds[i - u(1)])
    for offset in offsets:
        is_first[u(offset)] = 1


@kernel
def _ngrams(
    starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray, is_first: np.ndarray, lengths: np.ndarray, longest: int,
    gram_starts: np.ndarray, gram_ends: np.ndarray, grams_before: np.ndarray,
) -> int:  # fmt: skip
    """Write the n-grams, a run at a time and its shortest first. Returns how many there are.

    `grams_before` gets their number so far at the first unit of each run. Every run goes through the same steps, even
    those that write nothing for it, because a branch on its kind or its length could not be predicted.
    """
    count = first = 0
    while first < starts.size:
        last = first + 1
        while not find_bytes(is_first, last, 1, 1):
            last += WINDOW
        last += trailing_zeros(find_bytes(is_first, last, 1, 1))
        grams_before[u(first)] = count
        kind = kinds[u(first)]
        shortest = min(lengths[kind, 0], last - first)  # a run that is too short is one token
        for length in range(1, longest + 1):
            grams = max(last - first - length + 1, 0) * ((shortest <= length) & (length <= lengths[kind, 1]))
            if last + longest + GRAM_BLOCK <= starts.size:
                for done in range(0, max(grams, 1), GRAM_BLOCK):
                    for half in (done, done + COPIED):
                        copy_block(gram_starts, count + half, starts, first + half)
                        copy_block(gram_ends, count + half, ends, first + length - 1 + half)
            else:  # too near the end to read whole blocks
                for i in range(grams):
                    gram_starts[u(count + i)] = starts[u(first + i)]
                    gram_ends[u(count + i)] = ends[u(first + length - 1 + i)]
            count += grams
        first = last
    grams_before[starts.size] = count
    return count
