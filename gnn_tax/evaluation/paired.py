"""The paired bootstrap: two models, over their seeds, scored on the same resamples of enterprises.

Enterprises are taken to be independent. Those behind one hub are not, so intervals can be too narrow.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import ranking_metric
from gnn_tax.evaluation.ranking import Ranking, checked

# More enterprises than this are dealt at random into this many bundles, which are resampled whole. That
# keeps the weights in the processor's cache, and moves an interval's width by about 1%.
MAX_BUNDLES = 8192
# With more distinct scores among the positives than this, resamples treat close ones as tied. The estimate
# stays exact: only its movement from one resample to the next is measured on the coarser ranking.
MAX_LEVELS = 1024
BATCH = 64
# Weights are summed as int16, this many at a time: safe until one bundle is drawn 32 times in a resample.
STRETCH = 1024


@dataclass(frozen=True)
class Difference:
    """A model's mean over seeds minus the reference's.

    `low` and `high` hold for these fitted models. The wider `seeds_low` and `seeds_high` also allow for the
    luck of the seeds, and are NaN if a side has only one.
    """

    estimate: float
    low: float
    high: float
    seeds_low: float
    seeds_high: float


class Bootstrap:
    """Resamples of the enterprises behind some rows. All rows of an enterprise are drawn together."""

    def __init__(self, enterprises: ArrayLike, resamples: int = 1000, seed: int = 0) -> None:
        if resamples < 100:
            raise UserError(f"An interval needs at least 100 resamples, got {resamples}.")
        rng = np.random.default_rng(seed)
        codes, distinct = pd.factorize(pd.Series(enterprises), use_na_sentinel=False)
        count = min(len(distinct), MAX_BUNDLES)
        self._bundles = (rng.permutation(len(distinct)) % count).astype(np.int32)[codes]
        drawn = [np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)]
        weights = np.array([np.ones(count), *drawn], dtype=np.int16)
        self._batches = [weights[start : start + BATCH].T.copy() for start in range(0, len(weights), BATCH)]

    def draws(
        self, labels: ArrayLike, scores: ArrayLike, metrics: Sequence[str], slices: Sequence[np.ndarray] = ()
    ) -> np.ndarray:
        """[1 + slices, metrics, 1 + resamples]. All rows come before the masks in `slices`, and the data as it
        is before its resamples."""
        positive, values = checked(labels, scores)
        if len(values) != len(self._bundles):
            raise UserError(f"Expected one enterprise per score, got {len(self._bundles)} for {len(values)}.")
        order = np.argsort(-values)
        ranked = positive[order], values[order], self._bundles[order]
        found = [self._ranked_draws(metrics, *ranked)]
        for mask in slices:
            kept = np.flatnonzero(mask[order])
            found.append(self._ranked_draws(metrics, *(column[kept] for column in ranked)))
        return np.array(found)

    def _ranked_draws(
        self, metrics: Sequence[str], is_positive: np.ndarray, values: np.ndarray, bundles: np.ndarray
    ) -> np.ndarray:
        exact = Ranking.of_sorted(values[is_positive], values[~is_positive][::-1])
        plain = exact.coarsened(MAX_LEVELS)
        positives = _RunningTotal(bundles[is_positive], np.cumsum(plain.positives))
        negatives = _RunningTotal(bundles[~is_positive], plain.negatives_above, plain.negatives_through)
        found = []
        for weights in self._batches:
            (through, _), others = positives(weights), negatives(weights)
            ranking = Ranking(np.diff(through, prepend=0), *others)
            found.append([ranking_metric(ranking, name) for name in metrics])
        draws = np.concatenate(found, axis=1)
        return draws - draws[:, :1] + np.array([[ranking_metric(exact, name)] for name in metrics])


class _RunningTotal:
    """The weight of the first n rows of a list, for each n in each of `stops`, and then that of all rows."""

    def __init__(self, bundles: np.ndarray, *stops: np.ndarray) -> None:
        cuts = np.unique(np.concatenate([*stops, np.arange(0, len(bundles), STRETCH), [len(bundles)]]))
        self._places = [*(np.searchsorted(cuts, stop) for stop in stops), np.array(len(cuts) - 1)]
        self._parts = (np.ones(len(bundles), np.int16), bundles, np.append(0, cuts).astype(np.int32))

    def __call__(self, weights: np.ndarray) -> list[np.ndarray]:
        """`weights` is [bundles, resamples]; each result is [resamples, stops]."""
        between_cuts = sparse.csr_array(self._parts, shape=(len(self._parts[2]) - 1, len(weights))) @ weights
        totals = np.cumsum(between_cuts.T.astype(np.int32, order="C"), axis=1, dtype=np.int32)
        return [totals.take(places, axis=1) for places in self._places]


def difference(draws: np.ndarray, reference: np.ndarray, confidence: float = 0.95) -> Difference:
    """The percentile interval from two models' draws of a metric, each [seeds, 1 + resamples]."""
    if not 0 < confidence < 1:
        raise UserError(f"confidence must lie between 0 and 1, such as 0.95, got {confidence}.")
    gaps = draws.mean(axis=0) - reference.mean(axis=0)
    rng = np.random.default_rng(0)
    with_seeds = gaps[1:] + _seed_luck(draws, rng) - _seed_luck(reference, rng)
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
    """Compare two models on the same rows. Each gives one array of scores per seed."""
    bootstrap = Bootstrap(enterprises, resamples, seed)
    ours, theirs = (
        np.concatenate([bootstrap.draws(labels, one, [metric])[0] for one in side])
        for side in (scores, reference_scores)
    )
    return difference(ours, theirs, confidence)


def _seed_luck(draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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
