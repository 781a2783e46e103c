import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference

from nbspark.counts import accumulator, large_document, tallying
from nbspark.counts.accumulator import CountAccumulator
from nbspark.counts.ordering import commonest_first, interleaved
from nbspark.counts.packing import pack, unpack
from nbspark.counts.table import DOCUMENTS, Counts
from nbspark.errors import InputError
from nbspark.labels.classes import ALL
from nbspark.options.tokens import TokenSettings
from nbspark.text import strings
from nbspark.text.strings import Strings, offsets_from
from nbspark.text.tokenizer import Tokenizer
from nbspark.text.vocabulary import Vocabulary

pytestmark = pytest.mark.core
ROWS = [(text, {label: 1}) for label, text in reference.corpus(600)]


def spilled(rows, ngrams=1, shards=3):
    """The (shard, counts) pieces for rows of (text, {label: weight})."""
    labels = sorted({label for _, own in rows for label in own})
    tokenizer = Tokenizer(TokenSettings(ngrams=ngrams))
    counter = CountAccumulator(tokenizer)
    offsets = offsets_from([len(own) for _, own in rows])
    classes = np.array([labels.index(label) for _, own in rows for label in own], np.int64)
    weights = np.array([weight for _, own in rows for weight in own.values()], np.int64)
    for chunk, texts in strings.chunks(tokenizer.array([text for text, _ in rows])):
        counter.add(texts, offsets[chunk.start : chunk.stop + 1], classes, weights)
        if counter.is_full:
            yield from counter.pop_shards(labels, shards)
    yield from counter.pop_shards(labels, shards)


def counted(rows, ngrams=1):
    return Counts.total([counts for _, counts in spilled(rows, ngrams)])


def as_dict(counts):
    terms = counts.terms.take(counts.rows).to_pylist()
    pairs = zip(terms, counts.classes, counts.values.tolist(), strict=True)
    return {(term, counts.labels[at]): tuple(values) for term, at, values in pairs}


def expected(rows, ngrams=1):
    """The three counts of each (term, label), from their definitions."""
    sums = {}
    for text, labels in rows:
        bag = Counter(reference.tokens(text, ngrams))
        length = math.sqrt(sum(math.log1p(count) ** 2 for count in bag.values()))
        for term, count in bag.items():
            values = np.array([1, count, max(math.floor(math.log1p(count) / length * 4096 + 0.5), 1)])
            for label, weight in labels.items():
                sums[term, label] = sums.get((term, label), 0) + weight * values
    return {pair: tuple(values.tolist()) for pair, values in sums.items() if values.any()}


