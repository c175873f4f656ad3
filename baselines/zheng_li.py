"""Zheng and Li's LightGBM on F1, F2 and F3, and their search for the weight of a positive."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import lightgbm as lgb
import numpy as np
import pandas as pd
from pydantic import Field

from gnn_tax.baselines.boosting import Leaves, boost, new_booster, parameters, read_booster, validation_scores
from gnn_tax.baselines.resampling import Resampler, resample
from gnn_tax.console import track
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Learned
from gnn_tax.models.flat import FlatModel
from gnn_tax.models.storage import read_state
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Samples
from gnn_tax.settings import Count, Fraction, NonNegative, Positive, Whole
from gnn_tax.training.context import Context

_CHECK_EVERY = 10  # trees


@dataclass
class PaperTrees(FlatModel):
    """What `LightGBM` and `WeightedLightGBM` share: one booster with native categories and no early stopping.

    The paper states none of these settings, so the defaults are LightGBM's own. They sample nothing: up to 200,000
    training rows every seed gives the same model, and a spread of zero says nothing of stability. Above that size the
    seed picks the rows from which LightGBM places its bins.

    Args:
        trees: The number of boosting rounds, 1 or more.
        learning_rate: The shrinkage of each tree, above 0.
        num_leaves: The most leaves of a tree, 2 or more.
        min_data_in_leaf: The fewest training rows in a leaf, 0 or more.
        feature_fraction: The share of the columns that each tree may split, above 0 and up to 1.
        lambda_l2: The L2 penalty on the leaves' values, 0 or more.
        goss: Whether to use gradient-based one-side sampling.
    """

    trees: Count = 100
    learning_rate: Positive = 0.1
    num_leaves: Leaves = 31
    min_data_in_leaf: Whole = 20
    feature_fraction: Fraction = 1.0
    lambda_l2: NonNegative = 0.0
    goss: bool = False

    cpu_only = True
    encoder = Learned[OrdinalEncoder]()
    booster = Learned[lgb.Booster]()

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster.predict(self.encoder.matrix(frame)))

    def contributions(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Exact SHAP values in log-odds.

        Args:
            frame: Rows as `frame` gives them.

        Returns:
            The values, `[num_samples, num_columns]`, and the base value that they add to, `[num_samples]`.
        """
        values = np.asarray(self.booster.predict(self.encoder.matrix(frame), pred_contrib=True))
        return pd.DataFrame(values[:, :-1], columns=self.encoder.columns), values[:, -1]

    def save(self, folder: Path) -> None:
        (folder / "trees.txt").write_text(self.booster.model_to_string())
        write_json(folder / "columns.json", self.encoder)

    def load(self, folder: Path, device: str) -> None:
        self.booster = read_booster(folder / "trees.txt")
        self.encoder = read_state(folder / "columns.json", OrdinalEncoder)

    def _parameters(self, seed: int, **weighting: Any) -> dict[str, Any]:
        names = ("learning_rate", "num_leaves", "min_data_in_leaf", "feature_fraction", "lambda_l2")
        settings = {name: getattr(self, name) for name in names}
        return parameters(seed, data_sample_strategy="goss" if self.goss else "bagging", **settings, **weighting)

    def _datasets(
        self, inputs: Inputs, train: Samples, validation: Samples, context: Context, resampler: Resampler | None = None
    ) -> tuple[lgb.Dataset, lgb.Dataset]:
        """Fit the encoder, and encode the training and the validation rows."""
        frame = self.frame(inputs, train.rows)
        self.encoder = OrdinalEncoder.fit(frame)
        matrix, labels = self.encoder.matrix(frame), train.label
        del frame
        if resampler:
            matrix, labels = resample(resampler, matrix, labels, self.encoder.categorical, context.seed)
            context.facts |= {"resampled_rows": len(labels), "resampled_positives": int(labels.sum())}
        params = self._parameters(context.seed)  # a Booster, unlike lgb.train, does not hand its own to the binning
        data = lgb.Dataset(matrix, labels, categorical_feature=self.encoder.categorical, params=params)
        held_out = self.encoder.matrix(self.frame(inputs, validation.rows))
        return data, data.create_valid(held_out, validation.label, params=params)

    def _grow(self, booster: lgb.Booster, validation: Samples, context: Context) -> None:
        checks = boost(booster, self.trees, _CHECK_EVERY, validation.label, context.log)
        for _ in track(checks, "Training", math.ceil(self.trees / _CHECK_EVERY)):
            pass
        self.booster = booster.free_dataset()


