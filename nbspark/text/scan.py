"""The kernel that cuts texts into units: words, CJK characters, and the letter clusters of scripts such as Thai."""

import numpy as np

from nbspark.jit import COPIED, WINDOW, apart, borrowing, copy_block, find_bytes, kernel, signed, trailing_zeros, u
from nbspark.text.characters import (
    APART,
    BY_CHARACTER,
    CLUSTER,
    CLUSTER_MARK,
    CODE_MASK,
    DROPPED,
    FLAG_HALF,
    ROLE_SHIFT,
    SEPARATOR,
    SIGN,
    WORD,
)
from nbspark.text.signs import ENDS_LETTER, ENDS_WORD, NOT_AFTER_WORD, PLACE
from nbspark.text.strings import PADDING, decode, encode

SPACE = ord(" ")
WORDS, CHARACTERS, CLUSTERS = range(3)  # the kinds of unit
IDEOGRAPH_BYTES = 3
EVERY_THIRD_BIT = u(sum(1 << at for at in range(0, WINDOW - IDEOGRAPH_BYTES, IDEOGRAPH_BYTES)))
SPARE_UNITS = 24  # so many are written at once, which is more than the ideographs that a window holds
_RUN_KINDS = np.array([CHARACTERS] * SPARE_UNITS + [WORDS] * 2 * COPIED, np.uint8)


