"""What reaches an enterprise from single neighbours. Only these few pairs are ever listed."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import cumsum

from gnn_tax.encoders.frame import soft_log
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.models.contagion.contacts import Contacts
from gnn_tax.ops.tensor.ragged import Ragged, expand


class Neighbours:
    """A *close* neighbour is tied by a relation, or by a contact of at most `close_size` holders. A neighbour that
    has events is also heard through contacts of up to `reach` holders."""

    def __init__(self, graph: HeteroData, contacts: Contacts, close_size: int, reach: int) -> None:
        self.sources, size = contacts.sources, graph[ENTERPRISE].num_nodes
        holders, has_events = contacts.holders[contacts.contact], self.sources.row[contacts.node] > 0
        sending = ((holders <= close_size) | (holders <= reach) & has_events).nonzero().flatten()
        target, source, contact = contacts.pairs(sending)
        holders = contacts.holders[contact]
        # Each way in which two are tied: who hears, who is heard, its column and value, and whether it is close.
        ways = [(target, source, contacts.kind[contact], (holders - 1).float().rsqrt(), holders <= close_size)]
        self.degrees, width = [], contacts.kinds
        for name in (name for kind in graph.relation_kinds for name in (kind, f"rev_{kind}")):
            edges = graph[ENTERPRISE, name, ENTERPRISE]
            (source, target), weight = edges.edge_index, edges.edge_weight
            self.degrees.append(torch.bincount(target, minlength=size))
            for value in (torch.ones_like(weight), weight.sign() * weight.abs().log1p()):
                ways.append((target, source, torch.full_like(source, width), value, torch.ones_like(source).bool()))
                width += 1
        target, source, column, value, close = map(torch.cat, zip(*ways, strict=True))
        key, pair = (target << 32 | source).unique(return_inverse=True)
        self._how = value.new_zeros(len(key) * width).index_add_(0, pair * width + column, value).view(len(key), width)
        self._close = close.new_zeros(len(key)).index_fill_(0, pair[close], True)
        target, self._source = key >> 32, key & 0xFFFFFFFF
        self._pointer = cumsum(torch.bincount(target, minlength=size))

        target, source = target[self._close], self._source[self._close]
        self.degrees.append(torch.bincount(target, minlength=size))
        self._second_hop = self.sources.spread(self.sources.brief, source, target, size)

    def ties(self, target: Tensor) -> Ragged:
        """For each neighbour of each target: how the two are tied, which categories they have in common, its events
        and profile, and a second hop, which is the events and the number of its other close neighbours."""
        sources = self.sources
        pair, owner = expand(self._pointer[target], self._pointer[target + 1] - self._pointer[target])
        other, node, close = self._source[pair], target[owner], self._close[pair, None]
        said, codes = sources.of(sources.said, other), sources.codes.index_select(0, other)
        second = self._second_hop.index_select(0, other).sub_(sources.of(sources.brief, node) * close).float()
        columns = [
            self._how.index_select(0, pair),
            (codes == sources.codes.index_select(0, node)) & (codes > 0),
            soft_log(said[:, : sources.counts], 0.05),
            said[:, sources.counts :],
            sources.profile.index_select(0, other),
            soft_log(second, 0.1),
            (self.degrees[-1][other, None] - close.float()).log1p(),
        ]
        return Ragged.grouped(torch.cat([column.float() for column in columns], 1), owner, len(target))
