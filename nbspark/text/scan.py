"""The kernel that cuts texts into units: words, CJK characters, and the letter clusters of scripts such as Thai."""

import numpy as np

from nbspark.jit import COPIED, WINDOW, borrowing, copy_block, find_bytes, kernel, signed, trailing_zeros, u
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


@kernel
def scan(
    data: np.ndarray, firsts: np.ndarray, lasts: np.ndarray,
    characters: np.ndarray, octets: np.ndarray, signs: np.ndarray,
    out: np.ndarray, starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray, offsets: np.ndarray, folded: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Write the folded units of each text to `out`. Returns the bytes and the units that were written.

    The first three arrays are the texts, and the next three an Alphabet. Unit i becomes `out[starts[i]:ends[i]]`, of
    kind `kinds[i]`, which must start as WORDS. Text i gets the units from `offsets[i]` to `offsets[i + 1]`. `folded`
    is room to work in.

    Every unit is written whole, with a space after it. When the next character turns out to belong to it, the unit
    is opened again and the space is overwritten. So the only state is `previous`, the role of the last character.
    """
    for at in range(data.size):
        folded[u(at)] = octets[data[u(at)]]
    size = count = 0
    for row in range(firsts.size):
        at, last = signed(firsts[row]), signed(lasts[row])
        previous = SEPARATOR
        while at < last:
            if folded[u(at)] != BY_CHARACTER:
                # Plain ASCII goes a window at a time, as one bit for each byte. A branch for each byte would be
                # mispredicted at every word's end, which would cost more than all the rest.
                span = min(trailing_zeros(find_bytes(folded, at, BY_CHARACTER, BY_CHARACTER)), last - at)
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

            # Most CJK characters have three bytes and fold to themselves, so the rest of their run is simply copied.
            while previous == APART and at < last and data[u(at)] >> 4 == 0xE:
                lead, second, third = signed(data[u(at)]), signed(data[u(at + 1)]), signed(data[u(at + 2)])
                code = (lead & 0x0F) << 12 | (second & 0x3F) << 6 | third & 0x3F
                if characters[u(code)] != APART << ROLE_SHIFT | code:
                    break
                out[u(size - 1)], out[u(size)], out[u(size + 1)], out[u(size + 2)] = lead, second, third, SPACE
                starts[u(count)], ends[u(count)], kinds[u(count)] = size - 1, size + 2, CHARACTERS
                count, size, at = count + 1, size + 3, at + 3
        offsets[row + 1] = count
    return size + PADDING, count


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
