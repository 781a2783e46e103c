"""A refinement's terms and arithmetic, against plain Python and dense matrices."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from nbspark.model.linear import Linear
from nbspark.model.refinement_terms import UNKNOWN, KeyTable, TermRules, bag_terms, is_phrase, spell_terms
from nbspark.model.refinement_vectors import Matrix
from nbspark.options.tokens import TokenSettings
from nbspark.text.strings import Strings
from nbspark.text.tokenizer import Tokenizer

TOKENIZER = Tokenizer(TokenSettings())
RICH = TermRules(word_pairs=True, trigrams=True)


def tokens_of(*texts):
    return TOKENIZER(Strings.of(TOKENIZER.array(texts)))


def keys_by_spelling(text):
    return {spelling: key for key, spelling in spell_terms(tokens_of(text), RICH).items()}


def test_bags_hold_words_pairs_and_trigrams_of_each_document_alone():
    random = np.random.default_rng(0)
    words = ["a", "be", "sea", "größe", "да", "internationalization"]
    documents = [list(random.choice(words, random.integers(0, 400 if at == 7 else 9))) for at in range(60)]
    offsets, keys, counts = bag_terms(tokens_of(*(", ".join(words) for words in documents)), RICH)
    for words, start, end in zip(documents, offsets, offsets[1:], strict=False):
        padded = f" {' '.join(words)} "
        expected = Counter(words)
        expected.update(" ".join(pair) for pair in pairwise(words))
        expected.update([f"^{words[0]}", f"{words[-1]}$"] if words else [])
        expected.update(f"[{padded[at : at + 3]}]" for at in range(len(padded) - 2))
        spellings = spell_terms(tokens_of(" ".join(words)), RICH)
        found = [
            (spellings[key], count) for key, count in zip(keys[start:end].tolist(), counts[start:end], strict=True)
        ]
        assert sorted(found) == sorted(expected.items())


def test_a_phrase_is_any_term_that_tells_the_order_of_words():
    keys = keys_by_spelling("to be 你好吗")
    phrases = {spelling for spelling, key in keys.items() if is_phrase(np.uint64(key))}
    assert {"to be", "[o b]", "[你好吗]", "[e 你]"} <= phrases
    assert {"to", "[ to]", "[be ]", "你好"} <= keys.keys() - phrases


def test_keys_stay_as_stored_models_have_them():
    keys = keys_by_spelling("no way")
    assert [keys["no"], keys["no way"], keys["[way]"]] == [362020414989, 811235197091, 102608919766]


def test_the_table_numbers_keys_exactly_as_it_grows():
    random = np.random.default_rng(1)
    pool = np.unique(random.integers(1, 2**40, 30_000, np.uint64))
    table = KeyTable(pool[:10])
    for _ in range(6):
        keys = random.choice(pool[:20_000], 7_000)
        numbers = table.add(keys)
        assert np.array_equal(table.keys[numbers], keys)
    assert np.array_equal(table.keys[:10], pool[:10])
    assert np.unique(table.keys).size == table.keys.size
    assert np.array_equal(table.find(pool) != UNKNOWN, np.isin(pool, table.keys))


@pytest.mark.parametrize("width", [2, 8, 9, 77])
def test_scores_match_a_dense_product(monkeypatch, width):
    monkeypatch.setattr("nbspark.model.linear.DENSE_CELLS", 99 * 8)  # so that most of the 200 terms stay sparse
    random = np.random.default_rng(width)
    is_set = random.random((200, width)) < random.random((200, 1)) ** 4
    weights = sparse.csr_matrix((random.normal(size=is_set.shape) * is_set).astype(np.float32))
    counts = random.integers(1, 600, (30, 200)) * (random.random((30, 200)) < 0.1)
    counts[3] = 0
    bags = sparse.csr_matrix(counts)
    idf = random.uniform(1, 9, 200).astype(np.float32)
    bias = random.normal(size=width).astype(np.float32)
    numbers = np.where(bags.indices < 20, UNKNOWN, bags.indices).astype(np.int32)

    matrix = Matrix.of_bags(bags.indptr.astype(np.int64), numbers, bags.data.astype(np.uint32), idf)
    rows = Linear.of_pairs(weights.indptr.astype(np.int64), weights.indices.astype(np.uint32), weights.data, width)

    vectors = np.log1p(counts) * idf * (np.arange(200) >= 20)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    np.testing.assert_allclose(rows.scores(*matrix) + bias, vectors @ weights.toarray() + bias, atol=1e-5)
