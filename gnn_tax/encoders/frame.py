"""A feature frame as the tensors that networks and linear models read."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnn_tax.encoders.categorical import category_codes, fit_vocabularies

Device = torch.device | str
_FITTED_ROWS = 100_000
_QUANTILES = 64


@dataclass(frozen=True)
class FrameEncoder:
    r"""Turns numbers into normal scores, as a quantile transformer does, and categories into codes.

    A number :math:`x` becomes :math:`\Phi^{-1}(F(x))`, where :math:`F` is its column's distribution in training,
    and an empty cell becomes 0. The fields are plain values, so `FrameEncoder(**asdict(encoder))` restores it.

    Args:
        knots: For each numerical column, some of its values and the normal score of each. Others are interpolated.
        flagged: The numerical columns that had empty cells in training. Each gets an indicator of them.
        vocabularies: The categories of each categorical column. Their codes start at 1, and 0 is for any other cell.
    """

    knots: dict[str, list[list[float]]]
    flagged: list[str]
    vocabularies: dict[str, list[str]]

    @classmethod
    def fit(cls, frame: pd.DataFrame, min_count: int = 5, max_categories: int = 2000) -> "FrameEncoder":
        """Fit on training rows.

        Args:
            frame: Numerical and categorical columns, as `Inputs.attributes` gives them.
            min_count: A category with fewer rows gets no code of its own.
            max_categories: The most categories that one column keeps, the commonest first.
        """
        knots, flagged = {}, []
        for name, column in frame.select_dtypes(exclude="category").items():
            values = column.to_numpy(np.float64)
            known = values[np.isfinite(values)]
            knots[name] = _knots(known[:: 1 + len(known) // _FITTED_ROWS])
            if 0 < len(known) < len(values):
                flagged.append(name)
        return cls(knots, flagged, fit_vocabularies(frame, min_count, max_categories))

    def select(self, columns: Container[str]) -> "FrameEncoder":
        """The encoder of only those columns that are among `columns`."""
        return FrameEncoder(
            {name: knots for name, knots in self.knots.items() if name in columns},
            [name for name in self.flagged if name in columns],
            {name: vocabulary for name, vocabulary in self.vocabularies.items() if name in columns},
        )

    @property
    def number_names(self) -> list[tuple[str, str]]:
        """For each column that `numbers` gives, the frame's column and either `score` or `empty`."""
        return [*((name, "score") for name in self.knots), *((name, "empty") for name in self.flagged)]

    @property
    def width(self) -> int:
        """The number of columns that `numbers` gives."""
        return len(self.knots) + len(self.flagged)

    @property
    def cardinalities(self) -> list[int]:
        """The number of codes of each categorical column, 0 included."""
        return [1 + len(vocabulary) for vocabulary in self.vocabularies.values()]

    def numbers(self, frame: pd.DataFrame, device: Device = "cpu") -> Tensor:
        """The normal scores of `frame` and then its indicators of empty cells, `[num_rows, width]`, on `device`."""
        encoded = torch.empty(self.width, len(frame), device=device)
        for number, (name, knots) in enumerate(self.knots.items()):
            values = torch.tensor(frame[name].to_numpy(np.float64), device=device)
            encoded[number] = _interpolate(values, *torch.tensor(knots, dtype=torch.float64, device=device))
            if name in self.flagged:
                encoded[len(self.knots) + self.flagged.index(name)] = values.isnan()
        return encoded.T.contiguous()

    def codes(self, frame: pd.DataFrame, device: Device = "cpu") -> Tensor:
        """The codes of the categories of `frame`, `[num_rows, num_categorical]` in int32, on `device`."""
        encoded = torch.empty(len(self.vocabularies), len(frame), dtype=torch.int32, device=device)
        for number, (name, vocabulary) in enumerate(self.vocabularies.items()):
            encoded[number] = torch.from_numpy(category_codes(frame[name], vocabulary) + 1)
        return encoded.T.contiguous()

    def dense(self, frame: pd.DataFrame, device: Device = "cpu") -> Tensor:
        """The `numbers` of `frame` and then its categories one-hot, `[num_rows, dense_width]`, on `device`."""
        return torch.cat([self.numbers(frame, device), self.one_hot(self.codes(frame, device))], 1)

    def one_hot(self, codes: Tensor, most: int | None = None) -> Tensor:
        """The result of `codes` with a column for each category, or for the `most` commonest of each column."""
        widths = codes.new_tensor([len(vocabulary[:most]) for vocabulary in self.vocabularies.values()]).long()
        hot = torch.zeros(
            len(codes), sum(len(one[:most]) for one in self.vocabularies.values()) + 1, device=codes.device
        )
        column = (codes + (widths.cumsum(0) - widths)).mul_((codes > 0) & (codes <= widths))
        return hot.scatter_(1, column, 1.0)[:, 1:]  # the first column takes the cells that have none

    @property
    def dense_width(self) -> int:
        """The number of columns that `dense` gives."""
        return self.width + sum(map(len, self.vocabularies.values()))


def _knots(known: np.ndarray) -> list[list[float]]:
    known = np.sort(known)
    if not len(known) or known[0] == known[-1]:
        return [[0.0, 1.0], [0.0, 0.0]]
    # Even steps in the normal score put more knots in the tails, where the rare positives are.
    shares = torch.special.ndtr(torch.linspace(-3.5, 3.5, _QUANTILES, dtype=torch.float64)).numpy()
    values = np.unique(np.r_[known[0], known[(shares * len(known)).astype(int)], known[-1]])
    middle = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / (2 * len(known))
    return [values.tolist(), torch.special.ndtri(torch.from_numpy(middle)).tolist()]


def _interpolate(values: Tensor, knots: Tensor, scores: Tensor) -> Tensor:
    values = values.clamp(knots[0], knots[-1])
    segment = torch.bucketize(values, knots[1:-1], out_int32=True)
    slope = scores.diff() / knots.diff()
    offset = values - knots.index_select(0, segment)
    return scores.index_select(0, segment).addcmul_(offset, slope.index_select(0, segment)).nan_to_num_(0.0)
