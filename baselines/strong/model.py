"""`lightgbm_strong`."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gnn_tax.baselines.boosting import parameters, read_booster, start
from gnn_tax.baselines.strong.design import Design, LinearStart
from gnn_tax.baselines.strong.features import StrongFeatures
from gnn_tax.baselines.strong.members import RECIPES, Recipe, grow_until_best, member_weights
from gnn_tax.baselines.strong.sampling import informative_rows
from gnn_tax.console import track
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.flat import FlatModel, require_counts, require_positive, with_columns
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.training.context import Context

_ROWS_SCORED = 50_000  # at a time


@dataclass
class StrongLightGBM(FlatModel):
    """A weighted mean of the logits of several boosters, each stopped early. docs/models.md explains the settings."""

    cpu_only = True

    members: int = 4
    learning_rate: float = 0.05
    num_leaves: int = 6
    min_data_in_leaf: int = 20
    feature_fraction: float = 0.3
    bagging_fraction: float = 0.7
    lambda_l2: float = 50.0
    linear_penalty: float = 3000.0
    max_trees: int = 5000
    patience: int = 100
    max_negatives: int | None = 200_000
    small_contact: int = 10
    attributes_per_tie: int = 16
    shared_categories: int = 4

    def __post_init__(self) -> None:
        require_counts(self, "members", "num_leaves", "max_trees", "patience", "small_contact", "attributes_per_tie")
        require_counts(self, *["max_negatives"] * (self.max_negatives is not None))
        require_counts(self, "shared_categories")
        require_positive(self, "linear_penalty")

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        return with_columns(self.features.frame(inputs, rows))

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        self.features = StrongFeatures.fit(
            inputs, train, self.small_contact, self.attributes_per_tie, self.shared_categories
        )
        self.prior = float(logit(train.label.mean()))
        weights = np.ones(len(train))
        if self.max_negatives is not None and (train.label == 0).sum() > self.max_negatives:
            train, weights = informative_rows(inputs, train, self.max_negatives, context.seed)
            context.facts["negatives_cap"] = self.max_negatives
        data, linear = self._training_data(inputs, train, weights, context.seed)
        held_out, held_out_linear = self._validation_data(inputs, validation, data)
        self.boosters, logits, step = [], [], 0
        for number, recipe in enumerate(track(self._recipes(), "Training")):
            for dataset, base in ((data, linear), (held_out, held_out_linear)):
                dataset.set_init_score(base if recipe.linear_start else np.full(len(base), self.prior))
            booster = start(self._parameters(recipe, context.seed * self.members + number), data, held_out)
            booster, best = grow_until_best(booster, validation.label, self.max_trees, self.patience, context, step)
            step = int(context.facts["steps"])
            self.boosters.append(booster)
            logits.append(best)
        self.weights = member_weights(validation.label, logits)
        context.facts["columns"] = len(self.design.codebook.columns)
        context.facts["trees"] = ", ".join(str(booster.num_trees()) for booster in self.boosters)
        context.facts["member_weights"] = ", ".join(f"{weight:.2f}" for weight in self.weights)

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        share, logits = self._linear_share(), []
        for matrix in self._matrices(frame):
            base = share * self.linear.logits(matrix) + (1 - share) * self.prior
            logits.append(base + self._trees(matrix, raw_score=True))
        return expit(np.concatenate(logits))

    def contributions(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """SHAP values in log-odds, per row and column, and the base value of each row that they add to."""
        share, matrix = self._linear_share(), self.design.matrix(frame)
        values = self._trees(matrix, pred_contrib=True)
        for number in range(matrix.shape[1]):
            values[:, number] += share * self.linear.term(matrix, number)
        base = values[:, -1] + share * self.linear.intercept + (1 - share) * self.prior
        return self.design.by_column(values[:, :-1]), base

    def save(self, folder: Path) -> None:
        parts = {name: asdict(getattr(self, name)) for name in ("features", "design", "linear")}
        (folder / "columns.json").write_text(json.dumps(parts | {"prior": self.prior, "weights": self.weights}))
        for number, booster in enumerate(self.boosters):
            (folder / f"trees{number}.txt").write_text(booster.model_to_string())

    def load(self, folder: Path, device: str) -> None:
        saved = json.loads((folder / "columns.json").read_text())
        self.features, self.design = StrongFeatures.restore(saved["features"]), Design.restore(saved["design"])
        self.linear, self.prior, self.weights = LinearStart(**saved["linear"]), saved["prior"], saved["weights"]
        self.boosters = [read_booster(folder / f"trees{n}.txt") for n in range(self.members)]

    def _training_data(
        self, inputs: Inputs, train: Samples, weights: np.ndarray, seed: int
    ) -> tuple[lgb.Dataset, np.ndarray]:
        """The binned rows and their linear logits. The columns themselves are let go on return."""
        self.design, matrix = Design.fit(self.frame(inputs, train.rows), train.label, weights, train.enterprise, seed)
        categorical = self.design.codebook.categorical
        self.linear = LinearStart.fit(matrix, train.label, weights, categorical, self.linear_penalty)
        binning = parameters(seed, max_bin=127, feature_pre_filter=False)
        data = lgb.Dataset(matrix, train.label, weight=weights, categorical_feature=categorical, params=binning)
        return data.construct(), self.linear.logits(matrix)

    def _validation_data(self, inputs: Inputs, rows: Samples, data: lgb.Dataset) -> tuple[lgb.Dataset, np.ndarray]:
        matrix = self.design.matrix(self.frame(inputs, rows.rows))
        return data.create_valid(matrix, rows.label, params=data.params).construct(), self.linear.logits(matrix)

    def _recipes(self) -> list[Recipe]:
        return [RECIPES[number % len(RECIPES)] for number in range(self.members)]

    def _parameters(self, recipe: Recipe, seed: int) -> dict[str, Any]:
        names = ("learning_rate", "min_data_in_leaf", "feature_fraction", "bagging_fraction", "lambda_l2")
        settings = {name: getattr(self, name) for name in names}
        shape = {"num_leaves": self.num_leaves * recipe.leaves, "extra_trees": recipe.random_thresholds}
        return parameters(seed, bagging_freq=1, cat_smooth=50, **shape, **settings)

    def _linear_share(self) -> float:
        return sum(weight * recipe.linear_start for weight, recipe in zip(self.weights, self._recipes(), strict=True))

    def _trees(self, matrix: np.ndarray, **output: Any) -> np.ndarray:
        rows = np.ascontiguousarray(matrix)  # trees read one row at a time
        return np.tensordot(self.weights, np.array([booster.predict(rows, **output) for booster in self.boosters]), 1)

    def _matrices(self, frame: pd.DataFrame) -> Iterator[np.ndarray]:
        for at in range(0, len(frame), _ROWS_SCORED):
            yield self.design.matrix(frame.iloc[at : at + _ROWS_SCORED])
