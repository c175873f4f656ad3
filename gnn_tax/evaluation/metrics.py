"""The metrics of one set of scores. A positive is an enterprise that falls into arrears."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gnn_tax.errors import UserError
from gnn_tax.evaluation.ranking import Ranking, check_probabilities, check_scores
from gnn_tax.ops.sparse import ratio
from gnn_tax.settings import Rate, validate

RANKING_METRICS: dict[str, Callable[[Ranking], np.ndarray]] = {
    "pr_auc": Ranking.pr_auc,
    "roc_auc": Ranking.roc_auc,
    "precision_top_1": lambda ranking: ranking.top(1)[0],
    "recall_top_1": lambda ranking: ranking.top(1)[1],
    "precision_top_5": lambda ranking: ranking.top(5)[0],
    "recall_top_5": lambda ranking: ranking.top(5)[1],
}
RankingMetric: TypeAlias = Literal[*RANKING_METRICS]  # type: ignore[valid-type]
# Zheng and Li's words for a ROC-AUC, each with its lower bound.
AUC_GRADES = ((0.9, "outstanding"), (0.8, "excellent"), (0.7, "acceptable"), (0.0, "poor"))


def pr_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    r"""Average precision, as scikit-learn defines it. It is NaN without a positive.

    .. math:: \operatorname{AP} = \sum_k (R_k - R_{k-1}) \, P_k

    :math:`P_k` and :math:`R_k` are the precision and recall down to the :math:`k`-th highest distinct score.

    Args:
        labels: 0 or 1, `[num_rows]`.
        scores: Finite numbers that are higher for riskier rows, `[num_rows]`.
    """
    return float(Ranking.of(labels, scores).pr_auc())


def roc_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    r"""The area under the ROC curve. It is NaN unless both classes are present.

    .. math:: \operatorname{AUC} = \Pr(s_+ > s_-) + \tfrac{1}{2} \Pr(s_+ = s_-)

    :math:`s_+` and :math:`s_-` are the scores of a random positive and a random negative.

    Args:
        labels: 0 or 1, `[num_rows]`.
        scores: Finite numbers that are higher for riskier rows, `[num_rows]`.
    """
    return float(Ranking.of(labels, scores).roc_auc())


def auc_grade(auc: float) -> str:
    """Zheng and Li's word for `auc`: poor below 0.7, acceptable below 0.8, excellent below 0.9, else outstanding."""
    return next((grade for bound, grade in AUC_GRADES if auc >= bound), "undefined")


def false_alarm_threshold(labels: ArrayLike, raw_scores: ArrayLike, rate: float) -> float:
    """The lowest threshold that keeps false alarms within a rate. Only scores above it are alarms.

    Args:
        labels: 0 or 1, `[num_rows]`, with at least one 0.
        raw_scores: The model's own scores, `[num_rows]`.
        rate: The largest share of the negatives that may exceed the threshold, at least 0 and below 1.
    """
    rate = validate("false_alarm_rate", rate, Rate)
    positive, scores = check_scores(labels, raw_scores)
    negatives = scores[~positive]
    if not len(negatives):
        raise UserError("A false-alarm threshold needs validation rows with label 0, and there are none.")
    # Rounding first keeps 0.29 × 100 from allowing only 28 alarms.
    allowed = math.floor(round(rate * len(negatives), 6))
    place = max(len(negatives) - 1 - allowed, 0)
    return float(np.partition(negatives, place)[place])


def evaluate(labels: ArrayLike, raw_scores: ArrayLike, scores: ArrayLike, threshold: float) -> dict[str, float]:
    r"""Compute every metric, under the same keys for any input. One that is undefined is NaN.

    .. math::

        \text{brier} = \operatorname{mean}_i (p_i - y_i)^2, \qquad
        \text{log loss} = -\operatorname{mean}_i \left[ y_i \log p_i + (1 - y_i) \log(1 - p_i) \right]

    Args:
        labels: The labels :math:`y`, 0 or 1, `[num_rows]`.
        raw_scores: The model's own probabilities, which give the rankings and the alarms, `[num_rows]`.
        scores: The calibrated probabilities :math:`p`, `[num_rows]`.
        threshold: The raw score above which `recall_at_threshold` and `false_alarm_rate` count an alarm.

    Returns:
        Those four, the `threshold`, the numbers of `rows` and `positives`, and:

        - `pr_auc` and `roc_auc`, and `chance`, the share of positives.
        - `precision_top_1`, `recall_top_1`, `precision_top_5` and `recall_top_5`, in the top 1% or 5% of all rows,
          rounded up. Rows tied at the cut count by their share.
        - Lee and Kim's `accuracy`, `accuracy_positive` and `accuracy_negative`, with an alarm above a raw score of
          0.5, and the four counts of that confusion matrix, such as `true_positives`.
        - `accuracy_majority`, which always naming the larger class would score.
    """
    positive, raw = check_scores(labels, raw_scores)
    _, calibrated = check_scores(labels, check_probabilities(scores))
    ranking = Ranking.of(positive, raw)
    likelihood = np.where(positive, calibrated, 1 - calibrated)
    alarm = raw > 0.5
    return {
        **{name: float(metric(ranking)) for name, metric in RANKING_METRICS.items()},
        "chance": float(positive.mean()),
        "brier": float(np.mean((1 - likelihood) ** 2)),
        "log_loss": float(-np.log(np.maximum(likelihood, np.finfo(np.float64).eps)).mean()),
        "accuracy": float(np.mean(alarm == positive)),
        "accuracy_positive": _share(alarm, positive),
        "accuracy_negative": _share(~alarm, ~positive),
        "accuracy_majority": float(max(positive.mean(), 1 - positive.mean())),
        "true_positives": int(np.count_nonzero(alarm & positive)),
        "false_positives": int(np.count_nonzero(alarm & ~positive)),
        "false_negatives": int(np.count_nonzero(~alarm & positive)),
        "true_negatives": int(np.count_nonzero(~alarm & ~positive)),
        "threshold": float(threshold),
        "recall_at_threshold": _share(raw > threshold, positive),
        "false_alarm_rate": _share(raw > threshold, ~positive),
        "rows": len(positive),
        "positives": int(positive.sum()),
    }


def _share(chosen: np.ndarray, among: np.ndarray) -> float:
    return float(ratio(np.count_nonzero(chosen & among), np.count_nonzero(among)))
