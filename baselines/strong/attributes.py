"""Attributes as numbers that can be averaged over neighbours, and summaries of `history`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.baselines.strong.columns import Block, on_grid, signed_log, typical_size
from gnn_tax.encoders.categorical import category_codes, target_encoding
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.features.attributes import lag_name
from gnn_tax.features.inputs import Inputs

_BINS = 10


@dataclass(frozen=True)
class AttributeScales:
    """A number becomes its log, and a category its smoothed target rate on the training rows."""

    order: list[str]  # the most telling first
    numbers: dict[str, list[float]]  # the unit, and the value that stands for an empty cell
    edges: dict[str, list[float]]
    vocabularies: dict[str, list[str]]
    lifts: dict[str, list[float]]  # per bin of a number, or per category

    @classmethod
    def fit(cls, frame: pd.DataFrame, labels: np.ndarray) -> "AttributeScales":
        scales, strength = cls([], {}, {}, OrdinalEncoder.fit(frame).vocabularies, {}), {}
        for name, column in frame.items():
            if name not in scales.vocabularies:
                known = column.to_numpy()[np.isfinite(column.to_numpy())]
                known, unit = known if len(known) else np.zeros(1), typical_size(known)
                scales.numbers[name] = [unit, float(signed_log(known / unit).mean())]
                scales.edges[name] = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS)).tolist()
            codes = scales._codes(name, column)
            lift = target_encoding(codes, labels, codes.max() + 1 if name in scales.vocabularies else _BINS)
            scales.lifts[name], strength[name] = lift.tolist(), lift[codes].var()
        scales.order.extend(sorted(strength, key=lambda name: -strength[name]))
        return scales

    def block(self, frame: pd.DataFrame) -> Block:
        """`risk`, the sum of all columns' lifts, and then each column."""
        values = np.zeros((len(frame), 1 + len(self.order)))
        for number, name in enumerate(self.order, 1):
            column = frame[name]
            value = np.array(self.lifts[name])[self._codes(name, column)]
            values[:, 0] += value
            if name in self.numbers:
                unit, usual = self.numbers[name]
                value = np.nan_to_num(signed_log(column.to_numpy() / unit), nan=usual, posinf=usual, neginf=usual)
            values[:, number] = on_grid(value)
        values[:, 0] = on_grid(values[:, 0])
        return Block(["risk", *self.order], values)

    def _codes(self, name: str, column: pd.Series) -> np.ndarray:
        if name in self.vocabularies:
            return category_codes(column, self.vocabularies[name])
        return np.where(np.isnan(column.to_numpy()), -1, np.searchsorted(self.edges[name], column.to_numpy()))


def history_summaries(inputs: Inputs, frame: pd.DataFrame) -> Iterator[Block]:
    """Trees cannot add or subtract columns, so the level, the spread and the trend of each series are given."""
    steps = inputs.features.steps
    for name, kind in inputs.schema.history.items():
        if kind == "number" and steps > 1:
            lags = frame[[lag_name(name, lag) for lag in range(1, steps + 1)]]
            newest, mean = lags.iloc[:, 0], lags.mean(axis=1)
            yield Block.of(
                mean=mean,
                recent_mean=lags.iloc[:, : (steps + 1) // 2].mean(axis=1),
                spread=lags.std(axis=1),
                min=lags.min(axis=1),
                max=lags.max(axis=1),
                change=newest - lags.iloc[:, 1],
                trend=newest - mean,
            ).within(f"f2_{name}")
