"""Scores to probabilities. Dividing a document's scores by one temperature never changes which class wins."""

from typing import NamedTuple

import numpy as np


class Calibration(NamedTuple):
    """Scores are multiplied by exp(offset) · length^power, where length counts the document's known tokens."""

    offset: float
    power: float

    def factors(self, lengths: np.ndarray) -> np.ndarray:
        """A document with no known token keeps the prior."""
        return np.where(lengths > 0, np.exp(self.offset + self.power * np.log(np.maximum(lengths, 1))), 1.0)


def posterior(scores: np.ndarray, lengths: np.ndarray, calibration: Calibration | None) -> np.ndarray:
    odds = scores - scores.max(axis=1, keepdims=True)
    if calibration:
        odds *= calibration.factors(lengths)[:, None]
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def calibrate(scores: np.ndarray, lengths: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Calibration | None:
    """Fit held-out scores so that the winner's probability is the chance that it is right.

    That is the probability which users read and set thresholds on. As in Platt's method the targets stop just short
    of 0 and 1, so that a sample without mistakes still gives a finite answer.
    """
    from scipy.optimize import minimize

    gaps = scores - scores.max(axis=1, keepdims=True)
    best = gaps.argmax(axis=1)
    gaps[np.arange(best.size), best] = -np.inf
    runner_up = gaps.max(axis=1)
    usable = (lengths > 0) & np.isfinite(runner_up)
    if not (runner_up[usable] < 0).any():
        return None
    rest, runner_up, weights = gaps[usable] - runner_up[usable, None], runner_up[usable], weights[usable]
    targets = ((best == truth)[usable] * weights.sum() + 1) / (weights.sum() + 2)
    logs = np.log(lengths[usable])
    centre, finite_rest = logs.mean(), np.where(np.isfinite(rest), rest, 0)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        factors = np.exp(point[0] + point[1] * (logs - centre))
        rivals = np.exp(rest * factors[:, None])
        mass = rivals.sum(axis=1)
        against = factors * runner_up + np.log(mass)  # the log odds against the winner
        losses = np.logaddexp(0, against) - (1 - targets) * against
        slopes = np.exp(-np.logaddexp(0, -against)) - (1 - targets)
        slopes *= weights * factors * (runner_up + (rivals * finite_rest).sum(axis=1) / mass)
        return weights @ losses / weights.sum(), np.array([slopes.sum(), slopes @ (logs - centre)]) / weights.sum()

    start = -np.log(-runner_up.mean())
    offset, power = minimize(loss, [start, 0], jac=True, bounds=[(start - 12, start + 12), (-1.5, 1)]).x
    return Calibration(float(offset - power * centre), float(power))
