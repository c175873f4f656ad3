"""Growing and reading LightGBM's boosters.

LightGBM is given matrices with no column names, since it refuses some of the names that users have.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import lightgbm as lgb
import numpy as np
from pydantic import Field

from gnn_tax.errors import UserError
from gnn_tax.models.flat import log_validation
from gnn_tax.training.context import Log

Leaves = Annotated[int, Field(ge=2)]


def parameters(seed: int, **settings: Any) -> dict[str, Any]:
    """LightGBM's parameters for a binary fit that its `seed` repeats exactly, with further `settings`."""
    # Left to itself, LightGBM picks its histogram layout by timing both, and sums in the order that threads finish.
    repeatable = {"seed": seed, "deterministic": True, "force_col_wise": True}
    return {"objective": "binary", "metric": "binary_logloss", "verbose": -1, **repeatable, **settings}


def new_booster(params: dict[str, Any], train: lgb.Dataset, validation: lgb.Dataset) -> lgb.Booster:
    """A booster with no tree yet.

    Args:
        params: The result of `parameters`.
        train: The training rows. They are binned on first use, so several boosters can share that work.
        validation: The rows whose scores the booster keeps up to date as it grows.
    """
    try:
        return lgb.Booster(params, train).add_valid(validation, "validation")
    except lgb.basic.LightGBMError as error:
        reason = str(error).split(" at /")[0].strip()
        raise UserError(f"LightGBM refused the model's settings: {reason}") from None


def boost(
    booster: lgb.Booster, trees: int, check_every: int, labels: np.ndarray, log: Log, first_step: int = 0
) -> Iterator[tuple[int, np.ndarray]]:
    """Add trees for as long as the caller iterates. `lgb.train` would evaluate after every one of them.

    Args:
        booster: The result of `new_booster`.
        trees: The most that are added.
        check_every: The metrics are logged after so many trees, and after the last.
        labels: The validation labels, `[num_samples]`.
        log: The fit's `Context.log`.
        first_step: The step that the log has already reached.

    Yields:
        At each check, the number of trees so far and the validation probabilities, `[num_samples]`.
    """
    for tree in range(1, trees + 1):
        booster.update()
        if tree % check_every == 0 or tree == trees:
            scores, step = validation_scores(booster), first_step + tree
            log("train/loss", booster.eval_train()[0][2], step)
            log("validation/loss", booster.eval_valid()[0][2], step)
            log_validation(log, labels, scores, step)
            yield tree, scores


def validation_scores(booster: lgb.Booster) -> np.ndarray:
    """The validation probabilities that `booster` keeps up to date, which it hands only to a metric."""
    seen = []

    def keep(scores: np.ndarray, _: lgb.Dataset) -> tuple[str, float, bool]:
        seen.append(scores.copy())
        return "unused", 0.0, True

    booster.eval_valid(keep)
    return seen[0]


def read_booster(path: Path) -> lgb.Booster:
    """The booster saved at `path`. Half a file raises an error, where LightGBM would abort the process."""
    text = path.read_text()
    if "end of trees" not in text or "end of parameters" not in text:
        raise ValueError(f"{path.name} is cut short")
    return lgb.Booster(model_str=text)
