import joblib
import numpy as np
import pandas as pd
import pytest
import reference
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from nbspark import InputError
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings
from nbspark.sklearn import NaiveBayesClassifier

LABELS, TEXTS = map(list, zip(*reference.corpus(150), strict=True))
PLAIN = NaiveBayesClassifier(variant="multinomial", alpha=0.5, calibrate=False)


def outside():
    return make_pipeline(CountVectorizer(analyzer=reference.tokens), MultinomialNB(alpha=0.5))


def test_every_option_of_train_is_a_parameter():
    options = {name for group in (ModelSettings, TokenSettings, LimitSettings) for name in group.declared()}
    assert set(NaiveBayesClassifier().get_params()) == options


@pytest.mark.parametrize("labels", [LABELS, [ord(label) for label in LABELS], [label == "a" for label in LABELS]])
def test_it_equals_scikit_learns_own_with_sample_weights(labels):
    weights = np.random.default_rng(0).uniform(0.1, 3, len(TEXTS)).round(3)
    ours = clone(PLAIN).fit(TEXTS, labels, sample_weight=weights)
    theirs = outside().fit(TEXTS, labels, multinomialnb__sample_weight=weights)
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)
    np.testing.assert_array_equal(ours.predict(TEXTS), theirs.predict(TEXTS))
    np.testing.assert_allclose(ours.predict_log_proba(TEXTS), theirs.predict_log_proba(TEXTS), atol=1e-9)


def test_cross_validation_and_grid_search():
    arguments = {"X": pd.Series(TEXTS), "y": pd.Series(LABELS, dtype="category"), "cv": 3, "scoring": "roc_auc_ovr"}
    np.testing.assert_allclose(cross_val_score(PLAIN, **arguments), cross_val_score(outside(), **arguments))
    search = GridSearchCV(PLAIN, {"alpha": [1e6, 1.0]}, cv=2).fit(TEXTS, LABELS)
    assert search.best_estimator_.model_.metadata.settings.alpha == 1


def test_a_pipeline_with_no_settings_survives_joblib(tmp_path):
    documents = pd.DataFrame({"body": TEXTS, "other": 0})
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["body"])), NaiveBayesClassifier())
    joblib.dump(pipeline.fit(documents, LABELS), tmp_path / "pipeline")
    loaded = joblib.load(tmp_path / "pipeline")
    np.testing.assert_array_equal(loaded.predict_proba(documents), pipeline.predict_proba(documents))
    assert loaded.score(documents, LABELS) > 0.6


def test_a_matrix_of_labels_gives_matrices():
    matrix = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 1], [0, 0, 0]] * 10)
    texts = ["red", "round", "red round", "plain"] * 10
    fitted = NaiveBayesClassifier().fit(texts, matrix)
    np.testing.assert_array_equal(fitted.predict(texts[:3]), matrix[:3])
    np.testing.assert_array_equal(fitted.predict_proba(texts[:3]) > 0.5, matrix[:3])


def test_mistakes_get_clear_errors():
    with pytest.raises(NotFittedError):
        PLAIN.predict(["a"])
    with pytest.raises(InputError, match="no vectorizer"):
        clone(PLAIN).fit(CountVectorizer().fit_transform(TEXTS), LABELS)
    with pytest.raises(ValueError, match="inconsistent"):
        clone(PLAIN).fit(TEXTS, LABELS[1:])
