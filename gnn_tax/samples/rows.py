"""Samples: enterprises on dates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gnn_tax.graph.days import DateLike, as_day
from gnn_tax.graph.snapshot import ParallelArrays


@dataclass(frozen=True)
class Rows(ParallelArrays):
    """Enterprises on dates: what a model is asked to score. A mask, an index or a slice selects rows.

    Args:
        enterprise: Each row's enterprise, numbered as in the timeline and its snapshots, `[num_rows]`.
        day: Each row's `as_of` in days since 1970, or `UNDATED`, `[num_rows]`.
    """

    enterprise: np.ndarray
    day: np.ndarray

    @classmethod
    def on(cls, day: DateLike, enterprise: np.ndarray) -> "Rows":
        """Make the rows of several enterprises on one date.

        Args:
            day: A date such as `"2020-01-01"`, or a whole number of days since 1970.
            enterprise: The enterprises' numbers, `[num_rows]`.
        """
        return cls(enterprise, np.full(len(enterprise), as_day(day), np.int32))

    def __len__(self) -> int:
        return len(self.enterprise)

    def by_day(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each day number, ascending, with the positions of its rows.

        Example:
            .. code-block:: python

                for day, positions in rows.by_day():
                    snapshot, enterprises = inputs.snapshot(day), rows.enterprise[positions]
        """
        order = np.argsort(self.day, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(self.day[order])) + 1):
            if len(positions):
                yield int(self.day[positions[0]]), positions


@dataclass(frozen=True)
class Samples(Rows):
    """Rows with their labels. Those of a split are sorted by day and enterprise.

    Args:
        label: 1 if the outcome occurs within `task.horizon` of the row's date, and else 0, `[num_rows]`.
    """

    label: np.ndarray

    @property
    def rows(self) -> Rows:
        """The same rows without their labels."""
        return Rows(self.enterprise, self.day)

    def subsample_negatives(self, most: int, random: np.random.Generator) -> tuple["Samples", int]:
        """Keep all positives and a random subset of the negatives.

        Args:
            most: The largest number of negatives to keep.
            random: The generator that draws them.

        Returns:
            The samples that are kept, and the sample weight of a negative: how many negatives each stands for.
        """
        negatives = np.flatnonzero(self.label == 0)
        stride = max(1, -(-len(negatives) // most))
        kept = self.label == 1
        kept[random.permutation(negatives)[::stride]] = True
        return self[np.flatnonzero(kept)], stride
