"""Texts to tokens. Folded words are written out one space apart, so that every n-gram is a stretch of that buffer."""

from typing import NamedTuple

import numpy as np

from nbspark.jit import kernel, signed, u
from nbspark.text.characters import APART, BY_CHARACTER, DROPPED, ROLE_SHIFT, WORD, Alphabet
from nbspark.text.strings import PADDING, Strings, decode, encode, frozen, offsets_from

SPACE = ord(" ")


class Tokens(NamedTuple):
    """Document i has the strings from `offsets[i]` to `offsets[i + 1]`."""

    strings: Strings
    offsets: np.ndarray

    def only(self, kept: np.ndarray) -> "Tokens":
        data, starts, ends = self.strings
        return Tokens(Strings(data, starts[kept], ends[kept]), offsets_from(kept)[self.offsets])


class Units(NamedTuple):
    """Words, and characters that stand apart. Neighbours in a run of such characters have no space between them."""

    tokens: Tokens
    apart: np.ndarray

    @classmethod
    def of(cls, texts: Strings, alphabet: Alphabet) -> "Units":
        data, starts, ends, offsets, apart = _split(*texts, *alphabet)
        return cls(Tokens(Strings(frozen(data), starts, ends), offsets), apart)

    def only(self, kept: np.ndarray) -> "Units":
        """Words close ranks over a dropped word, while a dropped character ends its run."""
        strings, offsets = self.tokens.only(kept)
        data, starts, ends = _respace(*strings)
        return Units(Tokens(Strings(frozen(data), starts, ends), offsets), self.apart[kept])

    def ngrams(self, words: int, characters: int) -> Tokens:
        """Every stretch of up to so many words, or so many characters, within one run."""
        if words == 1 and not self.apart.any():
            return self.tokens
        data, starts, ends = self.tokens.strings
        starts, ends, offsets = _ngrams(starts, ends, self.tokens.offsets, self.apart, words, characters)
        return Tokens(Strings(data, starts, ends), offsets)


@kernel
def _split(
    data: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, characters: np.ndarray, octets: np.ndarray
) -> tuple[np.ndarray, ...]:
    out = np.empty(2 * data.size + PADDING, np.uint8)
    starts, ends = np.empty(data.size + 1, np.uint32), np.empty(data.size + 1, np.uint32)
    apart, offsets = np.zeros(data.size + 1, np.bool_), np.zeros(firsts.size + 1, np.int64)
    size = count = 0
    for row in range(firsts.size):
        at, last = signed(firsts[row]), signed(lasts[row])
        start, inside, run_end = size, 0, -1
        while at < last:
            octet = octets[data[u(at)]]
            if octet != BY_CHARACTER:
                # No branch on the character here: mispredicted word ends would cost more than all the rest.
                letter = signed(octet != 0)
                out[u(size)] = octet + (SPACE & (letter - 1))
                starts[u(count)], ends[u(count)] = start, size
                count += inside & ~letter
                size += inside | letter
                start = start if letter else size
                inside, at = letter, at + 1
                continue
            code, after = decode(data, at)
            entry = signed(characters[u(code)])
            role, code = entry >> ROLE_SHIFT, entry & ((1 << ROLE_SHIFT) - 1)
            if role == WORD:
                size, inside = encode(out, size, code), 1
            elif role == DROPPED or (role == APART and code == SPACE and run_end == at and out[size - 2] == SPACE):
                run_end = after if run_end == at else run_end
            else:
                out[u(size)], starts[u(count)], ends[u(count)] = SPACE, start, size
                count, size, inside = count + inside, size + inside, 0
                if role == APART:
                    start = size - (run_end == at)
                    size = encode(out, start, code)
                    out[u(size)], starts[u(count)], ends[u(count)], apart[u(count)] = SPACE, start, size, True
                    count, size, run_end = count + 1, size + 1, after
                start = size
            at = after
        out[size], starts[count], ends[count] = SPACE, start, size
        count, size = count + inside, size + inside
        offsets[row + 1] = count
    return out[: size + PADDING], starts[:count], ends[:count], offsets, apart[:count]


@kernel
def _respace(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    out, new_starts, new_ends, size = np.empty_like(data), np.empty_like(starts), np.empty_like(ends), 0
    for i in range(starts.size):
        if i > 0 and starts[i] != ends[i - 1]:
            out[size] = SPACE
            size += 1
        new_starts[i] = size
        for at in range(starts[i], ends[i]):
            out[size] = data[at]
            size += 1
        new_ends[i] = size
    return out, new_starts, new_ends


@kernel
def _ngrams(
    starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, apart: np.ndarray, words: int, characters: int
) -> tuple[np.ndarray, ...]:
    most = starts.size * max(words, characters)
    gram_starts, gram_ends = np.empty(most, np.uint32), np.empty(most, np.uint32)
    gram_offsets, count = np.zeros(offsets.size, np.int64), 0
    for row in range(offsets.size - 1):
        first = offsets[row]
        while first < offsets[row + 1]:
            last, is_apart = first + 1, apart[first]
            while last < offsets[row + 1] and apart[u(last)] == is_apart:
                if is_apart and starts[u(last)] != ends[u(last - 1)]:
                    break
                last += 1
            for extra in range(characters if is_apart else words):
                for i in range(first, last - extra):
                    gram_starts[u(count)], gram_ends[u(count)] = starts[u(i)], ends[u(i + extra)]
                    count += 1
            first = last
        gram_offsets[row + 1] = count
    return gram_starts[:count], gram_ends[:count], gram_offsets