@pytest.mark.parametrize(
    "limits",
    [{}, {"MAX_TABLE_BYTES": 40_000}, {"MAX_TERMS": 500}, {"MAX_WAITING_TOKENS": 300}, {"MAX_WAITING_ENTRIES": 40}],
    ids=str,
)
def test_counts_are_exact_however_often_they_are_handed_over(monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(accumulator, name, value)
    monkeypatch.setattr(strings, "CHUNK_BYTES", 2000)
    assert as_dict(counted(ROWS, ngrams=2)) == expected(ROWS, 2)


def test_counts_are_exact_with_many_terms_and_classes(monkeypatch):
    monkeypatch.setattr(accumulator, "MAX_WAITING_TOKENS", 20_000)
    monkeypatch.setattr(strings, "CHUNK_BYTES", 20_000)
    random = np.random.default_rng(0)
    words = random.integers(50_000, size=(1000, 40))
    rows = [(" ".join(map(str, own)), {str(random.integers(400)): 1}) for own in words]
    counts = counted(rows)
    assert len(counts.terms) > 2**14 and len(counts.labels) > 256
    assert as_dict(counts) == expected(rows)


def test_documents_with_several_classes_or_none_and_any_weight():
    random = np.random.default_rng(0)
    labels = [{label: int(random.integers(3)) * 750_000 for label in "abc" if random.random() < 0.4} for _ in ROWS]
    rows = [(text, own) for (text, _), own in zip(ROWS, labels, strict=True)]
    assert all(counts.widths.all() for _, counts in spilled(rows))
    assert as_dict(counted(rows)) == expected(rows)


def test_a_whole_weight_equals_that_many_copies():
    weighted = [(text, dict.fromkeys(labels, 3)) for text, labels in ROWS]
    assert as_dict(counted(weighted)) == as_dict(counted(ROWS * 3))


def test_a_large_document_counts_as_any_other(monkeypatch):
    monkeypatch.setattr(accumulator, "MAX_DOCUMENT_TOKENS", 1000)
    monkeypatch.setattr(large_document, "PART_TOKENS", 700)
    monkeypatch.setattr(strings, "CHUNK_BYTES", 2000)
    rows = [*ROWS[:50], (" ".join(text for text, _ in ROWS), {"a": 2, "b": 1}), *ROWS[50:99]]
    assert len(list(spilled(rows, ngrams=2))) > 20
    assert as_dict(counted(rows, ngrams=2)) == expected(rows, 2)


def test_spills_are_in_the_shards_that_stored_models_use():
    homes = {term: shard for shard, counts in spilled(ROWS, shards=7) for term in counts.terms.to_pylist()}
    assert list(homes.values()) == (Strings.of_list(list(homes)).hashes() % np.uint64(7)).tolist()
    assert homes == {term: shard for shard, part in counted(ROWS).split(7) for term in part.terms.to_pylist()}


def test_the_stored_hash_is_that_of_format_1():
    texts = ["", "a", "eight by", "手机", "more than nineteen bytes long"]
    released = [0x9C60C22591400851, 0x709850F783E0D293, 0xCE00E22298C1DD8B, 0xDE932DE40FF41404, 0x76C6363F78C07032]
    assert Strings.of_list(texts).hashes().tolist() == released


def test_counts_add_subtract_split_and_pack():
    whole, first, second = (counted(rows) for rows in (ROWS, ROWS[:100], ROWS[100:]))
    assert as_dict(whole.minus(first)) == as_dict(second)
    parts = [unpack(pack(part)) for counts in (first, second) for _, part in counts.split(7)]
    assert as_dict(Counts.total(parts)) == as_dict(whole)


@pytest.mark.parametrize("shards", [1, 2, 16])
def test_shards_put_in_order_apart_give_the_order_of_the_whole(shards):
    whole = counted(ROWS).column(DOCUMENTS)
    expected = commonest_first(whole).counts
    parts = [(shard, commonest_first(part)) for shard, part in whole.split(shards)]
    found = Counts.stacked(list(interleaved(reversed(parts))))
    assert found.terms == expected.terms
    assert as_dict(found) == as_dict(whole)
    assert np.all(np.diff(np.floor(np.log2(found.per_term(0)))) <= 0)


@pytest.mark.parametrize("renames", [{}, {"a": "z"}, {"a": "b"}], ids=str)
def test_relabelling_equals_counting_under_the_new_labels(renames):
    counts = counted(ROWS).relabelled(["0", "a", "b", "c", "z"], renames)
    renamed = [(text, {renames.get(label, label): 1 for label in labels}) for text, labels in ROWS]
    assert as_dict(counts) == expected(renamed)
    assert (np.diff(counts.rows * 5 + counts.classes) > 0).all()


def test_a_terms_total_counts_each_document_once():
    counts = counted([("x y", {"a": 1, "b": 1, ALL: 1}), ("x", {ALL: 1})])
    assert counts.has_totals
    assert dict(zip(counts.terms.to_pylist(), counts.per_term(DOCUMENTS).tolist(), strict=True)) == {"x": 2, "y": 1}


def test_counts_past_what_floats_hold():
    counts = counted([("x", {"a": 1})])
    counts.values[:] = 2**60 + 1
    doubled = Counts.total([unpack(pack(counts))] * 2)
    assert doubled.values.tolist() == [[2**61 + 2] * 3]
    assert doubled.per_class(0).tolist() == [2**61 + 2]


def test_a_classs_sum_may_pass_int64_and_never_depends_on_order():
    counts = counted(ROWS)
    counts.values[:] = np.random.default_rng(0).integers(2**62, size=counts.values.shape)
    sums = [float(sum(counts.values[counts.classes == at, 1].tolist())) for at in range(3)]
    assert counts.per_class(1).tolist() == sums
    assert counts.take(np.arange(len(counts.terms))[::-1]).per_class(1).tolist() == sums


def test_a_count_that_would_overflow_is_refused():
    with pytest.raises(InputError, match="too large"):
        counted([("x " * 10_000, {"a": 2 * 10**15})])
    half = counted([("x " * 4_000, {"a": 2 * 10**15})])
    with pytest.raises(InputError, match="too large"):
        Counts.total([half, half])


def test_threads_can_share_a_vocabulary():
    tokenizer = Tokenizer(TokenSettings())
    tokens = tokenizer(Strings.of_list([text for text, _ in ROWS] * 10))
    vocabulary = Vocabulary.of(counted(ROWS[:300]).terms)
    alone = vocabulary.bags(tokens)
    with ThreadPoolExecutor(4) as pool:
        for bags in pool.map(vocabulary.bags, [tokens] * 40):
            assert all(map(np.array_equal, bags, alone, strict=True))


def test_counts_are_exact_for_empty_documents_and_those_longer_than_a_group():
    long = " ".join(text for text, _ in ROWS)
    rows = [*[("", {"a": 1})] * (tallying.GROUP_TOKENS + 5), *ROWS[:9], (long, {"a": 2}), *ROWS[9:], ("", {"c": 1})]
    assert len(reference.tokens(long)) > tallying.GROUP_TOKENS
    assert as_dict(counted(rows)) == expected(rows)
