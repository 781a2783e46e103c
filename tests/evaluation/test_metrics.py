import numpy as np
import pytest
from sklearn import metrics as outside

from nbspark.evaluation.metrics import quality, standard_error

pytestmark = pytest.mark.core
DOCUMENTS, CLASSES = 600, 4


def predictions(is_multilabel, seed=0):
    """(truth, decisions, weights, scores), with tied scores."""
    random = np.random.default_rng(seed)
    truth = random.random((DOCUMENTS, CLASSES)) < 0.3 if is_multilabel else random.integers(CLASSES, size=DOCUMENTS)
    matrix = truth if is_multilabel else np.eye(CLASSES)[truth]
    scores = np.round(matrix + random.normal(scale=0.6, size=matrix.shape), 1)
    return truth, scores > 0.5 if is_multilabel else scores.argmax(axis=1), random.uniform(0.5, 1.5, DOCUMENTS), scores


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_metrics_equal_scikit_learn(is_multilabel):
    truth, decisions, weights, scores = predictions(is_multilabel)
    matrix = truth if is_multilabel else np.eye(CLASSES)[truth]
    expected = {
        "accuracy": outside.accuracy_score(truth, decisions, sample_weight=weights),
        "micro_f1": outside.f1_score(truth, decisions, average="micro", sample_weight=weights),
        "macro_f1": outside.f1_score(truth, decisions, average="macro", sample_weight=weights),
        "auc": outside.roc_auc_score(matrix, scores, sample_weight=weights),
    }
    assert {name: quality(name, truth, decisions, weights, scores) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "auc"])
def test_the_standard_error_is_near_the_spread_between_samples(metric):
    spread = np.std([quality(metric, *predictions(False, seed)) for seed in range(60)])
    assert standard_error(metric, *predictions(False)) == pytest.approx(spread, rel=0.4)
