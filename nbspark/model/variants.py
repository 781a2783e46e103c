"""The variants of naive Bayes: how each turns counts into weights, and a document into amounts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nbspark.counts.scaling import SCALED_UNIT, scaled
from nbspark.counts.table import DOCUMENTS, OCCURRENCES, SCALED, Counts
from nbspark.model.weights import Margins, SmoothedLog, Weights
from nbspark.options.model import RECIPES
from nbspark.text.vocabulary import Bags


@dataclass(frozen=True)
class Variant(ABC):
    """In the methods, `counts` has one column, and may hold any part of the terms that `margins` sums over."""

    column: int  # which of the three counts it reads

    has_prior: ClassVar[bool] = True
    scores_absent_terms: ClassVar[bool] = False
    likelihood_of: ClassVar[str] = "class"

    @abstractmethod
    def weights(self, counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
        """Weights that score each class, for a model that picks one."""

    def weights_against_rest(self, counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
        """Weights that give the log odds of each label against all the documents that lack it."""
        return _inside(counts, margins, log).plus(_outside(counts, margins, log))

    @abstractmethod
    def log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        """log p, from what one unit of a term adds to the score."""

    @property
    def unit(self) -> int:
        """The stored count that stands for one, in a corpus with no weights."""
        return SCALED_UNIT if self.column == SCALED else 1

    @property
    def is_additive(self) -> bool:
        """Whether a term that occurs twice scores as two entries of one occurrence each would."""
        return self.column == OCCURRENCES

    def amounts(self, bags: Bags) -> np.ndarray:
        """x, for each entry of the bags."""
        if self.column == SCALED:
            return scaled(bags.indptr, bags.counts)
        return np.ones(bags.counts.size) if self.column == DOCUMENTS else bags.counts.astype(np.float64)

    def calibration_lengths(self, known_tokens: np.ndarray) -> np.ndarray:
        """The documents' lengths for calibration. A length of 0 says that the score is the prior alone."""
        return np.maximum(known_tokens, 1) if self.scores_absent_terms else known_tokens


class Multinomial(Variant):
    """Σ x log p, with p = (c + α) / (Σc + α|V|). Manning, Raghavan and Schütze, section 13.2."""

    def weights(self, counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
        return _inside(counts, margins, log)

    def log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        return weights


class Complement(Variant):
    """−Σ x log p, with p estimated from every other class. Rennie et al. 2003."""

    has_prior = False
    likelihood_of = "other classes"

    def weights(self, counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
        return _outside(counts, margins, log)

    def log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        return -weights


class Bernoulli(Variant):
    """p = (n + α) / (N + 2α). Manning, Raghavan and Schütze, section 13.3.

    The bias scores a document that lacks every term, and each term present adds log p − log(1 − p).
    """

    scores_absent_terms = True

    def weights(self, counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
        sizes = margins.documents
        holding = counts.values[:, 0]
        per_token = log(0) - log(sizes)
        pairs = log(holding) - log(sizes[counts.classes] - holding) - per_token[counts.classes]
        bias = margins.vocabulary_size * (log(sizes) - log(sizes, 2))
        classes, held, times = margins.histogram
        np.add.at(bias, classes, times * (log(sizes[classes] - held) - log(sizes)[classes]))
        return Weights(pairs, pairs[:0], per_token, bias)

    def weights_against_rest(self, counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
        """One more part, which does not have the form of Weights, is in model.bernoulli_rest."""
        rest = margins.documents[-1] - margins.documents
        per_term = -log(counts.per_term(0))
        everywhere = np.repeat(counts.per_term(0), counts.widths)
        holding_elsewhere = everywhere - counts.values[:, 0]
        pairs = log(everywhere) - log(holding_elsewhere) + _lacking_correction(counts, rest, log)
        bias = margins.vocabulary_size * log(rest, 2)
        corrections = _lacking_correction(margins.counts, rest, log)
        order = np.argsort(corrections)  # so that the sum does not depend on the order of the terms
        np.subtract.at(bias, margins.counts.classes[order], corrections[order])
        return self.weights(counts, margins, log).plus(Weights(pairs, per_term, np.zeros_like(bias), bias))

    def log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, -weights)


_FORMULAS: dict[str, type[Variant]] = {"multinomial": Multinomial, "complement": Complement, "bernoulli": Bernoulli}
_COLUMNS = {"documents": DOCUMENTS, "occurrences": OCCURRENCES, "scaled": SCALED}


def variant_named(name: str | None) -> Variant:
    assert name is not None, "a model's variant is chosen before it is used"
    recipe = RECIPES[name]
    return _FORMULAS[recipe.formula](_COLUMNS[recipe.counted])


def _inside(counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
    """log p, with p estimated from each class's own documents."""
    pairs = log(counts.values[:, 0]) - log(0)
    per_token = log(0) - log(margins.totals, margins.vocabulary_size)
    return Weights(pairs, pairs[:0], per_token, np.zeros_like(per_token))


def _outside(counts: Counts, margins: Margins, log: SmoothedLog) -> Weights:
    """−log p, with p estimated from the documents outside each class."""
    everywhere = counts.per_term(0)
    widths = counts.widths
    per_term = -log(everywhere)
    pairs = -log(np.repeat(everywhere, widths) - counts.values[:, 0]) - np.repeat(per_term, widths)
    per_token = log(margins.totals_elsewhere, margins.vocabulary_size)
    return Weights(pairs, per_term, per_token, np.zeros_like(per_token))


def _lacking_correction(counts: Counts, rest: np.ndarray, log: SmoothedLog) -> np.ndarray:
    """For each pair, the log of the documents that lack both the label and the term, less BernoulliRest's value."""
    lacking = rest[counts.classes] - np.repeat(counts.per_term(0), counts.widths)
    return log(lacking + counts.values[:, 0]) - log(np.maximum(lacking, 0))
