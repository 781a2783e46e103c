"""How much a mistake on each document costs: the C of the SVM, document by document."""

import numpy as np

from nbspark.tuning.refine.examples import Examples

MAX_BALANCING_COST = 8
CLEAN_ACCURACY = 0.8  # where naive Bayes does this well, the cost is 1
MIN_NOISE_COST = 0.25


def noise_cost(bayes: np.ndarray, is_true: np.ndarray) -> float:
    """Labels that naive Bayes finds hard to predict tend to be noisy, and are better not fitted closely.

    Both arguments are held-out documents × classes.
    """
    is_right = is_true[np.arange(len(bayes)), bayes.argmax(axis=1)][is_true.any(axis=1)]
    if not is_right.size:
        return 1.0
    return float(np.clip((is_right.mean() / CLEAN_ACCURACY) ** 4, MIN_NOISE_COST, 1))


def balancing_costs(examples: Examples, earlier_sizes: np.ndarray) -> np.ndarray:
    """A class's documents count for more by the root of its rarity, or else a small class would seldom be predicted."""
    weights = examples.weights[examples.label_owners]
    sizes = earlier_sizes + np.bincount(examples.label_numbers, weights, earlier_sizes.size)
    ascending = np.sort(sizes)
    typical = ascending[np.searchsorted(np.cumsum(ascending), sizes.sum() / 2)]  # the class of the median document
    if not typical:
        return np.ones(sizes.size)
    costs = np.sqrt(typical / np.maximum(sizes, typical / MAX_BALANCING_COST**2))
    if examples.is_multilabel:  # taking each document's rarest label would raise the costs overall
        costs /= np.median(example_costs(examples, costs))
    return costs


def example_costs(examples: Examples, class_costs: np.ndarray) -> np.ndarray:
    """Each example's dearest label. One with no label costs as little as any."""
    costs = np.full(examples.weights.size, class_costs.min())
    np.maximum.at(costs, examples.label_owners, class_costs[examples.label_numbers])
    return costs
