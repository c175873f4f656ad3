"""The ties of one enterprise in a snapshot: its contacts and its relations."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.graph.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Tie:
    """One contact of an enterprise, or its relations of one kind and direction.

    Args:
        holder: The enterprise, as its row in the timeline.
        kind: The kind of link or relation.
        others: The enterprises at the other end, `[num_others]`.
        contact: The contact's row in the timeline, or None for relations.
        outgoing: Whether `holder` is the source of the relations.
        undirected: Whether the relations have no direction, so that they are incoming as well.
    """

    holder: int
    kind: str
    others: np.ndarray
    contact: int | None = None
    outgoing: bool = False
    undirected: bool = False

    def value(self, timeline: Timeline) -> str:
        """The contact's value in `timeline`, such as a phone number, or else the direction of the relations."""
        if self.contact is None:
            return "undirected" if self.undirected else "outgoing" if self.outgoing else "incoming"
        return timeline.contacts[self.kind]["value"][self.contact].as_py()


def ties_of(snapshot: Snapshot, holder: int) -> list[Tie]:
    """The contacts of the enterprise `holder` in `snapshot`, shared or not, and then its relations."""
    ties = []
    for kind, links in snapshot.links.items():
        own = links.contact[links.enterprise == holder]
        shared = links[np.isin(links.contact, own) & (links.enterprise != holder)]
        shared = shared[np.argsort(shared.contact, kind="stable")]
        bounds = zip(own.tolist(), *np.searchsorted(shared.contact, [own, own + 1]).tolist(), strict=True)
        ties += [Tie(holder, kind, shared.enterprise[first:stop], contact) for contact, first, stop in bounds]
    for kind, edges in snapshot.relations.items():
        found = [Tie(holder, kind, edges.target[edges.source == holder], outgoing=True, undirected=edges.undirected)]
        if not edges.undirected:
            found.append(Tie(holder, kind, edges.source[edges.target == holder]))
        ties += [tie for tie in found if len(tie.others)]
    return ties
