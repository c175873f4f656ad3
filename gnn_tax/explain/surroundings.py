"""The part of the graph that one enterprise's score depends on, so that scoring it again is cheap."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnn_tax.explain.altered import Altered, kept, log_odds, only
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.models.fitted import Fitted
from gnn_tax.samples.rows import Rows

HUB = 50  # holders
TOLERANCE = 1e-4  # in log-odds
# Hops, and whether to go on from the holders of a hub. Each is tried until one gives the true score.
_REACHES = ((3, False), (3, True), (5, True))


@dataclass(frozen=True)
class Surroundings:
    fitted: Fitted
    inputs: Inputs
    centre: int
    snapshot: Snapshot
    log_odds: float  # of the enterprise, on the whole graph

    @classmethod
    def of(cls, fitted: Fitted, inputs: Inputs, centre: int, snapshot: Snapshot) -> "Surroundings":
        whole = cls(fitted, inputs, centre, snapshot, 0.0)
        whole = replace(whole, log_odds=-whole.effect(snapshot))
        for reach in _REACHES:
            near = _within(snapshot, centre, *reach)
            if abs(whole.effect(near)) < TOLERANCE:
                return replace(whole, snapshot=near)
        return whole

    def effect(self, snapshot: Snapshot, columns: pd.DataFrame | None = None) -> float:
        """How far the enterprise's log-odds fall under this alteration."""
        rows = Rows.on(snapshot.day, np.array([self.centre], np.int32))
        raw = self.fitted.raw_scores(Altered.of(self.inputs, snapshot, columns), rows)
        return self.log_odds - float(log_odds(self.fitted, raw)[0])


def _within(snapshot: Snapshot, centre: int, hops: int, past_hubs: bool) -> Snapshot:
    """The nodes up to `hops` edges from `centre`, a contact being a node, with all their edges and events."""
    inner = np.arange(len(snapshot.exists)) == centre
    outer = inner.copy()
    sizes = {kind: np.bincount(links.contact) for kind, links in snapshot.links.items()}
    contacts = {kind: np.zeros(len(size), bool) for kind, size in sizes.items()}
    for _ in range(hops + 1):
        before = inner.copy()
        for kind, links in snapshot.links.items():
            edge = np.flatnonzero(contacts[kind][links.contact])
            outer[links.enterprise[edge]] = True
            inner[links.enterprise[edge[past_hubs | (sizes[kind][links.contact[edge]] <= HUB)]]] = True
            contacts[kind][links.contact[before[links.enterprise]]] = True
        for edges in snapshot.relations.values():
            inner[edges.target[before[edges.source]]] = inner[edges.source[before[edges.target]]] = True
    links_kept = {kind: kept(links, contacts[kind][links.contact]) for kind, links in snapshot.links.items()}
    return only(replace(snapshot, links=links_kept), inner | outer)
