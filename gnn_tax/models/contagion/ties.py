"""What reaches an enterprise through its contacts and its close neighbours, with its own part taken out."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import cumsum

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.models.contagion.ragged import Ragged, expand
from gnn_tax.models.contagion.records import Records, soft_log

# Sums from which an enterprise's own part is later taken are kept in whole multiples of this step. The subtraction
# is then exact in float64, and no trace of its own events comes back to it.
_STEP = 2.0**-20


@dataclass(frozen=True)
class Sources:
    """What each enterprise shows to others."""

    records: Records
    profile: Tensor  # [enterprises, columns]
    codes: Tensor  # [enterprises, categorical columns]


class Ties:
    """The shared contacts and close neighbours of one snapshot. Close neighbours are those tied by a relation or by
    a contact of at most `close_size` enterprises; only their pairs are ever listed."""

    def __init__(self, graph: HeteroData, sources: Sources, close_size: int) -> None:
        self.sources, records = sources, sources.records
        self.link_kinds, self.size = len(graph.link_kinds), graph[ENTERPRISE].num_nodes
        self.said = (torch.cat([records.counts, records.details], 1) / _STEP).round_() * _STEP
        self.counts = records.counts.shape[1]
        self._index_contacts(graph)
        self._index_neighbours(graph, close_size)

    def degrees(self, target: Tensor) -> Tensor:
        """[targets, columns]: log-counts of each kind of tie, unshared contacts included, and of close neighbours."""
        return torch.stack([degree[target] for degree in self._degrees], 1).float().log1p_()

    def contacts(self, target: Tensor) -> Ragged:
        """For each shared contact of each target: its kind and size, and the other holders' events and profile."""
        edge, owner = expand(self._pointer[target], self._pointer[target + 1] - self._pointer[target])
        contact, node = self._contact[edge], target[owner]
        others = (self._holders[contact] - 1).float()[:, None]
        events = _rows(self._contact_events, contact).sub_(_rows(self.said, self.sources.records.row[node])).float()
        counts, details = events[:, : self.counts], events[:, self.counts :]
        profile = _rows(self._contact_profile, contact).sub_(_rows(self.sources.profile, node))
        columns = [
            self._kind[contact, None] == torch.arange(self.link_kinds, device=edge.device),
            others.log() / 2,
            2 / others,
            counts.log1p(),
            soft_log(counts / (others + 1), 0.002),
            details / (counts.sum(1, keepdim=True) / 4 + 1),
            profile / others,
        ]
        return Ragged.grouped(torch.cat(columns, 1), owner, len(target))

    def neighbours(self, target: Tensor) -> Ragged:
        """For each close neighbour of each target: how the two are tied, its events and profile, and a second
        hop, which is the events and number of its own close neighbours."""
        pair, owner = expand(self._pair_pointer[target], self._degrees[-1][target])
        other, row = self._neighbour[pair], self.sources.records.row
        said = _rows(self.said, row[other])
        second = _rows(self._second_hop, other).sub_(_rows(self._passed_on, row[target[owner]])).float()
        further = (self._degrees[-1][other] - 1).float()[:, None]
        codes = _rows(self.sources.codes, other)
        columns = [
            _rows(self._how, pair),
            (codes == _rows(self.sources.codes, target[owner])) & (codes > 0),
            soft_log(said[:, : self.counts], 0.05),
            said[:, self.counts :],
            _rows(self.sources.profile, other),
            soft_log(second, 0.1),
            further.log1p(),
        ]
        return Ragged.grouped(torch.cat(columns, 1), owner, len(target))

    def _index_contacts(self, graph: HeteroData) -> None:
        none = graph[ENTERPRISE].n_id[:0]
        nodes, contacts, holders, kinds, self._degrees = [none], [none], [none], [none], []
        for number, kind in enumerate(graph.link_kinds):
            node, contact = graph[ENTERPRISE, "has", kind].edge_index
            self._degrees.append(torch.bincount(node, minlength=self.size))
            size = torch.bincount(contact)
            shared = size > 1
            edge = shared[contact].nonzero().flatten()
            nodes.append(node[edge])
            contacts.append((shared.cumsum(0) + (sum(map(len, holders)) - 1))[contact[edge]])
            holders.append(size[shared])
            kinds.append(torch.full_like(holders[-1], number))
        self._holders, self._kind = torch.cat(holders), torch.cat(kinds)
        node, order = torch.cat(nodes).sort(stable=True)
        self._contact = torch.cat(contacts)[order]
        self._pointer = cumsum(torch.bincount(node, minlength=self.size))
        self._member, self._member_pointer = node[self._contact.argsort(stable=True)], cumsum(self._holders)
        profile = self.sources.profile
        self._contact_profile = _segment_sums(profile, self._member, self._member_pointer)
        self._contact_events = self._spread(self.said, node, self._contact, len(self._holders))

    def _index_neighbours(self, graph: HeteroData, close_size: int) -> None:
        small = (self._holders <= close_size).nonzero().flatten()
        place, owner = expand(self._member_pointer[small], self._holders[small])
        contact = small[owner]
        # Each holder is paired with those after it in the contact, and the pairs are then mirrored.
        later, first = expand(place + 1, self._member_pointer[contact + 1] - place - 1)
        a, b, contact = self._member[place[first]], self._member[later], contact[first]
        left, right, column = [a, b], [b, a], [self._kind[contact]] * 2
        value = [(self._holders[contact] - 1).float().rsqrt()] * 2
        names = [name for kind in graph.relation_kinds for name in (kind, f"rev_{kind}")]
        for number, name in enumerate(names):
            edges = graph[ENTERPRISE, name, ENTERPRISE]
            source, target = edges.edge_index
            self._degrees.append(torch.bincount(target, minlength=self.size))
            weight = edges.edge_weight
            for offset, strength in enumerate((torch.ones_like(weight), weight.sign() * weight.abs().log1p())):
                left.append(target)
                right.append(source)
                column.append(torch.full_like(source, self.link_kinds + 2 * number + offset))
                value.append(strength)
        key, pair = (torch.cat(left) << 32 | torch.cat(right)).unique(return_inverse=True)
        width = self.link_kinds + 2 * len(names)
        how = torch.zeros(len(key) * width, device=key.device)
        self._how = how.index_add_(0, pair * width + torch.cat(column), torch.cat(value)).view(len(key), width)
        node, self._neighbour = key >> 32, key & 0xFFFFFFFF
        self._degrees.append(torch.bincount(node, minlength=self.size))
        self._pair_pointer = cumsum(self._degrees[-1])
        # Every other half-life is enough at two hops.
        self._passed_on = self.said[:, 1 : self.counts : 2].contiguous()
        self._second_hop = self._spread(self._passed_on, node, self._neighbour, self.size)

    def _spread(self, by_record: Tensor, source: Tensor, target: Tensor, size: int) -> Tensor:
        """Sums along edges, starting only from the few enterprises that have events."""
        row = self.sources.records.row[source]
        edge = row.nonzero().flatten()
        sums = torch.zeros(size, by_record.shape[1], dtype=torch.float64, device=row.device)
        return sums.index_add_(0, target[edge], _rows(by_record, row[edge]).double())


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return table.index_select(0, index)


def _segment_sums(table: Tensor, index: Tensor, pointer: Tensor) -> Tensor:
    if not table.numel() or not len(index):
        return table.new_zeros(len(pointer) - 1, table.shape[1])
    return torch.nn.functional.embedding_bag(index, table, pointer[:-1], mode="sum")
