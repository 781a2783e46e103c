"""The kernel behind a vocabulary: an open-addressed hash table that compares the terms' own bytes.

A slot is three 64-bit words. They hold a term's first 19 bytes, its length and its number, so almost every word and
word pair is recognised from its slot alone:

    bytes 0 to 7  |  bytes 8 to 15  |  number << 32, bytes 16 to 18 << 8, length + 1

A longer term has its hash in the first word and LONG in place of its length, and is compared with its stored spelling.
An empty slot is all 0.

That table is far larger than the processor's cache. So a small table in front of it repeats some terms that fit in one
word, as most English words and all pairs of CJK characters do. Each of its places keeps the first such term that hashes
there, because the terms that come first are mostly the commonest:

    length + 1 << 56, bytes 0 to 6  |  number
"""

import numpy as np

from nbspark.jit import apart, inlined, kernel, load_word, prefetch, signed, u
from nbspark.text.strings import MIXER, PADDING, copy_string, first_bytes, hash_of, mixed

UNKNOWN = -1
SLOT_WORDS = 3
INLINE_BYTES = 19
LONG = u(255)
LOW_HALF = u(2**32 - 1)
FRONT_BYTES = 7
FRONT_BITS = 16
FRONT_SIZE = 2 << FRONT_BITS  # in words
BLOCK = 512  # strings that are looked up together
HOME = 3  # a key is the three words of its slot, without the number, and then the slot where its search starts

# For each length, the bits of three words that belong to the string.
_MASKS = np.array(
    [[(256**length - 1) >> 64 * word & 2**64 - 1 for word in range(3)] for length in range(INLINE_BYTES + 1)], np.uint64
)
# The same for the front table, with the bits that give the length. A longer string gets a key that no place holds.
_FRONT_MASKS = np.array([*(256**length - 1 for length in range(FRONT_BYTES + 1)), 0], np.uint64)
_FRONT_LENGTHS = np.array([length + 1 << 56 for length in range(FRONT_BYTES + 2)], np.uint64)


