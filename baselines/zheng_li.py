"""Zheng and Li's LightGBM on F1, F2 and F3, and their search for the weight of a positive."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd

from gnn_tax.baselines.boosting import BoostedTrees, grow, parameters, start, validation_scores
from gnn_tax.baselines.resampling import RESAMPLERS, resample
from gnn_tax.console import track
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.flat import require_choice, require_counts, require_positive
from gnn_tax.samples.rows import Samples
from gnn_tax.training.context import Context


@dataclass
class PaperTrees(BoostedTrees):
    """LightGBM's own defaults, with native categories."""

    trees: int = 100
    learning_rate: float = 0.1
    num_leaves: int = 31
    min_data_in_leaf: int = 20
    feature_fraction: float = 1.0
    lambda_l2: float = 0.0
    goss: bool = False

    def __post_init__(self) -> None:
        require_counts(self, "trees")
        require_choice(self, "goss", True, False)

    def _parameters(self, seed: int, **weighting: Any) -> dict[str, Any]:
        names = ("learning_rate", "num_leaves", "min_data_in_leaf", "feature_fraction", "lambda_l2")
        settings = {name: getattr(self, name) for name in names}
        return parameters(seed, data_sample_strategy="goss" if self.goss else "bagging", **settings, **weighting)

    def _training_matrix(self, inputs: Inputs, train: Samples) -> np.ndarray:
        frame = self.frame(inputs, train.rows)
        self.codebook = OrdinalEncoder.fit(frame)
        return self.codebook.matrix(frame)

    def _datasets(
        self, matrix: np.ndarray, labels: np.ndarray, inputs: Inputs, validation: Samples, seed: int
    ) -> tuple[lgb.Dataset, lgb.Dataset]:
        params = self._parameters(seed)  # a Booster, unlike lgb.train, does not hand its own to the binning
        data = lgb.Dataset(matrix, labels, categorical_feature=self.codebook.categorical, params=params)
        held_out = self.codebook.matrix(self.frame(inputs, validation.rows))
        return data, data.create_valid(held_out, validation.label, params=params)


@dataclass
class LightGBM(PaperTrees):
    is_unbalance: bool = True
    resampler: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "resampler", None, *RESAMPLERS)

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        matrix, labels = self._training_matrix(inputs, train), train.label
        if self.resampler:
            matrix, labels = resample(self.resampler, matrix, labels, self.codebook.categorical, context.seed)
            context.facts |= {"resampled_rows": len(labels), "resampled_positives": int(labels.sum())}
        params = self._parameters(context.seed, is_unbalance=self.is_unbalance)
        booster = start(params, *self._datasets(matrix, labels, inputs, validation, context.seed))
        self.booster = grow(booster, self.trees, validation.label, context.log)


@dataclass
class WeightedLightGBM(PaperTrees):
    """The first stage reaches `reach` times the training rows' ratio of negatives to positives."""

    reach: float = 4.0
    stages: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "reach")
        require_choice(self, "stages", 1, 2, 3)

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        datasets = self._datasets(self._training_matrix(inputs, train), train.label, inputs, validation, context.seed)

        def fresh(weight: float) -> lgb.Booster:
            return start(self._parameters(context.seed, scale_pos_weight=weight), *datasets)

        def quality(weight: float) -> float:
            booster = fresh(weight)
            for _ in range(self.trees):
                booster.update()
            return pr_auc(validation.label, validation_scores(booster))

        ratio = (train.label == 0).sum() / train.label.sum()
        weight, self.curve = search_weight(quality, max(2, math.ceil(self.reach * ratio)), self.stages)
        context.facts["scale_pos_weight"] = weight
        self.booster = grow(fresh(weight), self.trees, validation.label, context.log)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.curve.to_csv(folder / "weight_search.csv", index=False)

    def load(self, folder: Path, device: str) -> None:
        super().load(folder, device)
        self.curve = pd.read_csv(folder / "weight_search.csv")


def search_weight(quality: Callable[[float], float], largest: int, stages: int = 3) -> tuple[float, pd.DataFrame]:
    """The best weight, the smaller of equals, and every stage's `weight` and `pr_auc`.

    The first stage tries 1 to `largest`. Each later one takes steps a tenth as long, from 9 below the best to 10 above.
    """
    tried: dict[float, float] = {}
    curve, weights = [], [float(weight) for weight in range(1, largest + 1)]
    for stage in range(1, stages + 1):
        for weight in track(weights, f"Weight search, stage {stage} of {stages}"):
            if weight not in tried:
                tried[weight] = quality(weight)
            curve.append((stage, weight, tried[weight]))
        best = max(sorted(tried), key=tried.__getitem__)
        weights = [round(best + step / 10**stage, stage) for step in range(-9, 11)]
    return best, pd.DataFrame(curve, columns=["stage", "weight", "pr_auc"])
