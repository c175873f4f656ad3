"""The four resamplers that Zheng and Li weigh against class weights."""

from typing import Literal

import numpy as np

from gnn_tax.errors import UserError

Resampler = Literal["enn", "tomek", "smote", "borderline_smote"]
_MAX_CATEGORIES = 200  # per column; rarer ones are all alike in distances, and empty in a synthetic row
_MIN_ROWS = 6  # SMOTE draws among five neighbours


def resample(
    name: Resampler, matrix: np.ndarray, labels: np.ndarray, categorical: list[int], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Remove or add training rows with imbalanced-learn at its defaults. Real rows keep their values.

    Args:
        name: `enn` and `tomek` remove rows of the commoner class. The two kinds of SMOTE add rows of the rarer.
        matrix: The rows as `OrdinalEncoder` gives them, `[num_rows, num_columns]`.
        labels: Their labels, `[num_rows]`.
        categorical: The positions of the categorical columns.
        seed: Seeds the synthetic rows.

    Returns:
        The new matrix and its labels.
    """
    from imblearn.over_sampling import SMOTE, BorderlineSMOTE
    from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks

    if (rarer := np.bincount(labels).min()) < _MIN_ROWS:
        raise UserError(f"model.resampler={name} needs {_MIN_ROWS} training rows of each class, and has {rarer}.")
    codings = [(_OneHot if n in categorical else _Scaled)(column) for n, column in enumerate(matrix.T)]
    points = np.hstack([coding.points for coding in codings])
    if name in ("enn", "tomek"):
        sampler = EditedNearestNeighbours() if name == "enn" else TomekLinks()
        sampler.fit_resample(points, labels)
        kept = np.sort(sampler.sample_indices_)
        return matrix[kept], labels[kept]
    sampler = (SMOTE if name == "smote" else BorderlineSMOTE)(random_state=seed)
    points, labels = sampler.fit_resample(points, labels)
    parts = np.hsplit(points[len(matrix) :], np.cumsum([coding.points.shape[1] for coding in codings])[:-1])
    added = np.column_stack([coding.decode(part) for coding, part in zip(codings, parts, strict=True)])
    return np.vstack([matrix, added.astype(matrix.dtype)]), labels


class _Scaled:
    """A column in units of about its standard deviation, with a flag for empty cells, since distances need both."""

    def __init__(self, column: np.ndarray) -> None:
        empty = np.isnan(column)
        known = np.zeros(1) if empty.all() else column[~empty].astype(np.float64)
        # A power of two, so that a value comes back exactly. Otherwise trees would know synthetic rows by rounding.
        self.unit = 2.0 ** np.round(np.log2(known.std() or 1))
        filled = np.where(empty, np.median(known), column) / self.unit
        self.points = np.column_stack([filled, empty] if empty.any() else [filled]).astype(np.float32)

    def decode(self, points: np.ndarray) -> np.ndarray:
        return np.where((points[:, 1:] > 0.5).any(1), np.nan, points[:, 0] * self.unit)


class _OneHot:
    """One column per category. A point between two rows takes the category of the nearer."""

    def __init__(self, column: np.ndarray) -> None:
        self.codes = np.r_[np.unique(column[column < _MAX_CATEGORIES]), np.nan]
        self.points = column[:, None] == self.codes
        self.points[:, -1] = ~self.points.any(1)

    def decode(self, points: np.ndarray) -> np.ndarray:
        return self.codes[points.argmax(1)]
