"""Zheng and Li's LightGBM on F1, F2 and F3."""

from dataclasses import dataclass
from typing import Any

import lightgbm as lgb

from gnn_tax.baselines.boosting import BoostedTrees, grow, parameters, start
from gnn_tax.baselines.flat import Codebook, require_choice, require_counts
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Context
from gnn_tax.samples.rows import Samples


@dataclass
class LightGBM(BoostedTrees):
    """LightGBM's own defaults, with `is_unbalance` and native categories."""

    trees: int = 100
    learning_rate: float = 0.1
    num_leaves: int = 31
    min_data_in_leaf: int = 20
    feature_fraction: float = 1.0
    lambda_l2: float = 0.0
    goss: bool = False
    is_unbalance: bool = True

    def __post_init__(self) -> None:
        require_counts(self, "trees")
        require_choice(self, "goss", True, False)

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        params = self.parameters(context.seed)
        booster = start(params, *self._datasets(inputs, train, validation))
        self.booster = grow(booster, self.trees, validation.label, context.log)

    def parameters(self, seed: int) -> dict[str, Any]:
        names = ("learning_rate", "num_leaves", "min_data_in_leaf", "feature_fraction", "lambda_l2", "is_unbalance")
        settings = {name: getattr(self, name) for name in names}
        return parameters(seed, data_sample_strategy="goss" if self.goss else "bagging", **settings)

    def _datasets(self, inputs: Inputs, train: Samples, validation: Samples) -> tuple[lgb.Dataset, lgb.Dataset]:
        frame = self.frame(inputs, train.rows)
        self.codebook = Codebook.fit(frame)
        data = lgb.Dataset(self.codebook.matrix(frame), train.label, categorical_feature=self.codebook.categorical)
        return data, data.create_valid(self.codebook.matrix(self.frame(inputs, validation.rows)), validation.label)
