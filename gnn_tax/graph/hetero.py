"""A snapshot as PyG HeteroData."""

import numpy as np
import torch
from torch_geometric.data import HeteroData

from gnn_tax.graph.snapshot import Snapshot

ENTERPRISE = "enterprise"


def to_hetero_data(
    snapshot: Snapshot, also: np.ndarray | None = None, device: torch.device | str = "cpu"
) -> HeteroData:
    """Convert a snapshot's structure to PyG's `HeteroData`, without attributes.

    Each node type has `n_id`, its row numbers in the timeline, and each event type has `age` in days.
    The edge types are `(enterprise, has, K)` and `(K, of, enterprise)` for each kind K of link or event, and
    `(enterprise, K, enterprise)` and `(enterprise, rev_K, enterprise)`, with `edge_weight`, for each kind of relation.
    `link_kinds`, `relation_kinds` and `event_kinds` list the kinds. Known labels are among the events. Both edge
    types of an undirected kind hold each edge in both directions.

    Args:
        snapshot: The graph on one date, from `Inputs.snapshot`.
        also: Enterprises that are nodes even if they are not yet founded, as a labels table may ask.
        device: Where the tensors are made.
    """

    def tensor(array: np.ndarray, dtype: torch.dtype = torch.long) -> torch.Tensor:
        return torch.from_numpy(array).to(device).to(dtype)

    events = snapshot.events_and_labels
    data = HeteroData()
    data.link_kinds, data.relation_kinds = list(snapshot.links), list(snapshot.relations)
    data.event_kinds = list(events)
    for kind in (ENTERPRISE, *snapshot.links, *events):
        data.get_node_store(kind)  # or PyG would take a kind called `has` for the edge type of that name
    present = snapshot.exists.copy()
    if also is not None:
        present[also] = True
    node = _add_nodes(data, ENTERPRISE, tensor(present, torch.bool))

    for kind, links in snapshot.links.items():
        contact = tensor(links.contact)
        contact_node = _add_nodes(data, kind, torch.bincount(contact) > 0)
        _add_edges(data, kind, node[tensor(links.enterprise)], contact_node[contact])
    for kind, some in events.items():
        data[kind].n_id, data[kind].age = tensor(some.row), tensor(some.age, torch.float32)
        data[kind].num_nodes = len(some.row)
        _add_edges(data, kind, node[tensor(some.enterprise)], torch.arange(len(some.row), device=device))
    for kind, edges in snapshot.relations.items():
        ends = node[tensor(np.stack([edges.source, edges.target]))]
        for name, edge_index in ((kind, ends), (f"rev_{kind}", ends.flip(0))):
            data[ENTERPRISE, name, ENTERPRISE].edge_index = edge_index
            data[ENTERPRISE, name, ENTERPRISE].edge_weight = tensor(edges.weight, torch.float32)
    return data


def _add_nodes(data: HeteroData, kind: str, present: torch.Tensor) -> torch.Tensor:
    """Returns the node number of each timeline row that is present."""
    data[kind].n_id = present.nonzero().flatten()
    data[kind].num_nodes = len(data[kind].n_id)
    return present.cumsum(0) - 1


def _add_edges(data: HeteroData, kind: str, enterprise: torch.Tensor, other: torch.Tensor) -> None:
    data[ENTERPRISE, "has", kind].edge_index = torch.stack([enterprise, other])
    data[kind, "of", ENTERPRISE].edge_index = torch.stack([other, enterprise])
