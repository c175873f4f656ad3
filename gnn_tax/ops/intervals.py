"""Overlapping intervals of days, cut into disjoint ones."""

import numpy as np


def disjoint_intervals(
    group: np.ndarray, start: np.ndarray, end: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Cut each group's intervals into the fewest disjoint ones, each with the largest values of those that cover it.

    Args:
        group: The group of each interval, ascending, `[num_intervals]`.
        start: The day before its first, `[num_intervals]`.
        end: Its last day, which is after `start`, `[num_intervals]`.
        values: Finite numbers, `[num_values, num_intervals]`.

    Returns:
        The same four for the new intervals, sorted by group and start.
    """
    if np.diff(group).all():
        return group, start, end, values
    bounds, position = np.unique((group.astype(np.int64) << 32) + np.stack([start, end]), return_inverse=True)
    first, stop = position.reshape(2, -1)
    largest = np.stack([_range_max(first, stop, some, len(bounds)) for some in values])
    # Nothing covers the stretch after a group's last bound, so no run passes from one group to the next.
    runs = np.flatnonzero(np.r_[True, (largest[:, 1:] != largest[:, :-1]).any(0)])
    covered = np.flatnonzero(largest[0, runs] > -np.inf)
    first, stop = runs[covered], runs[covered + 1]
    group = (bounds[first] + 2**31) >> 32
    return group, bounds[first] - (group << 32), bounds[stop] - (group << 32), largest[:, first]


def _range_max(first: np.ndarray, stop: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """At each of `size` places, the largest of the `values` whose range from `first` to `stop` holds it.

    This is a sparse table run backwards: a range is two blocks of a power of two, and blocks are halved in turn.
    Listing each range's places would be quadratic in a pair's rows.
    """
    level, largest = np.log2(stop - first).astype(int), np.full(size, -np.inf)
    for power in range(level.max(), -1, -1):
        width, here = 1 << power, level == power
        largest[width:] = np.maximum(largest[width:], largest[:-width])
        np.maximum.at(largest, first[here], values[here])
        np.maximum.at(largest, stop[here] - width, values[here])
    return largest
