"""The paired bootstrap: two models, over their seeds, scored on the same resamples of enterprises.

Enterprises are taken to be independent. Those behind one hub are not, so intervals can be too narrow.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import sparse

from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import RANKING_METRICS, RankingMetric
from gnn_tax.evaluation.ranking import Ranking, check_scores
from gnn_tax.settings import validate

Resamples = Annotated[int, Field(ge=100)]
Confidence = Annotated[float, Field(gt=0, lt=1)]

# More enterprises than this are dealt at random into this many clusters, which are resampled whole. That
# keeps the weights in the processor's cache, and moves an interval's width by about 1%.
MAX_CLUSTERS = 8192
# With more distinct scores among the positives than this, resamples treat close ones as tied. The estimate
# stays exact: only its movement from one resample to the next is measured on the coarser ranking.
MAX_LEVELS = 1024
BATCH = 64
# Weights are summed as int16, this many at a time: safe until one cluster is drawn 32 times in a resample.
SUM_LENGTH = 1024


@dataclass(frozen=True)
class Difference:
    """A model's mean over seeds minus the reference's.

    Args:
        estimate: The difference on the data as it is.
        low: The lower end of the interval for these fitted models. It is NaN if over 1% of the resamples lack a class.
        high: Its upper end.
        seeds_low: The lower end of a wider interval that also allows for seed variance. It is NaN if a side has only
            one seed.
        seeds_high: Its upper end.
    """

    estimate: float
    low: float
    high: float
    seeds_low: float
    seeds_high: float


class Bootstrap:
    """Resamples of the enterprises behind some rows. All rows of an enterprise are drawn together.

    Args:
        enterprises: The id of each row's enterprise, `[num_rows]`.
        resamples: How many times the enterprises are drawn with replacement.
        seed: Fixes the resamples.
    """

    def __init__(self, enterprises: ArrayLike, resamples: int = 1000, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        codes, distinct = pd.factorize(pd.Series(enterprises), use_na_sentinel=False)
        count = min(len(distinct), MAX_CLUSTERS)
        self._clusters = (rng.permutation(len(distinct)) % count).astype(np.int32)[codes]
        drawn = [np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)]
        weights = np.array([np.ones(count), *drawn], dtype=np.int16)
        self._batches = [weights[start : start + BATCH].T.copy() for start in range(0, len(weights), BATCH)]

    def draws(
        self, labels: ArrayLike, scores: ArrayLike, metrics: Sequence[str], slices: Sequence[np.ndarray] = ()
    ) -> np.ndarray:
        """Measure one model's scores on every resample.

        Args:
            labels: 0 or 1, `[num_rows]`.
            scores: Higher for riskier rows, `[num_rows]`.
            metrics: Keys of `RANKING_METRICS`.
            slices: Masks, each `[num_rows]`, of rows that are also ranked on their own.

        Returns:
            `[1 + num_slices, num_metrics, 1 + resamples]`. All rows come before the slices, and the data as it is
            before its resamples.
        """
        positive, values = check_scores(labels, scores)
        if len(values) != len(self._clusters):
            raise UserError(f"Expected one enterprise per score, got {len(self._clusters)} for {len(values)}.")
        order = np.argsort(-values)
        ranked = positive[order], values[order], self._clusters[order]
        found = [self._ranked_draws(metrics, *ranked)]
        for mask in slices:
            kept = np.flatnonzero(mask[order])
            found.append(self._ranked_draws(metrics, *(column[kept] for column in ranked)))
        return np.array(found)

    def _ranked_draws(
        self, metrics: Sequence[str], is_positive: np.ndarray, values: np.ndarray, clusters: np.ndarray
    ) -> np.ndarray:
        exact = Ranking.of_sorted(values[is_positive], values[~is_positive][::-1])
        coarse = exact.coarsen(MAX_LEVELS)
        positives = _RunningTotal(clusters[is_positive], np.cumsum(coarse.positives))
        negatives = _RunningTotal(clusters[~is_positive], coarse.negatives_above, coarse.negatives_through)
        found = []
        for weights in self._batches:
            (through, _), others = positives(weights), negatives(weights)
            ranking = Ranking(np.diff(through, prepend=0), *others)
            found.append([RANKING_METRICS[name](ranking) for name in metrics])
        draws = np.concatenate(found, axis=1)
        return draws - draws[:, :1] + np.array([[RANKING_METRICS[name](exact)] for name in metrics])


class _RunningTotal:
    """The weight of the first n rows of a list, for each n in each of `stops`, and then that of all rows."""

    def __init__(self, clusters: np.ndarray, *stops: np.ndarray) -> None:
        cuts = np.unique(np.concatenate([*stops, np.arange(0, len(clusters), SUM_LENGTH), [len(clusters)]]))
        self._places = [*(np.searchsorted(cuts, stop) for stop in stops), np.array(len(cuts) - 1)]
        self._parts = (np.ones(len(clusters), np.int16), clusters, np.append(0, cuts).astype(np.int32))

    def __call__(self, weights: np.ndarray) -> list[np.ndarray]:
        """`weights` is `[num_clusters, resamples]`, and each result is `[resamples, num_stops]`."""
        between_cuts = sparse.csr_array(self._parts, shape=(len(self._parts[2]) - 1, len(weights))) @ weights
        totals = np.cumsum(between_cuts.T.astype(np.int32, order="C"), axis=1, dtype=np.int32)
        return [totals.take(places, axis=1) for places in self._places]


def difference(draws: np.ndarray, reference: np.ndarray, confidence: float = 0.95) -> Difference:
    """Compute the percentile intervals of a difference from two models' draws on the same resamples.

    Args:
        draws: One metric of a model, from `Bootstrap.draws`, `[num_seeds, 1 + resamples]`.
        reference: The same for the model that is subtracted, which may have another number of seeds.
        confidence: The level of the intervals.
    """
    gaps = draws.mean(axis=0) - reference.mean(axis=0)
    rng = np.random.default_rng(0)
    with_seeds = gaps[1:] + _seed_errors(draws, rng) - _seed_errors(reference, rng)
    return Difference(float(gaps[0]), *_interval(gaps[1:], confidence), *_interval(with_seeds, confidence))


def paired_difference(
    labels: ArrayLike,
    enterprises: ArrayLike,
    scores: Iterable[ArrayLike],
    reference_scores: Iterable[ArrayLike],
    metric: str = "pr_auc",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Difference:
    r"""Compare two models on the same rows, with a paired bootstrap over enterprises.

    .. math:: \Delta_b = \operatorname{mean}_s m_b(\text{scores}_s) - \operatorname{mean}_s m_b(\text{reference}_s)

    :math:`m_b` is the metric on resample :math:`b`, and the interval is the percentile interval of :math:`\Delta_b`.
    The interval with seeds first adds to each mean an error of :math:`t_{S-1} \, \hat\sigma / \sqrt{S}`, where
    :math:`\hat\sigma` is the metric's standard deviation over that model's :math:`S` seeds.

    Args:
        labels: 0 or 1, `[num_rows]`.
        enterprises: The id of each row's enterprise, `[num_rows]`. Rows with one id are drawn together.
        scores: A model's scores, one `[num_rows]` array for each seed.
        reference_scores: The same for the model that is subtracted.
        metric: `pr_auc`, `roc_auc`, `precision_top_1`, `recall_top_1`, `precision_top_5` or `recall_top_5`.
        resamples: How many times the enterprises are drawn, at least 100.
        confidence: The level of the intervals, between 0 and 1.
        seed: Fixes the resamples.
    """
    validate("metric", metric, RankingMetric)
    validate("confidence", confidence, Confidence)
    bootstrap = Bootstrap(enterprises, validate("resamples", resamples, Resamples), seed)
    ours, theirs = (
        np.concatenate([bootstrap.draws(labels, one, [metric])[0] for one in side])
        for side in (scores, reference_scores)
    )
    return difference(ours, theirs, confidence)


def _seed_errors(draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Errors of a mean over seeds, from Student's t: resampling so few would understate them."""
    seeds, resamples = len(draws), draws.shape[1] - 1
    if seeds < 2:
        return np.full(resamples, np.nan)
    return rng.standard_t(seeds - 1, resamples) * draws[:, 0].std(ddof=1) / np.sqrt(seeds)


def _interval(gaps: np.ndarray, confidence: float) -> tuple[float, float]:
    # A resample that lacks a class has no metric. Where that is common, the rest give no honest interval.
    defined = gaps[~np.isnan(gaps)]
    if len(defined) < 0.99 * len(gaps):
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
