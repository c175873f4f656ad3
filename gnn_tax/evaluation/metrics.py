"""The metrics of one set of scores. A positive is an enterprise that falls into arrears."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gnn_tax.errors import UserError
from gnn_tax.evaluation.ranking import Ranking, checked, checked_probabilities, ratio

RANKING_METRICS: dict[str, Callable[[Ranking], np.ndarray]] = {
    "pr_auc": Ranking.pr_auc,
    "roc_auc": Ranking.roc_auc,
    "precision_top_1": lambda ranking: ranking.top(1)[0],
    "recall_top_1": lambda ranking: ranking.top(1)[1],
    "precision_top_5": lambda ranking: ranking.top(5)[0],
    "recall_top_5": lambda ranking: ranking.top(5)[1],
}
# Zheng and Li's words for a ROC-AUC, each with its lower bound.
AUC_GRADES = ((0.9, "outstanding"), (0.8, "excellent"), (0.7, "acceptable"), (0.0, "poor"))


def pr_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Average precision; NaN without a positive."""
    return float(Ranking.of(labels, scores).pr_auc())


def roc_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """NaN unless both classes are present."""
    return float(Ranking.of(labels, scores).roc_auc())


def auc_grade(auc: float) -> str:
    return next((grade for bound, grade in AUC_GRADES if auc >= bound), "undefined")


def false_alarm_threshold(labels: ArrayLike, raw_scores: ArrayLike, rate: float) -> float:
    """The lowest threshold that at most `rate` of the negatives exceed. Only scores above it are alarms."""
    if not 0 <= rate < 1:
        raise UserError(f"The false-alarm rate must be at least 0 and below 1, got {rate}.")
    positive, scores = checked(labels, raw_scores)
    negatives = scores[~positive]
    if not len(negatives):
        raise UserError("A false-alarm threshold needs validation rows with label 0, and there are none.")
    # Rounding first keeps 0.29 × 100 from allowing only 28 alarms.
    allowed = math.floor(round(rate * len(negatives), 6))
    place = max(len(negatives) - 1 - allowed, 0)
    return float(np.partition(negatives, place)[place])


def evaluate(labels: ArrayLike, raw_scores: ArrayLike, scores: ArrayLike, threshold: float) -> dict[str, float]:
    """Every metric, under the same keys for any input; one that is undefined is NaN.

    Rankings and decisions come from `raw_scores`; Brier score and log loss from the calibrated `scores`.
    """
    positive, raw = checked(labels, raw_scores)
    _, calibrated = checked(labels, checked_probabilities(scores))
    ranking = Ranking.of(positive, raw)
    return {
        **{name: float(metric(ranking)) for name, metric in RANKING_METRICS.items()},
        "chance": float(positive.mean()),
        **_probability_metrics(positive, calibrated),
        **_decision_metrics(positive, raw > 0.5),
        "threshold": float(threshold),
        "recall_at_threshold": _share(raw > threshold, positive),
        "false_alarm_rate": _share(raw > threshold, ~positive),
        "rows": len(positive),
        "positives": int(positive.sum()),
    }


def ranking_metric(ranking: Ranking, name: str) -> np.ndarray:
    if name not in RANKING_METRICS:
        raise UserError(f"{name!r} is not a ranking metric. Choose from {', '.join(RANKING_METRICS)}.")
    return RANKING_METRICS[name](ranking)


def _probability_metrics(positive: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    given_to_truth = np.where(positive, scores, 1 - scores)
    return {
        "brier": float(np.mean((1 - given_to_truth) ** 2)),
        "log_loss": float(-np.log(np.maximum(given_to_truth, np.finfo(np.float64).eps)).mean()),
    }


def _decision_metrics(positive: np.ndarray, alarm: np.ndarray) -> dict[str, float]:
    """Lee and Kim's accuracies, beside what always naming the larger class would score."""
    return {
        "accuracy": float(np.mean(alarm == positive)),
        "accuracy_positive": _share(alarm, positive),
        "accuracy_negative": _share(~alarm, ~positive),
        "accuracy_majority": float(max(positive.mean(), 1 - positive.mean())),
        "true_positives": int(np.count_nonzero(alarm & positive)),
        "false_positives": int(np.count_nonzero(alarm & ~positive)),
        "false_negatives": int(np.count_nonzero(~alarm & positive)),
        "true_negatives": int(np.count_nonzero(~alarm & ~positive)),
    }


def _share(chosen: np.ndarray, among: np.ndarray) -> float:
    return float(ratio(np.count_nonzero(chosen & among), np.count_nonzero(among)))
