"""The terms that a refinement reads: the tokenizer's own, and the word pairs and character trigrams among them.

A term is known by its key, a 40-bit hash. Stored models depend on these keys, so they must not change.
"""

from typing import NamedTuple

import numpy as np

from nbspark.jit import AHEAD, inlined, kernel, prefetch, signed, u
from nbspark.text.split import Tokens
from nbspark.text.strings import decode, hash_of, mixed

# A term's kind is the lowest two bits of its key, so no key is 0. A word part is a trigram within one word. A phrase
# is a word pair or any other trigram: unlike the rest, it tells in what order a document's words came.
TOKEN, WORD_PART, PHRASE = 1, 2, 3
KIND_MASK = 3
NUMBER_BITS = u(24)  # a slot of the table is a key and then its term's number
NUMBER_MASK = u(2**24 - 1)
MAX_KEYS = 2**24
UNKNOWN = -1
BLOCK = 256  # keys that are looked up together
SPACE = ord(" ")
EDGE = u(1)  # stands for the start and the end of a text, which pair with its first and last tokens
PLAIN, TRIGRAM, OPENING, CLOSING = range(4)
FORMS = ("{}", "[{}]", "^{}", "{}$")  # how each of those is written
FIRST_UNSPACED_SCRIPT = 0x0E00  # Thai: every script before it puts spaces between words


class TermRules(NamedTuple):
    """Which terms are added to the tokens."""

    word_pairs: bool = False
    trigrams: bool = False


class KeyBags(NamedTuple):
    """Document i has the distinct terms `keys[offsets[i]:offsets[i + 1]]`, each `counts` times."""

    offsets: np.ndarray
    keys: np.ndarray
    counts: np.ndarray


def bag_terms(tokens: Tokens, rules: TermRules) -> KeyBags:
    offsets, keys, _ = _keys(*tokens.strings.padded(), tokens.offsets, *rules, False)
    return KeyBags(*_count_repeats(offsets, keys))


def spell_terms(tokens: Tokens, rules: TermRules) -> dict[int, str]:
    """How each term of one document is written, by key."""
    data, starts, ends = tokens.strings.padded()
    _, keys, spans = _keys(data, starts, ends, tokens.offsets, *rules, True)
    content = b" " + data[: ends.max(initial=0)].tobytes() + b" "
    spellings = {}
    for key, (start, end, form) in zip(keys.tolist(), spans.tolist(), strict=True):
        spellings[key] = FORMS[form].format(content[start + 1 : end + 1].decode())
    return spellings


def token_keys(hashes: np.ndarray) -> np.ndarray:
    """The keys of the tokens that have these `Strings.hashes`."""
    return hashes >> NUMBER_BITS & ~u(KIND_MASK) | u(TOKEN)


def is_phrase(keys: np.ndarray) -> np.ndarray:
    return keys & u(KIND_MASK) == PHRASE


class KeyTable:
    """Numbers keys from 0, in the order in which they are added. Many threads may `find` at once."""

    _size: int

    def __init__(self, keys: np.ndarray, room: int = 0) -> None:
        self._allocate(keys, min(max(room, 3 * keys.size // 2), MAX_KEYS))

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
def _pair_key(left: np.uint64, right: np.uint64) -> np.uint64:
    return _key(mixed(mixed(left) + right), PHRASE)


@inlined
def _trigram_key(left: int, middle: int, right: int) -> np.uint64:
    is_in_word = (middle != SPACE) & (max(left, middle, right) < FIRST_UNSPACED_SCRIPT)
    return _key(mixed(mixed(u(left << 42 | middle << 21 | right))), WORD_PART if is_in_word else PHRASE)


@inlined
def _home(key: np.uint64, slots: int) -> np.uint64:
    return (key >> u(8)) * u(slots) >> u(32)


@kernel
def _keys(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, token_offsets: np.ndarray,
    word_pairs: bool, trigrams: bool, with_spans: bool,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """Each document's offset, and the key of every occurrence of a term.

    If asked, also each occurrence's span: its start and end in `data`, and its place in FORMS.
    """
    most = 2 * starts.size + token_offsets.size + data.size * trigrams
    keys = np.empty(most, np.uint64)
    spans = np.empty((most * with_spans, 3), np.int64)
    offsets = np.zeros(token_offsets.size, np.int64)

    def put(size: int, key: np.uint64, start: int, end: int, form: int) -> int:
        keys[u(size)] = key
        if with_spans:
            spans[size, 0], spans[size, 1], spans[size, 2] = start, end, form
        return size + 1

    size = 0
    for row in range(token_offsets.size - 1):
        last_hash, last_start, last_end = u(0), 0, -2
        text_start, text_end = data.size, 0
        for token in range(u(token_offsets[row]), u(token_offsets[row + 1])):
            start, end = signed(starts[token]), signed(ends[token])
            hashed = hash_of(data, start, end)
            size = put(size, _key(hashed, TOKEN), start, end, PLAIN)
            if word_pairs and start == last_end + 1:
                size = put(size, _pair_key(last_hash, hashed), last_start, end, PLAIN)
            elif word_pairs and text_end == 0:
                size = put(size, _pair_key(EDGE, hashed), start, end, OPENING)
            last_hash, last_start, last_end = hashed, start, end
            text_start, text_end = min(text_start, start), max(text_end, end)
        if word_pairs and text_end > 0:
            size = put(size, _pair_key(last_hash, EDGE), last_start, last_end, CLOSING)
        if trigrams and text_start < text_end:
            # One for each character. The text is read with a space at each end, as its inner words have.
            left, left_start, middle_start = SPACE, text_start - 1, text_start
            middle, right_start = decode(data, text_start)
            while middle_start < text_end:
                right, right_end = decode(data, right_start) if right_start < text_end else (SPACE, text_end + 1)
                size = put(size, _trigram_key(left, middle, right), left_start, right_end, TRIGRAM)
                left, middle = middle, right
                left_start, middle_start, right_start = middle_start, right_start, right_end
        offsets[row + 1] = size
    return offsets, keys[:size], spans[:size]


@kernel
def _count_repeats(offsets: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each document's distinct keys and their counts, found with a table small enough to stay in the cache."""
    longest = 0
    for row in range(offsets.size - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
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
    unsettled = np.empty(BLOCK, np.uint64)
    is_adding = size < room
    for first in range(0, keys.size, BLOCK):
        count = 0
        for i in range(u(first), u(min(first + BLOCK, keys.size))):  # the home slot settles most, with no branch
            prefetch(slots, _home(keys[min(i + u(2 * AHEAD), u(keys.size - 1))], slots.size))
            entry = slots[_home(keys[i], slots.size)]
            numbers[i] = signed(entry & NUMBER_MASK) - signed(entry == 0)
            unsettled[u(count)] = i
            count += (entry >> NUMBER_BITS != keys[i]) & ((entry != 0) | is_adding)
        for at in range(count):
            key = keys[unsettled[at]]
            slot = _home(key, slots.size)
            while (slots[slot] != 0) & (slots[slot] >> NUMBER_BITS != key):
                slot = slot + u(1) if slot + u(1) < u(slots.size) else u(0)
            if size < room and slots[slot] == 0:
                slots[slot] = key << NUMBER_BITS | u(size)
                known[size] = key
                size += 1
            numbers[unsettled[at]] = signed(slots[slot] & NUMBER_MASK) - signed(slots[slot] == 0)
    return numbers, size
