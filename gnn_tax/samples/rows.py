"""Samples: enterprises on dates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rows:
    enterprise: np.ndarray  # row numbers in the timeline
    day: np.ndarray  # `as_of`, or `UNDATED`

    @classmethod
    def on(cls, day: int, enterprise: np.ndarray) -> "Rows":
        return cls(enterprise, np.full(len(enterprise), day, np.int32))

    def __len__(self) -> int:
        return len(self.enterprise)

    def __getitem__(self, index: np.ndarray | slice) -> "Rows":
        return Rows(self.enterprise[index], self.day[index])

    def by_day(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each day, ascending, with the positions of its rows."""
        order = np.argsort(self.day, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(self.day[order])) + 1):
            if len(positions):
                yield int(self.day[positions[0]]), positions


@dataclass(frozen=True)
class Samples(Rows):
    """Rows with their labels, sorted by day and enterprise."""

    label: np.ndarray

    def __getitem__(self, index: np.ndarray | slice) -> "Samples":
        return Samples(self.enterprise[index], self.day[index], self.label[index])

    @property
    def rows(self) -> Rows:
        return Rows(self.enterprise, self.day)

    def subsample_negatives(self, most: int, random: np.random.Generator) -> tuple["Samples", int]:
        """All positives and at most `most` negatives, and how many negatives each of those stands for."""
        negatives = np.flatnonzero(self.label == 0)
        stride = max(1, -(-len(negatives) // most))
        kept = self.label == 1
        kept[random.permutation(negatives)[::stride]] = True
        return self[np.flatnonzero(kept)], stride
