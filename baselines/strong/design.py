"""The design matrix that the trees split, and the linear model that gives some of them their initial score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.encoders.categorical import target_encoding
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.features.columns import signed_log

_FOLDS = 5
_MIN_STD = 0.1  # so that a column that is nearly always zero is not blown up


@dataclass(frozen=True)
class DesignEncoder:
    """Gives the frame's columns, and after them each categorical column once more, target-encoded.

    Args:
        ordinal: Encodes the frame's own columns.
        target_encodings: For each categorical column, the encoding of each category, and last of an empty or new one.
    """

    ordinal: OrdinalEncoder
    target_encodings: list[list[float]]

    @classmethod
    def fit_transform(
        cls, frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray, enterprise: np.ndarray, seed: int
    ) -> tuple["DesignEncoder", np.ndarray]:
        """Fit on the training rows, and encode them out of fold, since a row's encoding would otherwise hold its label.

        Args:
            frame: The training rows, `[num_rows, num_columns]`.
            labels: Their labels, `[num_rows]`.
            weights: Their sample weights, `[num_rows]`.
            enterprise: Each row's enterprise, `[num_rows]`. An enterprise's rows all fall in one fold.
            seed: Seeds the folds.

        Returns:
            The encoder, and the training matrix, `[num_rows, num_columns + num_categorical]`.
        """
        encoder = cls(ordinal := OrdinalEncoder.fit(frame), [])
        matrix = ordinal.matrix(frame, spare=len(ordinal.vocabularies))
        distinct, place = np.unique(enterprise, return_inverse=True)
        fold = np.random.default_rng(seed).integers(0, _FOLDS, len(distinct))[place]
        for (column, codes), vocabulary in zip(encoder._codes(matrix), ordinal.vocabularies.values(), strict=True):
            encoder.target_encodings.append(target_encoding(codes, labels, len(vocabulary), weights).tolist())
            for held in (fold == number for number in range(_FOLDS)):
                matrix[held, column] = target_encoding(codes, labels, len(vocabulary), weights * ~held)[codes[held]]
        return encoder, matrix

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """Encode the rows of `frame` as `[num_rows, num_columns + num_categorical]`."""
        matrix = self.ordinal.matrix(frame, spare=len(self.target_encodings))
        for (column, codes), encoding in zip(self._codes(matrix), self.target_encodings, strict=True):
            matrix[:, column] = np.array(encoding)[codes]
        return matrix

    def sum_by_column(self, values: np.ndarray) -> pd.DataFrame:
        """From `values` for each column of the matrix, which are overwritten, to their sums for each of the frame."""
        width = len(self.ordinal.columns)
        values[:, self.ordinal.categorical] += values[:, width:]
        return pd.DataFrame(values[:, :width], columns=self.ordinal.columns)

    def _codes(self, matrix: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """For each categorical column, the position of its target encoding, and its codes."""
        places = enumerate(self.ordinal.categorical, len(self.ordinal.columns))
        return [(encoded, np.nan_to_num(matrix[:, code], nan=-1).astype(np.int64)) for encoded, code in places]


@dataclass(frozen=True)
class LinearInitScore:
    r"""A ridge logistic regression, as LightGBM's `init_score`. It pools weak, smooth effects, which trees do badly.

    .. math:: z = b + \sum_k w_k \left( \operatorname{sign}(x_k) \log(1 + |x_k| / u_k) - m_k \right)

    An empty cell adds nothing.

    Args:
        units: Each column's unit :math:`u`, the mean magnitude of its values other than zero.
        means: Each column's mean logarithm :math:`m`.
        slopes: The weights :math:`w`.
        intercept: :math:`b`.
    """

    units: list[float]
    means: list[float]
    slopes: list[float]
    intercept: float

    @classmethod
    def fit(
        cls, matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray, skipped: list[int], penalty: float
    ) -> "LinearInitScore":
        """Fit on the standardised logarithms.

        Args:
            matrix: The training rows, `[num_rows, num_columns]`.
            labels: Their labels, `[num_rows]`.
            weights: Their sample weights, `[num_rows]`.
            skipped: The positions of the columns that get no weight, such as the codes of categories.
            penalty: The strength of the L2 penalty, which is scikit-learn's 1 / C.
        """
        from sklearn.linear_model import LogisticRegression

        units, means, stds = np.ones(matrix.shape[1]), np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        scaled = np.zeros_like(matrix)
        for number, column in enumerate(matrix.T):
            known = column[~np.isnan(column)]
            if number not in skipped and known.any():
                units[number] = np.abs(known).sum(dtype=np.float64) / np.count_nonzero(known)
                means[number] = signed_log(known / units[number]).mean()
                centred = _centred_log(column, units[number], means[number])
                stds[number] = max(centred.std(), _MIN_STD)
                scaled[:, number] = centred / stds[number]
        fitted = LogisticRegression(C=1 / penalty, max_iter=1000).fit(scaled, labels, weights)
        return cls(units.tolist(), means.tolist(), (fitted.coef_[0] / stds).tolist(), float(fitted.intercept_[0]))

    def term(self, matrix: np.ndarray, number: int) -> np.ndarray:
        """What column `number` of `matrix` adds to each row's logit, `[num_rows]`."""
        return self.slopes[number] * _centred_log(matrix[:, number], self.units[number], self.means[number])

    def logits(self, matrix: np.ndarray) -> np.ndarray:
        """The logit of each row of `matrix`, `[num_rows]`."""
        terms = (self.term(matrix, number) for number, slope in enumerate(self.slopes) if slope)
        return sum(terms, np.full(len(matrix), self.intercept))


def _centred_log(column: np.ndarray, unit: float, mean: float) -> np.ndarray:
    centred = signed_log(np.divide(column, unit, dtype=np.float64)) - mean
    centred[np.isnan(centred)] = 0
    return centred
