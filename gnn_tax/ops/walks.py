"""Sums over walks of several edges, less the walks that return."""

import numpy as np
from scipy import sparse

from gnn_tax.ops.structure import triangles


def sum_over_walks(adjacency: sparse.csr_array, values: np.ndarray, targets: np.ndarray, hops: int) -> list[np.ndarray]:
    r"""Sum the values at the ends of each target's walks, leaving out those that end at the target itself.

    .. math:: s^{(k)}_i = \sum_{j \ne i} (A^k)_{ij} \, x_j

    No power of :math:`A` is formed. If the values are quantized, no bit of a result depends on the target's own.

    Args:
        adjacency: :math:`A`, symmetric, with a 1 for each edge and no self-loop, `[num_nodes, num_nodes]`.
        values: :math:`x`, `[num_nodes, num_columns]`. A column of ones counts the walks.
        targets: The nodes at which the walks start, `[num_targets]`.
        hops: The length of the longest walks: 1, 2 or 3.

    Returns:
        For each length from 1 to `hops`, `[num_targets, num_columns]`.
    """
    returning = [np.zeros(len(values)), np.diff(adjacency.indptr), *([2 * triangles(adjacency)] if hops > 2 else [])]
    own, sums = values[targets], []
    for length in range(hops):
        values = adjacency @ values
        sums.append(values[targets] - own * returning[length][targets, None])
    return sums
