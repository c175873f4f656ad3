"""The edges of all dates in one index, resident on a device."""

from dataclasses import replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from gnn_tax.encoders.frame import Device
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import FUTURE, PAST, UNDATED, format_day
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.edges import TemporalEdges, event_edges, shared_links, snapshot_edges, tie_edges
from gnn_tax.loader.encoding import EdgeType, edge_types_of
from gnn_tax.ops.tensor.temporal import TemporalIndex, temporal_order

_LARGEST_WEIGHT = np.finfo(np.float32).max


class TemporalAdjacency:
    """Every edge that any date shows, in CSC order and then by the day on which it became known.

    The edges of one type into one node are a list, of which a date sees one range, less the edges that have ended.
    So no work follows the number of dates, except under `features.shuffle_links`, where each has its own ties. A
    single date is read from `Inputs.snapshot`, so inputs that show another snapshot, as those of `explain` do, are
    obeyed. Methods take a `date` as a position in `days`, and an edge type as a position in `edge_types`.

    Args:
        inputs: The data, and what may be known of it.
        days: The day numbers of the samples that will be drawn from it, in any order.
        device: Where the index is kept.
        shared_only: Whether to leave out a link while no other enterprise holds its contact.

    Attributes:
        days: The distinct day numbers, ascending.
        day: `days` on the device.
        today: For each of `days`, the day from which ages count.
        source: The source node of each edge, `[num_edges]`. `end`, `date` and `weight` are as in `TemporalEdges`.
        starts: The index of the days on which the edges became known.
        first_list: For each edge type, the number in `starts` of the list of node 0.
        of_events: Which edge types lead from or to events, `[num_edge_types]`.
        event_rows: By kind of event, each node's row in the timeline.
    """

    def __init__(self, inputs: Inputs, days: np.ndarray, device: Device = "cpu", shared_only: bool = False) -> None:
        self.inputs, self.days, self.device = inputs, np.unique(days), torch.device(device)
        self.link_kinds, self.event_kinds = inputs.schema.links, list(inputs.event_tables)
        self.node_types = [ENTERPRISE, *self.link_kinds, *self.event_kinds]
        self.edge_types = edge_types_of(self.node_types[1:], inputs.schema.relations)
        self._snapshot = inputs.snapshot(int(self.days[0])) if len(self.days) == 1 else None
        self._per_day = self._snapshot is not None or inputs.features.shuffle_links or UNDATED in self.days
        edges = self._edges(shared_only)
        self._index_days(list(edges))
        self._index_edges(edges)
        self._index_features(edges)

    def dates(self, days: np.ndarray) -> Tensor:
        """The date of each of some day numbers, `days`, which must be among those that the index was built for."""
        if len(missing := np.setdiff1d(days, self.days)):
            raise UserError(f"The graph was not built for {format_day(missing[0])}. Add that date to its days.")
        return self._tensor(np.searchsorted(self.days, days))

    def visible(self, edge_type: Tensor, node: Tensor, date: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Find the edges into some nodes. Events are found whether or not `hides_events`.

        Args:
            edge_type: The type of edge for each node, `[num_nodes]`.
            node: The nodes, `[num_nodes]`.
            date: The date for each node, `[num_nodes]`.

        Returns:
            The first edge of each range, the edge after its last, and how many in it have not ended.
        """
        lists = self.first_list.index_select(0, edge_type) + node
        if self._snapshot is not None:
            first, stop = self.starts.first(lists), self.starts.first(lists + 1)
            return first, stop, stop - first
        cell = edge_type * len(self.days) + date
        until = self._until.index_select(0, cell)
        stop = self.starts.search(lists, until)
        if self._since is None:
            first = self.starts.first(lists)
        else:
            first = self.starts.search(lists, self._since.index_select(0, cell))
        degree = stop - first
        if len(self._ends):
            degree -= self._ends.search(lists, until) - self._ends.first(lists)
        return first, stop, degree

    def exists(self, enterprise: Tensor, date: Tensor) -> Tensor:
        """Whether each `enterprise` was founded before its `date`. One that was not has no visible tie."""
        if self._snapshot is not None:
            return self._exists.index_select(0, enterprise)
        return self._founded.index_select(0, enterprise) < self.day.index_select(0, date)

    def hides_events(self, enterprise: Tensor, date: Tensor) -> Tensor:
        """Which samples, each an `enterprise` on a `date`, may not see their own events and labels."""
        return ~(self.exists(enterprise, date) & self.inputs.features.own_events)

    def _edges(self, shared_only: bool) -> dict[EdgeType, TemporalEdges]:
        """The `edge_types`, and then any lists that are only counted."""
        inputs, edges, counted, self.event_rows = self.inputs, {}, {}, {}
        ties = self._ties([*self.link_kinds, *inputs.schema.relations])
        for kind in self.link_kinds:
            links = ties.pop(kind)
            if shared_only:
                counted[kind, "of_any", ENTERPRISE], links = links.reverse(), shared_links(links)
            edges[kind, "of", ENTERPRISE], edges[ENTERPRISE, "has", kind] = links.reverse(), links
        for kind in self.event_kinds:
            events, rows = event_edges(inputs, kind, self._snapshot)
            edges[kind, "of", ENTERPRISE], edges[ENTERPRISE, "has", kind] = events, events.reverse()
            self.event_rows[kind] = self._tensor(rows)
        for kind, some in ties.items():
            edges[ENTERPRISE, kind, ENTERPRISE], edges[ENTERPRISE, f"rev_{kind}", ENTERPRISE] = some, some.reverse()
        return {name: edges[name] for name in self.edge_types} | counted

    def _ties(self, kinds: list[str]) -> dict[str, TemporalEdges]:
        if not self._per_day:
            return {kind: tie_edges(self.inputs, kind) for kind in kinds}
        snapshots = [self._snapshot] if self._snapshot is not None else map(self.inputs.snapshot, self.days.tolist())
        copies = [[snapshot_edges(snapshot, kind) for kind in kinds] for snapshot in snapshots]
        return {kind: TemporalEdges.cat([day[number] for day in copies]) for number, kind in enumerate(kinds)}

    def _index_days(self, edge_types: list[EdgeType]) -> None:
        """For each edge type and date, the range of starts that is visible."""
        features, days, events = self.inputs.features, self.days, self.event_kinds
        today = np.array([self.inputs.timeline.today(day) for day in days.tolist()], int)
        of_events = np.array([source in events or target in events for source, _, target in edge_types], bool)
        since = np.where(of_events[:, None], features.window_starts(today), days - 1 if self._per_day else PAST)
        self.day, self.today, self.of_events = self._tensor(days), self._tensor(today), self._tensor(of_events).bool()
        self._until = self._tensor(np.where(of_events[:, None], today, days).ravel())
        self._since = self._tensor(since.ravel()) if (since > PAST).any() else None
        if self._snapshot is not None:
            self._exists = self._tensor(self._snapshot.exists, torch.bool)
        else:
            self._founded = self._tensor(self.inputs.timeline.founded)

    def _index_edges(self, by_type: dict[EdgeType, TemporalEdges]) -> None:
        """The edges of one day keep the order of their sources, which later rows cannot change."""
        sizes = (
            self.inputs.timeline.size if target == ENTERPRISE else int(edges.target.max(initial=-1)) + 1
            for (_, _, target), edges in by_type.items()
        )
        *first_list, size = accumulate(sizes, initial=0)
        edges = TemporalEdges.cat(
            [
                replace(edges, target=edges.target + np.int64(first))[temporal_order(edges.target, edges.start)]
                for edges, first in zip(by_type.values(), first_list, strict=True)
            ]
        )
        self.first_list = self._tensor(np.array([*first_list, size], int))
        self.starts = TemporalIndex(edges.target, edges.start, size, self.device)
        # A copy for one day is passed over by the range, and so needs no end.
        ending = edges[np.flatnonzero((edges.end < FUTURE) & (not self._per_day))]
        ending = ending[temporal_order(ending.target, ending.end)]
        self._ends = TemporalIndex(ending.target, ending.end, size, self.device)
        self.source, self.end, self.date = (
            self._tensor(values, torch.int32) for values in (edges.source, edges.end, edges.date)
        )
        self.weight = self._tensor(edges.weight.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT), torch.float32)

    def _index_features(self, by_type: dict[EdgeType, TemporalEdges]) -> None:
        """What a subclass wants of the edges, before they are dropped."""

    def _tensor(self, values: np.ndarray, dtype: torch.dtype = torch.long) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=self.device)
