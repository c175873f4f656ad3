"""A feature frame as the matrix that trees split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.encoders.categorical import category_codes, fit_vocabularies


@dataclass(frozen=True)
class OrdinalEncoder:
    """Keeps numbers as they are, and numbers the categories.

    Args:
        columns: The names of the columns, in the order that the training rows had them.
        vocabularies: The categories of each categorical column, in the order of their codes.
    """

    columns: list[str]
    vocabularies: dict[str, list[str]]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "OrdinalEncoder":
        """Fit on the training rows in `frame`. The commonest category gets the code 0."""
        return cls(list(frame.columns), fit_vocabularies(frame))

    @property
    def categorical(self) -> list[int]:
        """The positions of the categorical columns."""
        return [self.columns.index(name) for name in self.vocabularies]

    def matrix(self, frame: pd.DataFrame, spare: int = 0) -> np.ndarray:
        """Encode rows in float32, column by column in memory. An empty or new category is NaN.

        Args:
            frame: The rows. Columns are found by name.
            spare: The number of unset columns to add at the end, for the caller to fill.

        Returns:
            `[num_rows, num_columns + spare]`.
        """
        matrix = np.empty((len(frame), len(self.columns) + spare), np.float32, order="F")
        for number, name in enumerate(self.columns):
            if name in self.vocabularies:
                codes = category_codes(frame[name], self.vocabularies[name])
                matrix[:, number] = np.where(codes < 0, np.nan, codes)
            else:
                matrix[:, number] = frame[name].to_numpy().clip(-1e30, 1e30)
        return matrix
