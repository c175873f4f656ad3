"""The parts of many dates' graphs that their samples' features depend on, as one graph."""

import math

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.adjacency import TemporalAdjacency
from gnn_tax.loader.draws import EdgeRanges, draw_edges
from gnn_tax.loader.encoding import EdgeType
from gnn_tax.loader.sampling import NODE, TooManyEdgesError
from gnn_tax.samples.rows import Rows

# Dates are cut out together while they have fewer edges than this. An edge may bring a node with all its columns.
_EDGES_TOGETHER, _CELLS_TOGETHER = 2_000_000, 20_000_000


class Surroundings:
    """Cuts out what `Precompute` reads, at a cost that follows the samples and not their number of dates.

    That is every holder of a sample's contacts, its single neighbours with all their close ties, and the events of all
    these. A node is named by a key, whose high 32 bits are its date and whose low bits are its own number.

    Args:
        graph: The edges of the samples' dates.
        rows: The samples. If they have several dates and too large surroundings, `TooManyEdgesError` is raised.
        close_size: The model's `close_size`.
        reach: The model's `reach`.

    Attributes:
        data: The graph, as `to_hetero_data` would give it, with a node for each enterprise on each date.
        nodes: The enterprise and the day of each of those nodes.
        targets: The node of each sample.
    """

    def __init__(self, graph: TemporalAdjacency, rows: Rows, close_size: int, reach: int) -> None:
        room = min(_EDGES_TOGETHER, _CELLS_TOGETHER // (1 + graph.inputs.schema.width(graph.inputs.features.steps)))
        self._graph, self._room = graph, room if rows.day.min() < rows.day.max() else math.inf
        samples = graph.dates(rows.day) << 32 | torch.tensor(rows.enterprise)
        distinct, relation_types = samples.unique(), [name for name in graph.edge_types if name[0] == name[2]]
        contacts = {kind: self._edges((kind, "of", ENTERPRISE), distinct)[0].unique() for kind in graph.link_kinds}
        near = [self._edges(name, distinct)[0] for name in relation_types]
        near += [self._edges((ENTERPRISE, "has", k), keys, max(close_size, reach))[0] for k, keys in contacts.items()]
        senders, links = torch.cat([distinct, *near]).unique(), {}
        for kind, keys in contacts.items():
            further = self._edges((kind, "of", ENTERPRISE), senders)[0].unique()
            is_close = self._ranges((ENTERPRISE, "has", kind), further).degree <= close_size
            contacts[kind] = torch.cat([keys, further[is_close]]).unique()
            links[kind] = self._edges((ENTERPRISE, "has", kind), contacts[kind])
        relations = {name: self._edges(name, senders) for name in relation_types}
        nodes = torch.cat([senders, *(source for source, _, _ in [*links.values(), *relations.values()])]).unique()

        self.data = data = HeteroData()
        data.link_kinds, data.event_kinds = graph.link_kinds, graph.event_kinds
        data.relation_kinds = graph.inputs.schema.relations
        data.get_node_store(ENTERPRISE).update({"n_id": nodes & NODE, "num_nodes": len(nodes)})
        for kind, (holder, contact, _) in links.items():
            data[ENTERPRISE, "has", kind].edge_index = torch.stack([torch.searchsorted(nodes, holder), contact])
        for name, (source, sender, edge) in relations.items():
            data[name].edge_index = torch.searchsorted(nodes, torch.stack([source, senders[sender]]))
            data[name].edge_weight = graph.weight[edge]
        for kind in graph.event_kinds:
            event, owner, edge = self._edges((kind, "of", ENTERPRISE), nodes)
            age = (graph.today[event >> 32] - graph.date[edge]).float()
            data.get_node_store(kind).update({"n_id": graph.event_rows[kind][event & NODE], "age": age})
            data[ENTERPRISE, "has", kind].edge_index = torch.stack([owner, torch.arange(len(owner))])
        self.nodes = Rows((nodes & NODE).numpy(), graph.days[(nodes >> 32).numpy()])
        self.targets = torch.searchsorted(nodes, samples)

    def _ranges(self, edge_type: EdgeType, keys: Tensor) -> EdgeRanges:
        graph, date = self._graph, keys >> 32
        first, stop, degree = graph.visible(torch.full_like(keys, graph.edge_types.index(edge_type)), keys & NODE, date)
        if edge_type[0] in graph.event_kinds:
            degree.masked_fill_(~graph.exists(keys & NODE, date), 0)
        return EdgeRanges(first, stop, degree, graph.day[date], degree)

    def _edges(self, edge_type: EdgeType, keys: Tensor, most: float = math.inf) -> tuple[Tensor, Tensor, Tensor]:
        """The edges into those of `keys` that have at `most` so many: their sources, places in `keys`, and numbers."""
        ranges = self._ranges(edge_type, keys)
        taken = ((ranges.degree > 0) & (ranges.degree <= most)).nonzero().flatten()
        ranges = ranges.select(taken)
        self._room -= int(ranges.degree.sum())
        if self._room < 0:
            raise TooManyEdgesError
        edge, owner = draw_edges(self._graph, ranges)
        return (keys[taken] & ~NODE)[owner] | self._graph.source[edge], taken[owner], edge
