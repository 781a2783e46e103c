"""The one naive Bayes scorer, for every variant, and for one label or several."""

import numpy as np

from nbspark.counts.table import Counts
from nbspark.labels.classes import Classes
from nbspark.model.bernoulli_rest import BernoulliRest
from nbspark.model.linear import Linear
from nbspark.model.variants import variant_named
from nbspark.model.weights import Margins, SmoothedLog, Weights, limit
from nbspark.options.model import ModelSettings
from nbspark.text.vocabulary import Bags


class Scorer:
    """Scores bags whose term numbers are rows of `counts`, which may be any part of the terms in use.

    A score is the log of the joint probability of the document and a class. With several labels it is the log odds
    of a label against the rest. Such a model's counts end with a column of totals, which is scored and then cut off.
    """

    def __init__(
        self, settings: ModelSettings, classes: Classes, counts: Counts, margins: Margins, dense_terms: int = 2**31
    ) -> None:
        assert settings.alpha is not None
        self.variant = variant_named(settings.variant)
        self._counts = counts
        self._size = len(classes.names)
        self._is_multilabel = classes.is_multilabel
        log = SmoothedLog(settings.alpha, self.variant.unit * classes.weight_unit)
        make_weights = self.variant.weights_against_rest if classes.is_multilabel else self.variant.weights
        self.weights = make_weights(counts, margins, log)
        needs_rest = classes.is_multilabel and self.variant.scores_absent_terms
        self._rest = BernoulliRest(counts, margins, log) if needs_rest else None
        self.log_priors = _log_priors(settings, classes, margins.documents)
        # An infinite prior marks a class that is empty, as in a validation fold. No variant may predict that.
        applied = self.log_priors if self.variant.has_prior else np.where(np.isinf(self.log_priors), self.log_priors, 0)
        real = Weights(*(part.real for part in self.weights))
        self._real = Linear.of(counts.indptr, counts.classes, real._replace(bias=real.bias + applied), dense_terms)
        self._imaginary = None
        if settings.alpha == 0:
            imaginary = Weights(*(part.imag for part in self.weights))
            self._imaginary = Linear.of(counts.indptr, counts.classes, imaginary, dense_terms)

    def scores(self, bags: Bags) -> np.ndarray:
        """Documents × classes, with −inf for an impossible class."""
        documents = bags.indptr, bags.terms, self.variant.amounts(bags)
        scores = self._real.scores(*documents)
        zeros = None if self._imaginary is None else self._imaginary.scores(*documents)  # the factors of α = 0
        if self._is_multilabel:
            scores = scores if zeros is None else scores + 1j * zeros
            scores = scores if self._rest is None else scores + self._rest.scores(bags)
            scores = limit(scores)
        elif zeros is not None:  # the classes with the fewest such factors win
            zeros[~np.isfinite(scores)] = np.inf
            scores[zeros > zeros.min(axis=1, keepdims=True) + 1e-9] = -np.inf
        if not self.variant.has_prior:
            scores[bags.lengths == 0] = self.log_priors
        return np.ascontiguousarray(scores[:, : self._size])

    def term_weights(self, rows: np.ndarray, label: int) -> np.ndarray:
        """What one unit of each of these terms adds to the class's score. It can be infinite at α = 0."""
        counts = self._counts
        weights = np.full(rows.size, self.weights.per_token[label])
        widths = counts.indptr[rows + 1] - counts.indptr[rows]
        owners = np.repeat(np.arange(rows.size), widths)
        pairs = np.arange(owners.size) + (counts.indptr[rows + 1] - np.cumsum(widths))[owners]
        is_own = counts.classes[pairs] == label
        weights[owners[is_own]] += self.weights.pairs[pairs[is_own]]
        if self.weights.per_term.size:
            weights += self.weights.per_term[rows]
        if self._rest is not None:
            weights += self._rest.term_weights(rows, label)
        return limit(weights)


def _log_priors(settings: ModelSettings, classes: Classes, sizes: np.ndarray) -> np.ndarray:
    """For each column of the counts: log P(class), or with several labels the prior log odds."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if not classes.is_multilabel:
            return np.where(sizes > 0, np.log(classes.priors(settings.priors, sizes)), -np.inf)
        log_odds = np.where(sizes > 0, np.log(sizes / (sizes[-1] - sizes)), -np.inf)
    log_odds[-1] = 0
    return np.where(np.isinf(log_odds), log_odds, 0) if settings.priors == "uniform" else log_odds
