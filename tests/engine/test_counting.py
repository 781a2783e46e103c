"""The one pass, and sums of counts."""

import numpy as np
import pyarrow as pa
import pytest
import reference

import nbspark
from nbspark.counts.table import Counts
from nbspark.engine import sharded, spill, summing
from nbspark.engine.local import LocalEngine
from nbspark.errors import TooLargeError

ROWS = reference.corpus(600)


def pair_counts(table):
    return {(row["term"], row["label"]): (row["documents"], row["occurrences"]) for row in table.to_pylist()}


def test_counts_stay_exact_when_they_spill(monkeypatch):
    monkeypatch.setattr(spill, "MAX_BYTES_IN_MEMORY", 5000)
    found = nbspark.count(reference.table(ROWS * 40), ngrams=2, spark=LocalEngine(3))
    expected = reference.pair_counts(ROWS, 2)
    assert pair_counts(found) == {pair: (40 * documents, 40 * times) for pair, (documents, times) in expected.items()}


def test_a_sum_of_many_parts_is_compacted_as_it_goes(monkeypatch):
    part = reference.survey(ROWS)[0]
    held, total = [], Counts.total
    monkeypatch.setattr(summing, "MAX_WAITING_PAIRS", 10)
    monkeypatch.setattr(Counts, "total", lambda parts: held.append(len(parts)) or total(parts))
    found = summing.add_up([part] * 20)
    assert max(held) <= 3 and np.array_equal(found.per_class(1), 20 * part.per_class(1))


def test_selected_terms_past_the_limit_are_refused():
    _, counted, classes = reference.survey(ROWS)
    with pytest.raises(TooLargeError, match="selected terms"):
        counted.counts.best(classes, 1000, lambda counts: counts)


def test_the_shards_double_as_a_model_grows(monkeypatch, tmp_path):
    first = reference.local_model(ROWS[:300], model=tmp_path).stored.manifest.counts
    monkeypatch.setattr(sharded, "STORED_BYTES_PER_SHARD", first.size // (3 * first.shards))
    grown = nbspark.update(reference.table(ROWS[300:]), tmp_path)
    assert grown.stored.manifest.counts.shards >= 4 * first.shards
    assert np.array_equal(*(model.predict_proba(["w1 w2 w3"]) for model in (grown, reference.local_model(ROWS))))


def fingerprint(rows, weights=None):
    table = reference.table(rows)
    weighted = {"docs": table.append_column("w", pa.array(weights)), "weight_col": "w"} if weights else {"docs": table}
    model = nbspark.train(**weighted, variant="binary", alpha=1, calibrate=False)
    return model._counts_origin.stats.fingerprint


def test_the_fingerprint_ties_each_label_to_its_text_in_any_order():
    pair = [("a", "x"), ("b", "y")]
    others = [[("b", "x"), ("a", "y")], pair * 2, [("a", "x"), ("b", "y ")], [(["a", "b"], "x"), (["b"], "y")]]
    prints = [fingerprint(pair), fingerprint(pair, [1, 1.5]), *map(fingerprint, others)]
    assert len(set(prints)) == len(prints)
    assert fingerprint(pair[::-1]) == fingerprint([([label], text) for label, text in pair]) == prints[0]
    assert fingerprint(pair, [2, 2]) == fingerprint(pair * 2)


def test_a_models_bytes_do_not_depend_on_the_threads_or_the_order_of_rows():
    rows = ROWS * 40
    one, three = (nbspark.train(reference.table(rows[::step]), spark=LocalEngine(n)) for step, n in ((1, 1), (-1, 3)))
    assert one.to_bytes() == three.to_bytes()
