"""Refinement as users meet it, through `train` and `update`."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nbspark

PHRASES = {"news": "man bites dog", "dull": "dog bites man"}
TEST = [f"w{word} {phrase} w{word + 1}" for word in range(20) for phrase in PHRASES.values()]
TEST_LABELS = list(PHRASES) * 20


def word_order(size, seed=0):
    """Two classes with the same words, which only their order tells apart."""
    random = np.random.default_rng(seed)
    labels = random.choice(list(PHRASES), size).tolist()
    fillers = [[f"w{word}" for word in words] for words in random.integers(0, 300, (size, 12))]
    texts = [" ".join([*words[:6], PHRASES[label], *words[6:]]) for label, words in zip(labels, fillers, strict=True)]
    return pa.table({"label": labels, "text": texts})


def explained_terms(model, text):
    return {row["term"] for row in model.explain(text)["terms"]}


def test_no_settings_learn_what_naive_bayes_cannot():
    assert list(nbspark.train(word_order(300)).predict(TEST)) == TEST_LABELS
    plain = nbspark.train(word_order(300), refine=False)
    assert np.mean(np.array(plain.predict(TEST)) == TEST_LABELS) == 0.5


def test_files_and_the_order_of_rows_change_nothing(tmp_path):
    table = word_order(600)
    shuffled = table.take(np.random.default_rng(1).permutation(600))
    for part, start in enumerate(range(0, 600, 90)):
        pq.write_table(shuffled[start : start + 90], tmp_path / f"{part}.parquet")
    assert nbspark.train(table).refinement.to_bytes() == nbspark.train(tmp_path).refinement.to_bytes()


@pytest.mark.parametrize("options", [{"ngrams": 1}, {"tokenizer": "whitespace"}, {"select": "chi2", "top": 500}])
def test_terms_that_were_asked_for_are_the_only_ones(options):
    model = nbspark.train(word_order(300), refine=True, **options)
    assert explained_terms(model, "man bites dog") == {"man", "bites", "dog"}


def test_a_near_copy_does_not_make_a_phrase_common():
    letter = "dear doctor my knee has hurt since the fall in march and the pills that you gave me do not help at all"
    extra = pa.table({"label": ["news", "news"], "text": [letter, f"{letter} 4711"]})
    model = nbspark.train(pa.concat_tables([word_order(300), extra]), refine=True)
    assert "man bites" in explained_terms(model, "man bites dog")
    assert not {"my knee", "knee has", "[y k]"} & explained_terms(model, letter)


def test_an_update_with_one_new_class_keeps_the_old_ones(tmp_path):
    nbspark.train(word_order(300), tmp_path / "model")
    texts = [text.replace("bites", "pats") for text in word_order(150, seed=1)["text"].to_pylist()]
    model = nbspark.update(pa.table({"label": ["kind"] * 150, "text": texts}), tmp_path / "model")
    assert list(model.predict([*TEST, "w1 man pats dog w2"])) == [*TEST_LABELS, "kind"]
