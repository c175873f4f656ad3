"""One graph for all dates, resident on a device."""

from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from gnn_tax.encoders.frame import Device
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import FUTURE, PAST
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.attributes import EncodedTable, EnterpriseAttributes
from gnn_tax.loader.edges import TemporalEdges, event_edges, tie_edges, ties_are_per_day
from gnn_tax.loader.encoding import EdgeType, GraphEncoder
from gnn_tax.ops.tensor.decay import HALF_LIVES, decay_weights, log_scale
from gnn_tax.ops.tensor.temporal import RunningSum, TemporalIndex, temporal_order

#: The columns of `edge_attr`: the age, decayed at each half-life, and the weight.
EDGE_CHANNELS = len(HALF_LIVES) + 1
_ONE_HOT_CATEGORIES = 32  # of each column. Thousands would make `x` most of a batch's cost.


class TemporalGraph:
    """Every edge that any date shows, in CSC order and then by the day on which it became known.

    The edges of one type into one node are a list, of which a date sees one range, less the edges that have ended.
    So no work follows the number of dates, except under `features.shuffle_links`, where each has its own ties.
    Methods take a `date` as a position in `days`, and an edge type as a position in `edge_types`.

    Args:
        inputs: The data, and what may be known of it.
        encoder: The types and the fitted encoders.
        days: The day numbers of the samples that will be drawn from it, in any order.
        device: Where the graph is kept.

    Attributes:
        days: The distinct day numbers, ascending.
        source: The source node of each edge, `[num_edges]`.
        end: The last day on which each edge is visible, `[num_edges]`.
        starts: The index of the days on which the edges became known.
        day: `days` on the device.
        of_events: Which edge types lead from or to events, `[num_edge_types]`.
    """

    def __init__(self, inputs: Inputs, encoder: GraphEncoder, days: np.ndarray, device: Device = "cpu") -> None:
        self.inputs, self.encoder, self.days, self.device = inputs, encoder, np.unique(days), torch.device(device)
        self.node_types, self.edge_types = encoder.node_types, encoder.edge_types
        self._per_day = ties_are_per_day(inputs, self.days)
        edges = self._edges()
        sizes = {ENTERPRISE: inputs.timeline.size}
        sizes |= {kind: int(edges[kind, "of", ENTERPRISE].source.max(initial=-1)) + 1 for kind in self.node_types[1:]}
        self._index_days()
        self._index_edges(edges, sizes)
        self._index_features(edges, sizes)

    def visible(self, edge_type: Tensor, node: Tensor, date: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Find the edges into some nodes. Events are found whether or not `hides_events`.

        Args:
            edge_type: The type of edge for each node, `[num_nodes]`.
            node: The nodes, `[num_nodes]`.
            date: The date for each node, `[num_nodes]`.

        Returns:
            The first edge of each range, the edge after its last, and how many in it have not ended.
        """
        lists, cell = self._first_list.index_select(0, edge_type) + node, edge_type * len(self.days) + date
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

    def hides_events(self, enterprise: Tensor, date: Tensor) -> Tensor:
        """Which samples, each an `enterprise` on a `date`, may not see their own events and labels."""
        unfounded = self._founded.index_select(0, enterprise) >= self.day.index_select(0, date)
        return unfounded if self.inputs.features.own_events else torch.ones_like(unfounded)

    def edge_features(self, edge: Tensor, date: Tensor) -> Tensor:
        """The `edge_attr` of each `edge` on its `date`, `[num_edges, EDGE_CHANNELS]`."""
        dated = self._date.index_select(0, edge)
        age = (self._today.index_select(0, date) - dated).masked_fill_(dated == PAST, 0)
        decayed = decay_weights(age.float()).mul_((dated > PAST)[:, None])
        return torch.cat([decayed, self._weight.index_select(0, edge)[:, None]], 1)

    def node_features(self, node_type: str, node: Tensor, date: Tensor, samples: int) -> dict[str, Tensor]:
        """Encode some nodes: `x`, and for enterprises its parts `numbers`, `category` and `degrees`.

        Args:
            node_type: Their type.
            node: The nodes, `[num_nodes]`.
            date: The date for each node, `[num_nodes]`.
            samples: So many of the first enterprises are samples, to which `hides_events` applies.
        """
        if node_type in self.encoder.links:
            return {"x": self._degrees([(ENTERPRISE, "has", node_type)], node, date).float().log_()}
        if node_type in self.encoder.events:
            table, dated = self._events[node_type]
            numbers, codes = table.gather(node)
            age = self._today.index_select(0, date) - dated.index_select(0, node)
            return {"x": torch.cat([decay_weights(age.float()), numbers, table.encoder.one_hot(codes)], 1)}
        numbers, codes = self._attributes.gather(node, date)
        degrees = self._enterprise_degrees(node, date, samples)
        x = torch.cat([numbers, self.encoder.attributes.one_hot(codes, _ONE_HOT_CATEGORIES), degrees], 1)
        x = x if x.shape[1] else x.new_ones(len(x), 1)  # PyG takes a width of 0 for one that is not yet known
        return {"x": x, "numbers": numbers, "category": codes.long(), "degrees": degrees}

    def _enterprise_degrees(self, node: Tensor, date: Tensor, samples: int) -> Tensor:
        """Logarithms of what a mean over neighbours would lose: decayed counts, degrees and summed weights."""
        columns = [torch.empty(len(node), 0, device=self.device)]
        today, hidden = self._today.index_select(0, date), self.hides_events(node[:samples], date[:samples])
        since = None if self._window_start is None else self._window_start.index_select(0, date)
        for sums in self._event_counts:
            counts = sums.before(node, today, since).float().clamp_(min=0)
            counts[:samples].masked_fill_(hidden[:, None], 0)
            columns.append(log_scale(counts))
        ties = [one for one in self.edge_types if one[2] == ENTERPRISE and one[0] not in self.encoder.events]
        degrees, day = self._degrees(ties, node, date), self.day.index_select(0, date)
        columns.append(degrees.float().log1p_())
        for sums, degree in zip(self._weight_sums, degrees.T[len(self.encoder.links) :], strict=True):
            # What has ended is subtracted again, which can leave a trace of rounding.
            columns.append(_signed_log(sums.before(node, day) * (degree > 0)[:, None]))
        return torch.cat(columns, 1)

    def _degrees(self, edge_types: list[EdgeType], node: Tensor, date: Tensor) -> Tensor:
        """`[num_nodes, num_edge_types]`."""
        numbers, count = node.new_tensor([self.edge_types.index(one) for one in edge_types]), len(edge_types)
        degree = self.visible(numbers.repeat_interleave(len(node)), node.repeat(count), date.repeat(count))[2]
        return degree.view(count, len(node)).T

    def _edges(self) -> dict[EdgeType, TemporalEdges]:
        inputs, encoder, edges = self.inputs, self.encoder, {}
        incoming = {kind: tie_edges(inputs, kind, self.days).reverse() for kind in encoder.links}
        incoming |= {kind: event_edges(inputs, kind) for kind in encoder.events}
        for kind, some in incoming.items():
            edges[kind, "of", ENTERPRISE], edges[ENTERPRISE, "has", kind] = some, some.reverse()
        for kind in encoder.relations:
            some = tie_edges(inputs, kind, self.days)
            edges[ENTERPRISE, kind, ENTERPRISE], edges[ENTERPRISE, f"rev_{kind}", ENTERPRISE] = some, some.reverse()
        return edges

    def _index_days(self) -> None:
        """For each edge type and date, the range of starts that is visible."""
        features, days, events = self.inputs.features, self.days, self.encoder.events
        today = np.array([self.inputs.timeline.today(day) for day in days.tolist()], int)
        window_start = features.window_starts(today)
        of_events = np.array([source in events or target in events for source, _, target in self.edge_types], bool)
        since = np.where(of_events[:, None], window_start, days - 1 if self._per_day else PAST)
        self.day, self._today, self.of_events = self._tensor(days), self._tensor(today), self._tensor(of_events).bool()
        self._until = self._tensor(np.where(of_events[:, None], today, days).ravel())
        self._since = self._tensor(since.ravel()) if (since > PAST).any() else None
        self._window_start = None if features.window is None else self._tensor(window_start)
        self._founded = self._tensor(self.inputs.timeline.founded)

    def _index_edges(self, by_type: dict[EdgeType, TemporalEdges], sizes: dict[str, int]) -> None:
        """The edges of one day keep the order of their sources, which later rows cannot change."""
        *first_list, size = accumulate((sizes[target] for _, _, target in self.edge_types), initial=0)
        parts = []
        for edge_type, first in zip(self.edge_types, first_list, strict=True):
            edges = by_type[edge_type]
            parts.append(
                replace(edges, target=edges.target + np.int64(first))[temporal_order(edges.target, edges.start)]
            )
        edges = TemporalEdges.cat(parts)
        del parts
        self._first_list = self._tensor(np.array(first_list, int))
        self.starts = TemporalIndex(edges.target, edges.start, size, self.device)
        # A copy for one day is passed over by the range, and so needs no end.
        ending = edges[(edges.end < FUTURE) & (not self._per_day)]
        ending = ending[temporal_order(ending.target, ending.end)]
        self._ends = TemporalIndex(ending.target, ending.end, size if len(ending.end) else 0, self.device)
        self.source, self.end, self._date = (
            self._tensor(values, torch.int32) for values in (edges.source, edges.end, edges.date)
        )
        self._weight = _signed_log(torch.from_numpy(edges.weight)).to(self.device)

    def _index_features(self, by_type: dict[EdgeType, TemporalEdges], sizes: dict[str, int]) -> None:
        inputs, size, device = self.inputs, sizes[ENTERPRISE], self.device
        self._attributes = EnterpriseAttributes(inputs, self.encoder.attributes, self.days, device)
        self._events, self._event_counts, self._weight_sums = {}, [], []
        for kind, encoder in self.encoder.events.items():
            edges = by_type[kind, "of", ENTERPRISE]
            table = EncodedTable(encoder, partial(inputs.event_attributes, kind), np.sort(edges.source), device)
            self._events[kind] = table, self._tensor(edges.date)
            self._event_counts.append(RunningSum(edges.target, edges.date, edges.weight, size, device, HALF_LIVES))
        for edges in (by_type[one] for one in self.edge_types if one[0] == one[2]):
            ending = edges[edges.end < FUTURE]
            owner, day = np.r_[ending.target, edges.target], np.r_[ending.end, edges.start]
            self._weight_sums.append(RunningSum(owner, day, np.r_[-ending.weight, edges.weight], size, device))

    def _tensor(self, values: np.ndarray, dtype: torch.dtype = torch.long) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=self.device)


def _signed_log(values: Tensor) -> Tensor:
    return (values.sign() * values.abs().log1p()).float()
