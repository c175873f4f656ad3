"""What the baselines share: each scores one row of columns per sample."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Model
from gnn_tax.samples.rows import Rows


class FlatModel(Model):
    """Scoring is in two steps, so that an explanation can alter the columns between them."""

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        """The model's named input columns, numbers or categories."""
        return with_columns(inputs.frame(rows))

    @abstractmethod
    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        """The probability for each row of such a frame. Columns are found by name."""

    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        return self.score_frame(self.frame(inputs, rows)) if len(rows) else np.empty(0)


def with_columns(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.columns.empty:
        raise UserError("The feature set leaves this model no column. Choose another, as in features=f1_f2_f3.")
    return frame


def require_counts(model: Model, *names: str) -> None:
    """Each named setting must be a whole number above zero, or a list of them."""
    for name in names:
        value = getattr(model, name)
        values = [value] if isinstance(value, str) or not np.iterable(value) else value
        if not all(isinstance(one, int) and one > 0 for one in values):
            raise UserError(f"model.{name}={value} must hold whole numbers above zero.")


def require_positive(model: Model, *names: str) -> None:
    for name in names:
        value = getattr(model, name)
        if not isinstance(value, int | float) or not value > 0:
            raise UserError(f"model.{name}={value} must be a number above zero.")


def require_choice(model: Model, name: str, *choices: Any) -> None:
    if getattr(model, name) not in choices:
        listed = ", ".join("null" if choice is None else str(choice).lower() for choice in choices)
        raise UserError(f"model.{name}={getattr(model, name)} is unknown. Choose from {listed}.")
