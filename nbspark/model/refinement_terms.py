"""The terms that a refinement reads: the tokenizer's own, and the word pairs and character n-grams among them.

A term is known by its key, a 40-bit hash. Stored models depend on these keys, so they must not change.
"""

from typing import NamedTuple

import numpy as np

from nbspark.jit import AHEAD, inlined, kernel, prefetch, signed, u
from nbspark.text.split import Tokens
from nbspark.text.strings import decode, hash_of, mixed

TOKEN, WORD_PAIR, CHARACTER_GRAM = 1, 2, 3  # a term's kind is the lowest two bits of its key, so no key is 0
KIND_MASK = 3
NUMBER_BITS = u(24)  # a slot of the table is a key and then its term's number
NUMBER_MASK = u(2**24 - 1)
MAX_KEYS = 2**24
UNKNOWN = -1
SPACE = ord(" ")


class TermRules(NamedTuple):
    """Which terms are added to the tokens. Character n-grams are on if `longest_gram` is above 0."""

    word_pairs: bool = False
    shortest_gram: int = 0
    longest_gram: int = 0


class KeyBags(NamedTuple):
    """Document i has the distinct terms `keys[offsets[i]:offsets[i + 1]]`, each `counts` times."""

    offsets: np.ndarray
    keys: np.ndarray
    counts: np.ndarray


def bag_terms(tokens: Tokens, rules: TermRules) -> KeyBags:
    offsets, keys, _ = _keys(*tokens.strings.padded(), tokens.offsets, *rules, False)
    return KeyBags(*_count_repeats(offsets, keys))


def spell_terms(tokens: Tokens, rules: TermRules) -> dict[int, str]:
    """How each term of one document is written, by key. A character n-gram stands in square brackets."""
    data, starts, ends = tokens.strings.padded()
    _, keys, spans = _keys(data, starts, ends, tokens.offsets, *rules, True)
    content = b" " + data[: ends.max(initial=0)].tobytes() + b" "
    spellings = {}
    for key, (start, end) in zip(keys.tolist(), spans.tolist(), strict=True):
        spelling = content[start + 1 : end + 1].decode()
        spellings[key] = f"[{spelling}]" if key & KIND_MASK == CHARACTER_GRAM else spelling
    return spellings


def token_keys(hashes: np.ndarray) -> np.ndarray:
    """The keys of the tokens that have these `Strings.hashes`."""
    return hashes >> NUMBER_BITS & ~u(KIND_MASK) | u(TOKEN)


class KeyTable:
    """Numbers keys from 0, in the order in which they are added. Many threads may `find` at once."""

    def __init__(self, keys: np.ndarray, room: int = 0) -> None:
        self._allocate(keys, max(room, keys.size))

    @property
    def keys(self) -> np.ndarray:
        return self._keys[: self._size]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key, or UNKNOWN."""
        return _look_up(keys, self._slots, self._keys, self._size, self._size)[0]

    def add(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key. Once the table holds MAX_KEYS, new ones are UNKNOWN."""
        if self._size + keys.size > self._keys.size < MAX_KEYS:
            self._allocate(self.keys, min(2 * (self._size + keys.size), MAX_KEYS))
        numbers, self._size = _look_up(keys, self._slots, self._keys, self._size, self._keys.size)
        return numbers

    def _allocate(self, keys: np.ndarray, room: int) -> None:
        self._slots = np.zeros(2 * room + 1, np.uint64)
        self._keys = np.empty(room, np.uint64)
        _, self._size = _look_up(np.require(keys, requirements="W"), self._slots, self._keys, 0, room)


@inlined
def _key(hashed: np.uint64, kind: int) -> np.uint64:
    return hashed >> NUMBER_BITS & ~u(KIND_MASK) | u(kind)


@inlined
def _home(key: np.uint64, slots: int) -> np.uint64:
    return (key >> u(8)) * u(slots) >> u(32)


