"""Platt scaling: a model's own probabilities, often distorted by class weights, become real ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from gnn_tax.evaluation.ranking import check_probabilities, check_scores

# Scores that rank no better than chance get this slope: nearly the base rate, in their own order.
MIN_SLOPE = 1e-3
# Logits are soft-clipped past these sizes. Going in, so that a forest's exact 0 cannot dominate the fit;
# coming out, so that distinct scores do not all round to 1.
INPUT_LIMIT = 9.0
OUTPUT_LIMIT = 16.0


@dataclass(frozen=True)
class Platt:
    r"""Platt scaling: a map from raw scores to calibrated probabilities that increases over all of [0, 1].

    .. math:: p = \sigma\left(a \operatorname{logit}(s) + b\right)

    Call it on raw scores :math:`s`. Extreme logits are soft-clipped, so that distinct scores stay distinct.

    Args:
        slope: The slope :math:`a`, which is positive.
        intercept: The intercept :math:`b`.
    """

    slope: float
    intercept: float

    @classmethod
    def fit(cls, labels: ArrayLike, raw_scores: ArrayLike) -> "Platt":
        r"""Minimise the log loss against Platt's smoothed targets.

        .. math:: t_+ = \frac{N_+ + 1}{N_+ + 2}, \qquad t_- = \frac{1}{N_- + 2}

        These keep the fit finite when the classes are separable or one is absent. Scores that rank no better than
        chance are mapped to nearly the base rate, in their own order.

        Args:
            labels: 0 or 1, `[num_rows]`, with :math:`N_+` positives and :math:`N_-` negatives.
            raw_scores: The model's own probabilities, `[num_rows]`.
        """
        # scikit-learn's LogisticRegression takes a second longer to import, and smoothed targets only as doubled rows.
        from scipy.optimize import minimize

        positive, raw = check_scores(labels, raw_scores)
        logits = _logits(raw)
        count = positive.sum()
        targets = np.where(positive, (count + 1) / (count + 2), 1 / (len(raw) - count + 2))
        centre, spread, base_logit = logits.mean(), logits.std(), logit(targets.mean())
        if spread > 1e-9:
            data = (logits - centre) / spread, targets
            weight, level = minimize(_log_loss, [0, base_logit], data, "L-BFGS-B", jac=True, tol=1e-12).x
            slope = weight / spread
            if slope > MIN_SLOPE:
                return cls(float(slope), float(level - slope * centre))
        return cls(MIN_SLOPE, float(base_logit - MIN_SLOPE * centre))

    def __call__(self, raw_scores: ArrayLike) -> np.ndarray:
        return expit(_soft_clip(self.slope * _logits(raw_scores) + self.intercept, OUTPUT_LIMIT))


def calibrated_log_loss(labels: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None) -> float:
    r"""The log loss at the best intercept, which a drift of the base rate does not move.

    .. math:: \min_b \; \operatorname{mean}_i \left[ \log(1 + e^{z_i + b}) - y_i (z_i + b) \right]

    Args:
        labels: The labels :math:`y`, `[num_rows]`.
        logits: The logits :math:`z`, `[num_rows]`.
        weights: Each row's weight in the mean.
    """
    for _ in range(100):
        chance = expit(logits)
        curvature = np.average(chance * (1 - chance), weights=weights)
        step = np.average(labels - chance, weights=weights) / (curvature + 1e-12)
        logits = logits + np.clip(step, -1, 1)
        if abs(step) < 0.01:  # Newton's next step would be about its square
            break
    return float(np.average(np.logaddexp(0, logits) - labels * logits, weights=weights))


def _logits(raw_scores: ArrayLike) -> np.ndarray:
    return _soft_clip(logit(check_probabilities(raw_scores)), INPUT_LIMIT)


def _soft_clip(values: np.ndarray, limit: float) -> np.ndarray:
    """The identity within ±limit, then rising strictly to ±(limit + 1), where a clip would make ties."""
    excess = np.maximum(np.abs(values) - limit, 0)
    return np.clip(values, -limit, limit) + np.copysign(1 - 1 / (1 + excess), values)


def _log_loss(line: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed log loss of `line`, a slope and an intercept, and its gradient."""
    logits = line[0] * inputs + line[1]
    errors = expit(logits) - targets
    # np.logaddexp gives the same, several times slower.
    softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
    return (softplus - logits * targets).sum(), np.array([errors @ inputs, errors.sum()])
