import numpy as np
import pytest
import reference

from nbspark.counts import accumulator as tally
from nbspark.counts import sample
from nbspark.counts.corpus_stats import CorpusStats
from nbspark.counts.packing import pack, unpack
from nbspark.counts.table import Counts
from nbspark.text import strings

pytestmark = pytest.mark.core
ROWS = reference.corpus(600)


def as_dict(counts, columns=3):
    terms = counts.terms.take(counts.rows).to_pylist()
    pairs = zip(terms, counts.classes, counts.values.tolist(), strict=True)
    return {(term, counts.labels[at]): tuple(values[:columns]) for term, at, values in pairs}


@pytest.mark.parametrize("most_pairs", [50, 10**6])
def test_counts_are_exact_however_often_the_tally_is_handed_over(monkeypatch, most_pairs):
    monkeypatch.setattr(tally, "MAX_PAIRS", most_pairs)
    monkeypatch.setattr(strings, "CHUNK_BYTES", 2000)
    assert as_dict(reference.survey(ROWS, ngrams=2)[0], 2) == reference.pair_counts(ROWS, 2)


def test_counts_are_exact_past_the_first_terms_and_classes():
    random = np.random.default_rng(0)
    words = random.integers(2 * tally.FIRST_TERMS, size=(2000, 60))
    rows = [(str(random.integers(3 * tally.FIRST_CLASSES)), " ".join(map(str, own))) for own in words]
    counts = reference.survey(rows)[0]
    assert len(counts.terms) > tally.FIRST_TERMS and as_dict(counts, 2) == reference.pair_counts(rows)
    assert as_dict(Counts.total([counts, counts]), 1) == {k: (2 * v[0],) for k, v in as_dict(counts).items()}


def test_counts_add_subtract_split_and_pack():
    whole, first, second = (reference.survey(rows)[0] for rows in (ROWS, ROWS[:100], ROWS[100:]))
    assert as_dict(whole.minus(first)) == as_dict(second)
    parts = [unpack(pack(part)) for counts in (first, second) for _, part in counts.split(7)]
    assert as_dict(Counts.total(parts)) == as_dict(whole)


def test_counts_past_what_floats_hold():
    counts = reference.survey([("a", "x")])[0]
    counts.values[:] = 2**60 + 1
    doubled = Counts.total([unpack(pack(counts))] * 2)
    assert doubled.values.tolist() == [[2**61 + 2] * 3]
    assert doubled.per_class(0).tolist() == [2**61 + 2]


def test_the_census_does_not_depend_on_order_or_parts(monkeypatch):
    monkeypatch.setattr(sample, "MAX_BYTES", 20_000)
    rows = ROWS + ROWS[:200]
    whole = reference.survey(rows)[1]
    parts = CorpusStats.total(reference.survey(rows[::-1][at::7])[1] for at in range(7))
    assert (parts.documents, parts.content_id) == (whole.documents, whole.content_id)
    assert parts.sample.rows.equals(whole.sample.rows) and 200 <= len(whole.sample.rows) < 600
    assert all(rows.count((row["label"], row["text"])) == row["copies"] for row in whole.sample.rows.to_pylist())


def test_the_fingerprint_ties_each_label_to_its_text():
    batches = [
        [("a", "x"), ("b", "y")],
        [("b", "x"), ("a", "y")],
        [("a", "x"), ("b", "y")] * 2,
        [("a", "x"), ("b", "y ")],
    ]
    assert np.unique([reference.survey(rows)[1].content_id for rows in batches]).size == len(batches)
