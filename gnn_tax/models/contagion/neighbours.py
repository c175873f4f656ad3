"""What reaches an enterprise from single neighbours. Only these few pairs are ever listed."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.models.contagion.contacts import ContactAggregates
from gnn_tax.ops.tensor.contacts import sum_over_others
from gnn_tax.ops.tensor.decay import log_scale
from gnn_tax.ops.tensor.ragged import Ragged, index_to_ptr, select_lists

_FEW = 16  # Targets are few if so many times as many enterprises exist.
# Ties of one sort: their targets, their sources, and the contacts' numbers or the relations' weights.
_Way = tuple[Tensor, Tensor, Tensor]


class NeighbourPairs:
    """The directed pairs of enterprises between which a message of their own is passed.

    Args:
        graph: The snapshot, as `ContactAggregates` takes it.
        contacts: Its shared contacts.
        close_size: A *close* neighbour is tied by a relation, or by a contact with at most this many holders.
        reach: A neighbour that has events also sends through contacts with up to this many holders.
        targets: The enterprises whose features will be asked for. Those of others may be wrong.

    Attributes:
        ptr: Where each enterprise's neighbours start, `[num_enterprises + 1]`.
        degrees: Each enterprise's degree for each direction of each relation, and last its number of close neighbours.
    """

    def __init__(
        self, graph: HeteroData, contacts: ContactAggregates, close_size: int, reach: int, targets: Tensor
    ) -> None:
        self.events, self.x, self.category = contacts.events, graph[ENTERPRISE].x, graph[ENTERPRISE].category
        holders, has_events = contacts.holders[contacts.contact], self.events.row[contacts.node] > 0
        sending = ((holders <= close_size) | (holders <= reach) & has_events).nonzero().flatten()
        target, source, contact = contacts.pairs(sending)
        size = graph[ENTERPRISE].num_nodes
        ways, self.degrees = [(target, source, contact)], []
        for name in (name for kind in graph.relation_kinds for name in (kind, f"rev_{kind}")):
            edges = graph[ENTERPRISE, name, ENTERPRISE]
            source, target = edges.edge_index
            self.degrees.append(torch.bincount(target, minlength=size))
            ways.append((target, source, edges.edge_weight))
        if _FEW * len(targets) < size:
            ways = _within_two_hops(ways, targets, size)

        key, pair = torch.cat([target << 32 | source for target, source, _ in ways]).unique(return_inverse=True)
        (through, *relations), contact = pair.split([len(target) for target, _, _ in ways]), ways[0][2]
        holders, width = contacts.holders[contact], contacts.num_kinds + 2 * len(relations)
        self._edge_attr = torch.zeros(len(key), width, device=key.device)
        self._edge_attr.view(-1).index_add_(0, through * width + contacts.kind[contact], (holders - 1).float().rsqrt())
        self._close = torch.zeros_like(key, dtype=torch.bool).index_fill_(0, through[holders <= close_size], True)
        for column, pair, (_, _, weight) in zip(range(contacts.num_kinds, width, 2), relations, ways[1:], strict=True):
            self._edge_attr[pair, column], self._edge_attr[pair, column + 1] = 1, weight.sign() * weight.abs().log1p()
            self._close[pair] = True
        target, self._source = key >> 32, key & 0xFFFFFFFF
        self.ptr = index_to_ptr(target, size)

        target, source = target[self._close], self._source[self._close]
        self.degrees.append(torch.bincount(target, minlength=size))
        self._second_hop = self.events.propagate(self.events.coarse_message, source, target, size)

    def tie_features(self, target: Tensor, most: int | None = None) -> Ragged:
        """A row of features for each neighbour of each enterprise in `target`.

        It holds how the two are tied, which categories they have in common, the neighbour's events and attributes, and
        a second hop: the events and the number of the neighbour's other close neighbours. Given `most`, about so
        many are drawn of its neighbours that have events, and as many of the rest, and weighted to stand for all.
        """
        events, weight = self.events, None
        pair, owner = select_lists(self.ptr, target)
        if most is not None:
            stratum = 2 * owner + (events.row[self._source[pair]] > 0)
            size = torch.bincount(stratum, minlength=2 * len(target))
            drawn = (torch.rand(len(pair), device=pair.device) * size[stratum] < most).nonzero().flatten()
            pair, owner, stratum = pair[drawn], owner[drawn], stratum[drawn]
            weight = (size / torch.bincount(stratum, minlength=len(size)))[stratum]
        source, node, close = self._source[pair], target[owner], self._close[pair, None]
        message, category = events.gather(events.message, source), self.category.index_select(0, source)
        second_hop = sum_over_others(self._second_hop, source, events.gather(events.coarse_message, node) * close)
        columns = [
            self._edge_attr.index_select(0, pair),
            (category == self.category.index_select(0, node)) & (category > 0),
            log_scale(message[:, : events.num_counts], 0.05),
            message[:, events.num_counts :],
            self.x.index_select(0, source),
            log_scale(second_hop, 0.1),
            (self.degrees[-1][source, None] - close.float()).log1p(),
        ]
        return Ragged(torch.cat([column.float() for column in columns], 1), index_to_ptr(owner, len(target)), weight)


def _within_two_hops(ways: list[_Way], targets: Tensor, size: int) -> list[_Way]:
    """The ties into `targets` and into their neighbours."""
    is_target = torch.zeros(size, dtype=torch.bool, device=targets.device).index_fill_(0, targets, True)
    wanted = is_target.clone()
    for target, source, _ in ways:
        wanted[source[is_target[target]]] = True
    kept = [wanted[target].nonzero().flatten() for target, _, _ in ways]
    return [(target[some], source[some], value[some]) for (target, source, value), some in zip(ways, kept, strict=True)]
