"""The matrix that the trees split, and the linear model that some of them start from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gnn_tax.baselines.strong.columns import signed_log
from gnn_tax.encoders.categorical import target_encoding
from gnn_tax.encoders.ordinal import OrdinalEncoder

_FOLDS = 5
_LEAST_SPREAD = 0.1  # so that a column that is nearly always zero is not blown up


@dataclass(frozen=True)
class Design:
    """The frame's columns, and after them each category once more, as its smoothed target rate."""

    codebook: OrdinalEncoder
    lifts: list[list[float]]

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray, enterprise: np.ndarray, seed: int
    ) -> tuple["Design", np.ndarray]:
        """Also the training matrix. There a row's rates come from other enterprises, or they would hold its label."""
        design = cls(codebook := OrdinalEncoder.fit(frame), [])
        matrix = codebook.matrix(frame, spare=len(codebook.vocabularies))
        distinct, place = np.unique(enterprise, return_inverse=True)
        fold = np.random.default_rng(seed).integers(0, _FOLDS, len(distinct))[place]
        for (column, codes), texts in zip(design._codes(matrix), codebook.vocabularies.values(), strict=True):
            design.lifts.append(target_encoding(codes, labels, len(texts), weights).tolist())
            for held in (fold == number for number in range(_FOLDS)):
                matrix[held, column] = target_encoding(codes, labels, len(texts), weights * ~held)[codes[held]]
        return design, matrix

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Design":
        return cls(OrdinalEncoder(**saved["codebook"]), saved["lifts"])

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        matrix = self.codebook.matrix(frame, spare=len(self.lifts))
        for (column, codes), lift in zip(self._codes(matrix), self.lifts, strict=True):
            matrix[:, column] = np.array(lift)[codes]
        return matrix

    def by_column(self, values: np.ndarray) -> pd.DataFrame:
        """From a value per column of the matrix to one per column of the frame."""
        width = len(self.codebook.columns)
        values[:, self.codebook.categorical] += values[:, width:]
        return pd.DataFrame(values[:, :width], columns=self.codebook.columns)

    def _codes(self, matrix: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """For each category, the column of its rate, and its codes."""
        places = enumerate(self.codebook.categorical, len(self.codebook.columns))
        return [(rate, np.nan_to_num(matrix[:, code], nan=-1).astype(np.int64)) for rate, code in places]


@dataclass(frozen=True)
class LinearStart:
    """A ridge logistic regression on the columns' logs. It pools many weak, smooth effects, which trees do badly."""

    units: list[float]
    means: list[float]
    slopes: list[float]
    intercept: float

    @classmethod
    def fit(
        cls, matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray, skipped: list[int], penalty: float
    ) -> "LinearStart":
        from sklearn.linear_model import LogisticRegression

        units, means, spreads = np.ones(matrix.shape[1]), np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        scaled = np.zeros_like(matrix)
        for number, column in enumerate(matrix.T):
            known = column[~np.isnan(column)]
            if number not in skipped and known.any():
                units[number] = np.abs(known).sum(dtype=np.float64) / np.count_nonzero(known)
                means[number] = signed_log(known / units[number]).mean()
                centred = _centred(column, units[number], means[number])
                spreads[number] = max(centred.std(), _LEAST_SPREAD)
                scaled[:, number] = centred / spreads[number]
        fitted = LogisticRegression(C=1 / penalty, max_iter=1000).fit(scaled, labels, weights)
        return cls(units.tolist(), means.tolist(), (fitted.coef_[0] / spreads).tolist(), float(fitted.intercept_[0]))

    def term(self, matrix: np.ndarray, number: int) -> np.ndarray:
        return self.slopes[number] * _centred(matrix[:, number], self.units[number], self.means[number])

    def logits(self, matrix: np.ndarray) -> np.ndarray:
        terms = (self.term(matrix, number) for number, slope in enumerate(self.slopes) if slope)
        return sum(terms, np.full(len(matrix), self.intercept))


def _centred(column: np.ndarray, unit: float, mean: float) -> np.ndarray:
    centred = signed_log(np.divide(column, unit, dtype=np.float64)) - mean
    centred[np.isnan(centred)] = 0
    return centred
