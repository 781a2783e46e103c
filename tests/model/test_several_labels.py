import json

import numpy as np
import pytest
import reference
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from topics import table, tagged, texts_of

import nbspark
from nbspark.options.model import VARIANTS

ROWS = tagged(200)
TESTS = texts_of(tagged(50, seed=1))


def plain(rows, variant, alpha):
    return nbspark.train(table(rows), variant=variant, alpha=alpha, calibrate=False)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_label_equals_scikit_learn_against_the_rest(variant):
    model = plain(ROWS, variant, 0.3)
    train, test, _ = reference.matrices(texts_of(ROWS), TESTS)
    for at, label in enumerate(model.labels):
        theirs, matrix = reference.scikit_learn(variant, 0.3, train, [label in own for own, _ in ROWS], test)
        np.testing.assert_allclose(model.predict_proba(TESTS)[:, at], theirs.predict_proba(matrix)[:, 1], atol=1e-9)


@pytest.mark.parametrize("variant", ["multinomial", "bernoulli", "complement"])
def test_alpha_zero_is_the_limit(variant):
    exact, near = (plain(ROWS[:30], variant, alpha).predict_proba([*TESTS, ""]) for alpha in (0, 1e-30))
    np.testing.assert_allclose(exact, near, atol=1e-9)


@pytest.mark.parametrize("options", [{"variant": "bernoulli"}, {"variant": "scaled-complement"}, {"refine": True}])
def test_every_predicted_label_is_explained_and_adds_up(options):
    model = nbspark.train(table(ROWS), **options)
    text = next(text for text, labels in zip(TESTS, model.predict(TESTS), strict=True) if len(labels) > 1)
    found = json.loads(json.dumps(model.explain(text), allow_nan=False))
    explained = [found, *found["other_labels"]]
    assert [one["label"] for one in explained] == found["prediction"] == model.predict([text])[0]
    for one in explained:
        parts = one["prior"]["winner"] + one["absent"]["winner"] + sum(term["winner"] for term in one["terms"])
        assert parts == pytest.approx(one["score"]["winner"], abs=1e-5)


@pytest.mark.parametrize("refine", [False, True])
def test_probabilities_are_calibrated_and_thresholds_work(refine):
    model = nbspark.train(table(tagged(1000)), refine=refine)
    tests = tagged(1500, seed=2)
    binarizer = MultiLabelBinarizer(classes=model.labels)
    truth = binarizer.fit_transform([labels for labels, _ in tests])
    probabilities = model.predict_proba(texts_of(tests)).ravel()
    gaps = np.bincount((probabilities * 9.99).astype(int), truth.ravel() - probabilities)
    assert np.abs(gaps).sum() / truth.size < 0.03
    predicted = model.predict(texts_of(tests))
    score = f1_score(truth, binarizer.transform(predicted), average="micro")
    assert score > 0.8 and model.summary["validation"]["score"] == pytest.approx(score, abs=0.04)
    assert [] in predicted


def test_a_document_gets_its_best_label_where_all_have_one():
    rows = [row for row in tagged(600, signal=0.1) if row[0]]
    assert all(nbspark.train(table(rows)).predict([*TESTS, "", "unheard of"]))


@pytest.mark.parametrize("refine", [False, True])
def test_a_label_that_every_document_has_is_always_predicted(refine):
    model = nbspark.train(table([([*labels, "all"], text) for labels, text in ROWS]), refine=refine)
    assert np.isfinite(model.predict_proba(TESTS)).all()
    assert all("all" in labels for labels in model.predict(TESTS))
