"""Against scikit-learn and scipy on public corpora, and against a published figure."""

import numpy as np
import pyarrow.parquet as pq
import pytest
import reference
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import LabelBinarizer

import nbspark
from nbspark.options.model import VARIANTS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["20news", "thucnews"])
def corpus(request, shared, tmp_path_factory):
    folder, model = shared / "corpora" / request.param, tmp_path_factory.mktemp("model")
    train, test = (pq.read_table(folder / f"{split}.parquet").to_pydict() for split in ("train", "test"))
    tokenize = nbspark.train(folder / "train.parquet", model=model).tokenize
    return model, train["label"], test["text"], *reference.matrices(train["text"], test["text"], tokenize)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_equals_scikit_learn(corpus, variant):
    folder, labels, texts, train, test, _ = corpus
    ours = nbspark.refit(folder, variant=variant, alpha=0.1, calibrate=False, spark=reference.LOCAL)
    theirs, matrix = reference.scikit_learn(variant, 0.1, train, labels, test)
    known = test.getnnz(axis=1) > 0  # elsewhere the complement variants give the prior, by design
    assert np.abs(ours.predict_proba(texts) - theirs.predict_proba(matrix))[known].max() < 1e-9
    assert np.array_equal(np.array(ours.predict(texts))[known], theirs.predict(matrix)[known])


@pytest.mark.parametrize("by", ["chi2", "mi"])
def test_statistics_equal_scipy_and_scikit_learn(corpus, by):
    folder, labels, _, train, _, terms = corpus
    members = LabelBinarizer().fit_transform(labels)
    holding, sizes = train.sign().T @ members, members.sum(axis=0)
    ranked = nbspark.rank(model=folder, by=by, top=len(terms), spark=reference.LOCAL).to_pylist()
    ours = {row["term"]: row["score"] for row in ranked}
    assert ours.keys() == set(terms)
    for row in [*np.argsort(-holding.sum(axis=1))[:500], *np.random.default_rng(0).choice(len(terms), 1500)]:
        table = np.array([holding[row], sizes - holding[row]])
        if by == "mi":
            theirs = mutual_info_score(None, None, contingency=table) / np.log(2)
        else:  # scipy refuses a term that every document has
            theirs = chi2_contingency(table, correction=False)[0] if table[1].any() else 0
        assert ours[terms[row]] == pytest.approx(theirs, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("ngrams", "published"), [(1, 83.55), (2, 86.59)])
def test_wang_and_manning(shared, ngrams, published):
    train, test = (shared / "corpora" / "imdb" / f"{split}.parquet" for split in ("train", "test"))
    model = nbspark.train(
        train, variant="binary", alpha=1, tokenizer="whitespace", keep_case=True, ngrams=ngrams, calibrate=False
    )
    assert 100 * nbspark.evaluate(model, test)["accuracy"] == pytest.approx(published, abs=0.1)
