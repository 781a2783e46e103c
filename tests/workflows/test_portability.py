"""A model means the same on every stack, and in every later release."""

import json
import os
import shutil
import uuid
from pathlib import Path

import numpy as np
import pytest
import reference

import nbspark

pytestmark = pytest.mark.core
FIXTURE = Path(__file__).parent / "fixtures" / "format-1"
ROWS = reference.corpus(300)
TEXTS = ["café", "cafe\u0301 w1", "한국어", "\u1112\u1161\u11ab국", "ＦＵＬＬ 快递", *(text for _, text in ROWS[:20])]


def test_models_from_other_stacks_equal_ours(spark, tmp_path):
    """.ci/run points NBSPARK_EXCHANGE at one folder for all stacks. Without it, the only model is our own."""
    exchange, docs = Path(os.environ.get("NBSPARK_EXCHANGE", tmp_path)), reference.frame(spark, ROWS)
    ours = nbspark.train(docs, model=exchange / uuid.uuid4().hex)
    expected, queries = ours.predict_proba(TEXTS), reference.frame(spark, [("a", text) for text in TEXTS])
    for folder in exchange.iterdir():
        theirs = nbspark.load(folder)
        assert theirs.terms == ours.terms and theirs.summary["batches"] == ours.summary["batches"]
        np.testing.assert_allclose(theirs.predict_proba(TEXTS), expected, atol=1e-6)
        rows = theirs.transform(queries).collect()
        np.testing.assert_allclose([row.probability for row in rows], expected.max(axis=1), atol=1e-6)
        assert all(row.known_terms for row in rows)
        assert nbspark.rank(model=folder, spark=spark).count() == 20


def test_format_1_scores_as_it_did():
    expected = json.loads((FIXTURE / "expected.json").read_text("utf-8"))
    for path in (FIXTURE / "model", FIXTURE / "exported.nbspark"):
        model = nbspark.load(path)
        assert model.labels == expected["labels"]
        np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected["probabilities"], atol=1e-12)


def test_format_1_keeps_its_counts_shards_and_fingerprints(spark, tmp_path):
    batches = json.loads((FIXTURE / "expected.json").read_text("utf-8"))["batches"]
    folder = shutil.copytree(FIXTURE / "model", tmp_path / "model")
    assert nbspark.update(reference.frame(spark, batches["second"]), folder).summary["version"] == 2
    model = nbspark.update(reference.frame(spark, ROWS), folder, forget="second")
    settings = {name: model.summary["settings"][name] for name in ("variant", "alpha", "ngrams")}
    expected = reference.local_model(batches["first"] + ROWS, **settings)
    assert model.terms == expected.terms
    assert model.explain(TEXTS[-1])["score"] == pytest.approx(expected.explain(TEXTS[-1])["score"])
