"""One enterprise, its ties and the enterprises at their other end, as a reader is shown them."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.graph.lookup import find_enterprise
from gnn_tax.graph.snapshot import LABEL_KINDS, Events, Snapshot
from gnn_tax.graph.ties import ties_of
from gnn_tax.graph.timeline import Timeline

MOST_TIES = 12
LABEL_NAMES = dict(zip(LABEL_KINDS, ("negative label", "positive label"), strict=True))


@dataclass(frozen=True)
class EnterpriseSummary:
    """What is shown of one enterprise.

    Args:
        enterprise_id: Its id in the tables.
        name: Its name, if the tables give one.
        events: Its numbers of events and known labels by kind, without zeros.
        note: What a drawing puts before those numbers, such as the enterprise's effect on a score.
    """

    enterprise_id: str
    name: str | None
    events: dict[str, int]
    note: str = ""

    @property
    def title(self) -> str:
        """The name with the id in brackets, or else the id."""
        return f"{self.name} ({self.enterprise_id})" if self.name else self.enterprise_id

    @property
    def record(self) -> str:
        """The numbers of events as text, such as `2 tax_arrears, 1 trust_breaking`."""
        return ", ".join(f"{count} {kind}" for kind, count in self.events.items())


@dataclass(frozen=True)
class TieSummary:
    """What is shown of a contact, or of the relations of one kind and direction.

    Args:
        kind: The kind of link or relation.
        value: The contact's value, or `outgoing`, `incoming` or `undirected`.
        related: The number of enterprises at the other end.
        shown: Those of them that have the most events.
    """

    kind: str
    value: str
    related: int
    shown: list[EnterpriseSummary]


@dataclass(frozen=True)
class Neighbourhood:
    """An enterprise and its ties.

    Args:
        centre: The enterprise.
        ties: The ties that are shown.
        ties_left_out: The number of its other ties.
    """

    centre: EnterpriseSummary
    ties: list[TieSummary]
    ties_left_out: int = 0


def summarise_enterprise(timeline: Timeline, events: dict[str, Events], row: int) -> EnterpriseSummary:
    """Look up an enterprise's id and name, and count its events.

    Args:
        timeline: Holds the ids and names.
        events: The events to count, by kind.
        row: The enterprise's row in the timeline.
    """
    name = timeline.enterprises["name"][row].as_py() if "name" in timeline.enterprises.column_names else None
    counts = {LABEL_NAMES.get(kind, kind): np.count_nonzero(some.enterprise == row) for kind, some in events.items()}
    return EnterpriseSummary(timeline.ids[row].as_py(), name, {kind: int(n) for kind, n in counts.items() if n})


def find_neighbourhood(timeline: Timeline, snapshot: Snapshot, enterprise: str, top: int) -> Neighbourhood:
    """Summarise the 12 ties of an enterprise that have the most events behind them.

    Args:
        timeline: Holds the ids, names and contacts' values.
        snapshot: The graph on one date.
        enterprise: An id or a name.
        top: The most enterprises to show for each tie.
    """
    centre = find_enterprise(timeline, enterprise, snapshot.day)
    num_events = np.zeros(timeline.size, int)
    for events in snapshot.events.values():
        num_events += np.bincount(events.enterprise, minlength=timeline.size)
    ties, summaries = ties_of(snapshot, centre), []
    chosen = sorted(ties, key=lambda tie: (-num_events[tie.others].sum(), -len(tie.others)))[:MOST_TIES]
    for tie in sorted(chosen, key=ties.index):
        rows = tie.others[np.argsort(-num_events[tie.others], kind="stable")[:top]]
        shown = [summarise_enterprise(timeline, snapshot.events, row) for row in rows]
        summaries.append(TieSummary(tie.kind, tie.value(timeline), len(tie.others), shown))
    return Neighbourhood(summarise_enterprise(timeline, snapshot.events, centre), summaries, len(ties) - len(chosen))