@kernel
def scan(
    data: np.ndarray, firsts: np.ndarray, lasts: np.ndarray,
    characters: np.ndarray, byte_pairs: np.ndarray, signs: np.ndarray, are_ideographs_apart: bool,
    out: np.ndarray, starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray, offsets: np.ndarray, folded: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Write the folded units of each text to `out`. Returns the bytes and the units that were written.

    The first three arrays are the texts, and the next four arguments an Alphabet. Unit i becomes
    `out[starts[i]:ends[i]]`, of kind `kinds[i]`, which must start as WORDS. Text i gets the units from `offsets[i]` to
    `offsets[i + 1]`. `folded` is room to work in.

    Every unit is written whole, with a space after it. When the next character turns out to belong to it, the unit
    is opened again and the space is overwritten. So the only state is `previous`, the role of the last character.
    """
    _fold_bytes(data, byte_pairs, folded)
    size = count = 0
    for row in range(firsts.size):
        at, last = signed(firsts[row]), signed(lasts[row])
        previous = SEPARATOR
        while at < last:
            if folded[u(at)] < BY_CHARACTER:
                # Plain ASCII goes a window at a time, as one bit for each byte. A branch for each byte would be
                # mispredicted at every word's end, which would cost more than all the rest.
                span = min(trailing_zeros(find_bytes(folded, at, BY_CHARACTER, 255)), last - at)
                letters = find_bytes(folded, at, 1, BY_CHARACTER) & ~u(0) >> u(WINDOW - span)
                start = size
                if previous == WORD and letters & u(1):
                    count, size = count - 1, size - 1
                    start = signed(starts[u(count)])
                first_letters, last_letters = letters & ~(letters << u(1)), letters & ~(letters >> u(1))
                while first_letters:
                    first = trailing_zeros(first_letters)
                    length = trailing_zeros(last_letters) + 1 - first
                    copy_block(out, size, folded, at + first)
                    if length > COPIED:
                        for done in range(COPIED, WINDOW, COPIED):
                            copy_block(out, size + done, folded, at + first + done)
                    size += length
                    out[u(size)], starts[u(count)], ends[u(count)] = SPACE, start, size
                    count, size, start = count + 1, size + 1, size + 1
                    first_letters &= first_letters - u(1)
                    last_letters &= last_letters - u(1)
                previous = WORD if letters >> u(span - 1) else SEPARATOR
                at += span
                continue

            run = _ideographs_at(folded, at, last) if are_ideographs_apart else 0
            if run:
                # A run of common ideographs is copied whole, for the same reason.
                size -= previous == APART
                for done in range(0, WINDOW, COPIED):
                    copy_block(out, size + done, folded, at + done)
                _write_ideographs(starts, ends, kinds, u(count), size, run)
                size += IDEOGRAPH_BYTES * run
                out[u(size)] = SPACE
                count, size = count + run, size + 1
                previous, at = APART, at + IDEOGRAPH_BYTES * run
                continue

            role, code, after = _read(data, at, characters)
            is_extension = False  # whether the character belongs to the last unit
            start = size
            if role == APART:
                if previous == APART:
                    if code == SPACE and out[u(size - 2)] == SPACE:  # a run of spaces is one character
                        at = after
                        continue
                    start = size = size - 1  # no space within a run, so that its n-grams have none
                kinds[u(count)] = CHARACTERS
            elif role == WORD:
                is_extension = previous == WORD
            elif role == SEPARATOR or role == DROPPED:  # noqa: SIM109
                previous = previous if role == DROPPED else SEPARATOR
                at = after
                continue
            elif role == CLUSTER or role == CLUSTER_MARK:  # noqa: SIM109
                is_extension = role == CLUSTER_MARK and previous == CLUSTER
                if not is_extension:
                    start = size = size - (previous == CLUSTER)
                    kinds[u(count)] = CLUSTERS
                role = CLUSTER
            elif role == FLAG_HALF and previous == FLAG_HALF:
                is_extension, role = True, SEPARATOR
            elif role == SIGN:
                word_bytes = size - 1 - signed(starts[u(count - 1)]) if previous == WORD else 0
                place, end = _match_sign(data, at, last, characters, signs, word_bytes)
                if not place or (place >= ENDS_WORD and not _is_letter(out[u(size - 2)])):
                    previous, at = SEPARATOR, after
                    continue
                if place >= ENDS_WORD:
                    count, size = count - 1, size - 1
                    start = signed(starts[u(count)])
                while after < end:  # all but the sign's last character, which is written below
                    size = encode(out, size, code)
                    _, code, after = _read_visible(data, after, last, characters)
            if is_extension:
                count, size = count - 1, size - 1
                start = signed(starts[u(count)])
            size = encode(out, size, code)
            out[u(size)], starts[u(count)], ends[u(count)] = SPACE, start, size
            count, size = count + 1, size + 1
            previous, at = role, after
        offsets[row + 1] = count
    return size + PADDING, count


@apart
def _fold_bytes(data: np.ndarray, byte_pairs: np.ndarray, folded: np.ndarray) -> None:
    """Two at a time, which halves the work."""
    for at in range(0, data.size - 1, 2):
        pair = byte_pairs[u(data[u(at)]) | u(data[u(at) + u(1)]) << u(8)]
        folded[u(at)], folded[u(at) + u(1)] = pair & 255, pair >> 8
    if data.size:
        folded[data.size - 1] = byte_pairs[data[data.size - 1]] & 255


@borrowing
def _ideographs_at(folded: np.ndarray, at: int, last: int) -> int:
    """How many common ideographs follow one another from `at`, within one window.

    They are U+4000 to U+9FFF, whose first bytes are E4 to E9, but for two rows of 64 that hold other characters too.
    """
    hexagrams = find_bytes(folded, at, 0xE4, 0xE4) & find_bytes(folded, at, 0xB7, 0xB7) >> u(1)
    last_row = find_bytes(folded, at, 0xE9, 0xE9) & find_bytes(folded, at, 0xBF, 0xBF) >> u(1)
    leads = find_bytes(folded, at, 0xE4, 0xE9) & ~hexagrams & ~last_row
    return signed(u(min(trailing_zeros(~leads & EVERY_THIRD_BIT), last - at)) // u(IDEOGRAPH_BYTES))


@borrowing
def _write_ideographs(
    starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray, first: np.uint64, start: int, count: int
) -> None:
    """Loops of fixed length become a few vector operations. Later units overwrite what is written past `count`."""
    for i in range(SPARE_UNITS):
        starts[first + u(i)] = start + IDEOGRAPH_BYTES * i
    for i in range(SPARE_UNITS):
        ends[first + u(i)] = start + IDEOGRAPH_BYTES * (i + 1)
    copy_block(kinds, first, _RUN_KINDS, SPARE_UNITS - count)
    copy_block(kinds, first + u(COPIED), _RUN_KINDS, SPARE_UNITS - count + COPIED)


@borrowing
def _read(data: np.ndarray, at: int, characters: np.ndarray) -> tuple[int, int, int]:
    """The role and the folded code point of the character at `at`, and where the next one starts."""
    code, after = decode(data, at)
    entry = signed(characters[u(code)])
    return entry >> ROLE_SHIFT, entry & CODE_MASK, after


@borrowing
def _read_visible(data: np.ndarray, at: int, last: int, characters: np.ndarray) -> tuple[int, int, int]:
    """The same for the next character that is not dropped. The end of the text reads as a space."""
    while at < last:
        role, code, at = _read(data, at, characters)
        if role != DROPPED:
            return role, code, at
    return SEPARATOR, SPACE, at


@borrowing
def _is_letter(code: int) -> bool:
    """Whether this is an ASCII letter."""
    return 97 <= code | 32 <= 122


@borrowing
def _match_sign(
    data: np.ndarray, at: int, last: int, characters: np.ndarray, signs: np.ndarray, word_bytes: int
) -> tuple[int, int]:
    """The place of the sign at `at`, or 0 if none counts there, and its end. A word of `word_bytes` precedes it."""
    row = place = 0
    while not place:
        _, code, at = _read_visible(data, at, last, characters)
        row = signed(signs[u(row), u(code)]) if code < PLACE else 0
        if not row:
            return 0, at
        place = signed(signs[u(row), PLACE])
    if (
        (place == NOT_AFTER_WORD and word_bytes > 0)
        or (place == ENDS_WORD and word_bytes == 0)
        or (place == ENDS_LETTER and word_bytes != 1)
    ):
        return 0, at
    role, code, _ = _read_visible(data, at, last, characters)
    is_version = place >= ENDS_WORD and 48 <= code <= 57  # C++11
    if role == WORD and not is_version:
        return 0, at
    return place, at
