"""Measures of a node's place in a graph. Each takes a symmetric CSR matrix with a 1 for each edge, and no self-loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from gnn_tax.ops.sparse import normalize

_MOVES = 4  # passes over the nodes at each level of Louvain


def pagerank(adjacency: sparse.csr_array, damping: float = 0.85) -> np.ndarray:
    r"""PageRank, scaled so that the nodes of each component have a mean of 1, and so alike on graphs of any size.

    .. math:: p_i = (1 - \alpha) + \alpha \sum_{j \in \mathcal{N}(i)} \frac{p_j}{d_j}

    A node without an edge has :math:`1 - \alpha`. The system is solved in its symmetric form by conjugate gradients.

    Args:
        adjacency: The graph, `[num_nodes, num_nodes]`.
        damping: :math:`\alpha`.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    root = np.sqrt(np.diff(adjacency.indptr).clip(min=1))
    scaled = normalize(adjacency, 1 / root) * damping
    system = LinearOperator(adjacency.shape, lambda x: x - scaled @ x, dtype=float)
    return cg(system, (1 - damping) / root, rtol=1e-8)[0] * root


def core_numbers(adjacency: sparse.csr_array) -> np.ndarray:
    """For each node of `adjacency`, the largest k such that it lies in a subgraph whose degrees are all k or more."""
    with _networkit(adjacency) as (networkit, graph):
        return np.array(networkit.centrality.CoreDecomposition(graph).run().scores() if adjacency.shape[0] else [])


def triangles(adjacency: sparse.csr_array) -> np.ndarray:
    """For each node of `adjacency`, the number of edges among its neighbours."""
    degree = np.diff(adjacency.indptr).astype(float)
    with _networkit(adjacency) as (networkit, graph):
        coefficient = networkit.centrality.LocalClusteringCoefficient(graph, turbo=True).run().scores()
    return np.rint(np.array(coefficient) * degree * (degree - 1) / 2)


def louvain(adjacency: sparse.csr_array, kinds: np.ndarray) -> np.ndarray:
    """Number each node's community, by the Louvain method with refinement, with the nodes in `canonical_order`.

    Args:
        adjacency: The graph, `[num_nodes, num_nodes]`.
        kinds: A whole number for each node's type, `[num_nodes]`.
    """
    order, community = canonical_order(adjacency, kinds), np.arange(len(kinds))
    if adjacency.nnz:
        with _networkit(reorder(adjacency, order), threads=1) as (networkit, graph):
            partition = networkit.community.PLM(graph, refine=True, par="none", maxIter=_MOVES).run().getPartition()
            community[order] = partition.getVector()
    return np.unique(community, return_inverse=True)[1]


def canonical_order(adjacency: sparse.csr_array, kinds: np.ndarray) -> np.ndarray:
    """The nodes in the order of a Weisfeiler-Lehman hash, so that an algorithm which visits them cannot read their ids.

    Nodes whose surroundings are alike for four hops keep their order.

    Args:
        adjacency: The graph, `[num_nodes, num_nodes]`.
        kinds: A whole number for each node's type, `[num_nodes]`.
    """
    wrapping, colour = adjacency.astype(np.uint64), kinds.astype(np.uint64) + np.uint64(1)
    for _ in range(4):
        colour = (colour * np.uint64(0x9E3779B97F4A7C15) + wrapping @ colour) * np.uint64(0xBF58476D1CE4E5B9)
        colour ^= colour >> np.uint64(29)
    return np.argsort(colour, kind="stable")


def reorder(adjacency: sparse.csr_array, order: np.ndarray) -> sparse.csr_array:
    """The graph `adjacency` with its nodes in another `order`."""
    return adjacency[order].T.tocsr()[order]  # transposing sorts each row's edges


@contextmanager
def _networkit(adjacency: sparse.csr_array, threads: int | None = None) -> Iterator[tuple[Any, Any]]:
    """NetworKit and the graph in its form. Its threads may be torch's too, so their number is put back."""
    import networkit

    edges, graph = sparse.triu(adjacency, format="coo"), networkit.Graph(adjacency.shape[0])
    if edges.nnz:
        graph.addEdges((edges.row.astype(np.uint64), edges.col.astype(np.uint64)))
    before = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(threads or before)
    try:
        yield networkit, graph
    finally:
        networkit.setNumberOfThreads(before)
