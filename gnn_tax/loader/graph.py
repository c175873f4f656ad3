"""One graph for all dates, with the features of its nodes and edges."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from gnn_tax.encoders.frame import Device
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import PAST
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.adjacency import TemporalAdjacency
from gnn_tax.loader.attributes import EncodedTable, EnterpriseAttributes, SnapshotAttributes
from gnn_tax.loader.edges import TemporalEdges
from gnn_tax.loader.encoding import EdgeType, GraphEncoder
from gnn_tax.ops.tensor.decay import HALF_LIVES, decay_weights, log_scale
from gnn_tax.ops.tensor.temporal import RunningSum

#: The columns of `edge_attr`: the age, decayed at each half-life, and the weight.
EDGE_CHANNELS = len(HALF_LIVES) + 1


class TemporalGraph(TemporalAdjacency):
    """A `TemporalAdjacency` with the encoded features of any node or edge on any of its dates.

    Args:
        inputs: The data, and what may be known of it.
        encoder: The fitted encoders.
        days: The day numbers of the samples that will be drawn from it, in any order.
        device: Where the graph is kept.
        shared_only: Whether to leave out a link while no other enterprise holds its contact. It still counts among its
            enterprise's `degrees`.

    Attributes:
        private_columns: Those of an enterprise's `numbers` that only a sample has. Its neighbours' values there would
            give away its label or its hidden events, so each sample needs a subgraph of its own.
    """

    def __init__(
        self, inputs: Inputs, encoder: GraphEncoder, days: np.ndarray, device: Device = "cpu", shared_only: bool = False
    ) -> None:
        self.encoder = encoder
        super().__init__(inputs, days, device, shared_only)
        private = set(inputs.f4.column_names(inputs.f4.private)) if inputs.f4 else set()
        names = encoder.attributes.number_names
        self.private_columns = self._tensor(np.flatnonzero([name in private for name, _ in names]))
        self._empty = self._tensor(
            np.array([part == "empty" for name, part in names if name in private]), torch.float32
        )

    def edge_features(self, edge: Tensor, date: Tensor) -> Tensor:
        """The `edge_attr` of each `edge` on its `date`, `[num_edges, EDGE_CHANNELS]`."""
        dated = self.date.index_select(0, edge)
        age = (self.today.index_select(0, date) - dated).masked_fill_(dated == PAST, 0)
        decayed = decay_weights(age.float()).mul_((dated > PAST)[:, None])
        return torch.cat([decayed, _signed_log(self.weight.index_select(0, edge))[:, None]], 1)

    def node_features(self, node_type: str, node: Tensor, date: Tensor, samples: int) -> dict[str, Tensor]:
        """Encode some nodes: `numbers`, `category` and `degrees` for enterprises, and `x` for the other types.

        Args:
            node_type: Their type.
            node: The nodes, `[num_nodes]`.
            date: The date for each node, `[num_nodes]`.
            samples: So many of the first enterprises are samples, to which `hides_events` applies.
        """
        if node_type in self.link_kinds:
            holders = node.new_tensor([self.edge_types.index((ENTERPRISE, "has", node_type))])
            return {"x": self._degrees(holders, node, date).float().log_()}
        if node_type in self.event_kinds:
            table, dated = self._events[node_type]
            numbers, codes = table.gather(node)
            age = self.today.index_select(0, date) - dated.index_select(0, node)
            return {"x": torch.cat([decay_weights(age.float()), numbers, table.encoder.one_hot(codes)], 1)}
        numbers, codes = self._attributes.gather(node, date)
        if len(self.private_columns):
            self.hide_private_columns(numbers[samples:])
        return {"numbers": numbers, "category": codes.long(), "degrees": self._enterprise_degrees(node, date, samples)}

    def hide_private_columns(self, numbers: Tensor) -> None:
        """Empty the `private_columns` of some enterprises' `numbers`, in place."""
        numbers[:, self.private_columns] = self._empty

    def _enterprise_degrees(self, node: Tensor, date: Tensor, samples: int) -> Tensor:
        """Logarithms of what a mean over neighbours would lose: decayed counts, degrees and summed weights."""
        columns = [torch.empty(len(node), 0, device=self.device)]
        today, hidden = self.today.index_select(0, date), self.hides_events(node[:samples], date[:samples])
        since = None if self._window_start is None else self._window_start.index_select(0, date)
        for sums in self._event_counts:
            counts = sums.before(node, today, since).float().clamp_(min=0)
            counts[:samples].masked_fill_(hidden[:, None], 0)
            columns.append(log_scale(counts))
        degrees, day = self._degrees(self._counted, node, date), self.day.index_select(0, date)
        columns.append(degrees.float().log1p_())
        for sums, degree in zip(self._weight_sums, degrees.T[len(self.link_kinds) :], strict=True):
            # What has ended is subtracted again, which can leave a trace of rounding.
            columns.append(_signed_log(sums.before(node, day) * (degree > 0)[:, None]))
        return torch.cat(columns, 1)

    def _degrees(self, edge_types: Tensor, node: Tensor, date: Tensor) -> Tensor:
        """`[num_nodes, num_edge_types]`."""
        count = len(edge_types)
        degree = self.visible(edge_types.repeat_interleave(len(node)), node.repeat(count), date.repeat(count))[2]
        return degree.view(count, len(node)).T

    def _index_features(self, by_type: dict[EdgeType, TemporalEdges]) -> None:
        inputs, size, device, names = self.inputs, self.inputs.timeline.size, self.device, list(by_type)
        self._attributes: EnterpriseAttributes | SnapshotAttributes
        self._window_start = None
        if self._snapshot is not None:
            self._attributes = SnapshotAttributes(inputs, self.encoder.attributes, self._snapshot, device)
        else:
            self._attributes = EnterpriseAttributes(inputs, self.encoder.attributes, self.days, device)
            if inputs.features.window is not None:
                self._window_start = self._tensor(inputs.features.window_starts(self.today.cpu().numpy()))
        relations = [name for name in names if name[0] == name[2]]
        # A kind's last list into enterprises is the one with all its links, shared or not.
        links = {name[0]: name for name in names if name[0] in self.link_kinds}
        self._counted = self._tensor(np.array([names.index(name) for name in [*links.values(), *relations]], int))
        self._events, self._event_counts, self._weight_sums = {}, [], []
        for kind, encoder in self.encoder.events.items():
            edges, rows = by_type[kind, "of", ENTERPRISE], self.event_rows[kind].cpu().numpy()
            table = EncodedTable(encoder, partial(inputs.event_attributes, kind), rows, device)
            self._events[kind] = table, self._tensor(edges.date)
            self._event_counts.append(RunningSum(edges.target, edges.date, edges.weight, size, device, HALF_LIVES))
        for edges in (by_type[name] for name in relations):
            ending = edges[edges.end < self.days.max(initial=PAST)]
            owner, day = np.r_[ending.target, edges.target], np.r_[ending.end, edges.start]
            self._weight_sums.append(RunningSum(owner, day, np.r_[-ending.weight, edges.weight], size, device))


def _signed_log(values: Tensor) -> Tensor:
    return (values.sign() * values.abs().log1p()).float()
