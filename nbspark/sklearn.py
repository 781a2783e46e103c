"""nbspark as a scikit-learn classifier. It takes texts, so no vectorizer comes before it, and it needs no JVM."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError, require

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets, type_of_target  # noqa: E402
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d  # noqa: E402

import nbspark  # noqa: E402


class NaiveBayesClassifier(ClassifierMixin, BaseEstimator):
    """The parameters are the keywords of `nbspark.train`, and None leaves one to its default or to be chosen.

    After `fit`, `model_` is the nbspark.Model, and `classes_` gives the order of the columns of `predict_proba`.
    """

    def __init__(
        self,
        *,
        variant: str | None = None,
        alpha: float | None = None,
        priors: str | Mapping[Any, float] | None = None,
        min_docs: int | None = None,
        select: str | None = None,
        top: int | None = None,
        metric: str | None = None,
        calibrate: bool | None = None,
        refine: bool | None = None,
        refine_mb: int | None = None,
        positive: Any = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        tokenizer: str | None = None,
        ngrams: int | None = None,
        keep_case: bool | None = None,
        stop_words: str | Iterable[str] | None = None,
        user_dict: str | Iterable[str] | None = None,
        max_model_mb: int | None = None,
    ) -> None:
        self.variant = variant
        self.alpha = alpha
        self.priors = priors
        self.min_docs = min_docs
        self.select = select
        self.top = top
        self.metric = metric
        self.calibrate = calibrate
        self.refine = refine
        self.refine_mb = refine_mb
        self.positive = positive
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.tokenizer = tokenizer
        self.ngrams = ngrams
        self.keep_case = keep_case
        self.stop_words = stop_words
        self.user_dict = user_dict
        self.max_model_mb = max_model_mb

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NaiveBayesClassifier:
        """`y` has a label for each text, or is a matrix of 0 and 1 with a column for each of several labels."""
        check_classification_targets(y)
        texts = _texts(X)
        check_consistent_length(texts, y, sample_weight)
        self._is_multilabel = type_of_target(y) == "multilabel-indicator"
        if self._is_multilabel:
            matrix = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
            self.classes_ = np.arange(matrix.shape[1])
            labels = pa.array([np.flatnonzero(row) for row in matrix], pa.list_(pa.int64()))
        else:
            y = column_or_1d(y, warn=True)
            self.classes_ = np.unique(y)
            labels = pa.array(y)
        options = {name: value for name, value in self.get_params().items() if value is not None}
        columns = {"text": _as_arrow(texts), "label": labels}
        if sample_weight is not None:
            columns["weight"] = pa.array(np.asarray(sample_weight, np.float64))
            options["weight_col"] = "weight"
        self.model_ = nbspark.train(pa.table(columns), **options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label for each text, or a matrix of 0 and 1 if `fit` was given one."""
        check_is_fitted(self, "model_")
        predictions = self.model_.predict(_texts(X))
        if not self._is_multilabel:
            return np.array(predictions, self.classes_.dtype)
        matrix = np.zeros((len(predictions), self.classes_.size), np.int64)
        for row, labels in enumerate(predictions):
            matrix[row, labels] = 1
        return matrix

    def predict_proba(self, X: Any) -> np.ndarray:
        """Texts × `classes_`. A class whose documents all weighed nothing has probability 0."""
        check_is_fitted(self, "model_")
        learnt = self.model_.predict_proba(_texts(X))
        probabilities = np.zeros((len(learnt), self.classes_.size))
        probabilities[:, self.classes_.searchsorted(self.model_.labels)] = learnt
        return probabilities

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _texts(X: Any) -> Any:
    """A sequence of documents, also from a table of one column, which is what a ColumnTransformer passes on."""
    if isinstance(X, str):
        raise InputError("Give a list of texts, not one string: ['a text'].")
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2:
        return X if hasattr(X, "__len__") else list(X)
    if shape[1] != 1 or hasattr(X, "toarray"):
        raise InputError(f"X has the shape {shape}, but this classifier takes one text a row, with no vectorizer.")
    return np.asarray(X)[:, 0]


def _as_arrow(texts: Any) -> pa.Array:
    try:
        return pa.array(texts, from_pandas=True)
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise InputError(f"Each document must be a string, a list of tokens or None: {error}") from None
