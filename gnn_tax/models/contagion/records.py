"""Events folded into their enterprises."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import scatter

from gnn_tax.encoders.frame import fading, soft_log
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.graph.snapshot import LABEL_KINDS

# In days. An enterprise also reads how many of its events fall within each.
_WINDOWS = (92, 184, 275, 366, 731, 1096)


@dataclass(frozen=True)
class Records:
    """Few enterprises have any event, so only those have a row. Row 0 is the clean record."""

    row: Tensor  # [enterprises]
    own: Tensor  # [records, columns]: what an enterprise reads of itself
    counts: Tensor  # [records, columns]: the faded counts that its neighbours read
    details: Tensor  # [records, columns]: the events' attributes that its neighbours read


def fold_events(graph: HeteroData) -> Records:
    """Each event type of `graph` has its encoded attributes in `x`."""
    device = graph[ENTERPRISE].n_id.device
    owners = {kind: graph[ENTERPRISE, "has", kind].edge_index[0] for kind in graph.event_kinds}
    has_any = torch.zeros(graph[ENTERPRISE].num_nodes, dtype=torch.bool, device=device)
    for owner in owners.values():
        has_any[owner] = True
    row = has_any.cumsum(0) * has_any
    size = int(has_any.sum()) + 1
    own, counts, details = ([torch.empty(size, 0, device=device)] for _ in range(3))
    faded = {}
    for kind, owner in owners.items():
        index, age, x = row[owner], graph[kind].age, graph[kind].x
        weight = fading(age)
        faded[kind] = _sum(weight, index, size)
        # The attributes' mean over all events, and over the recent ones.
        means = [_sum(x * weight[:, [n]], index, size) / (faded[kind][:, [n]] + 0.3) for n in (-1, 2)]
        # 0 for the clean record, and rising to 1 as the last, or the first, event comes closer.
        closeness = scatter(_closeness(age), index, dim_size=size, reduce="max")
        since_first = scatter(_closeness(age), index, dim_size=size, reduce="min")
        own += [soft_log(faded[kind]), faded[kind].log1p(), 3 * torch.stack([closeness, since_first], 1), *means]
        within = age[:, None] <= torch.tensor(_WINDOWS, device=device)
        own.append(2 * _sum(within, index, size).log1p())
        # Not the plain count: summed over a hub it only grows, so later years would lie outside what training saw.
        counts.append(faded[kind][:, 1:].log1p())
        details.append(means[0] * counts[-1][:, -1:])
    for group in ([k for k in faded if k in LABEL_KINDS], [k for k in faded if k not in LABEL_KINDS]):
        # Where events are outcomes of one kind of trial, their shares are the rates.
        total = sum(faded[kind] for kind in group)
        own += [4 * (faded[kind] - total / len(group)) / (total + 1) for kind in group[1:]]
    return Records(row, *(torch.cat(columns, 1) for columns in (own, counts, details)))


def _closeness(age: Tensor) -> Tensor:
    return 1 - (age / 30).log1p() / 8


def _sum(values: Tensor, index: Tensor, size: int) -> Tensor:
    # In float64, so that the order in which a GPU adds does not show in the result.
    return scatter(values.double(), index, dim_size=size).float()
