import numpy as np
import pytest
import reference
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from topics import table, tagged, texts_of, topical

import nbspark

TESTS = texts_of(topical(100, seed=1))


@pytest.mark.parametrize("options", [{}, {"refine": True, "min_docs": 3}, {"select": "chi2", "refine": False}])
@pytest.mark.parametrize("make", [topical, tagged])
def test_a_whole_weight_equals_that_many_copies(make, options):
    rows = make(200)
    times = np.random.default_rng(0).integers(0, 4, len(rows))
    weighted = nbspark.train(table(rows, w=times), weight_col="w", **options)
    copied = nbspark.train(table([row for row, n in zip(rows, times, strict=True) for _ in range(n)]), **options)
    assert weighted.summary["settings"] == copied.summary["settings"]
    np.testing.assert_allclose(weighted.predict_proba(TESTS), copied.predict_proba(TESTS), atol=1e-9)


@pytest.mark.parametrize(
    ("variant", "kind"), [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB), ("complement", ComplementNB)]
)
@pytest.mark.parametrize("scale", [1, 10**6])
def test_fractional_and_huge_weights_equal_scikit_learns(variant, kind, scale):
    rows = topical(200)
    weights = np.random.default_rng(0).uniform(0.01, 2, len(rows)).round(6) * scale
    ours = nbspark.train(table(rows, w=weights), weight_col="w", variant=variant, alpha=0.5, calibrate=False)
    train, test, _ = reference.matrices(texts_of(rows), TESTS)
    theirs = kind(alpha=0.5).fit(train, [label for label, _ in rows], sample_weight=weights)
    np.testing.assert_allclose(ours.predict_proba(TESTS), theirs.predict_proba(test), atol=1e-7)
