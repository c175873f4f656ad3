"""Sums over ragged lists as sparse matrices, which serve many columns at once."""

import numpy as np
from scipy import sparse


def segment_sum_matrix(weight: np.ndarray, ptr: np.ndarray) -> sparse.csr_array:
    """The matrix, `[num_lists, num_items]`, whose product with the items' values is each list's weighted sum.

    Args:
        weight: The weight of each item, `[num_items]`.
        ptr: Where each list starts, and the last one ends, `[num_lists + 1]`.
    """
    return sparse.csr_array((weight.astype(float), np.arange(len(weight)), ptr), (len(ptr) - 1, len(weight)))
