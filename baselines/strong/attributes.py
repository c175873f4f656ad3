"""Attributes as numbers that can be averaged over neighbours, and summaries of `history`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.encoders.categorical import category_codes, fit_vocabularies, target_encoding
from gnn_tax.features.attributes import lag_name
from gnn_tax.features.columns import QUANTIZATION_STEP, ColumnBlock, median_magnitude, signed_log
from gnn_tax.features.inputs import Inputs
from gnn_tax.ops.contacts import quantize

_BINS = 10


@dataclass(frozen=True)
class AttributeScaler:
    """Turns a number into its signed logarithm, and a category into its target encoding.

    Args:
        order: The attributes, by the variance of their target encoding over the training rows, the largest first.
        numbers: For each number, its unit and the scaled value that stands for an empty cell.
        edges: For each number, the edges of its quantile bins.
        vocabularies: The categories of each categorical attribute.
        target_encodings: For each attribute, the target encoding of each bin or category, and last of an empty cell.
    """

    order: list[str]
    numbers: dict[str, list[float]]
    edges: dict[str, list[float]]
    vocabularies: dict[str, list[str]]
    target_encodings: dict[str, list[float]]

    @classmethod
    def fit(cls, frame: pd.DataFrame, labels: np.ndarray) -> "AttributeScaler":
        """Fit on the training rows' attributes in `frame`, and their `labels`."""
        scaler, variance = cls([], {}, {}, fit_vocabularies(frame), {}), {}
        for name, column in frame.items():
            if name not in scaler.vocabularies:
                known = column.to_numpy()[np.isfinite(column.to_numpy())]
                known, unit = known if len(known) else np.zeros(1), median_magnitude(known)
                scaler.numbers[name] = [unit, float(signed_log(known / unit).mean())]
                scaler.edges[name] = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS)).tolist()
            codes = scaler._codes(name, column)
            encoding = target_encoding(codes, labels, codes.max() + 1 if name in scaler.vocabularies else _BINS)
            scaler.target_encodings[name], variance[name] = encoding.tolist(), encoding[codes].var()
        scaler.order.extend(sorted(variance, key=lambda name: -variance[name]))
        return scaler

    def transform(self, frame: pd.DataFrame) -> ColumnBlock:
        """For the rows of `frame`: `risk`, the sum of all the attributes' target encodings, and then each attribute."""
        values = np.zeros((len(frame), 1 + len(self.order)))
        for number, name in enumerate(self.order, 1):
            column = frame[name]
            value = np.array(self.target_encodings[name])[self._codes(name, column)]
            values[:, 0] += value
            if name in self.numbers:
                unit, mean = self.numbers[name]
                value = np.nan_to_num(signed_log(column.to_numpy() / unit), nan=mean, posinf=mean, neginf=mean)
            values[:, number] = quantize(value, QUANTIZATION_STEP)
        values[:, 0] = quantize(values[:, 0], QUANTIZATION_STEP)
        return ColumnBlock(["risk", *self.order], values)

    def _codes(self, name: str, column: pd.Series) -> np.ndarray:
        if name in self.vocabularies:
            return category_codes(column, self.vocabularies[name])
        return np.where(np.isnan(column.to_numpy()), -1, np.searchsorted(self.edges[name], column.to_numpy()))


def history_summaries(inputs: Inputs, frame: pd.DataFrame) -> Iterator[ColumnBlock]:
    """The level, dispersion and trend of each number in the `history` of `inputs`, from its lags in `frame`.

    Trees cannot add or subtract columns, so they could not find these themselves.
    """
    steps = inputs.features.steps
    for name, kind in inputs.schema.history.items():
        if kind == "number" and steps > 1:
            lags = frame[[lag_name(name, lag) for lag in range(1, steps + 1)]]
            newest, mean = lags.iloc[:, 0], lags.mean(axis=1)
            yield ColumnBlock.of(
                mean=mean,
                recent_mean=lags.iloc[:, : (steps + 1) // 2].mean(axis=1),
                spread=lags.std(axis=1),
                min=lags.min(axis=1),
                max=lags.max(axis=1),
                change=newest - lags.iloc[:, 1],
                trend=newest - mean,
            ).add_prefix(f"f2_{name}")
