"""Platt scaling: a model's own probabilities, often distorted by class weights, become real ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from gnn_tax.evaluation.ranking import checked, checked_probabilities

# Scores that rank no better than chance get this slope: nearly the base rate, in their own order.
MIN_SLOPE = 1e-3
# Logits are eased past these sizes. Going in, so that a forest's exact 0 cannot dominate the fit;
# coming out, so that distinct scores do not all round to 1.
INPUT_LIMIT = 9.0
OUTPUT_LIMIT = 16.0


@dataclass(frozen=True)
class Platt:
    """`sigmoid(slope × logit(raw_score) + intercept)`, increasing over all of [0, 1]."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, labels: ArrayLike, raw_scores: ArrayLike) -> "Platt":
        positive, raw = checked(labels, raw_scores)
        logits = _logits(raw)
        # Platt's smoothed targets keep the fit finite when the classes are separable or one is absent.
        count = positive.sum()
        targets = np.where(positive, (count + 1) / (count + 2), 1 / (len(raw) - count + 2))
        centre, spread, ones = logits.mean(), logits.std(), np.ones_like(logits)
        if spread > 1e-9:
            level, weight = _logistic_fit(np.stack([ones, (logits - centre) / spread]), targets)
            slope = weight / spread
            if slope > MIN_SLOPE:
                return cls(float(slope), float(level - slope * centre))
        return cls(MIN_SLOPE, float(_log_odds(targets.mean()) - MIN_SLOPE * centre))

    def __call__(self, raw_scores: ArrayLike) -> np.ndarray:
        return _sigmoid(_ease(self.slope * _logits(raw_scores) + self.intercept, OUTPUT_LIMIT))


def calibrated_log_loss(labels: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None) -> float:
    r"""The log loss at the best intercept, which a drift of the base rate does not move.

    .. math:: \min_b \; \operatorname{mean}_i \left[ \log(1 + e^{z_i + b}) - y_i (z_i + b) \right]

    Args:
        labels: The labels :math:`y`, `[num_rows]`.
        logits: The logits :math:`z`, `[num_rows]`.
        weights: Each row's weight in the mean.
    """
    for _ in range(10):
        chance = expit(logits)
        step = np.average(labels - chance, weights=weights) / (
            np.average(chance * (1 - chance), weights=weights) + 1e-12
        )
        logits = logits + np.clip(step, -1, 1)
        if abs(step) < 0.01:  # Newton's next step would be about its square
            break
    return float(np.average(np.logaddexp(0, logits) - labels * logits, weights=weights))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(probabilities) - np.log1p(-probabilities)


def _logits(raw_scores: ArrayLike) -> np.ndarray:
    return _ease(_log_odds(checked_probabilities(raw_scores)), INPUT_LIMIT)


def _ease(values: np.ndarray, limit: float) -> np.ndarray:
    """The identity within ±limit, then rising strictly to ±(limit + 1), where a clip would make ties."""
    excess = np.maximum(np.abs(values) - limit, 0)
    return np.clip(values, -limit, limit) + np.copysign(1 - 1 / (1 + excess), values)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(values, -700)))


def _logistic_fit(design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Newton's method on `design` [2, rows], whose first row is ones."""
    weights = np.array([_log_odds(targets.mean()), 0.0])
    fitted = _sigmoid(weights @ design)
    for _ in range(100):
        gradient = design @ (fitted - targets)
        hessian = (design * (fitted * (1 - fitted))) @ design.T
        step = np.linalg.solve(hessian + 1e-12 * np.eye(2), gradient)
        if gradient @ step < 1e-13 * len(targets):
            break
        # Far from the optimum the curvature misleads, and a full step overshoots.
        loss = _loss(weights @ design, targets) if np.abs(step).max() > 0.01 else None
        while loss is not None and _loss((weights - step) @ design, targets) > loss:
            step /= 2
        weights = weights - step
        fitted = _sigmoid(weights @ design)
    return weights


def _loss(logits: np.ndarray, targets: np.ndarray) -> float:
    return float((np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))).sum() - logits @ targets)
