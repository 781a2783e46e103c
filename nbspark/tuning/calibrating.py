"""Fit calibrations to held-out scores, by Newton's method on the log loss."""

from collections.abc import Callable, Sequence

import numpy as np

from nbspark.model.calibration import Calibration, LabelCalibration, label_features, sigmoid

MAX_STEPS = 40
TOLERANCE = 1e-7  # on the loss, for each document
MAX_RIVALS = 40  # classes further down than this hold too little probability to matter
POWER_PRIOR = 1.0  # pulls the power of the length towards 0, which matters only for a few dozen documents
OFFSET_PRIOR = 0.2  # times the number of labels: the more there are, the fewer documents each offset rests on
SLOPE_PRIOR = 0.01
LEADING_LABELS = 12  # a document's best labels all take part in the fit, and a sample of its others
OTHER_LABELS = 24

# The loss at a point, and a function that gives Newton's step from there.
Objective = Callable[[np.ndarray], tuple[float, Callable[[], np.ndarray]]]


def calibrate(scores: np.ndarray, lengths: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Calibration | None:
    """Make the winner's probability the chance that it is right, since that is what users set thresholds on.

    As in Platt's method the targets stop just short of 0 and 1, so a sample without mistakes gives a finite answer.
    Returns None if no document has a winner that is ahead of a possible rival.
    """
    is_right = scores.argmax(axis=1) == truth
    ranked = np.sort(scores, axis=1)[:, ::-1][:, : MAX_RIVALS + 1]
    is_usable = (lengths > 0) & np.isfinite(ranked[:, 1])
    ranked = ranked[is_usable]
    lead = ranked[:, 0] - ranked[:, 1]
    if not lead.any():
        return None
    weights = weights[is_usable]
    targets = (is_right[is_usable] * weights.sum() + 1) / (weights.sum() + 2)
    rivals = np.maximum(ranked[:, 1:] - ranked[:, 1:2], -1e9).T.copy()  # rivals × documents, below the runner-up
    log_lengths = np.log(lengths[is_usable])
    centre = log_lengths.mean()
    inputs = np.array([np.ones(lead.size), log_lengths - centre])
    start = -np.log(lead.mean())

    def objective(point: np.ndarray) -> tuple[float, Callable[[], np.ndarray]]:
        factors = np.exp(point[0] + point[1] * inputs[1])
        odds = np.exp(rivals * factors)
        mass = odds.sum(axis=0)
        log_odds = factors * lead - np.log(mass)  # of the winner against all the others

        def step() -> np.ndarray:
            slopes = inputs * (factors * (lead - np.einsum("kd,kd->d", odds, rivals) / mass))
            chance = sigmoid(log_odds)
            gradient = _products(slopes, weights * (chance - targets)) + np.array([0, POWER_PRIOR * point[1]])
            curvature = _gram(slopes, weights * chance * (1 - chance)) + np.diag([1e-9, POWER_PRIOR])
            return np.clip(np.linalg.solve(curvature, gradient), -1, 1)

        is_sane = abs(point[0] - start) <= 12 and abs(point[1]) <= 2
        loss = _log_loss(log_odds, targets, weights) + POWER_PRIOR * point[1] ** 2 / 2
        return (loss if is_sane else np.inf), step

    offset, power = _minimize(objective, np.array([start + 1, 0]), weights.sum())
    return Calibration(float(offset - power * centre), float(power))


def calibrate_labels(
    scores: np.ndarray, lengths: np.ndarray, truth: np.ndarray, weights: np.ndarray, names: Sequence[str], power: float
) -> LabelCalibration:
    """One logistic regression for all the labels, because most have too few documents for one of their own."""
    documents, labels, cell_weights = _cells_to_fit(scores, truth)
    features = label_features(scores, lengths, power)
    inputs = np.array([np.broadcast_to(feature, scores.shape)[documents, labels] for feature in features], float)
    cell_weights *= weights[documents]
    targets = truth[documents, labels].astype(float)
    shared = len(features)
    priors = np.append(np.full(shared, SLOPE_PRIOR), np.full(len(names), OFFSET_PRIOR * len(names)))

    def objective(point: np.ndarray) -> tuple[float, Callable[[], np.ndarray]]:
        log_odds = np.einsum("f,fc->c", point[:shared], inputs) + point[shared:][labels]

        def step() -> np.ndarray:
            """The offsets' block of the Hessian is diagonal, so they are eliminated first."""
            chance = sigmoid(log_odds)
            errors = cell_weights * (chance - targets)
            spreads = cell_weights * chance * (1 - chance)
            gradient = np.append(_products(inputs, errors), np.bincount(labels, errors, len(names))) + priors * point
            diagonal = np.bincount(labels, spreads, len(names)) + priors[shared:]
            cross = np.array([np.bincount(labels, row * spreads, len(names)) for row in inputs])
            curvature = _gram(inputs, spreads) + SLOPE_PRIOR * np.eye(shared) - _gram(cross, 1 / diagonal)
            slopes = np.linalg.solve(curvature, gradient[:shared] - _products(cross, gradient[shared:] / diagonal))
            return np.append(slopes, (gradient[shared:] - slopes @ cross) / diagonal)

        return _log_loss(log_odds, targets, cell_weights) + (priors * point**2).sum() / 2, step

    point = _minimize(objective, np.zeros(priors.size), weights.sum())
    offsets = dict(zip(names, point[shared:].round(3).tolist(), strict=True))
    return LabelCalibration(power, point[:shared].tolist(), offsets)


def _cells_to_fit(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(documents, labels, weights): every true or high-scoring label, and evenly spaced others that stand for all."""
    count, size = scores.shape
    stride = max(size // OTHER_LABELS, 1)
    leading = min(LEADING_LABELS, size)
    is_certain = truth.copy()
    np.put_along_axis(is_certain, np.argpartition(scores, -leading, axis=1)[:, -leading:], True, axis=1)
    is_drawn = (np.arange(count) % stride)[:, None] == np.arange(size) % stride
    documents, labels = np.nonzero(is_certain | is_drawn)
    return documents, labels, np.where(is_certain[documents, labels], 1.0, stride)


def _log_loss(log_odds: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    return float((weights * (np.logaddexp(0, log_odds) - targets * log_odds)).sum())


def _products(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """rows @ vector. BLAS is avoided here and in `_gram`: waking its threads takes longer than these sums."""
    return np.einsum("ij,j->i", rows, vector)


def _gram(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("ij,kj->ik", rows * weights, rows)


def _minimize(objective: Objective, point: np.ndarray, documents: float) -> np.ndarray:
    """Take Newton's steps, halving any that does not lower the loss."""
    loss, next_step = objective(point)
    step = next_step()
    for _ in range(MAX_STEPS):
        new_loss, next_step = objective(point - step)
        if not new_loss <= loss:
            step = step / 2
            continue
        point = point - step
        if loss - new_loss < TOLERANCE * documents:
            break
        loss = new_loss
        step = next_step()
    return point
