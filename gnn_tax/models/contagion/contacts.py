"""What reaches an enterprise through a shared contact of any size, with its own part taken out."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import cumsum

from gnn_tax.encoders.frame import soft_log
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.models.contagion.sources import Sources
from gnn_tax.ops.tensor.ragged import Ragged, expand


class Contacts:
    """The contacts of all kinds that have two holders or more, under one numbering."""

    def __init__(self, graph: HeteroData, sources: Sources) -> None:
        self.sources, self.kinds, size = sources, len(graph.link_kinds), graph[ENTERPRISE].num_nodes
        none = graph[ENTERPRISE].n_id[:0]
        nodes, contacts, holders, kinds = [none], [none], [none], [none]
        self.degrees = []  # per kind, unshared contacts included
        for number, kind in enumerate(graph.link_kinds):
            node, contact = graph[ENTERPRISE, "has", kind].edge_index
            self.degrees.append(torch.bincount(node, minlength=size))
            count = torch.bincount(contact)
            shared = count > 1
            edge = shared[contact].nonzero().flatten()
            nodes.append(node[edge])
            contacts.append((shared.cumsum(0) + (sum(map(len, holders)) - 1))[contact[edge]])
            holders.append(count[shared])
            kinds.append(torch.full_like(holders[-1], number))
        self.holders, self.kind = torch.cat(holders), torch.cat(kinds)
        # The edges, once by enterprise and once by contact.
        self.node, order = torch.cat(nodes).sort(stable=True)
        self.contact = torch.cat(contacts)[order]
        self._pointer = cumsum(torch.bincount(self.node, minlength=size))
        self.member, self.member_pointer = self.node[self.contact.argsort(stable=True)], cumsum(self.holders)
        self._profiles = _segment_sums(sources.profile, self.member, self.member_pointer)
        self._events = sources.spread(sources.said, self.node, self.contact, len(self.holders))
        self._alike = [self._split_by(codes) for codes in sources.codes.T]

    def _split_by(self, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each contact's holders, parted by one category: each edge's part, and each part's size and events."""
        _, part, size = (self.contact << 16 | codes[self.node]).unique(return_inverse=True, return_counts=True)
        return part, size, self.sources.spread(self.sources.brief, self.node, part, len(size))

    def ties(self, target: Tensor) -> Ragged:
        """For each shared contact of each target: its kind and size, the other holders' events and profile, and the
        number and event rate of those that are like the target, as in its district or its industry."""
        sources = self.sources
        edge, owner = expand(self._pointer[target], self._pointer[target + 1] - self._pointer[target])
        contact, node = self.contact[edge], target[owner]
        others = (self.holders[contact] - 1).float()[:, None]
        events = self._events.index_select(0, contact).sub_(sources.of(sources.said, node)).float()
        counts, details = events[:, : sources.counts], events[:, sources.counts :]
        profile = self._profiles.index_select(0, contact).sub_(sources.profile.index_select(0, node))
        columns = [
            self.kind[contact, None] == torch.arange(self.kinds, device=edge.device),
            others.log() / 2,
            2 / others,
            counts.log1p(),
            soft_log(counts / (others + 1), 0.002),
            details / (counts.sum(1, keepdim=True) / 4 + 1),
            profile / others,
        ]
        own = sources.of(sources.brief, node)
        for part_of_edge, size, sums in self._alike:
            part = part_of_edge[edge]
            alike = (size[part, None] - 1).float()
            columns += [alike.log1p() / 2, soft_log(sums.index_select(0, part).sub_(own).float() / (alike + 3), 0.01)]
        return Ragged.grouped(torch.cat([column.float() for column in columns], 1), owner, len(target))

    def pairs(self, edge: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For the given edges: each other holder of the edge's contact, the edge's enterprise, and the contact."""
        contact = self.contact[edge]
        place, number = expand(self.member_pointer[contact], self.holders[contact])
        other, node = self.member[place], self.node[edge][number]
        differ = (other != node).nonzero().flatten()
        return other[differ], node[differ], contact[number[differ]]


def _segment_sums(table: Tensor, index: Tensor, pointer: Tensor) -> Tensor:
    if not table.numel() or not len(index):
        return table.new_zeros(len(pointer) - 1, table.shape[1])
    return torch.nn.functional.embedding_bag(index, table, pointer[:-1], mode="sum")