@kernel
def look_up(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, done: int,
    front: np.ndarray, slots: np.ndarray, spellings: np.ndarray, bounds: np.ndarray, size: int,
    adding: bool, numbers: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Fill `numbers` from `done` on. Returns how far it got before the table was full, and the table's size.

    Term t is spelled `spellings[bounds[t]:bounds[t + 1]]`. Waiting for memory is most of the work, so each block of
    strings goes through several loops, and what one loop asks for has arrived when the next needs it.
    """
    front_keys = np.empty((BLOCK, 2), np.uint64)
    rest = np.empty(BLOCK, np.uint64)  # the strings that the front table lacks
    keys = np.empty((BLOCK, HOME + 1), np.uint64)  # of those
    missed = np.empty(BLOCK, np.uint64)  # those of the rest that are not in their home slots either
    capacity = u(slots.shape[0])
    for block in range(done, starts.size, BLOCK):
        stop = min(block + BLOCK, starts.size)
        _make_front_keys(data, starts, ends, u(block), u(stop), front, front_keys)
        count = _try_front(front_keys, u(block), u(stop), front, numbers, rest)
        _make_keys(data, starts, ends, rest, count, slots, keys)
        misses = _try_home_slots(rest, keys, count, slots, numbers, missed)

        # Search for those, slot after slot, and add the ones that are new.
        for at in range(misses):
            key = missed[u(at)]
            i, slot = rest[key], keys[key, HOME]
            start, length = signed(starts[i]), signed(ends[i]) - signed(starts[i])
            number = UNKNOWN
            while slots[slot, 2] != 0:
                if _difference(slots, slot, keys, key) == 0:
                    found = signed(slots[slot, 2] >> u(32))
                    if length <= INLINE_BYTES or _is_spelled(data, start, length, spellings, bounds, found):
                        number = found
                        break
                slot = slot + u(1) if slot + u(1) < capacity else u(0)
            if number == UNKNOWN and adding:
                used = signed(bounds[u(size)])
                if size + 1 == bounds.size or used + length + PADDING > spellings.size:
                    return signed(i), size
                copy_string(spellings, used, data, start, length)
                bounds[u(size + 1)] = used + length
                slots[slot, 0], slots[slot, 1] = keys[key, 0], keys[key, 1]
                slots[slot, 2] = keys[key, 2] | u(size) << u(32)
                front_key, place = _front_key(data, u(start), u(length))
                if (front[place] == 0) & (length <= FRONT_BYTES):
                    front[place], front[place + u(1)] = front_key, size
                number = size
                size += 1
            numbers[i] = number
    return starts.size, size


@apart
def _make_front_keys(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, first: np.uint64, stop: np.uint64,
    front: np.ndarray, keys: np.ndarray,
) -> None:  # fmt: skip
    """Also ask for their places."""
    for i in range(first, stop):
        key, place = _front_key(data, u(starts[i]), u(ends[i]) - u(starts[i]))
        keys[i - first, 0], keys[i - first, 1] = key, place
        prefetch(front, place)


@apart
def _try_front(
    keys: np.ndarray, first: np.uint64, stop: np.uint64, front: np.ndarray, numbers: np.ndarray, rest: np.ndarray
) -> int:
    """Take the number at each string's place, and list in `rest` those that it is wrong for. That needs no branch."""
    count = 0
    for i in range(first, stop):
        key, place = keys[i - first, 0], keys[i - first, 1]
        numbers[i] = front[place + u(1)]
        rest[u(count)] = i
        count += front[place] != key
    return count


@apart
def _make_keys(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, rest: np.ndarray, count: int,
    slots: np.ndarray, keys: np.ndarray,
) -> None:  # fmt: skip
    """Also ask for their home slots."""
    capacity = u(slots.shape[0])
    for j in range(u(count)):
        first, second, third = _key(data, signed(starts[rest[j]]), signed(ends[rest[j]]))
        home = ((mixed(mixed(first + third) + second) + third) * MIXER >> u(32)) * capacity >> u(32)
        keys[j, 0], keys[j, 1], keys[j, 2], keys[j, HOME] = first, second, third, home
        prefetch(slots, home * u(SLOT_WORDS))
        prefetch(slots, home * u(SLOT_WORDS) + u(SLOT_WORDS - 1))


@apart
def _try_home_slots(
    rest: np.ndarray, keys: np.ndarray, count: int, slots: np.ndarray, numbers: np.ndarray, missed: np.ndarray
) -> int:
    """Take the number in each key's home slot, and list in `missed` the keys that it is wrong for."""
    misses = 0
    for j in range(u(count)):
        slot = keys[j, HOME]
        numbers[rest[j]] = slots[slot, 2] >> u(32)
        missed[u(misses)] = j
        misses += (_difference(slots, slot, keys, j) != 0) | (keys[j, 2] == LONG)
    for at in range(misses):
        prefetch(slots, keys[missed[u(at)], HOME] * u(SLOT_WORDS) + u(10))  # the next cache line
    return misses


@inlined
def _front_key(data: np.ndarray, start: np.uint64, length: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A string's key in the front table, and its place there."""
    length = min(length, u(FRONT_BYTES + 1))
    key = load_word(data, start) & _FRONT_MASKS[length] | _FRONT_LENGTHS[length]
    return key, (key * MIXER >> u(64 - FRONT_BITS)) * u(2)


@inlined
def _key(data: np.ndarray, start: int, end: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    length = u(end - start)
    if length > u(INLINE_BYTES):
        return hash_of(data, start, end), u(0), LONG
    return (
        load_word(data, start) & _MASKS[length, 0],
        load_word(data, start + 8) & _MASKS[length, 1],
        (load_word(data, start + 16) & _MASKS[length, 2]) << u(8) | length + u(1),
    )


@inlined
def _difference(slots: np.ndarray, slot: np.uint64, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """0 if the slot holds this key."""
    return slots[slot, 0] ^ keys[key, 0] | slots[slot, 1] ^ keys[key, 1] | slots[slot, 2] & LOW_HALF ^ keys[key, 2]


@inlined
def _is_spelled(
    data: np.ndarray, start: int, length: int, spellings: np.ndarray, bounds: np.ndarray, term: int
) -> bool:
    first, last = signed(bounds[u(term)]), signed(bounds[u(term + 1)])
    differences = u(last - first != length)
    for at in range(0, min(length, last - first), 8):
        differences |= first_bytes(load_word(data, start + at) ^ load_word(spellings, first + at), length - at)
    return differences == 0
