"""A ranking reduced to what its metrics depend on: where the positives stand among the negatives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gnn_tax.errors import UserError
from gnn_tax.ops.sparse import ratio


def check_scores(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return `labels` as booleans and `scores` as float64, both `[num_rows]`, or raise a `UserError`."""
    labels, scores = np.asarray(labels), np.asarray(scores, dtype=np.float64)
    if labels.ndim != 1 or labels.shape != scores.shape:
        raise UserError(f"Expected one score per label, got shapes {scores.shape} and {labels.shape}.")
    if not len(labels):
        raise UserError("There are no rows to evaluate.")
    positive = labels == 1
    if not (positive | (labels == 0)).all():
        raise UserError("Labels must be 0 or 1.")
    if not np.isfinite(scores).all():
        raise UserError("Some scores are NaN or infinite. If training diverged, lower the learning rate.")
    return positive, scores


def check_probabilities(scores: ArrayLike) -> np.ndarray:
    """Return `scores` as float64, or raise a `UserError` if any lies outside [0, 1]."""
    scores = np.asarray(scores, dtype=np.float64)
    if not ((scores >= 0) & (scores <= 1)).all():
        raise UserError("A model's scores must be probabilities, from 0 to 1, with no NaN.")
    return scores


@dataclass(frozen=True)
class Ranking:
    """Counts at each level, a distinct score that a positive holds, best first.

    Leading axes hold resamples, and each metric then has one value for each. A metric that needs a class which is
    absent is NaN.

    Args:
        positives: The positives at each level, `[..., num_levels]`.
        negatives_above: The negatives that score higher, `[..., num_levels]`.
        negatives_through: The negatives that score higher or the same, `[..., num_levels]`.
        negatives: The number of negatives in all, `[...]`.
    """

    positives: np.ndarray
    negatives_above: np.ndarray
    negatives_through: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike) -> "Ranking":
        """Rank binary `labels` by `scores`, both `[num_rows]`."""
        positive, values = check_scores(labels, scores)
        # Sorting values is several times faster than the argsort that scoring row by row needs.
        return cls.of_sorted(values[positive], np.sort(values[~positive]))

    @classmethod
    def of_sorted(cls, positives: np.ndarray, negatives: np.ndarray) -> "Ranking":
        """Rank the scores of `positives` among those of `negatives`, which must be in rising order."""
        levels, counts = np.unique(positives, return_counts=True)
        above = len(negatives) - np.searchsorted(negatives, levels, side="right")
        through = len(negatives) - np.searchsorted(negatives, levels, side="left")
        return cls(counts[::-1], above[::-1], through[::-1], np.asarray(len(negatives)))

    def coarsen(self, levels: int) -> "Ranking":
        """Tie neighbouring levels until at most `levels` are left, each with about equally many positives."""
        if len(self.positives) <= levels:
            return self
        found = np.cumsum(self.positives)
        last = np.unique(np.searchsorted(found, np.linspace(0, found[-1], levels + 1)[1:]))
        first = np.append(0, last[:-1] + 1)
        positives = np.diff(found[last], prepend=0)
        return Ranking(positives, self.negatives_above[first], self.negatives_through[last], self.negatives)

    def pr_auc(self) -> np.ndarray:
        """Average precision: the mean, over the positives, of the precision at their level."""
        found = np.cumsum(self.positives, axis=-1, dtype=np.float64)
        precision = found / np.maximum(found + self.negatives_through, 1)
        return ratio(np.vecdot(precision, self.positives), self.positives.sum(-1))

    def roc_auc(self) -> np.ndarray:
        """The share of positive-negative pairs that are in the right order, a tie counting half."""
        beaten_by = (self.negatives_above + self.negatives_through) / 2
        pairs = self.positives.sum(-1, dtype=np.float64) * self.negatives
        return 1 - ratio(np.vecdot(beaten_by, self.positives), pairs)

    def top(self, percent: float) -> tuple[np.ndarray, np.ndarray]:
        """Precision and recall in the best `percent` of rows, rounded up to a whole row.

        Rows tied at the cut count by their share, which is the mean over all ways to break the tie.
        """
        total = self.positives.sum(-1, dtype=np.float64)
        places = np.ceil((total + self.negatives) * percent / 100)
        ahead = np.cumsum(self.positives, axis=-1, dtype=np.float64) - self.positives + self.negatives_above
        tied = self.positives + self.negatives_through - self.negatives_above
        inside = np.clip((places[..., None] - ahead) / np.maximum(tied, 1), 0, 1)
        found = np.vecdot(inside, self.positives)
        return ratio(found, places), ratio(found, total)
