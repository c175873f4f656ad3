"""Exponential decay of events with their age."""

from collections.abc import Sequence

import numpy as np


def decay_weights(age: np.ndarray, half_lives: Sequence[float]) -> np.ndarray:
    r"""The weight :math:`2^{-a/h}` of each event at each half-life, `[num_events, num_half_lives]`.

    Args:
        age: Each event's age :math:`a` in days, `[num_events]`.
        half_lives: Each half-life :math:`h` in days. `math.inf` gives a weight of 1, and so a plain count.
    """
    return np.exp2(-np.outer(age, 1 / np.array(half_lives)))
