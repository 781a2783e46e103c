import pickle
import random
import unicodedata

import pyarrow as pa
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

from nbspark.errors import InputError
from nbspark.options.tokens import TokenSettings
from nbspark.text import lookup, strings
from nbspark.text.characters import flagged
from nbspark.text.strings import Strings
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import UNKNOWN, Vocabulary

pytestmark = pytest.mark.core
seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
ASSIGNED = flagged("assigned")
AWKWARD = "aZ9 ,\n\0İΣßﬁ…½＜=e\u0301\u0323\u0338\ufe0f\U000e0100"
AWKWARD += "手机々ーｶﾞか\u3099한\u1112\u1161\u11abไทย\u0e33\u093c\u094d㈱😀"
AWKWARD += "\u00ad\u200d\u064e\u0640ع\u0e31\u0e48🏽🇹🇭❤"
# Terms that differ only near their ends, around each length at which the table's keys change.
TERMS = st.builds(lambda stem, end: "x" * stem + end, st.sampled_from([0, 6, 14, 17, 30]), st.text("a\0é", max_size=4))
TEXTS = st.text(st.sampled_from(AWKWARD) | st.characters(codec="utf-8").filter(lambda c: ASSIGNED[ord(c)]), max_size=80)


def tokenize(text, **options):
    return Tokenizer(TokenSettings(**options)).tokenize(text)


def tokenize_all(texts, **options):
    tokenizer = Tokenizer(TokenSettings(**options))
    found, offsets = tokenizer(Strings.of(tokenizer.array(texts)))
    terms = found.to_list()
    return [terms[offsets[row] : offsets[row + 1]] for row in range(len(texts))]


@seeded
@given(st.lists(TEXTS, min_size=1, max_size=5), st.integers(1, 3), st.integers(1, 2))
def test_tokens_equal_the_plain_reference(texts, ngrams, rules):
    expected = [reference.tokens(text, ngrams, rules) for text in texts]
    assert tokenize_all(texts, ngrams=ngrams, rules=rules) == expected


def test_words_of_any_length_at_any_place_equal_the_reference():
    draw = random.Random(0)
    pieces = [*("Ab" * length for length in (1, 4, 8, 9, 32, 70)), "x", " ", " ", ", ", "é", "好", "\u00ad"]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(40))) for _ in range(500)]
    assert tokenize_all(texts, ngrams=2) == [reference.tokens(text, 2) for text in texts]


def test_signs_equal_the_reference():
    draw = random.Random(0)
    pieces = [*"  ::;=<-')(/cpD3#+＋＃：好é\u00ad", "++", "^_^", "ab"]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(9))) for _ in range(10_000)]
    found = tokenize_all(texts)
    assert [text for text, terms in zip(texts, found, strict=True) if terms != reference.tokens(text)] == []


@pytest.mark.parametrize("rules", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_every_assigned_character_equals_the_reference(rules):
    characters = [chr(code) for code in ASSIGNED.nonzero()[0] if unicodedata.category(chr(code)) not in ("Cs", "Co")]
    texts = [f"a{character}" for character in characters]
    found = zip(texts, tokenize_all(texts, rules=rules), strict=True)
    assert [text for text, terms in found if terms != reference.tokens(text, rules=rules)] == []


@seeded
@given(TEXTS)
def test_whitespace_tokens_are_those_of_str_split(text):
    assert tokenize(text, tokenizer="whitespace", keep_case=True) == text.split()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("iPhone手机不好, Don't!", {}, "iphone|手|机|不|好|手机|机不|不好|don|t"),
        ("TITLE İ", {}, "title|i"),
        ("a, b 好 c", {"ngrams": 2}, "a|b|a b|好|c"),
        ("葛\U000e0100城", {}, "葛|城|葛城"),
        ("ภาษาไทย ดี", {"rules": 1}, "ภาษาไทย|ดี"),
        ("C++ :) 😀 vou\u00adcher", {"rules": 1}, "c|vou|cher"),
        ("ที่ไทยok ดี", {}, "ที่ไ|ไท|ทย|ที่ไท|ไทย|ok|ดี"),
        ("C++11, c#, F#m item#3 http://a.b", {}, "c++|11|c#|f|m|item|3|http|a|b"),
        ("good:) :D :-( key:page", {}, "good|:)|:d|:-(|key|page"),
        ("👍🏽👍ok❤️🇹🇭🇱🇦\U0001fae0", {}, "👍|👍|ok|❤|🇹🇭|🇱🇦|\U0001fae0"),
        ("so 😡", {"ngrams": 2}, "so|😡|so 😡"),
        ("שָׁלוֹם", {}, "שלום"),
        ("a\u200bb", {"tokenizer": "char", "ngrams": 2}, "a|b|ab"),
        ("喜欢C++😀", {"tokenizer": "jieba"}, "喜欢|c++|😀"),
        ("a\U00010570b", {}, "a|b"),  # a letter newer than Unicode 13 separates, on every Python
        ("Ab ＣＤ", {"keep_case": True}, "Ab|CD"),
        ("Don't  stop,", {"tokenizer": "whitespace", "ngrams": 2}, "don't|stop,|don't stop,"),
        ("Ab \n c", {"tokenizer": "char", "ngrams": 2}, "a|b| |c|ab|b | c"),
        ("end of THE line don't", {"stop_words": ["The", "of", "don't"], "ngrams": 2}, "end|line|end line"),
        ("我们的书", {"stop_words": ["我们", "的"]}, "我|们|书"),
        (["New York", None, "", "b"], {"tokenizer": "tokens", "ngrams": 2}, "New York|b|New York b"),
        ("我们喜欢Ｐython！", {"tokenizer": "jieba"}, "我们|喜欢|python"),
        (
            "他是创新办主任",
            {"tokenizer": "jieba", "user_dict": ["创新办 3000 n"], "stop_words": ["是"]},
            "他|创新办|主任",
        ),
    ],
)
def test_examples(text, options, expected):
    assert tokenize(text, **options) == expected.split("|")


