"""What reaches an enterprise through a shared contact of any size, with its own part taken out."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import cumsum

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.models.contagion.events import EventFeatures
from gnn_tax.ops.tensor.contacts import drop_unshared, sum_over_others
from gnn_tax.ops.tensor.decay import log_scale
from gnn_tax.ops.tensor.ragged import Ragged, index_to_ptr, select_lists


class ContactAggregates:
    """Sums over the holders of each shared contact. The contacts of all kinds have one numbering.

    Args:
        graph: A snapshot whose enterprises have `x`, the attributes that they send, and `category`, the codes by which
            holders count as alike.
        events: The enterprises' events.

    Attributes:
        node: The enterprise of each link, ascending, `[num_links]`.
        contact: The contact of each link, `[num_links]`.
        ptr: Where each enterprise's links start, `[num_enterprises + 1]`.
        holders: Each contact's number of holders.
        kind: Each contact's kind, as a position in `graph.link_kinds`.
        degrees: For each kind, each enterprise's number of contacts, unshared ones included.
    """

    def __init__(self, graph: HeteroData, events: EventFeatures) -> None:
        enterprises = graph[ENTERPRISE]
        self.events, self.x, self.num_kinds = events, enterprises.x, len(graph.link_kinds)
        links, holders = [enterprises.n_id.new_empty(2, 0)], [enterprises.n_id[:0]]
        self.degrees = []
        for kind in graph.link_kinds:
            edge_index = graph[ENTERPRISE, "has", kind].edge_index
            self.degrees.append(torch.bincount(edge_index[0], minlength=enterprises.num_nodes))
            shared, count = drop_unshared(edge_index)
            shared[1] += sum(map(len, holders))
            links.append(shared)
            holders.append(count)
        self.holders = torch.cat(holders)
        self.kind = torch.cat([torch.full_like(count, number) for number, count in enumerate(holders, -1)])
        node, contact = torch.cat(links, 1)
        self.node, order = node.sort(stable=True)
        self.contact = contact[order]
        self.ptr = index_to_ptr(self.node, enterprises.num_nodes)
        self._holder, self._holder_ptr = self.node[self.contact.argsort(stable=True)], cumsum(self.holders)

        self._attribute_sums = _segment_sums(self.x, self._holder, self._holder_ptr)
        self._event_sums = events.propagate(events.message, self.node, self.contact, len(self.holders))
        self._alike = [self._group_by(codes) for codes in enterprises.category.T]

    def _group_by(self, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each contact's holders, grouped by one category: each link's group, and each group's size and events."""
        _, group, size = (self.contact << 16 | codes[self.node]).unique(return_inverse=True, return_counts=True)
        return group, size, self.events.propagate(self.events.coarse_message, self.node, group, len(size))

    def tie_features(self, target: Tensor) -> Ragged:
        """A row of features for each shared contact of each enterprise in `target`.

        It holds the contact's kind and size, the other holders' events and attributes, and the number and event rate of
        the holders that are like the target, as in its district or its industry.
        """
        events = self.events
        link, owner = select_lists(self.ptr, target)
        contact, node = self.contact[link], target[owner]
        others = (self.holders[contact] - 1).float()[:, None]
        sums = sum_over_others(self._event_sums, contact, events.gather(events.message, node))
        counts, event_attributes = sums[:, : events.num_counts], sums[:, events.num_counts :]
        columns = [
            self.kind[contact, None] == torch.arange(self.num_kinds, device=link.device),
            others.log() / 2,
            2 / others,
            counts.log1p(),
            log_scale(counts / (others + 1), 0.002),
            event_attributes / (counts.sum(1, keepdim=True) / 4 + 1),
            sum_over_others(self._attribute_sums, contact, self.x.index_select(0, node)) / others,
        ]
        own = events.gather(events.coarse_message, node)
        for group_of_link, size, totals in self._alike:
            group = group_of_link[link]
            alike = (size[group, None] - 1).float()
            columns += [alike.log1p() / 2, log_scale(sum_over_others(totals, group, own) / (alike + 3), 0.01)]
        return Ragged(torch.cat([column.float() for column in columns], 1), index_to_ptr(owner, len(target)))

    def pairs(self, link: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each link in `link` and each other holder of its contact: that holder, the enterprise, the contact."""
        contact = self.contact[link]
        position, number = select_lists(self._holder_ptr, contact)
        other, node = self._holder[position], self.node[link][number]
        differ = (other != node).nonzero().flatten()
        return other[differ], node[differ], contact[number[differ]]


def _segment_sums(table: Tensor, index: Tensor, ptr: Tensor) -> Tensor:
    if not table.numel() or not len(index):
        return table.new_zeros(len(ptr) - 1, table.shape[1])
    return torch.nn.functional.embedding_bag(index, table, ptr[:-1], mode="sum")
