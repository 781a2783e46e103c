import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import average_precision_score, roc_auc_score

from nbspark.evaluation import curves
from nbspark.evaluation.curves import Probabilities, ThresholdSample

pytestmark = pytest.mark.core
# From a score that is about 1 higher for positives, to a probability.
SHAPES = {
    "calibrated": expit,
    "saturated": lambda scores: expit(60 * (scores - 0.5)),
    "tied": lambda scores: np.round(expit(scores), 1),
    "narrow": lambda scores: 0.5 + 1e-12 * scores,
    "constant": lambda scores: np.full(scores.shape, 0.25),
}


def found_in_parts(values, has_class, weights, parts=7):
    blocks = [
        Probabilities(values[rows], has_class[rows], weights[rows])
        for rows in np.array_split(np.arange(weights.size), parts)
    ]
    whole = ThresholdSample(values.shape[1])
    for block in blocks:
        part = ThresholdSample(values.shape[1])
        part.add(block)
        whole.merge(part)
    thresholds = whole.thresholds()
    return thresholds, thresholds.curves(thresholds.total(thresholds.weigh([block]) for block in blocks))


def assert_equals_scikit_learn(curve, truth, values, weights, tolerance):
    assert curve.roc_auc == pytest.approx(roc_auc_score(truth, values, sample_weight=weights), abs=tolerance)
    expected = average_precision_score(truth, values, sample_weight=weights)
    assert curve.average_precision == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("documents", "tolerance"), [(1_500, 1e-12), (100_000, 1e-3)])
def test_areas_equal_scikit_learn_with_all_the_thresholds_or_the_fewest(shape, documents, tolerance, monkeypatch):
    monkeypatch.setattr(curves, "MAX_THRESHOLDS", curves.MIN_THRESHOLDS)
    monkeypatch.setattr(curves, "MIN_WAITING", 5_000)
    random = np.random.default_rng(0)
    has_class = random.random((documents, 2)) < [0.5, 0.003]
    values = SHAPES[shape](has_class + random.normal(size=has_class.shape))
    weights = random.lognormal(size=documents)
    thresholds, found = found_in_parts(values, has_class, weights)
    assert np.diff(thresholds.offsets).max() <= curves.MIN_THRESHOLDS
    for label, curve in enumerate(found):
        assert_equals_scikit_learn(curve, has_class[:, label], values[:, label], weights, tolerance)


def test_thousands_of_classes_take_memory_in_proportion_to_the_documents():
    random = np.random.default_rng(0)
    has_class = np.eye(2_000, dtype=bool)[random.integers(1_990, size=3_000)]
    values = softmax(3 * has_class + random.normal(size=has_class.shape), axis=1)
    thresholds, found = found_in_parts(values, has_class, np.ones(3_000))
    assert thresholds.values.size <= 3_000
    for label in np.flatnonzero(has_class.any(axis=0))[::40]:
        assert_equals_scikit_learn(found[label], has_class[:, label], values[:, label], None, 1e-12)
    assert (found[-1].roc_auc, found[-1].average_precision) == (None, None)


def test_a_class_of_every_document_has_no_roc_curve():
    _, (curve,) = found_in_parts(np.array([[0.2], [0.9]]), np.ones((2, 1), bool), np.ones(2), parts=2)
    assert (curve.roc_auc, curve.average_precision) == (None, 1)
