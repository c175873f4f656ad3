"""Stretches of time in which events seem not to have been recorded, and would be taken for times when all paid."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import pdtr

# Poisson chances. Events come in bursts and parts are many, so these are small. The end of the records is where a
# file stops or a date is mistyped, so less evidence will do there.
_LUCK, _LUCK_OF_A_PART, _LUCK_AT_THE_END = 1e-4, 1e-6, 0.02
REMEDY = "Set task.sparse_windows=drop to leave such windows out, or task.sparse_windows=keep if they were so quiet."


@dataclass(frozen=True)
class Coverage:
    """Events in like periods, such as years, oldest first. Each is cut into parts, such as its quarters.

    Rates are per enterprise, so a register may grow. A part is compared with the same part of the other periods, so
    events may be published in any rhythm.
    """

    counts: np.ndarray  # [periods, parts]
    enterprises: np.ndarray  # [periods], those that could have had an event
    # A stretch is sparse if it holds under this share of the events expected of it, and luck cannot explain that.
    share: float = 0.15

    @property
    def expected(self) -> np.ndarray:
        """[periods], at the median rate of the well-recorded periods."""
        return np.median(self._usual.sum(1)) * self.enterprises

    def sparse(self, open_end: bool = False) -> np.ndarray:
        """[periods], true for those that are sparse as a whole. With `open_end`, the last may lie past the records."""
        luck = np.r_[np.full(len(self.counts) - 1, _LUCK), _LUCK_AT_THE_END if open_end else _LUCK]
        return self._too_few(self.counts.sum(1), self.expected, luck)

    def sparse_parts(self) -> np.ndarray:
        """[periods, parts], true for those that are sparse alone or together with their neighbours."""
        expected, found = self._expected_parts(), np.zeros(self.counts.shape, bool)
        for first, end in combinations(range(self.counts.shape[1] + 1), 2):
            run = np.s_[:, first:end]
            found[run] |= self._too_few(self.counts[run].sum(1), expected[run].sum(1), _LUCK_OF_A_PART)[:, None]
        return found

    def incomplete(self) -> np.ndarray:
        """[periods], true where a part is sparse and the other parts do not make up for it, as a late notice would."""
        expected = self._expected_parts()
        lost = (expected * self.sparse_parts()).sum(1)
        return (lost > 0) & (self.counts.sum(1) < expected.sum(1) - lost / 2)

    def stopped(self) -> bool:
        """Whether the last few periods, taken together, are sparse."""
        counts, expected = (np.cumsum(values[::-1]) for values in (self.counts.sum(1), self.expected))
        return bool(self._too_few(counts, expected, _LUCK_AT_THE_END).any())

    def paused(self) -> bool:
        """Whether the last part of the last period is sparse, unless it has been so time and again."""
        quiet = self._too_few(self.counts, self._expected_parts(), _LUCK)[:, -1]
        before = quiet[:-1][(~self.sparse() & self.counts.any(1))[:-1]]
        return bool(quiet[-1] and before.sum() < max(2, len(before) / 5))

    @cached_property
    def _usual(self) -> np.ndarray:
        """[some periods, parts], the rates of those that others are judged by."""
        large = self.enterprises >= self.enterprises.max() / 5  # the rate among a few enterprises is noise
        rates = self.counts[large] / np.maximum(self.enterprises[large, None], 1)
        # Most periods may be empty, so the median of all will not do. One may be a crisis, so nor will the highest.
        highest = np.sort(rates.sum(1))[-2:]
        return rates[rates.sum(1) >= self.share * max(highest[0], highest[-1] / 4)]

    def _expected_parts(self) -> np.ndarray:
        return np.outer(self.enterprises, np.median(self._usual, 0))

    def _too_few(self, counts: np.ndarray, expected: np.ndarray, luck: float | np.ndarray) -> np.ndarray:
        """A lone event is no sign of life, however few are expected."""
        return (counts < np.maximum(self.share * expected, 2)) & (pdtr(counts, expected) < luck)
