"""Parts of a snapshot. Enterprises and contacts keep their numbers, so a model can score any of them."""

from dataclasses import replace

import numpy as np

from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.contacts import num_holders


def subgraph(snapshot: Snapshot, mask: np.ndarray) -> Snapshot:
    """The subgraph that some enterprises induce: their links, events and labels, and the relations among them.

    Args:
        snapshot: The whole graph.
        mask: True for each enterprise that stays, `[num_enterprises]`.
    """
    return Snapshot(
        snapshot.day,
        snapshot.exists & mask,
        {kind: links[mask[links.enterprise]] for kind, links in snapshot.links.items()},
        {kind: edges[mask[edges.source] & mask[edges.target]] for kind, edges in snapshot.relations.items()},
        {kind: events[mask[events.enterprise]] for kind, events in snapshot.events.items()},
        {kind: events[mask[events.enterprise]] for kind, events in snapshot.labels.items()},
    )


def k_hop_subgraph(snapshot: Snapshot, centre: int, num_hops: int, max_holders: float) -> Snapshot:
    """The nodes within some hops of an enterprise, with all their edges and events.

    Args:
        snapshot: The whole graph.
        centre: The enterprise to start from.
        num_hops: The number of edges to follow. A contact is a node, so its other holders are two hops away.
        max_holders: The holders of a contact that has more than this are included, but the search stops at them.
    """
    expanded = np.arange(len(snapshot.exists)) == centre
    included = expanded.copy()
    passable = {kind: num_holders(links.contact) <= max_holders for kind, links in snapshot.links.items()}
    contacts = {kind: np.zeros(links.contact.max(initial=0) + 1, bool) for kind, links in snapshot.links.items()}
    for _ in range(num_hops + 1):
        sources = expanded.copy()
        for kind, links in snapshot.links.items():
            reached = contacts[kind][links.contact]
            included[links.enterprise[reached]] = True
            expanded[links.enterprise[reached & passable[kind]]] = True
            contacts[kind][links.contact[sources[links.enterprise]]] = True
        for edges in snapshot.relations.values():
            expanded[edges.target[sources[edges.source]]] = expanded[edges.source[sources[edges.target]]] = True
    reached_links = {kind: links[contacts[kind][links.contact]] for kind, links in snapshot.links.items()}
    return subgraph(replace(snapshot, links=reached_links), expanded | included)
