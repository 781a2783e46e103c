import numpy as np
import pytest
from scipy.stats import norm

from nbspark.tuning.operating_point import UnsupportedTargetError, find_threshold

pytestmark = pytest.mark.core
SHARE, GAP = 0.15, 4.0  # scores are normal, with the positives GAP higher


def held_out(documents, seed, gap=GAP):
    random = np.random.default_rng(seed)
    positives = (random.random(documents) < SHARE).astype(float)
    return random.normal(gap * positives), positives, 1 - positives


def true_rates(threshold):
    recall, false_alarms = norm.sf(threshold - GAP), norm.sf(threshold)
    return SHARE * recall / (SHARE * recall + (1 - SHARE) * false_alarms), recall


@pytest.mark.parametrize(("option", "target"), [("min_precision", 0.97), ("min_recall", 0.9)])
def test_the_target_holds_on_new_documents_and_costs_little(option, target):
    found = [find_threshold(*held_out(4_000, seed), "spam", **{option: target}) for seed in range(100)]
    precision, recall = true_rates(np.array([point.threshold for point in found]))
    kept, other = (precision, recall) if option == "min_precision" else (recall, precision)
    assert (kept >= target).mean() >= 0.97
    assert other.mean() > 0.75


def test_the_margin_shrinks_as_documents_are_added():
    few, many = (find_threshold(*held_out(size, 0), "spam", min_precision=0.95) for size in (3_000, 300_000))
    assert few.precision > 0.97 and 0.95 < many.precision < 0.955


def test_the_figures_are_those_of_the_threshold_with_ties_kept_together():
    scores, positives, negatives = held_out(4_000, 1)
    scores = np.round(scores, 1)
    point = find_threshold(scores, positives, negatives, "spam", min_precision=0.9)
    passed = scores >= point.threshold
    assert point.precision == pytest.approx(positives[passed].mean())
    assert point.recall == pytest.approx(positives[passed].sum() / positives.sum())
    assert (point.documents, point.positives) == (4_000, positives.sum())


@pytest.mark.parametrize(("documents", "gap"), [(200, 20.0), (4_000, 1.0)], ids=["too few", "too hard"])
def test_a_target_out_of_reach_is_refused_with_one_that_is_not(documents, gap):
    with pytest.raises(UnsupportedTargetError, match=r"best that they support is --min-precision 0\.") as refusal:
        find_threshold(*held_out(documents, 0, gap), "spam", min_precision=0.99)
    best = refusal.value.best
    assert find_threshold(*held_out(documents, 0, gap), "spam", min_precision=best).precision > best
    with pytest.raises(UnsupportedTargetError):
        find_threshold(*held_out(documents, 0, gap), "spam", min_precision=best + 0.002)


def test_no_positives():
    with pytest.raises(UnsupportedTargetError, match="No held-out document has the label 'spam'"):
        find_threshold(np.zeros(3), np.zeros(3), np.ones(3), "spam", min_recall=0.5)
