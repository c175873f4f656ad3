"""The four resamplers that Zheng and Li weigh against class weights."""

import numpy as np

from gnn_tax.errors import UserError

RESAMPLERS = ("enn", "tomek", "smote", "borderline_smote")
_CATEGORIES = 200  # per column; rarer ones are all alike in distances, and empty in a synthetic row
_LEAST_ROWS = 6  # SMOTE draws among five neighbours


def resample(
    name: str, matrix: np.ndarray, labels: np.ndarray, categorical: list[int], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Training rows removed or added by imbalanced-learn at its defaults. Real rows keep their values."""
    from imblearn.over_sampling import SMOTE, BorderlineSMOTE
    from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks

    if (rarer := np.bincount(labels).min()) < _LEAST_ROWS:
        raise UserError(f"model.resampler={name} needs {_LEAST_ROWS} training rows of each class, and has {rarer}.")
    spaces = [(_Category if n in categorical else _Number)(column) for n, column in enumerate(matrix.T)]
    points = np.hstack([space.points for space in spaces])
    if name in ("enn", "tomek"):
        sampler = EditedNearestNeighbours() if name == "enn" else TomekLinks()
        sampler.fit_resample(points, labels)
        kept = np.sort(sampler.sample_indices_)
        return matrix[kept], labels[kept]
    sampler = (SMOTE if name == "smote" else BorderlineSMOTE)(random_state=seed)
    points, labels = sampler.fit_resample(points, labels)
    parts = np.hsplit(points[len(matrix) :], np.cumsum([space.points.shape[1] for space in spaces])[:-1])
    added = np.column_stack([space.values(part) for space, part in zip(spaces, parts, strict=True)])
    return np.vstack([matrix, added.astype(matrix.dtype)]), labels


class _Number:
    """A column in units of about its spread, with a flag for empty cells, since distances need both."""

    def __init__(self, column: np.ndarray) -> None:
        empty = np.isnan(column)
        known = np.zeros(1) if empty.all() else column[~empty].astype(np.float64)
        # A power of two, so that a value comes back exactly. Otherwise trees would know synthetic rows by rounding.
        self.unit = 2.0 ** np.round(np.log2(known.std() or 1))
        filled = np.where(empty, np.median(known), column) / self.unit
        self.points = np.column_stack([filled, empty] if empty.any() else [filled]).astype(np.float32)

    def values(self, points: np.ndarray) -> np.ndarray:
        return np.where((points[:, 1:] > 0.5).any(1), np.nan, points[:, 0] * self.unit)


class _Category:
    """One column per category. A point between two rows takes the category of the nearer."""

    def __init__(self, column: np.ndarray) -> None:
        self.codes = np.r_[np.unique(column[column < _CATEGORIES]), np.nan]
        hot = column[:, None] == self.codes
        hot[:, -1] = ~hot.any(1)
        self.points = hot

    def values(self, points: np.ndarray) -> np.ndarray:
        return self.codes[points.argmax(1)]
