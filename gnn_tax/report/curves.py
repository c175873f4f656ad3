"""Curves on fixed grids, so that seeds can be averaged and a figure stays small at any number of rows."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.evaluation.ranking import Ranking
from gnn_tax.ops.sparse import ratio

# Both grids are finest at the top of the ranking, where the curves turn.
FALSE_ALARM_RATES = np.linspace(0, 1, 301) ** 2
RECALLS = np.linspace(0, 1, 301)[1:] ** 1.5


@dataclass(frozen=True)
class Curves:
    """One run's ROC, precision-recall and calibration curves.

    Args:
        recall: At each of `FALSE_ALARM_RATES`.
        precision: At each of `RECALLS`.
        bins: The rows, the sum of scores and the positives in each calibration bin, `[3, num_bins]`.
    """

    recall: np.ndarray
    precision: np.ndarray
    bins: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, raw_scores: np.ndarray, scores: np.ndarray) -> "Curves":
        """Compute the curves. The first two are NaN unless both classes are present.

        Args:
            labels: 0 or 1, `[num_samples]`.
            raw_scores: What the samples are ranked by, `[num_samples]`.
            scores: The calibrated probabilities, `[num_samples]`.
        """
        ranking = Ranking.of(labels, raw_scores)
        bins = _calibration_bins(labels, scores)
        if not len(ranking.positives) or not ranking.negatives:
            return cls(FALSE_ALARM_RATES * np.nan, RECALLS * np.nan, bins)
        found = np.cumsum(ranking.positives)
        # A level is a straight line from just above it to just below it: a diagonal if it ties the classes.
        alarms = np.column_stack([ranking.negatives_above, ranking.negatives_through]).ravel()
        hits = np.column_stack([found - ranking.positives, found]).ravel()
        recall = np.interp(FALSE_ALARM_RATES * ranking.negatives, alarms, hits) / found[-1]
        # Steps, not lines: the area under them is the average precision.
        precision = (found / (found + ranking.negatives_through))[np.searchsorted(found, RECALLS * found[-1])]
        return cls(recall, precision, bins)


def calibration_curve(seeds: list[Curves]) -> tuple[np.ndarray, np.ndarray]:
    """The mean score and the share of positives in each bin that is not empty, pooled over `seeds`."""
    rows, scores, positives = np.sum([one.bins for one in seeds], axis=0)
    return ratio(scores, rows)[rows > 0], ratio(positives, rows)[rows > 0]


def _calibration_bins(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each bin expects the same number of positives. Bins of equal rows would hide all the risk in the last."""
    count = int(np.clip(labels.sum() // 20, 3, 12))
    ordered = np.sort(scores)
    expected = np.cumsum(ordered)
    edges = ordered[np.searchsorted(expected, expected[-1] * np.arange(1, count) / count)]
    bins = np.searchsorted(edges, scores)
    return np.array([np.bincount(bins, weights, count) for weights in (None, scores, labels)])
