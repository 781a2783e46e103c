import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from reference import QUERY, TEXTBOOK, local_model
from scipy.stats import multinomial

from nbspark.errors import InputError
from nbspark.model import classifier, linear
from nbspark.options.model import VARIANTS

pytestmark = pytest.mark.core
ROWS, TESTS = reference.corpus(300), [text for _, text in reference.corpus(200, seed=1)]


def test_the_textbook_multinomial():
    model = local_model(TEXTBOOK)
    assert model.priors == {"china": 0.75, "other": 0.25}
    assert model.likelihood("chinese") == pytest.approx({"china": 3 / 7, "other": 2 / 9})
    assert model.likelihood("Tokyo") == pytest.approx({"china": 1 / 14, "other": 2 / 9})
    assert model.predict([QUERY]) == ["china"]
    assert model.predict_proba([QUERY])[0, 0] == pytest.approx(0.68976, abs=5e-6)


def test_the_textbook_bernoulli():
    model = local_model(TEXTBOOK, "bernoulli")
    assert (model.likelihood("chinese")["china"], model.likelihood("tokyo")["china"]) == pytest.approx((4 / 5, 1 / 5))
    assert model.predict([QUERY]) == ["other"]
    assert model.predict_proba([QUERY])[0, 1] == pytest.approx(0.80893, abs=5e-6)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("alpha", [1e-6, 0.3, 20])
def test_probabilities_equal_scikit_learns(variant, alpha):
    train, test, _ = reference.matrices([text for _, text in ROWS], TESTS)
    theirs, test = reference.scikit_learn(variant, alpha, train, [label for label, _ in ROWS], test)
    ours = local_model(ROWS, variant, alpha)
    np.testing.assert_allclose(ours.predict_proba(TESTS), theirs.predict_proba(test), atol=1e-9)
    assert ours.predict(TESTS) == theirs.predict(test).tolist()


@pytest.mark.parametrize("variant", VARIANTS[:3] + VARIANTS[4:6])
def test_alpha_zero_is_the_limit(variant):
    rows = [*reference.corpus(12), ("empty", "")]
    exact, near = (local_model(rows, variant, alpha).predict_proba([*TESTS, ""]) for alpha in (0, 1e-30))
    np.testing.assert_allclose(exact, near, atol=1e-9)


@pytest.mark.parametrize("variant", VARIANTS)
def test_alpha_zero_with_impossible_classes(variant):
    model = local_model([("a", "x"), ("b", "y")], variant, 0)
    assert model.predict_proba(["x", "x y"]).tolist() == [[1, 0], [0.5, 0.5]]
    assert model.predict(["y x"]) == ["a"]
    assert json.loads(json.dumps(model.explain("x"), allow_nan=False))["prediction"] == "a"


def test_bernoulli_reads_presence_only():
    model = local_model([("a", "win"), ("b", "prize"), ("c", "lunch")], "bernoulli")
    assert model.likelihood("win")["a"] == pytest.approx(2 / 3)
    assert np.array_equal(*model.predict_proba(["win win prize", "win prize"]))


@pytest.mark.parametrize("variant", ["multinomial", "complement", "scaled-complement"])
def test_no_known_term_gives_the_prior(variant):
    np.testing.assert_allclose(local_model(TEXTBOOK, variant).predict_proba([None, "", "zzqx"]), [[0.75, 0.25]] * 3)


def test_one_character_words_count():
    assert local_model([("neg", "不 好"), ("pos", "很 好")]).predict(["不", "很"]) == ["neg", "pos"]


@pytest.mark.parametrize(
    ("priors", "china"), [("uniform", 0.5), ("china=1,other=4", 0.2), ({"china": 9, "other": 1}, 0.9)]
)
def test_priors(priors, china):
    assert local_model(TEXTBOOK, priors=priors).predict_proba([""])[0, 0] == pytest.approx(china)


