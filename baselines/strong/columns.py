"""Named blocks of columns."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_GRID = 2.0**16


class Block(NamedTuple):
    names: list[str]
    values: np.ndarray  # [rows, len(names)]

    @classmethod
    def join(cls, blocks: Iterable["Block"], rows: int) -> "Block":
        blocks = [cls([], np.empty((rows, 0))), *blocks]
        return cls([name for block in blocks for name in block.names], np.hstack([block.values for block in blocks]))

    @classmethod
    def of(cls, **columns: np.ndarray) -> "Block":
        return cls(list(columns), np.column_stack(list(columns.values())))

    def within(self, prefix: str) -> "Block":
        return Block([f"{prefix}_{name}" for name in self.names], self.values)


def on_grid(values: np.ndarray) -> np.ndarray:
    """Rounded so that sums are exact in float64.

    A neighbourhood is a total less the enterprise's own part. Any rounding error left by that subtraction would
    depend on its own events, and a tree can split on the smallest difference.
    """
    return np.rint(values * _GRID) / _GRID


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where `whole` is zero."""
    return part / np.where(whole > 0, whole, np.nan)


def signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(values)), values)


def typical_size(values: np.ndarray) -> float:
    """A unit for `values`, which their tails, their zeros and their empty cells do not move."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else 1.0
