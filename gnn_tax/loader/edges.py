"""Ties and events as edges that are visible for an interval of days."""

from dataclasses import dataclass, replace

import numpy as np

from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import FUTURE, PAST
from gnn_tax.graph.snapshot import Links, ParallelArrays, Relations, Snapshot
from gnn_tax.ops.intervals import disjoint_intervals
from gnn_tax.ops.ragged import run_starts
from gnn_tax.ops.tensor.temporal import temporal_order


@dataclass(frozen=True)
class TemporalEdges(ParallelArrays):
    """Edges of one type, each visible on the days with `start < day <= end`. No day shows a pair twice.

    Args:
        source: The node at which each edge starts, `[num_edges]`.
        target: The node at which it ends, `[num_edges]`.
        start: The day on which it became known, `[num_edges]`.
        end: The last day on which it is visible, or `FUTURE`, `[num_edges]`.
        date: The day from which its age counts, or `PAST` if that is unknown, `[num_edges]`.
        weight: Its weight, `[num_edges]`.
    """

    source: np.ndarray
    target: np.ndarray
    start: np.ndarray
    end: np.ndarray
    date: np.ndarray
    weight: np.ndarray

    @classmethod
    def cat(cls, parts: list["TemporalEdges"]) -> "TemporalEdges":
        """The edges of all `parts`, in order. There may be none."""
        columns = zip(*(vars(part).values() for part in [_NO_EDGES, *parts]), strict=True)
        return cls(*map(np.concatenate, columns))

    def reverse(self) -> "TemporalEdges":
        """The same edges in the other direction."""
        return replace(self, source=self.target, target=self.source)


_NO_EDGES = TemporalEdges(*np.empty((5, 0), np.int32), weight=np.empty(0))  # type: ignore[misc]


def event_edges(inputs: Inputs, kind: str, snapshot: Snapshot | None = None) -> tuple[TemporalEdges, np.ndarray]:
    """List one kind of event or known label, oldest first, as edges to their enterprises.

    Args:
        inputs: The data.
        kind: The kind.
        snapshot: The only date that the edges must serve, if there is just one.

    Returns:
        The edges, whose sources count from 0, and each source's row in the timeline.
    """
    if snapshot is not None:
        events = snapshot.events_and_labels[kind]
        date, owner, rows = inputs.timeline.today(snapshot.day) - events.age, events.enterprise, events.row
    elif (table := inputs.event_tables[kind]) is not None:
        date, owner = table["date"].to_numpy(), table["enterprise_id"].to_numpy()
        rows = inputs.order_events(kind, np.arange(len(table)))
    else:
        return _NO_EDGES, _NO_EDGES.source
    source = np.arange(len(rows), dtype=np.int32)
    return TemporalEdges(source, owner, date, np.full_like(date, FUTURE), date, np.ones(len(date))), rows


def tie_edges(inputs: Inputs, kind: str) -> TemporalEdges:
    """One `kind` of link of `inputs`, from enterprise to contact, or of relation, for all dates and unshuffled."""
    rows = _tie_rows(inputs, kind)
    return _merge_rows(rows[rows.start < rows.end])


def snapshot_edges(snapshot: Snapshot, kind: str) -> TemporalEdges:
    """One `kind` of link or relation of a `snapshot`, as edges that only its date sees."""
    ties: Links | Relations = snapshot.links[kind] if kind in snapshot.links else snapshot.relations[kind]
    source, target = (ties.enterprise, ties.contact) if isinstance(ties, Links) else (ties.source, ties.target)
    start, end, undated = (np.full(len(source), day, np.int32) for day in (snapshot.day - 1, snapshot.day, PAST))
    weight = np.ones(len(source)) if isinstance(ties, Links) else ties.weight
    return TemporalEdges(source, target, start, end, undated if ties.date is None else ties.date, weight)


def shared_links(links: TemporalEdges) -> TemporalEdges:
    """`links`, each cut down to the days on which another enterprise holds its contact too."""
    links = links[np.bincount(links.target)[links.target] > 1]
    number = np.arange(len(links.source))
    contact, day = np.tile(links.target, 2), np.r_[links.start, links.end]
    order = temporal_order(contact, day)
    day, sign = day[order], np.where(order < len(number), 1, -1)
    # Where a contact has one holder, the sum of the numbers of its open links is that of the holder's link.
    holders, open_links = sign.cumsum(), (sign * np.tile(number, 2)[order]).cumsum()
    alone = np.flatnonzero((holders[:-1] == 1) & (day[:-1] < day[1:]))
    number, start, end = (
        np.r_[number, open_links[alone]],
        np.r_[links.start, day[alone + 1]],
        np.r_[links.end, day[alone]],
    )
    by_start, by_end = temporal_order(number, start), temporal_order(number, end)
    pieces = replace(links[number[by_start]], start=start[by_start], end=end[by_end])
    return pieces[pieces.start < pieces.end]


def _tie_rows(inputs: Inputs, kind: str) -> TemporalEdges:
    """The rows of a kind, sorted by pair. None starts before its enterprises are founded."""
    timeline, is_link = inputs.timeline, kind in inputs.schema.links
    if (table := (timeline.links if is_link else timeline.relations).get(kind)) is None:
        return _NO_EDGES
    names = ("enterprise", "contact") if is_link else ("source", "target")
    source, target, date, end = (table[name].to_numpy() for name in (*names, "start", "end"))
    start = np.maximum(date, timeline.founded[source])
    if is_link:
        return TemporalEdges(source, target, start, end, date, np.ones(len(table)))
    start = np.maximum(start, timeline.founded[target])
    return TemporalEdges(source, target, start, end, date, table["weight"].to_numpy())[source != target]


def _merge_rows(rows: TemporalEdges) -> TemporalEdges:
    """Where rows of a pair overlap, one edge with their largest weight and their earliest date."""
    first = run_starts(rows.source) | run_starts(rows.target)
    pair, start, end, (weight, date) = disjoint_intervals(
        first.cumsum() - 1, rows.start, rows.end, np.stack([rows.weight, -rows.date])
    )
    start, end, date = (days.astype(np.int32) for days in (start, end, -date))
    return TemporalEdges(rows.source[first][pair], rows.target[first][pair], start, end, date, weight)
