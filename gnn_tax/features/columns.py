"""Named blocks of columns, and the scaling of their values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# Whatever is summed over neighbours is rounded to this step by `quantize`. A tree can split on any rounding error.
QUANTIZATION_STEP = 2.0**-16
_TILE = 4096  # rows that stay in the processor's cache while they are transposed


class ColumnBlock(NamedTuple):
    """A matrix with named columns. Unlike a DataFrame's, its operations copy nothing unless they must.

    Args:
        names: The name of each column.
        values: `[num_rows, len(names)]`.
    """

    names: list[str]
    values: np.ndarray

    @classmethod
    def concat(cls, blocks: Iterable["ColumnBlock"], num_rows: int) -> "ColumnBlock":
        """Any number of `blocks`, even none, of `num_rows` rows each, side by side."""
        blocks = [cls([], np.empty((num_rows, 0))), *blocks]
        return cls([name for block in blocks for name in block.names], np.hstack([block.values for block in blocks]))

    @classmethod
    def of(cls, **columns: np.ndarray) -> "ColumnBlock":
        """A block of the named `columns`, each `[num_rows]`."""
        return cls(list(columns), np.column_stack(list(columns.values())))

    def add_prefix(self, prefix: str) -> "ColumnBlock":
        """The same values, with `prefix` and an underscore before each name."""
        return self.derive(prefix, self.values)

    def derive(self, prefix: str, values: np.ndarray) -> "ColumnBlock":
        """`values` that were computed from these columns, one for one, under these names with a `prefix`."""
        return ColumnBlock([f"{prefix}_{name}" for name in self.names], values)

    def by_column(self) -> np.ndarray:
        """The values in float32, `[len(names), num_rows]`."""
        turned = np.empty(self.values.shape[::-1], np.float32)
        for first in range(0, len(self.values), _TILE):
            turned[:, first : first + _TILE] = self.values[first : first + _TILE].T
        return turned

    def select(self, names: list[str]) -> "ColumnBlock":
        """The columns with these `names`, in that order."""
        return ColumnBlock(names, self.values[:, [self.names.index(name) for name in names]])


def signed_log(values: np.ndarray) -> np.ndarray:
    r""":math:`\operatorname{sign}(x) \log(1 + |x|)` of each of `values`."""
    return np.copysign(np.log1p(np.abs(values)), values)


def median_magnitude(values: np.ndarray) -> float:
    """A unit for `values`, which their tails, their zeros and their empty cells do not move."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else 1.0