@pytest.mark.parametrize("variant", VARIANTS)
def test_explanations_add_up_to_scikit_learns_score(variant):
    text, labels = TESTS[0] + " zzqx", [label for label, _ in ROWS]
    train, test, _ = reference.matrices([text for _, text in ROWS], [text])
    theirs, test = reference.scikit_learn(variant, 0.5, train, labels, test)
    found, scores = local_model(ROWS, variant, 0.5).explain(text), np.sort(theirs.predict_joint_log_proba(test)[0])
    assert "zzqx" in found["unknown_terms"] and bool(found["absent_terms"]) == (variant == "bernoulli")
    for side, score in {"winner": scores[-1], "runner_up": scores[-2]}.items():
        parts = found["prior"][side] + found["absent"][side] + sum(term[side] for term in found["terms"])
        assert [parts, found["total"][side], found["score"][side]] == pytest.approx([score] * 3, rel=1e-10)


def test_a_complement_variant_gives_the_likelihood_in_the_other_classes():
    model = reference.local_model([("a", "x x y"), ("b", "y z")], variant="complement")
    found = model.explain("x x")
    assert (found["prediction"], found["likelihood_of"]) == ("a", "other classes")
    assert found["log_likelihood"]["winner"] == pytest.approx(2 * math.log(1 / 5))


def test_the_log_likelihood_has_the_multinomial_coefficient():
    expected = float(multinomial.logpmf([3, 1, 1, 0], 5, [3 / 7, 1 / 14, 1 / 14, 3 / 7]))
    found = local_model(TEXTBOOK).explain(QUERY)
    assert (found["log_likelihood"]["winner"], found["log_coefficient"]) == pytest.approx((expected, math.log(20)))


def test_top_terms_skip_what_all_classes_share():
    rows = [("pets", f"the the cat {n}") for n in range(20)] + [("cars", f"the the wheel {n}") for n in range(20)]
    assert local_model(rows).top_terms(3) == {"cars": ["wheel"], "pets": ["cat"]}


def test_python_inputs():
    import pandas as pd

    model = pickle.loads(pickle.dumps(local_model(TEXTBOOK)))
    for texts in (
        ("tokyo japan", None),
        iter(["tokyo japan", ""]),
        pd.Series(["tokyo japan", np.nan]),
        np.array(["tokyo japan", ""]),
    ):
        assert model.predict(texts) == ["other", "china"]
    assert model.predict([]) == [] and model.predict_proba([]).shape == (0, 2)
    for bad in ("one string", ["a", 1], [["a", "b"]], [{"a": 1}]):
        with pytest.raises(InputError):
            model.predict(bad)


def test_a_table_stands_for_its_text_column():
    import pandas as pd
    import pyarrow as pa

    model = local_model(TEXTBOOK)
    columns = {"id": [1, 2], "Text": ["tokyo japan", "macao"]}
    assert model.predict(pd.DataFrame(columns)) == model.predict(pa.table(columns)) == ["other", "china"]
    with pytest.raises(InputError, match="one column named text"):
        model.predict(pd.DataFrame({"tokyo": ["macao"]}))


@pytest.mark.parametrize("dense_cells", [0, 80])
@pytest.mark.parametrize("variant", ["multinomial", "scaled-complement", "bernoulli"])
def test_terms_with_no_dense_row_score_as_scikit_learn_does(monkeypatch, variant, dense_cells):
    monkeypatch.setattr(linear, "DENSE_CELLS", dense_cells)
    train, test, _ = reference.matrices([text for _, text in ROWS], TESTS)
    theirs, test = reference.scikit_learn(variant, 0.3, train, [label for label, _ in ROWS], test)
    ours = local_model(ROWS, variant, 0.3)
    np.testing.assert_allclose(ours.predict_proba(TESTS), theirs.predict_proba(test), atol=1e-9)


def test_one_model_scores_alike_from_many_threads():
    packed = reference.local_model(ROWS, refine=True).to_bytes()
    expected = classifier.Classifier.from_bytes(packed).predict_proba(TESTS * 10)
    unused = classifier.Classifier.from_bytes(packed)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(unused.predict_proba, [TESTS * 10] * 24):
            np.testing.assert_array_equal(found, expected)


def test_a_batch_that_is_shared_among_threads_keeps_its_order(monkeypatch):
    model = local_model(ROWS)
    expected = model.predict(TESTS)
    monkeypatch.setattr(classifier, "BYTES_PER_TASK", 500)
    assert model.predict(TESTS) == expected
