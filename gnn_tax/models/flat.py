"""What the baselines share: each scores one row of columns per sample."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Model
from gnn_tax.samples.rows import Rows
from gnn_tax.training.context import Log


class FlatModel(Model):
    """A model that scores in two steps, `frame` and `score_frame`, so that an explanation can alter the columns.

    A subclass that knows its exact SHAP values also defines `contributions(frame)`.
    """

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        """The model's named input columns, which are F1, F2 and F3 unless a subclass adds to them.

        Args:
            inputs: The data, as the feature set shows it.
            rows: The samples to describe.

        Returns:
            Numbers and categories, `[num_samples, num_columns]`.
        """
        return check_has_columns(inputs.frame(rows))

    @abstractmethod
    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        """The probability for each row, `[num_samples]`.

        Args:
            frame: Rows as `frame` gives them. Columns and categories are found by name.
        """

    def contributions(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray] | None:
        """Exact SHAP values in log-odds for `frame` and each row's base value, or None if they must be sampled."""
        return None

    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        return self.score_frame(self.frame(inputs, rows)) if len(rows) else np.empty(0)


def check_has_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame`, or raise a `UserError` if it has no column."""
    if frame.columns.empty:
        raise UserError("The feature set leaves this model no column. Choose another, as in features=f1_f2_f3.")
    return frame


def row_batches(frame: pd.DataFrame, size: int = 50_000) -> Iterator[pd.DataFrame]:
    """The rows of `frame`, `size` at a time, so that they are never all encoded at once."""
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))


def log_validation(log: Log, labels: np.ndarray, scores: np.ndarray, step: int) -> None:
    """Log the PR-AUC and the ROC-AUC of the validation rows.

    Args:
        log: The fit's `Context.log`.
        labels: The validation labels, `[num_samples]`.
        scores: The model's scores for them, `[num_samples]`.
        step: The position on the training curve.
    """
    log("validation/pr_auc", pr_auc(labels, scores), step)
    log("validation/roc_auc", roc_auc(labels, scores), step)
