"""The simulator's calendar. A day is an int32 count from 1970, as in Arrow's date32."""

import numpy as np
import pyarrow as pa

from gnn_tax.tables.dates import NEVER

YEAR = 365.25

# 2013 is simulated and not published, so that 2014 does not start from a clean slate.
FIRST_YEAR, LAST_YEAR = 2013, 2021
QUARTERS = np.arange("2013-01", "2021-08", 3, dtype="datetime64[M]").astype("datetime64[D]").astype(np.int32)
START, END = int(QUARTERS[4]), int(QUARTERS[-1])


def after_wait(rng: np.random.Generator, since: np.ndarray, yearly_rate: float) -> np.ndarray:
    """Draw the day on which something that happens at a steady rate next happens, or `NEVER` if after the end.

    Args:
        rng: The stream to draw from.
        since: The day on which each wait begins, though none begins before `START`.
        yearly_rate: The rate of the exponential wait.
    """
    day = np.maximum(since, START) + 2 + rng.exponential(YEAR / yearly_rate, len(since))
    return np.where(day < END, day, NEVER).astype(np.int32)


def dates(days: np.ndarray) -> pa.Array:
    """`days` as date32, with null for those after the observed period."""
    return pa.array(days.astype(np.int32, copy=False), pa.date32(), mask=days >= END)
