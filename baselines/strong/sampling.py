"""Fewer training rows and columns at almost no loss, where there are very many."""

from typing import Any

import lightgbm as lgb
import numpy as np

from gnn_tax.baselines.boosting import parameters
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Samples

_PILOT_ROWS = 200_000


def importance_sample(inputs: Inputs, train: Samples, negatives: int, seed: int) -> tuple[Samples, np.ndarray]:
    """Keep all positives, and sample the negatives by their importance.

    A negative's gradient is in proportion to its predicted risk. So that is how often it is kept, by the risk that a
    small pilot model gives it.

    Args:
        inputs: The data, as the feature set shows it.
        train: The training samples.
        negatives: The expected number of negatives that are kept.
        seed: Seeds the pilot model and the sample.

    Returns:
        The samples that are kept, and the inverse of each one's chance, as the weight that keeps the loss unbiased.
    """
    random, negative = np.random.default_rng(seed), train.label == 0
    risk = _pilot_risk(inputs, train, random, seed)
    risk = risk + risk[negative].mean() / 3  # so that no weight is huge
    chance = np.zeros(len(train))
    for _ in range(10):  # what is lost by stopping at one is shared out again
        room = negative & (chance < 1)
        chance[room] += risk[room] * max(negatives - chance.sum(), 0) / risk[room].sum()
        chance = chance.clip(max=1)
    chance[~negative] = 1
    kept = random.random(len(train)) < chance
    return train[kept], 1 / chance[kept]


def screen_columns(
    matrix: np.ndarray, train: Samples, weights: np.ndarray, categorical: list[int], most: int, binning: dict[str, Any]
) -> list[int]:
    """The positions of the columns from which a pilot booster of deep trees gains most, ascending.

    Args:
        matrix: The training rows, `[num_rows, num_columns]`.
        train: Their samples.
        weights: Their sample weights, `[num_rows]`.
        categorical: The positions of the categorical columns.
        most: The number of columns to keep.
        binning: LightGBM's parameters for the bins, and its seed.
    """
    settings = binning | {"num_leaves": 31, "learning_rate": 0.15, "lambda_l2": 50, "cat_smooth": 50}
    settings |= {
        "feature_fraction": 0.5,
        "bagging_fraction": 0.5,
        "bagging_freq": 1,
        "bin_construct_sample_cnt": 50_000,
    }
    pilot = lgb.train(settings, lgb.Dataset(matrix, train.label, weight=weights, categorical_feature=categorical), 40)
    return sorted(np.argsort(-pilot.feature_importance("gain"), kind="stable")[:most].tolist())


def _pilot_risk(inputs: Inputs, train: Samples, random: np.random.Generator, seed: int) -> np.ndarray:
    frame = inputs.frame(train.rows).select_dtypes(exclude="category")
    if frame.columns.empty:
        return np.ones(len(train))
    matrix = OrdinalEncoder.fit(frame).matrix(frame)
    some = random.random(len(train)) < _PILOT_ROWS / len(train)
    settings = parameters(seed, num_leaves=8, learning_rate=0.2, lambda_l2=50)
    return np.asarray(lgb.train(settings, lgb.Dataset(matrix[some], train.label[some]), 40).predict(matrix))
