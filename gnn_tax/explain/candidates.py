"""The ties, related enterprises and events that are worth testing, and the graph without each."""

from dataclasses import dataclass, replace

import numpy as np

from gnn_tax.explain.altered import kept, only
from gnn_tax.explain.surroundings import HUB
from gnn_tax.graph.snapshot import LABEL_KINDS, Snapshot


@dataclass(frozen=True, eq=False)
class Tie:
    """A shared contact of `holder`, or one of its relations."""

    holder: int
    kind: str
    others: np.ndarray
    contact: int | None = None
    outgoing: bool = False

    def removed(self, snapshot: Snapshot) -> Snapshot:
        if self.contact is not None:
            links = snapshot.links[self.kind]
            links = kept(links, (links.enterprise != self.holder) | (links.contact != self.contact))
            return replace(snapshot, links=snapshot.links | {self.kind: links})
        edges = snapshot.relations[self.kind]
        source, target = (self.holder, self.others[0]) if self.outgoing else (self.others[0], self.holder)
        edges = kept(edges, (edges.source != source) | (edges.target != target))
        return replace(snapshot, relations=snapshot.relations | {self.kind: edges})


@dataclass(frozen=True)
class Related:
    enterprise: int
    tie: Tie  # of the enterprise explained
    via: int | None = None  # at two hops, the enterprise in between

    def removed(self, snapshot: Snapshot) -> Snapshot:
        return only(snapshot, np.arange(len(snapshot.exists), dtype=np.int32) != self.enterprise)


@dataclass(frozen=True)
class Event:
    """One event or known label of `enterprise`, or with no `row`, all of that kind."""

    enterprise: int
    kind: str
    row: int | None = None
    age: int | None = None

    def removed(self, snapshot: Snapshot) -> Snapshot:
        labelled = self.kind in snapshot.labels
        events = (snapshot.labels if labelled else snapshot.events)[self.kind]
        left = {
            self.kind: kept(
                events, events.enterprise != self.enterprise if self.row is None else events.row != self.row
            )
        }
        return (
            replace(snapshot, labels=snapshot.labels | left)
            if labelled
            else replace(snapshot, events=snapshot.events | left)
        )


def suspicion(snapshot: Snapshot) -> np.ndarray:
    """For each enterprise, its events faded over a year. It only decides what is tested first."""
    total = np.zeros(len(snapshot.exists))
    for kind, events in snapshot.events_and_labels.items():
        if kind != LABEL_KINDS[0]:
            np.add.at(total, events.enterprise, 0.1 + np.exp2(-events.age / 365))
    return total


def ties_of(snapshot: Snapshot, holder: int) -> list[Tie]:
    ties = []
    for kind, links in snapshot.links.items():
        for contact in links.contact[links.enterprise == holder].tolist():
            if len(others := links.enterprise[(links.contact == contact) & (links.enterprise != holder)]):
                ties.append(Tie(holder, kind, others, contact))
    for kind, edges in snapshot.relations.items():
        ties += [Tie(holder, kind, other[None], outgoing=True) for other in edges.target[edges.source == holder]]
        ties += [Tie(holder, kind, other[None]) for other in edges.source[edges.target == holder]]
    return ties


def untied(snapshot: Snapshot, holder: int) -> Snapshot:
    """The graph without any of `ties_of(snapshot, holder)`."""
    links = {
        kind: kept(some, (some.enterprise != holder) | (np.bincount(some.contact)[some.contact] == 1))
        for kind, some in snapshot.links.items()
    }
    relations = {kind: kept(r, (r.source != holder) & (r.target != holder)) for kind, r in snapshot.relations.items()}
    return replace(snapshot, links=links, relations=relations)


def related_through(snapshot: Snapshot, effects: dict[Tie, float], suspect: np.ndarray, most: int) -> list[Related]:
    """The `most` likeliest. Each tie's effect is shared out among its enterprises by `suspect`."""
    direct: list[tuple[float, Related]] = []
    for tie, effect in effects.items():
        share = (suspect[tie.others] + 0.02) / (suspect[tie.others] + 0.02).sum()
        for n in np.argsort(-share, kind="stable")[:most]:
            direct.append(((abs(effect) + 0.01) * share[n], Related(int(tie.others[n]), tie)))
    direct.sort(key=lambda pair: -pair[0])
    known = {*(tie.holder for tie in effects), *(other for tie in effects for other in tie.others.tolist())}
    further = [
        (0.3 * priority * min(suspect[other], 1), Related(other, near.tie, near.enterprise))
        for priority, near in direct[:most]
        if len(near.tie.others) <= HUB
        for tie in ties_of(snapshot, near.enterprise)
        if len(tie.others) <= HUB
        for other in tie.others.tolist()
        if suspect[other] and other not in known
    ]
    best: dict[int, Related] = {}
    for _, related in sorted(direct + further, key=lambda pair: -pair[0]):
        best.setdefault(related.enterprise, related)
    return list(best.values())[:most]


def events_of(snapshot: Snapshot, enterprise: int, most: int) -> list[Event]:
    """Its `most` latest events, and each kind of which it has several as a whole, since each may cover for the rest."""
    single, whole = [], []
    for kind, events in snapshot.events_and_labels.items():
        own = np.flatnonzero(events.enterprise == enterprise)
        single += [Event(enterprise, kind, int(events.row[n]), int(events.age[n])) for n in own[-most:]]
        whole += [Event(enterprise, kind)] * (len(own) > 1)
    return whole + sorted(single, key=lambda event: event.age or 0)[:most]
