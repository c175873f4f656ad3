"""Each enterprise's events, aggregated into features of its node."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import scatter

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.ops.contacts import quantize
from gnn_tax.ops.tensor.decay import decay_weights, log_scale, sum_events

# In days. An enterprise also reads how many of its events fall within each.
_WINDOWS = (92, 184, 275, 366, 731, 1096)
_QUANTUM = 2.0**-20


class EventFeatures:
    """Sparse node features: few enterprises have any event, so only those have a row, and all others share row 0.

    Args:
        graph: A snapshot in which each type of event has its encoded attributes in `x`.

    Attributes:
        row: The row of each enterprise, `[num_enterprises]`.
        own: What an enterprise reads of its own events, `[num_rows, num_features]`.
        message: What it sends to its neighbours: `num_counts` logs of decayed counts, then its events' attributes.
        coarse_message: The counts at every other half-life, which is enough for like holders and the second hop.
    """

    def __init__(self, graph: HeteroData) -> None:
        device = graph[ENTERPRISE].n_id.device
        owners = {kind: graph[ENTERPRISE, "has", kind].edge_index[0] for kind in graph.event_kinds}
        has_any = torch.zeros(graph[ENTERPRISE].num_nodes, dtype=torch.bool, device=device)
        for owner in owners.values():
            has_any[owner] = True
        self.row, size = has_any.cumsum(0) * has_any, int(has_any.sum()) + 1

        own, counts, attributes = ([torch.empty(size, 0, device=device)] for _ in range(3))
        decayed = {}
        for kind, owner in owners.items():
            index, age, x = self.row[owner], graph[kind].age, graph[kind].x
            weight = decay_weights(age)
            decayed[kind] = count = sum_events(weight, index, size)
            # The attributes' mean at the longest half-life, and at 180 days.
            means = [sum_events(x * weight[:, [n]], index, size) / (count[:, [n]] + 0.3) for n in (-1, 2)]
            # 0 without events, and rising to 1 as the last event, or the first, comes closer.
            recency = [scatter(1 - (age / 30).log1p() / 8, index, dim_size=size, reduce=r) for r in ("max", "min")]
            within = sum_events(age[:, None] <= torch.tensor(_WINDOWS, device=device), index, size)
            own += [log_scale(count), count.log1p(), 3 * torch.stack(recency, 1), *means, 2 * within.log1p()]
            # Not the plain count: summed over a hub it only grows, so later years would lie outside what training saw.
            counts.append(count[:, 1:].log1p())
            attributes.append(means[0] * counts[-1][:, -1:])
        for group in ([k for k in decayed if k in LABEL_KINDS], [k for k in decayed if k not in LABEL_KINDS]):
            # Where events are outcomes of one kind of trial, their shares are the rates.
            total = sum(decayed[kind] for kind in group)
            own += [4 * (decayed[kind] - total / len(group)) / (total + 1) for kind in group[1:]]

        self.own, self.num_counts = torch.cat(own, 1), sum(count.shape[1] for count in counts)
        self.message = quantize(torch.cat(counts + attributes, 1), _QUANTUM)
        self.coarse_message = self.message[:, 1 : self.num_counts : 2].contiguous()

    def gather(self, features: Tensor, node: Tensor) -> Tensor:
        """The rows of `features`, one of the attributes above, for the enterprises in `node`."""
        return features.index_select(0, self.row.index_select(0, node))

    def propagate(self, features: Tensor, source: Tensor, target: Tensor, size: int) -> Tensor:
        """Sum along edges exactly, starting only from the few enterprises that have events.

        Args:
            features: `message` or `coarse_message`.
            source: Each edge's enterprise, `[num_edges]`.
            target: Each edge's other end, `[num_edges]`.
            size: The number of targets.

        Returns:
            `[size, num_features]`, in float64.
        """
        row = self.row.index_select(0, source)
        edge = row.nonzero().flatten()
        sums = torch.zeros(size, features.shape[1], dtype=torch.float64, device=row.device)
        return sums.index_add_(0, target[edge], features.index_select(0, row[edge]).double())
