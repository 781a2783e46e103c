"""`rank` on both engines, with weights and several labels. tests/counts has the statistics themselves."""

import numpy as np
import pyarrow as pa
import pytest
import reference
from scipy.stats import chi2_contingency

import nbspark

LABELS, TEXTS = zip(*reference.corpus(150), strict=True)


def ranked(documents, **options):
    result = nbspark.rank(documents, **options)
    return result.to_pylist() if isinstance(result, pa.Table) else [row.asDict() for row in result.collect()]


@pytest.mark.parametrize("options", [{"by": "chi2", "min_docs": 3}, {"by": "mi"}, {"per_class": True}], ids=str)
def test_a_whole_weight_equals_that_many_copies(options):
    copies = np.arange(len(TEXTS)) % 4
    documents = pa.table({"label": LABELS, "text": TEXTS, "w": copies})
    expected = ranked(documents.take(np.arange(len(TEXTS)).repeat(copies)), **options)
    assert ranked(documents, weight_col="w", **options) == [pytest.approx(row) for row in expected]


def test_several_labels_are_each_set_against_the_rest(engine):
    lists = [[label, "x"][: row % 3] for row, label in enumerate(LABELS)]
    rows = ranked(pa.table({"label": lists, "text": TEXTS}), per_class=True, top=3, spark=engine)
    assert [row["label"] for row in rows] == sorted("abcx" * 3)
    for row in rows:
        has_term = np.array([row["term"] in reference.tokens(text) for text in TEXTS])
        has_label = np.array([row["label"] in own for own in lists])
        expected = chi2_contingency(np.bincount(2 * has_term + has_label, minlength=4).reshape(2, 2), correction=False)
        assert (row["score"], row["p_value"]) == pytest.approx(expected[:2])
        assert (row["documents"], row["class_documents"]) == (has_term.sum(), (has_term & has_label).sum())


def test_a_rare_word_does_not_top_a_small_class():
    small = ["fluke", *["telling"] * 6, *["plain"] * 5]
    documents = pa.table({"label": ["a"] * 12 + ["b"] * 2_000, "text": small + ["telling"] * 150 + ["plain"] * 1_850})
    first, second, *_ = ranked(documents, per_class=True)
    assert (first["term"], second["term"]) == ("telling", "fluke") and first["score"] < second["score"]
    assert ranked(documents, per_class=True, enough_docs=0)[:2] == [second, first]
