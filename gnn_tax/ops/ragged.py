"""Lists of varying length, held as one array and a pointer to where each list starts, as in a CSR matrix."""

from itertools import pairwise

import numpy as np


def expand_ranges(start: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the elements of many ranges at once.

    Args:
        start: The first element of each range, `[num_ranges]`.
        count: The length of each range, `[num_ranges]`.

    Returns:
        The elements, and the number of each one's range, both `[count.sum()]`.
    """
    owner = np.repeat(np.arange(len(count)), count)
    return np.arange(len(owner)) + np.repeat(start - np.cumsum(count) + count, count), owner


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """A mask of the values in `ordered` that differ from the one before, the first included."""
    return np.concatenate([np.ones(min(1, len(ordered)), bool), ordered[1:] != ordered[:-1]])


def split_by_work(work: np.ndarray, budget: float) -> list[slice]:
    """Cut some items into runs whose `work` adds up to about `budget`. An item with more than that ends its run."""
    starts = np.flatnonzero(run_starts((np.cumsum(work) - work) // budget))
    return [slice(*bounds) for bounds in pairwise([*starts.tolist(), len(work)])]


def segment_max(values: np.ndarray, ptr: np.ndarray) -> np.ndarray:
    """The maximum of each list, `[num_lists, ...]`, and 0 for an empty one.

    Args:
        values: The items, `[num_items, ...]`.
        ptr: Where each list starts, and the last one ends, `[num_lists + 1]`.
    """
    filled = np.flatnonzero(np.diff(ptr))
    out = np.zeros((len(ptr) - 1, *values.shape[1:]))
    out[filled] = np.maximum.reduceat(values, ptr[filled])
    return out