def test_a_tokenizer_and_a_vocabulary_survive_pickling():
    tokenizer = pickle.loads(pickle.dumps(Tokenizer(TokenSettings(stop_words=["the"], rules=1))))
    assert tokenizer.tokenize("the C++ way") == ["c", "way"]
    vocabulary = pickle.loads(pickle.dumps(Vocabulary.of(pa.array(["way", "c"]))))
    assert vocabulary.find(Strings.of_list(["c", "x"])).tolist() == [1, UNKNOWN]


def test_huge_tokens_and_runs_of_marks():
    assert tokenize("x" * 3_000_000) == ["x" * 3_000_000]
    assert [len(token) for token in tokenize("q" + "\u0301\u0323" * 300_000)] == [600_001]


def test_bad_text_is_refused(monkeypatch):
    tokenizer = Tokenizer(TokenSettings())
    with pytest.raises(InputError, match="not valid UTF-8"):
        tokenizer.prepared(pa.array([b"\xff\xe4"]).view(pa.string()))
    monkeypatch.setattr(strings, "MAX_DOCUMENT_BYTES", 300_000)
    with pytest.raises(InputError, match="limit is 300,000"):
        list(strings.chunks(pa.array(["a", "b" * 300_001])))


@seeded
@given(st.lists(TERMS), st.lists(TERMS))
def test_the_vocabulary_is_a_dict(added, sought):
    vocabulary, expected = Vocabulary(1, 1), {}
    numbers = vocabulary.add(Strings.of(pa.array(added, pa.string())))
    assert numbers.tolist() == [expected.setdefault(term, len(expected)) for term in added]
    assert vocabulary.find(Strings.of(pa.array(sought, pa.string()))).tolist() == [
        expected.get(t, UNKNOWN) for t in sought
    ]
    assert vocabulary.terms().to_pylist() == list(expected)


def test_the_vocabulary_is_a_dict_when_short_terms_outnumber_the_places_in_front():
    draw = random.Random(0)
    terms = ["".join(draw.choices("abcdef\0", k=draw.randrange(10))) for _ in range(400_000)]
    vocabulary, expected = Vocabulary(), {}
    numbers = vocabulary.add(Strings.of_list(terms[:300_000]))
    assert numbers.tolist() == [expected.setdefault(term, len(expected)) for term in terms[:300_000]]
    assert sum(len(term) <= lookup.FRONT_BYTES for term in expected) > 2**lookup.FRONT_BITS
    assert vocabulary.find(Strings.of_list(terms)).tolist() == [expected.get(term, UNKNOWN) for term in terms]


def test_runs_of_any_length_equal_the_reference():
    texts = ["好" * length + ",手机" * (length % 3) for length in range(200)] + ["ab " * 150]
    assert tokenize_all(texts, ngrams=2) == [reference.tokens(text, 2) for text in texts]
