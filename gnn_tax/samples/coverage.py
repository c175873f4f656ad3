"""Stretches of time in which events seem not to have been recorded, and would be taken for times when all paid."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import pdtr

# Significance levels of a one-sided Poisson test. Events come in bursts and parts are many, so these are small. The
# end of the records is where a file stops or a date is mistyped, so less evidence will do there.
_ALPHA, _ALPHA_OF_A_PART, _ALPHA_AT_THE_END = 1e-4, 1e-6, 0.02
REMEDY = "Set task.sparse_windows=drop to leave such windows out, or task.sparse_windows=keep if they were so quiet."


@dataclass(frozen=True)
class Coverage:
    """Counts of events in like periods, such as years, oldest first. Each is cut into parts, such as its quarters.

    Rates are per enterprise, so a register may grow. A part is compared with the same part of the other periods, so
    events may be published in any rhythm.

    Args:
        counts: The number of events, `[num_periods, num_parts]`.
        enterprises: The number of enterprises that could have had an event, `[num_periods]`.
        share: A stretch is sparse if it holds under this share of the events expected of it, and a one-sided
            Poisson test finds the shortfall significant.
    """

    counts: np.ndarray
    enterprises: np.ndarray
    share: float = 0.15

    @property
    def expected(self) -> np.ndarray:
        """The events expected at the median rate of the well-recorded periods, `[num_periods]`."""
        return np.median(self._reference_rates.sum(1)) * self.enterprises

    def sparse(self, open_end: bool = False) -> np.ndarray:
        """A mask of the periods that are sparse as a whole. With `open_end`, the last may lie past the records."""
        alpha = np.r_[np.full(len(self.counts) - 1, _ALPHA), _ALPHA_AT_THE_END if open_end else _ALPHA]
        return self._is_sparse(self.counts.sum(1), self.expected, alpha)

    def sparse_parts(self) -> np.ndarray:
        """A mask of the parts that are sparse alone or with their neighbours, `[num_periods, num_parts]`."""
        expected, found = self._expected_parts(), np.zeros(self.counts.shape, bool)
        for first, end in combinations(range(self.counts.shape[1] + 1), 2):
            run = np.s_[:, first:end]
            found[run] |= self._is_sparse(self.counts[run].sum(1), expected[run].sum(1), _ALPHA_OF_A_PART)[:, None]
        return found

    def incomplete(self) -> np.ndarray:
        """A mask of the periods with a sparse part that the others do not make up for, as a late notice would."""
        expected = self._expected_parts()
        lost = (expected * self.sparse_parts()).sum(1)
        return (lost > 0) & (self.counts.sum(1) < expected.sum(1) - lost / 2)

    def has_sparse_tail(self) -> bool:
        """Whether the last few periods, taken together, are sparse."""
        counts, expected = (np.cumsum(values[::-1]) for values in (self.counts.sum(1), self.expected))
        return bool(self._is_sparse(counts, expected, _ALPHA_AT_THE_END).any())

    def has_sparse_last_part(self) -> bool:
        """Whether the last part of the last period is sparse, unless it has been so time and again."""
        quiet = self._is_sparse(self.counts, self._expected_parts(), _ALPHA)[:, -1]
        before = quiet[:-1][(~self.sparse() & self.counts.any(1))[:-1]]
        return bool(quiet[-1] and before.sum() < max(2, len(before) / 5))

    @cached_property
    def _reference_rates(self) -> np.ndarray:
        """The rates of the well-recorded periods, by which all are judged, `[num_recorded, num_parts]`."""
        large = self.enterprises >= self.enterprises.max() / 5  # the rate among a few enterprises is noise
        rates = self.counts[large] / np.maximum(self.enterprises[large, None], 1)
        # Most periods may be empty, so the median of all will not do. One may be a crisis, so nor will the highest.
        highest = np.sort(rates.sum(1))[-2:]
        return rates[rates.sum(1) >= self.share * max(highest[0], highest[-1] / 4)]

    def _expected_parts(self) -> np.ndarray:
        return np.outer(self.enterprises, np.median(self._reference_rates, 0))

    def _is_sparse(self, counts: np.ndarray, expected: np.ndarray, alpha: float | np.ndarray) -> np.ndarray:
        """Where `counts` are low with a p-value under `alpha`. A single event is low, however few are `expected`."""
        return (counts < np.maximum(self.share * expected, 2)) & (pdtr(counts, expected) < alpha)
