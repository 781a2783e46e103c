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
FIXTURES = Path(__file__).parents[1] / "fixtures"
ROWS = reference.corpus(300)
TEXTS = ["café", "cafe\u0301 w1", "한국어", "\u1112\u1161\u11ab국", "ＦＵＬＬ 快递", *(text for _, text in ROWS[:20])]


def test_models_from_other_stacks_equal_ours(spark):
    """.ci/run points NBSPARK_EXCHANGE at one folder, where each stack leaves its model for the others."""
    if "NBSPARK_EXCHANGE" not in os.environ:
        pytest.skip("needs the models of other stacks")
    exchange, docs = Path(os.environ["NBSPARK_EXCHANGE"]), reference.frame(spark, ROWS)
    ours = nbspark.train(docs, model=exchange / uuid.uuid4().hex)
    expected, queries = ours.predict_proba(TEXTS), reference.frame(spark, [("a", text) for text in TEXTS])
    for folder in [folder for folder in exchange.iterdir() if any(folder.glob("versions/*.json"))]:
        theirs = nbspark.load(folder)
        assert theirs.terms == ours.terms and theirs.summary["batches"] == ours.summary["batches"]
        np.testing.assert_allclose(theirs.predict_proba(TEXTS), expected, atol=1e-6)
        rows = theirs.transform(queries).collect()
        np.testing.assert_allclose([row.probability for row in rows], expected.max(axis=1), atol=1e-6)
        assert all(row.known_terms for row in rows)
        assert nbspark.rank(model=folder, spark=spark).count() == 20


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_a_released_model_scores_as_it_did(fixture):
    expected = json.loads((fixture / "expected.json").read_text("utf-8"))
    for path in (fixture / "model", fixture / "exported.nbspark"):
        model = nbspark.load(path)
        assert model.labels == expected["labels"]
        tolerance = 1e-5 if model.summary["refined"] else 1e-12  # a refinement's weights are 32-bit
        np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected["probabilities"], atol=tolerance)
        if "predictions" in expected:
            assert model.predict(expected["texts"]) == expected["predictions"]


@pytest.fixture
def format_1(tmp_path):
    """A copy of the released folder, and the rows of its batches."""
    batches = json.loads((FIXTURES / "format-1" / "expected.json").read_text("utf-8"))["batches"]
    return shutil.copytree(FIXTURES / "format-1" / "model", tmp_path / "model"), batches


def assert_counts_are_those_of(rows, model):
    """The reference corpus has no word that the editions of the token rules treat differently."""
    options = {"top": 10**6, "per_class": True, "spark": reference.LOCAL}
    expected = nbspark.rank(reference.table(rows), ngrams=model.summary["settings"]["ngrams"], **options)
    assert nbspark.rank(model=model.stored.folder.root.uri, **options) == expected
    assert model.summary["settings"]["rules"] == 1 and model.tokenize("C++ 😍") == ["c"]


def test_format_1_keeps_its_counts_shards_and_fingerprints(engine, format_1):
    folder, batches = format_1
    assert nbspark.update(reference.table(batches["second"]), folder, spark=engine).summary["version"] == 2
    model = nbspark.update(reference.table(ROWS), folder, forget="second", spark=engine)
    assert_counts_are_those_of(batches["first"] + ROWS, model)


def test_format_1_merges(format_1, tmp_path):
    folder, batches = format_1
    other = shutil.copytree(folder, tmp_path / "other")
    nbspark.update(reference.table(ROWS), other, forget=["first", "second"])
    model = nbspark.merge(folder, other, model=tmp_path / "both", spark=reference.LOCAL)
    assert_counts_are_those_of(batches["first"] + batches["second"] + ROWS, model)
    nbspark.train(reference.table(ROWS[1:]), other, ngrams=model.summary["settings"]["ngrams"])
    with pytest.raises(nbspark.InputError, match="token rules of different releases"):
        nbspark.merge(folder, other, model=tmp_path / "both", spark=reference.LOCAL)
