"""A snapshot's ties of all kinds as one symmetric sparse matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.contacts import drop_unshared
from gnn_tax.ops.sparse import with_weights

#: The most holders of a contact whose pairs a graph feature lists.
CLOSE_HOLDERS = 32


@dataclass(frozen=True)
class TieGraph:
    """The simple undirected graph of enterprises and shared contacts, which has no more edges than there are ties.

    An edge joins an enterprise to a contact that somebody else holds too, or two enterprises that have any relation.
    Only nodes with an edge are in it, in the order of their ids and values, which later data cannot change.

    Args:
        enterprise: The enterprise that each of the first nodes stands for, ascending. The other nodes are contacts.
        adjacency: Symmetric, with a 1 for each edge, `[num_nodes, num_nodes]`.
        size: The number of all enterprises.
    """

    enterprise: np.ndarray
    adjacency: sparse.csr_array
    size: int

    @classmethod
    def of(cls, snapshot: Snapshot) -> "TieGraph":
        """The graph of `snapshot`."""
        ends = [np.empty((2, 0), np.int32), *(np.stack([r.source, r.target]) for r in snapshot.relations.values())]
        nodes = size = len(snapshot.exists)
        for links in snapshot.links.values():
            enterprise, contact, holders = drop_unshared(links.enterprise, links.contact)
            ends.append(np.stack([enterprise, contact + nodes]))
            nodes += len(holders)
        edges, tied = np.hstack(ends), np.zeros(nodes, bool)
        tied[edges] = True
        edges = (np.cumsum(tied, dtype=np.int32) - 1)[edges]
        both_ways = np.ones(edges.size, bool), (edges.ravel(), edges[::-1].ravel())
        return cls(np.flatnonzero(tied[:size]), with_weights(sparse.csr_array(both_ways, (tied.sum(),) * 2)), size)

    @property
    def is_enterprise(self) -> np.ndarray:
        """The mask of the nodes that are enterprises, `[num_nodes]`."""
        return np.arange(self.adjacency.shape[0]) < len(self.enterprise)

    def by_enterprise(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        """From `values` for each node to those for each enterprise, with `fill` for one that has no tie."""
        found = np.full((self.size, *values.shape[1:]), fill, values.dtype)
        found[self.enterprise] = values[: len(self.enterprise)]
        return found


def close_ties(snapshot: Snapshot, small: int) -> sparse.csr_array:
    """Count the relations and the small contacts that tie each two different enterprises.

    Args:
        snapshot: The graph on one date.
        small: The most holders of a small contact.

    Returns:
        A symmetric matrix, `[num_enterprises, num_enterprises]`.
    """
    size = len(snapshot.exists)
    ties = sparse.csr_array((size, size))
    for relations in snapshot.relations.values():
        directed = sparse.csr_array((np.ones(len(relations.source)), (relations.source, relations.target)), ties.shape)
        ties += directed + directed.T
    for links in snapshot.links.values():
        enterprise, contact, holders = drop_unshared(links.enterprise, links.contact)
        keep = (holders <= small)[contact]
        incidence = sparse.csr_array((np.ones(keep.sum()), (enterprise[keep], contact[keep])), (size, len(holders)))
        ties += incidence @ incidence.T
    ties -= sparse.diags_array(ties.diagonal(), format="csr")
    ties.eliminate_zeros()
    ties.sort_indices()  # or SciPy might do it later, in place, while another thread reads them
    return ties
