"""Growing, scoring and saving LightGBM's trees."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd

from gnn_tax.console import track
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.models.flat import FlatModel
from gnn_tax.training.context import Log

CHECK_EVERY = 10  # trees


class BoostedTrees(FlatModel):
    """LightGBM sees no column name, since it refuses some that users have. `codebook` keeps their order."""

    cpu_only = True
    codebook: OrdinalEncoder
    booster: lgb.Booster

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster.predict(self.codebook.matrix(frame)))

    def contributions(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Exact SHAP values in log-odds, per row and column, and the base value of each row that they add to."""
        values = np.asarray(self.booster.predict(self.codebook.matrix(frame), pred_contrib=True))
        return pd.DataFrame(values[:, :-1], columns=self.codebook.columns), values[:, -1]

    def save(self, folder: Path) -> None:
        (folder / "trees.txt").write_text(self.booster.model_to_string())
        (folder / "columns.json").write_text(json.dumps(asdict(self.codebook)))

    def load(self, folder: Path, device: str) -> None:
        self.booster = read_booster(folder / "trees.txt")
        self.codebook = OrdinalEncoder(**json.loads((folder / "columns.json").read_text()))


def read_booster(path: Path) -> lgb.Booster:
    """LightGBM aborts the process on half a file."""
    text = path.read_text()
    if "end of trees" not in text or "end of parameters" not in text:
        raise ValueError(f"{path.name} is cut short")
    return lgb.Booster(model_str=text)


def parameters(seed: int, **settings: Any) -> dict[str, Any]:
    # Left to itself, LightGBM picks its histogram layout by timing both, and sums in the order that threads finish.
    repeatable = {"seed": seed, "deterministic": True, "force_col_wise": True}
    return {"objective": "binary", "metric": "binary_logloss", "verbose": -1, **repeatable, **settings}


def start(params: dict[str, Any], train: lgb.Dataset, validation: lgb.Dataset | None = None) -> lgb.Booster:
    """A booster with no tree yet. The data is binned on first use, and only then."""
    try:
        booster = lgb.Booster(params, train)
    except lgb.basic.LightGBMError as error:
        reason = str(error).split(" at /")[0].strip()
        raise UserError(f"LightGBM refused the model's settings: {reason}") from None
    return booster if validation is None else booster.add_valid(validation, "validation")


def validation_scores(booster: lgb.Booster) -> np.ndarray:
    """The probabilities that the booster keeps up to date, which it hands only to a metric."""
    seen = []

    def keep(scores: np.ndarray, _: lgb.Dataset) -> tuple[str, float, bool]:
        seen.append(scores.copy())
        return "unused", 0.0, True

    booster.eval_valid(keep)
    return seen[0]


def report(booster: lgb.Booster, labels: np.ndarray, log: Log, step: int) -> None:
    scores = validation_scores(booster)
    log("train/loss", booster.eval_train()[0][2], step)
    log("validation/loss", booster.eval_valid()[0][2], step)
    log("validation/pr_auc", pr_auc(labels, scores), step)
    log("validation/roc_auc", roc_auc(labels, scores), step)


def grow(booster: lgb.Booster, trees: int, labels: np.ndarray, log: Log) -> lgb.Booster:
    """Add all of `trees`, with no early stopping."""
    for tree in track(range(1, trees + 1), "Training"):
        booster.update()
        if tree % CHECK_EVERY == 0 or tree == trees:
            report(booster, labels, log, tree)
    return booster.free_dataset()
