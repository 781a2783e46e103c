import numpy as np
import pyarrow as pa
import pytest
import reference
from scipy.stats import chi2_contingency, entropy
from sklearn.metrics import mutual_info_score

from nbspark.counts.selection import best_terms, best_terms_per_class
from nbspark.counts.table import Counts

pytestmark = pytest.mark.core
OUTSIDE = {
    "chi2": lambda table: chi2_contingency(table, correction=False)[0] if table.sum(axis=1).all() else 0,
    "mi": lambda table: mutual_info_score(None, None, contingency=table) / np.log(2),
}


def ranked(holding, sizes, by, top=100):
    """From {term: documents that hold it in each class}."""
    keys = np.array([row << 20 | at for row in range(len(holding)) for at in range(len(sizes))])
    values = np.repeat(np.array(list(holding.values())).reshape(-1, 1), 3, axis=1)
    counts = Counts.from_pairs(pa.array(list(holding), pa.large_string()), list(map(str, sizes)), keys, values)
    found = best_terms(counts, np.array(sizes), by, top)
    return dict(zip(counts.terms.take(found.rows).to_pylist(), found.scores.tolist(), strict=True))


def test_the_textbook_table():
    assert ranked({"export": (49, 27_652)}, (190, 801_758), "chi2")["export"] == pytest.approx(284.29, abs=0.005)
    assert ranked({"export": (49, 27_652)}, (190, 801_758), "mi")["export"] == pytest.approx(0.00011054, abs=5e-9)


def test_ranking_is_by_the_statistic_with_the_absent_row():
    assert ranked({"aa": (900, 700), "bb": (800, 0)}, (1000, 1000), "chi2", 1) == pytest.approx({"bb": 4000 / 3})
    assert ranked({"aa": (10, 5), "bb": (3, 0)}, (10, 10), "chi2") == pytest.approx(
        {"aa": 6.667, "bb": 3.529}, abs=5e-4
    )


@pytest.mark.parametrize("by", OUTSIDE)
def test_a_term_in_every_document_scores_exactly_zero(by):
    assert ranked({"the": (7, 11, 13)}, (7, 11, 13), by) == {"the": 0}


def test_huge_counts_and_the_entropy_bound():
    sizes = (3 * 10**11, 10**11)
    assert ranked({"x": (sizes[0], 0)}, sizes, "chi2")["x"] == pytest.approx(sum(sizes), rel=1e-12)
    assert ranked({"x": (sizes[0], 0)}, sizes, "mi")["x"] == pytest.approx(entropy(sizes, base=2), rel=1e-12)


@pytest.mark.parametrize("by", OUTSIDE)
def test_ties_go_by_term(by):
    holding = {"d": (1, 3, 7), "b": (7, 1, 3), "c": (3, 7, 1), "a": (1, 1, 1), "e": (7, 3, 1)}
    assert list(ranked(holding, (13, 13, 13), by, 3)) == ["b", "c", "d"]


@pytest.mark.parametrize("by", OUTSIDE)
def test_statistics_equal_scipy_and_scikit_learn(by):
    counts, _, classes = reference.survey(reference.corpus(80))
    holding, sizes = np.zeros((len(counts.terms), 3), int), classes.sizes
    holding[counts.rows, counts.classes] = counts.values[:, 0]
    overall = best_terms(counts, sizes, by, 10**12)
    expected = [OUTSIDE[by](np.array([holding[row], sizes - holding[row]])) for row in overall.rows]
    np.testing.assert_allclose(overall.scores, expected, rtol=1e-9, atol=1e-12)
    assert len(expected) == len(counts.terms) and (np.diff(overall.scores) < 1e-9).all()

    each, outside = best_terms_per_class(counts, sizes, by, 10**6), holding.sum(axis=1, keepdims=True) - holding
    pairs = list(zip(each.rows, counts.classes[each.pairs], strict=True))
    assert set(pairs) == set(zip(*np.nonzero(holding / sizes > outside / (sizes.sum() - sizes)), strict=True))
    present = [np.array([holding[pair], outside[pair]]) for pair in pairs]
    tables = [
        np.array([row, [sizes[at], sizes.sum() - sizes[at]] - row]) for row, (_, at) in zip(present, pairs, strict=True)
    ]
    np.testing.assert_allclose(each.scores, [OUTSIDE[by](table) for table in tables], rtol=1e-9, atol=1e-12)
