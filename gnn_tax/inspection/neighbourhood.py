"""One enterprise, its ties and the enterprises at their other end."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.graph.lookup import find_enterprise
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.graph.timeline import Timeline

MOST_TIES = 12


@dataclass(frozen=True)
class Firm:
    enterprise_id: str
    name: str | None
    events: dict[str, int]  # by kind, without zeros

    @property
    def record(self) -> str:
        return ", ".join(f"{count} {kind}" for kind, count in self.events.items())


@dataclass(frozen=True)
class Tie:
    """A contact, or one direction of a kind of relation. `shown` are the `related` with the most events."""

    kind: str
    value: str
    related: int
    shown: list[Firm]


@dataclass(frozen=True)
class Neighbourhood:
    centre: Firm
    ties: list[Tie]
    ties_left_out: int


def neighbourhood(timeline: Timeline, snapshot: Snapshot, enterprise: str, top: int) -> Neighbourhood:
    """`enterprise` is an id or a name. At most `top` enterprises are shown for each tie."""
    centre = find_enterprise(timeline, enterprise, snapshot.day)
    counts = {kind: np.bincount(some.enterprise, minlength=timeline.size) for kind, some in snapshot.events.items()}
    total = sum(counts.values(), np.zeros(timeline.size, int))

    def firm(row: int) -> Firm:
        name = timeline.enterprises["name"][row].as_py() if "name" in timeline.enterprises.column_names else None
        events = {kind: int(count[row]) for kind, count in counts.items() if count[row]}
        return Firm(timeline.ids[row].as_py(), name, events)

    found = _ties(timeline, snapshot, centre)
    kept = sorted(range(len(found)), key=lambda n: (-total[found[n][2]].sum(), -len(found[n][2])))[:MOST_TIES]
    ties = [
        Tie(kind, value, len(others), [firm(row) for row in others[np.argsort(-total[others], kind="stable")[:top]]])
        for kind, value, others in (found[n] for n in sorted(kept))
    ]
    return Neighbourhood(firm(centre), ties, len(found) - len(ties))


def _ties(timeline: Timeline, snapshot: Snapshot, centre: int) -> list[tuple[str, str, np.ndarray]]:
    found = []
    for kind, links in snapshot.links.items():
        for contact in links.contact[links.enterprise == centre]:
            members = links.enterprise[links.contact == contact]
            found.append((kind, timeline.contacts[kind]["value"][contact].as_py(), members[members != centre]))
    for kind, edges in snapshot.relations.items():
        for direction, here, there in (
            ("outgoing", edges.source, edges.target),
            ("incoming", edges.target, edges.source),
        ):
            if len(others := there[here == centre]):
                found.append((kind, direction, others))
    return found
