"""Spectral coordinates of the nodes of a graph, and their extension to a later state of it."""

import numpy as np
from scipy import linalg, sparse

from gnn_tax.ops.sparse import normalize

_SPARE, _DEGREE = 8, 10  # further vectors in the block; the degree of the Chebyshev filter
_WORK, _MIN_ROUNDS, _MAX_ROUNDS = 16_000_000, 4, 60  # The work is in edges and nodes, over all rounds.
_TOLERANCE = 1e-5
_MIN_EIGENVALUE = 0.01  # an extension divides by it
_EXTENSIONS = 4  # hops by which a new node may lie from the nearest known one


def spectral_basis(adjacency: sparse.csr_array, regularizer: float, k: int) -> tuple[np.ndarray, np.ndarray]:
    r"""The leading eigenpairs of the regularised random-walk matrix.

    .. math:: (D + \tau I)^{-1} A f = \lambda f

    Without :math:`\tau`, every small component would have the eigenvalue 1. They are found by Chebyshev-filtered
    subspace iteration, whose time, unlike Lanczos's, is bounded however close the eigenvalues lie. On a large graph it
    may stop at mixtures of eigenvectors whose eigenvalues are close.

    Args:
        adjacency: :math:`A`, symmetric, `[num_nodes, num_nodes]`.
        regularizer: :math:`\tau`, above 0.
        k: The number of pairs.

    Returns:
        The eigenvalues, descending, `[k]`, and the vectors, `[num_nodes, k]`, each with a positive third moment. Both
        are zero where the graph has no more eigenvalues above 0.01.
    """
    size, scale = adjacency.shape[0], (np.diff(adjacency.indptr) + regularizer) ** -0.5
    values, vectors = np.zeros(k), np.zeros((size, k), np.float32)
    if not size:
        return values, vectors
    matrix = normalize(adjacency, scale).astype(np.float32)
    block = np.random.default_rng(0).standard_normal((size, min(size, k + _SPARE)), np.float32)
    found, block, residual = _rayleigh_ritz(matrix, block)
    for _ in range(int(np.clip(_WORK // (matrix.nnz + size), _MIN_ROUNDS, _MAX_ROUNDS))):
        if residual[:k].max() > _TOLERANCE:
            found, block, residual = _rayleigh_ritz(matrix, _filter(matrix, block, max(found[-1], 0)))
    kept = np.count_nonzero(found[:k] > _MIN_EIGENVALUE)
    block = block[:, :kept] * (scale[:, None] * size**0.5).astype(np.float32)
    values[:kept], vectors[:, :kept] = found[:kept], np.where((block * block * block).sum(0) < 0, -block, block)
    return values, vectors


def extend_basis(
    adjacency: sparse.csr_array, regularizer: float, values: np.ndarray, vectors: np.ndarray, known: np.ndarray
) -> np.ndarray:
    r"""Give every node coordinates from those of its neighbours, by the Nyström extension.

    .. math:: f_i = \frac{1}{\lambda (|K_i| + \tau)} \sum_{j \in K_i} f_j

    :math:`K_i` holds the neighbours that have coordinates. New nodes get theirs hop by hop, and then all are taken once
    more. On the graph that the basis was fitted on, this gives the basis back.

    Args:
        adjacency: The graph as it is now, `[num_nodes, num_nodes]`.
        regularizer: The basis's :math:`\tau`.
        values: Its eigenvalues, `[k]`.
        vectors: The coordinates of the known nodes, and zero for others, `[num_nodes, k]`. They are overwritten.
        known: The mask of the known nodes, `[num_nodes]`.

    Returns:
        `[num_nodes, k]`, and zero for a node that is far from all known ones.
    """
    adjacency = adjacency.astype(np.float32)
    inverse = np.divide(1, values, np.zeros_like(values), where=values > 0).astype(np.float32)

    def from_neighbours(rows: sparse.csr_array) -> np.ndarray:
        return (rows @ vectors) * inverse / (rows @ known + np.float32(regularizer))[:, None]

    for _ in range(_EXTENSIONS - 1):
        reached = ~known & (adjacency @ known > 0)
        vectors[reached] = from_neighbours(adjacency[np.flatnonzero(reached)])
        known = known | reached
    return from_neighbours(adjacency)


def _filter(matrix: sparse.csr_array, block: np.ndarray, cutoff: float) -> np.ndarray:
    """Apply the polynomial that stays within 1 on eigenvalues from -1 to `cutoff`, and grows fastest above."""
    doubled = (4 * matrix + 2 * (1 - cutoff) * sparse.eye_array(len(block))) / (1 + cutoff)
    doubled = doubled.tocsr().astype(np.float32)
    before, block = block, doubled @ block / 2
    # Beyond this growth, float32 would lose the other vectors beside the first.
    for _ in range(min(_DEGREE, int(np.arccosh(1e4) / np.arccosh((3 - cutoff) / (1 + cutoff)))) - 1):
        following = doubled @ block
        following -= before
        before, block = block, following
    return block


def _rayleigh_ritz(matrix: sparse.csr_array, block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best eigenpairs within the span of `block`, the largest first, and the norms of their residuals."""
    basis = np.ascontiguousarray(linalg.qr(block, mode="economic", check_finite=False)[0])
    image = matrix @ basis
    values, rotation = (part[..., ::-1].copy() for part in linalg.eigh(basis.T @ image))
    vectors = basis @ rotation
    error = image @ rotation - vectors * values
    return values, vectors, np.sqrt(np.einsum("ij,ij->j", error, error))
