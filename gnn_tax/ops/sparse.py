"""Sums over ragged lists as sparse matrices, which serve many columns at once, and the means made of them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


def segment_sum_matrix(weight: np.ndarray, ptr: np.ndarray) -> sparse.csr_array:
    """The matrix, `[num_lists, num_items]`, whose product with the items' values is each list's weighted sum.

    Args:
        weight: The weight of each item, `[num_items]`.
        ptr: Where each list starts, and the last one ends, `[num_lists + 1]`.
    """
    return sparse.csr_array((weight.astype(float), np.arange(len(weight)), ptr), (len(ptr) - 1, len(weight)))


def with_weights(pattern: sparse.csr_array, weights: np.ndarray | None = None) -> sparse.csr_array:
    """A matrix with the entries of `pattern`, which hold `weights`, or else ones."""
    weights = np.ones(pattern.nnz) if weights is None else weights
    return sparse.csr_array((weights, pattern.indices, pattern.indptr), pattern.shape)


def normalize(adjacency: sparse.csr_array, scale: np.ndarray) -> sparse.csr_array:
    """The graph `adjacency`, in which an edge weighs the product of the `scale` of its two ends."""
    return with_weights(adjacency, np.repeat(scale, np.diff(adjacency.indptr)) * scale[adjacency.indices])


def ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """Divide `part` by `whole`, with NaN for 0 / 0 and no warning."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(part, whole, dtype=np.float64)
