"""The built-in features that read nothing but who is tied to whom."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.f4.state import rows_in
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.adjacency import CLOSE_HOLDERS, TieGraph, close_ties
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops import structure
from gnn_tax.ops.spectral import extend_basis, spectral_basis

_DAMPING, _COORDINATES = 0.85, 16
_NEGLIGIBLE = 1e-4  # What the solver leaves outside an eigenvector's component would be noise for a model to fit.


def pagerank(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """The PageRank of `targets` in the `TieGraph` of `snapshot`. `inputs` is not read."""
    graph = TieGraph.of(snapshot)
    rank = graph.by_enterprise(structure.pagerank(graph.adjacency, _DAMPING), 1 - _DAMPING)
    yield ColumnBlock([""], rank[targets, None])


def core(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """The core number of `targets` in the `TieGraph` of `snapshot`, and their components. `inputs` is not read."""
    from scipy.sparse.csgraph import connected_components

    graph = TieGraph.of(snapshot)
    component = connected_components(graph.adjacency, connection="strong")[1][: len(graph.enterprise)]
    yield ColumnBlock.of(
        number=graph.by_enterprise(structure.core_numbers(graph.adjacency))[targets],
        component_size=graph.by_enterprise(np.bincount(component)[component], 1)[targets],
    )


def clustering(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """The local clustering coefficient of `targets` over the close ties of `snapshot`. `inputs` is not read."""
    close = close_ties(snapshot, CLOSE_HOLDERS)
    triangles, degree = structure.triangles(close)[targets], np.diff(close.indptr)[targets].astype(float)
    yield ColumnBlock.of(coefficient=triangles / (degree * (degree - 1) / 2).clip(min=1), triangles=triangles)


def fit_spectral(inputs: Inputs, snapshot: Snapshot) -> pa.Table:
    """The basis of the `TieGraph` of `snapshot`: coordinates by the ids in `inputs`, and the rest as metadata."""
    graph = TieGraph.of(snapshot)
    order = structure.canonical_order(graph.adjacency, graph.is_enterprise)
    regularizer = max(graph.adjacency.nnz / max(len(order), 1), 1)  # the mean degree
    values, vectors = spectral_basis(structure.reorder(graph.adjacency, order), regularizer, _COORDINATES)
    vectors = vectors[np.argsort(order)[: len(graph.enterprise)]]
    vectors[np.abs(vectors) < _NEGLIGIBLE] = 0
    columns = {str(number): column for number, column in enumerate(vectors.T.copy(), 1)}
    metadata = {"regularizer": repr(regularizer), "eigenvalues": " ".join(map(repr, values.tolist()))}
    metadata["day"] = str(snapshot.day)
    return pa.table({"enterprise_id": inputs.timeline.ids.take(graph.enterprise), **columns}, metadata=metadata)


def spectral(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray, fitted: pa.Table) -> Iterator[ColumnBlock]:
    """The coordinates of `targets` in `snapshot`, under the basis `fitted` and by the ids in `inputs`."""
    graph, names, metadata = TieGraph.of(snapshot), fitted.column_names[1:], fitted.schema.metadata
    row = np.full(graph.adjacency.shape[0], -1)
    row[: len(graph.enterprise)] = rows_in(fitted, inputs.timeline)[graph.enterprise]
    stored = np.column_stack([np.r_[fitted[name].to_numpy(), np.float32(0)] for name in names])
    values, regularizer = np.array(metadata[b"eigenvalues"].split(), float), float(metadata[b"regularizer"])
    coordinates = extend_basis(graph.adjacency, regularizer, values, stored[row], row >= 0)
    yield ColumnBlock(names, graph.by_enterprise(coordinates)[targets])