@kernel
def _keys(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, token_offsets: np.ndarray,
    word_pairs: bool, shortest_gram: int, longest_gram: int, with_spans: bool,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """Each document's offset, the key of every occurrence of a term, and if asked its start and end in `data`."""
    documents = token_offsets.size - 1
    most = 2 * starts.size
    if longest_gram and starts.size:
        most += (longest_gram - shortest_gram + 1) * (signed(ends.max()) + 2 * documents)
    keys = np.empty(most, np.uint64)
    spans = np.empty((most * with_spans, 2), np.int64)
    offsets = np.zeros(documents + 1, np.int64)
    gram_hashes = np.zeros(longest_gram + 1, np.uint64)  # of the last n characters
    gram_starts = np.zeros(longest_gram + 1, np.int64)
    size = 0
    for row in range(documents):
        first, last = token_offsets[row], token_offsets[row + 1]
        last_hash, last_start, last_end, text_end = u(0), 0, -2, 0
        for token in range(u(first), u(last)):
            start, end = signed(starts[token]), signed(ends[token])
            hashed = hash_of(data, start, end)
            keys[u(size)] = _key(hashed, TOKEN)
            if with_spans:
                spans[size, 0], spans[size, 1] = start, end
            size += 1
            if word_pairs and start == last_end + 1:
                keys[u(size)] = _key(mixed(mixed(last_hash) + hashed), WORD_PAIR)
                if with_spans:
                    spans[size, 0], spans[size, 1] = last_start, end
                size += 1
            last_hash, last_start, last_end = hashed, start, end
            text_end = max(text_end, end)
        if longest_gram and last > first:
            # The text is read with a space at each end, so that n-grams show where its words begin and end.
            text_start = signed(starts[first])
            at, seen = text_start - 1, 0
            while at <= text_end:
                code, after = decode(data, at) if text_start <= at < text_end else (SPACE, at + 1)
                seen += 1
                gram_starts[0] = at
                for length in range(min(longest_gram, seen), 0, -1):
                    gram_hashes[length] = mixed(mixed(gram_hashes[length - 1] + u(code + 1)))
                    gram_starts[length] = gram_starts[length - 1]
                    if length >= shortest_gram:
                        keys[u(size)] = _key(gram_hashes[length], CHARACTER_GRAM)
                        if with_spans:
                            spans[size, 0], spans[size, 1] = gram_starts[length], after
                        size += 1
                at = after
        offsets[row + 1] = size
    return offsets, keys[:size], spans[:size]


@kernel
def _count_repeats(offsets: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each document's distinct keys and their counts, found with a table small enough to stay in the cache."""
    longest = np.diff(offsets).max() if offsets.size > 1 else 0
    places = np.zeros(min(8 * longest, 2 * longest + 2**13) + 1, np.uint32)  # 1 + a key's place in `distinct`
    distinct = np.zeros(keys.size + 1, np.uint64)
    counts = np.zeros(keys.size + 1, np.uint32)
    new_offsets = np.zeros(offsets.size, np.int64)
    size = u(0)
    for row in range(offsets.size - 1):
        before = size  # places up to this are of earlier documents, so the table needs no clearing
        for i in range(u(offsets[row]), u(offsets[row + 1])):
            key = keys[i]
            slot = _home(key, places.size)
            while (places[slot] > before) & (distinct[places[slot]] != key):
                slot = slot + u(1) if slot + u(1) < u(places.size) else u(0)
            is_new = places[slot] <= before
            size += u(is_new)
            place = size if is_new else u(places[slot])
            places[slot] = place
            distinct[place] = key
            counts[place] += 1
        new_offsets[row + 1] = size
    return new_offsets, distinct[1 : signed(size) + 1], counts[1 : signed(size) + 1]


@kernel
def _look_up(keys: np.ndarray, slots: np.ndarray, known: np.ndarray, size: int, room: int) -> tuple[np.ndarray, int]:
    """The number of each key, and the table's new size. New keys are added while the size is below `room`."""
    numbers = np.empty(keys.size, np.int32)
    for i in range(keys.size):
        prefetch(slots, _home(keys[u(min(i + 2 * AHEAD, keys.size - 1))], slots.size))
        key = keys[i]
        slot = _home(key, slots.size)
        while (slots[slot] != 0) & (slots[slot] >> NUMBER_BITS != key):
            slot = slot + u(1) if slot + u(1) < u(slots.size) else u(0)
        if size < room and slots[slot] == 0:
            slots[slot] = key << NUMBER_BITS | u(size)
            known[size] = key
            size += 1
        numbers[i] = signed(slots[slot] & NUMBER_MASK) - signed(slots[slot] == 0)
    return numbers, size
