"""The enterprises, as the register describes them on the day of their founding."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.sources.simulator.clock import END, START, YEAR
from gnn_tax.sources.simulator.economy import FORMS, INDUSTRIES, WARDS, Economy, column

OLD_SHARE = 0.30  # share founded before 2014
BIRTH_GROWTH = 0.095  # a year
# In units of 10,000 yuan. Founders declare round figures.
ROUND_CAPITALS = np.outer(10.0 ** np.arange(6), [1, 2, 3, 5, 8]).ravel().astype(np.float32)


@dataclass(frozen=True)
class Population:
    """The enterprises, in arrays of `[num_enterprises]`. Rows are independent draws, so their order says nothing.

    Args:
        founded: Days since 1970.
        district: Positions in `DISTRICTS`.
        industry: Positions in `INDUSTRIES`.
        form: Positions in `FORMS`.
        capital: Registered capital, in units of 10,000 yuan.
    """

    founded: np.ndarray
    district: np.ndarray
    industry: np.ndarray
    form: np.ndarray
    capital: np.ndarray

    def __len__(self) -> int:
        return len(self.founded)

    @property
    def city(self) -> np.ndarray:
        """Positions in `CITIES`."""
        return self.district // len(WARDS)

    @property
    def size(self) -> np.ndarray:
        """Log capital against an enterprise of one million yuan."""
        return np.log(self.capital / 100)


def draw_population(rng: np.random.Generator, count: int, economy: Economy) -> Population:
    """Draw the enterprises that are ever registered.

    Args:
        rng: The stream to draw from.
        count: How many.
        economy: Gives each district its share of them.
    """
    industry = pick(rng, column(INDUSTRIES, "share"), count)
    form = pick(rng, column(FORMS, "share"), count)
    size = column(INDUSTRIES, "size")[industry] + column(FORMS, "size")[form] + rng.normal(0, 1.3, count)
    nearest = np.searchsorted(np.sqrt(ROUND_CAPITALS[1:] * ROUND_CAPITALS[:-1]), 100 * np.exp(size))
    district = pick(rng, economy.district_share, count)
    return Population(_founding_days(rng, count), district, industry, form, ROUND_CAPITALS[nearest])


def pick(rng: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
    """Draw positions with replacement.

    Args:
        rng: The stream to draw from.
        weights: Each position is drawn in proportion to its weight.
        count: How many to draw.
    """
    return rng.choice(len(weights), count, p=weights / weights.sum(dtype=float)).astype(np.int32)


def _founding_days(rng: np.random.Generator, count: int) -> np.ndarray:
    old = START - 1 - rng.exponential(6 * YEAR, count) % (30 * YEAR)
    rate = BIRTH_GROWTH / YEAR
    new = START + np.log1p(rng.random(count) * np.expm1(rate * (END - START))) / rate
    return np.where(rng.random(count) < OLD_SHARE, old, new).astype(np.int32)
