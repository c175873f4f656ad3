"""Ties and events as edges that are visible for an interval of days."""

from dataclasses import dataclass, replace

import numpy as np

from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import FUTURE, PAST, UNDATED
from gnn_tax.graph.shuffle import permute_ties
from gnn_tax.graph.snapshot import Links, ParallelArrays, Relations, Snapshot
from gnn_tax.ops.intervals import disjoint_intervals
from gnn_tax.ops.ragged import run_starts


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


def event_edges(inputs: Inputs, kind: str) -> TemporalEdges:
    """An edge from each row of one `kind` of the `event_tables` of `inputs` to its enterprise, by date."""
    if (table := inputs.event_tables.get(kind)) is None:
        return _NO_EDGES
    date, owner = table["date"].to_numpy(), table["enterprise_id"].to_numpy()
    rows = inputs.order_events(kind, np.arange(len(table))).astype(np.int32)
    return TemporalEdges(rows, owner, date, np.full_like(date, FUTURE), date, np.ones(len(date)))


def ties_are_per_day(inputs: Inputs, days: np.ndarray) -> bool:
    """Whether each of `days` needs its own copy of the ties of `inputs`: they are shuffled, or ended ones count."""
    return inputs.features.shuffle_links or bool(UNDATED in days)


def tie_edges(inputs: Inputs, kind: str, days: np.ndarray) -> TemporalEdges:
    """List one kind of link, from enterprise to contact, or of relation, as `Inputs.snapshot` shows it.

    Args:
        inputs: The data.
        kind: The kind.
        days: The day numbers that the edges must serve. Only if `ties_are_per_day` do they not serve all others too.
    """
    rows = _tie_rows(inputs, kind)
    dated = _merge_rows(rows[rows.start < rows.end])
    if not ties_are_per_day(inputs, days):
        return dated
    copies = []
    for day in days.tolist():
        if day == UNDATED:
            edges = _merge_rows(_visible_from(rows, PAST, FUTURE))
        else:
            edges = dated[(dated.start < day) & (day <= dated.end)]
        if inputs.features.shuffle_links:
            edges = _permute(edges, inputs, kind, day)
        copies.append(_visible_from(edges, day - 1, day))
    return TemporalEdges.cat(copies)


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


def _visible_from(edges: TemporalEdges, start: int, end: int) -> TemporalEdges:
    return replace(edges, start=np.full_like(edges.start, start), end=np.full_like(edges.end, end))


def _permute(edges: TemporalEdges, inputs: Inputs, kind: str, day: int) -> TemporalEdges:
    """Each edge's number stands in for its contact or its weight, so that its date moves with it."""
    snapshot, number = Snapshot(day, inputs.timeline.founded < day), np.arange(len(edges.source))
    seed = inputs.features.shuffle_seed
    if kind in inputs.schema.links:
        links = permute_ties(replace(snapshot, links={kind: Links(edges.source, number)}), seed).links[kind]
        return replace(edges[links.contact], source=links.enterprise)
    snapshot = replace(snapshot, relations={kind: Relations(edges.source, edges.target, number)})
    relations = permute_ties(snapshot, seed).relations[kind]
    return replace(edges[relations.weight], source=relations.source, target=relations.target)