@dataclass
class LightGBM(PaperTrees):
    """`model=lightgbm`: Zheng and Li's first model. It also takes the settings of `PaperTrees`.

    Args:
        is_unbalance: Whether the two classes weigh equally in the loss.
        resampler: `enn`, `tomek`, `smote` or `borderline_smote`, applied to the training rows, or None. Set
            `is_unbalance` to false to measure one alone. Distances are measured on scaled numbers and one-hot
            categories, and the time of `enn` and `tomek` grows with the square of the rows. A synthetic row takes its
            categories and its empty cells from the nearer of its two parents.
    """

    is_unbalance: bool = True
    resampler: Literal[Resampler, None] = None

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        datasets = self._datasets(inputs, train, validation, context, self.resampler)
        params = self._parameters(context.seed, is_unbalance=self.is_unbalance)
        self._grow(new_booster(params, *datasets), validation, context)


@dataclass
class WeightedLightGBM(PaperTrees):
    """`model=lightgbm_weighted`: Zheng and Li's final model. It also takes the settings of `PaperTrees`.

    `search_weight` chooses LightGBM's `scale_pos_weight` by validation PR-AUC. The data is binned once, and one model
    is fitted for each weight: about 200 at 2.5% positives. The whole curve is saved as `weight_search.csv`.

    Args:
        reach: The first stage ends at so many times the training rows' ratio of negatives to positives. Above 0.
        stages: The number of ever finer stages, from 1 to 3.
    """

    reach: Positive = 4.0
    stages: Annotated[int, Field(ge=1, le=3)] = 3

    curve = Learned[pd.DataFrame]()

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        datasets = self._datasets(inputs, train, validation, context)

        def weighted(weight: float) -> lgb.Booster:
            return new_booster(self._parameters(context.seed, scale_pos_weight=weight), *datasets)

        def quality(weight: float) -> float:
            booster = weighted(weight)
            for _ in range(self.trees):
                booster.update()
            return pr_auc(validation.label, validation_scores(booster))

        ratio = (train.label == 0).sum() / train.label.sum()
        weight, self.curve = search_weight(quality, max(2, math.ceil(self.reach * ratio)), self.stages)
        context.facts["scale_pos_weight"] = weight
        self._grow(weighted(weight), validation, context)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.curve.to_csv(folder / "weight_search.csv", index=False)

    def load(self, folder: Path, device: str) -> None:
        super().load(folder, device)
        self.curve = pd.read_csv(folder / "weight_search.csv")


def search_weight(quality: Callable[[float], float], largest: int, stages: int = 3) -> tuple[float, pd.DataFrame]:
    """Zheng and Li's coarse-to-fine grid search for the weight of a positive.

    Args:
        quality: Gives a weight's validation PR-AUC. It is called once for each distinct weight.
        largest: The first stage tries the whole numbers from 1 to this.
        stages: Each stage after the first takes steps a tenth as long, from 9 below the best so far to 10 above.

    Returns:
        The best weight, the smaller of equals, and a table of each `stage`, `weight` and `pr_auc`.
    """
    quality = functools.cache(quality)
    curve, weights = [], [float(weight) for weight in range(1, largest + 1)]
    for stage in range(1, stages + 1):
        for weight in track(weights, f"Weight search, stage {stage} of {stages}"):
            curve.append((stage, weight, quality(weight)))
        best = max(sorted(weight for _, weight, _ in curve), key=quality)
        weights = [round(best + step / 10**stage, stage) for step in range(-9, 11)]
    return best, pd.DataFrame(curve, columns=["stage", "weight", "pr_auc"])
