import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import chi2_contingency, entropy
from sklearn.metrics import mutual_info_score

from nbspark.counts.selection import best_terms, best_terms_per_class, frequent
from nbspark.counts.table import Counts
from nbspark.labels.classes import ALL

pytestmark = pytest.mark.core
OUTSIDE = {
    "chi2": lambda table: chi2_contingency(table, correction=False)[0] if table.sum(axis=1).all() else 0,
    "mi": lambda table: mutual_info_score(None, None, contingency=table) / np.log(2),
}


def counts_of(holding, has_totals=False):
    """From {term: documents that hold it in each class}."""
    width = len(next(iter(holding.values())))
    keys = np.array([row << 20 | at for row in range(len(holding)) for at in range(width)])
    values = np.repeat(np.array(list(holding.values())).reshape(-1, 1), 3, axis=1)
    labels = [ALL if has_totals and at == width - 1 else str(at) for at in range(width)]
    return Counts.from_pairs(pa.array(list(holding), pa.large_string()), labels, keys, values)


def ranked(holding, sizes, by, top=100, unit=1):
    counts = counts_of(holding)
    found = best_terms(counts, np.array(sizes), by, top, unit)
    return dict(zip(counts.terms.take(found.rows).to_pylist(), found.scores.tolist(), strict=True))


def against_rest(inside, everywhere, size, total):
    present = np.array([inside, everywhere - inside])
    return np.array([present, [size, total - size] - present])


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
    random, sizes = np.random.default_rng(0), np.array([40, 25, 15])
    holding = random.binomial(sizes, random.random((80, 3)) ** 4)
    holding = holding[holding.any(axis=1)]
    counts = counts_of({f"t{row}": own for row, own in enumerate(holding)})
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


@pytest.mark.parametrize("by", OUTSIDE)
def test_with_several_labels_each_is_set_against_the_rest(by):
    random = np.random.default_rng(0)
    labels = np.column_stack([random.random((200, 4)) < [0.1, 0.7, 0.3, 0.02], np.ones(200, bool)])
    has_term = random.random((200, 40)) < random.random(40) ** 3 + 0.04
    has_term[:, 0] = ~labels[:, 1]  # its best label is one that it never occurs under
    has_term[:, 1] = ~labels[:, :4].any(axis=1)  # it is only in documents with no label
    holding, sizes = has_term.T.astype(int) @ labels, labels.sum(axis=0)
    counts = counts_of({f"t{row}": own for row, own in enumerate(holding)}, has_totals=True)
    expected = np.array(
        [[OUTSIDE[by](against_rest(own[at], own[-1], sizes[at], 200)) for at in range(4)] for own in holding]
    )

    overall = best_terms(counts, sizes, by, 100)
    assert overall.rows[0] == 0
    np.testing.assert_allclose(overall.scores, expected.max(axis=1)[overall.rows], rtol=1e-9, atol=1e-12)
    each = best_terms_per_class(counts, sizes, by, 100)
    assert set(counts.classes[each.pairs]) == {0, 1, 2, 3}
    np.testing.assert_allclose(each.scores, expected[each.rows, counts.classes[each.pairs]], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("by", OUTSIDE)
def test_counts_in_millionths_score_as_whole_documents_do(by):
    holding, sizes, unit = {"aa": (10, 5), "bb": (3, 0), "cc": (10, 10)}, np.array([10, 10]), 10**6
    millionths = {term: np.array(own) * unit for term, own in holding.items()}
    assert ranked(millionths, sizes * unit, by, unit=unit) == pytest.approx(ranked(holding, sizes, by))
    assert frequent(counts_of(millionths), 4, unit).terms.to_pylist() == ["aa", "cc"]


def test_terms_with_enough_documents_come_first_and_keep_their_scores():
    counts, sizes = counts_of({"fluke": (1, 0), "telling": (6, 400), "the": (12, 4_900)}), np.array([12, 5_000])

    def first_class(enough_docs):
        found = best_terms_per_class(counts, sizes, "chi2", 2, enough_docs=enough_docs)
        return list(zip(counts.terms.take(found.rows).to_pylist(), found.scores.tolist(), strict=True))[:2]

    assert [term for term, _ in first_class(0)] == ["fluke", "telling"]
    assert first_class(5) == first_class(0)[::-1]
