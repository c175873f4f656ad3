"""What reaches an enterprise from single neighbours. Only these few pairs are ever listed."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.models.contagion.contacts import ContactAggregates
from gnn_tax.ops.tensor.contacts import sum_over_others
from gnn_tax.ops.tensor.decay import log_scale
from gnn_tax.ops.tensor.ragged import Ragged, index_to_ptr, select_lists


class NeighbourPairs:
    """The directed pairs of enterprises between which a message of their own is passed.

    Args:
        graph: The snapshot, as `ContactAggregates` takes it.
        contacts: Its shared contacts.
        close_size: A *close* neighbour is tied by a relation, or by a contact with at most this many holders.
        reach: A neighbour that has events also sends through contacts with up to this many holders.

    Attributes:
        degrees: Each enterprise's degree for each direction of each relation, and last its number of close neighbours.
    """

    def __init__(self, graph: HeteroData, contacts: ContactAggregates, close_size: int, reach: int) -> None:
        self.events, self.x, self.category = contacts.events, graph[ENTERPRISE].x, graph[ENTERPRISE].category
        holders, has_events = contacts.holders[contacts.contact], self.events.row[contacts.node] > 0
        sending = ((holders <= close_size) | (holders <= reach) & has_events).nonzero().flatten()
        target, source, contact = contacts.pairs(sending)
        holders = contacts.holders[contact]
        # Each way in which two are tied: the target, the source, a column of `_edge_attr`, its value, and closeness.
        parts = [(target, source, contacts.kind[contact], (holders - 1).float().rsqrt(), holders <= close_size)]
        self.degrees, width, size = [], contacts.num_kinds, graph[ENTERPRISE].num_nodes
        for name in (name for kind in graph.relation_kinds for name in (kind, f"rev_{kind}")):
            edges = graph[ENTERPRISE, name, ENTERPRISE]
            (source, target), weight = edges.edge_index, edges.edge_weight
            self.degrees.append(torch.bincount(target, minlength=size))
            for value in (torch.ones_like(weight), weight.sign() * weight.abs().log1p()):
                parts.append((target, source, torch.full_like(source, width), value, torch.ones_like(source).bool()))
                width += 1
        target, source, column, value, close = map(torch.cat, zip(*parts, strict=True))

        key, pair = (target << 32 | source).unique(return_inverse=True)
        self._edge_attr = value.new_zeros(len(key), width)
        self._edge_attr.view(-1).index_add_(0, pair * width + column, value)
        self._close = close.new_zeros(len(key)).index_fill_(0, pair[close], True)
        target, self._source = key >> 32, key & 0xFFFFFFFF
        self._ptr = index_to_ptr(target, size)

        target, source = target[self._close], self._source[self._close]
        self.degrees.append(torch.bincount(target, minlength=size))
        self._second_hop = self.events.propagate(self.events.coarse_message, source, target, size)

    def tie_features(self, target: Tensor) -> Ragged:
        """A row of features for each neighbour of each enterprise in `target`.

        It holds how the two are tied, which categories they have in common, the neighbour's events and attributes, and
        a second hop: the events and the number of the neighbour's other close neighbours.
        """
        events = self.events
        pair, owner = select_lists(self._ptr, target)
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
        return Ragged(torch.cat([column.float() for column in columns], 1), index_to_ptr(owner, len(target)))
