"""Disjoint temporal neighbour sampling, in plain torch on the graph's device.

A node is named by a key, whose high 32 bits are the number of its subgraph and whose low bits are its `n_id`.
"""

import zlib
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.encoding import EdgeType
from gnn_tax.loader.graph import EDGE_CHANNELS, TemporalGraph
from gnn_tax.ops.tensor.ragged import expand_ranges

_NODE = 0xFFFFFFFF


class SubgraphSampler:
    """Grows subgraphs from some enterprises, hop by hop. A node's edges are drawn once, when it is first reached.

    Args:
        graph: The graph.
        enterprise: The samples' enterprises, which are distinct within a subgraph, `[num_samples]`.
        subgraph: The subgraph of each sample, `[num_samples]`.
        date: Each subgraph's date, as a position in `graph.days`, `[num_subgraphs]`.
        seed: Each subgraph's seed, from which all its draws follow, `[num_subgraphs]`.
    """

    def __init__(self, graph: TemporalGraph, enterprise: Tensor, subgraph: Tensor, date: Tensor, seed: Tensor) -> None:
        self.graph, self.date, self.seed = graph, date, seed
        self.hidden = graph.hides_events(enterprise, date.index_select(0, subgraph))
        self.keys = dict.fromkeys(graph.node_types, enterprise[:0]) | {ENTERPRISE: subgraph << 32 | enterprise}
        self.num_nodes = {name: [len(keys)] for name, keys in self.keys.items()}
        # For each hop, `edge_index` and `edge_attr`.
        self.edges: dict[EdgeType, list[tuple[Tensor, Tensor]]] = {name: [] for name in graph.edge_types}
        self.salt = enterprise.new_tensor([zlib.crc32(repr(name).encode()) for name in graph.edge_types])

    def sample(self, num_neighbors: Sequence[int]) -> HeteroData:
        """Take a hop for each fan-out in `num_neighbors`, and return all subgraphs as one graph, with its features."""
        graph, data = self.graph, HeteroData()
        for hop, fanout in enumerate(num_neighbors):
            if graph.edge_types:
                self._expand(fanout, from_samples=hop == 0)
            else:
                self.num_nodes[ENTERPRISE].append(0)
        for name, keys in self.keys.items():
            node, batch = keys & _NODE, keys >> 32
            store = data.get_node_store(name)  # `data[name]` would take a kind called `has` for an edge type
            store.update(graph.node_features(name, node, self.date.index_select(0, batch), len(self.hidden)))
            store.n_id, store.batch, store.num_sampled_nodes = node, batch, self.num_nodes[name]
        none = self.date.new_empty(2, 0), torch.empty(0, EDGE_CHANNELS, device=graph.device)
        for edge_type, hops in self.edges.items():
            edge_index, edge_attr = zip(none, *hops, strict=True)
            store = data.get_edge_store(*edge_type)
            store.edge_index, store.edge_attr = torch.cat(edge_index, 1), torch.cat(edge_attr)
            store.num_sampled_edges = [len(some) for some in edge_attr[1:]]
        if not self.edges:  # or PyG would raise a KeyError, and a loop that reads them would fail under `f1_f2`
            data.edge_index_dict, data.edge_attr_dict = {}, {}
        return data

    def _expand(self, fanout: int, from_samples: bool) -> None:
        """Add the edges into the nodes of the last hop. All edge types go through the same few operations."""
        graph = self.graph
        old = {name: len(keys) - self.num_nodes[name][-1] for name, keys in self.keys.items()}
        frontier = [self.keys[name][old[name] :] for _, _, name in graph.edge_types]
        sizes = [len(keys) for keys in frontier]
        keys = torch.cat(frontier)
        target, edge_type = expand_ranges(
            keys.new_tensor([old[name] for _, _, name in graph.edge_types]), keys.new_tensor(sizes), len(keys)
        )
        date = self.date.index_select(0, keys >> 32)
        first, stop, degree = graph.visible(edge_type, keys & _NODE, date)
        if from_samples:  # a sample is in its subgraph once, so no later hop can lead to its events
            degree.masked_fill_(self.hidden[target] & graph.of_events[edge_type], 0)

        filled = degree.nonzero().flatten()
        first, stop, degree, subgraph, date, edge_type, target = (
            values.index_select(0, filled) for values in (first, stop, degree, keys >> 32, date, edge_type, target)
        )
        # Row numbers would move with later data. The day of a list's first edge tells a sample's lists apart.
        seed = _mix(self.seed.index_select(0, subgraph) + self.salt.index_select(0, edge_type))
        seed = _mix(seed + (graph.starts.day(first) << 32) + stop - first)
        edge, owner = _draw(graph.end, first, stop - first, degree, graph.day.index_select(0, date), fanout, seed)

        counts = torch.bincount(edge_type.index_select(0, owner), minlength=len(sizes)).tolist()
        source = subgraph.index_select(0, owner) << 32 | graph.source.index_select(0, edge)
        sources = self._add_nodes(dict(zip(graph.edge_types, source.split(counts), strict=True)))
        targets = target.index_select(0, owner).split(counts)
        features = graph.edge_features(edge, date.index_select(0, owner)).split(counts)
        for name, target, edge_attr in zip(graph.edge_types, targets, features, strict=True):
            self.edges[name].append((torch.stack([sources[name], target]), edge_attr))

    def _add_nodes(self, sources: dict[EdgeType, Tensor]) -> dict[EdgeType, Tensor]:
        """Append the keys in `sources` that are new, and return the position of each among the nodes of its type."""
        positions = dict(sources)
        for name, known in self.keys.items():
            sending = [edge_type for edge_type, keys in sources.items() if edge_type[0] == name and len(keys)]
            if sending:
                self.keys[name], position = _relabel(known, torch.cat([sources[one] for one in sending]))
                ends = list(accumulate(len(sources[one]) for one in sending))
                positions |= zip(sending, position.tensor_split(ends[:-1]), strict=True)
            self.num_nodes[name].append(len(self.keys[name]) - len(known))
        return positions


def _relabel(known: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
    """The `known` keys and then the new ones among `found`, and the position there of each of `found`."""
    distinct, inverse = torch.cat([known, found]).unique(return_inverse=True)
    numbers = torch.arange(len(distinct), device=known.device)
    position = torch.full_like(distinct, -1).index_copy_(0, inverse[: len(known)], numbers[: len(known)])
    new = (position < 0).nonzero().flatten()
    position.index_copy_(0, new, numbers[len(known) :])
    return torch.cat([known, distinct.index_select(0, new)]), position.index_select(0, inverse[len(known) :])


def _draw(
    end: Tensor, first: Tensor, length: Tensor, degree: Tensor, day: Tensor, fanout: int, seed: Tensor
) -> tuple[Tensor, Tensor]:
    """Draw `fanout` edges from each range without replacement, or all `degree` that have not ended before its `day`.

    Returns the edges, and the number of each one's range.
    """
    wanted = degree if fanout < 0 else degree.clamp(max=fanout)
    if torch.equal(degree, length):
        return _stride(first, length, wanted, seed)
    # Enough probes that too few seldom hit an edge that has not ended. Where they do, they are doubled.
    probes = torch.where(degree == length, wanted, torch.minimum(length, (2 * wanted + 8) * length // degree))
    while True:
        edge, owner = _stride(first, length, probes, seed)
        # Among ended edges, even strides would favour those that share their stride with few others. Probes at
        # random favour none. Sorted, they stay with their range, and a repeated one follows its twin.
        places = ((degree < length) & (probes < length)).index_select(0, owner).nonzero().flatten()
        some = owner.index_select(0, places)
        offset = _mix(seed[some] + edge[places] - first[some]) % length[some]
        edge[places] = first[some] + ((some << 32 | offset).sort().values & _NODE)
        valid = end.index_select(0, edge) >= day.index_select(0, owner)
        valid[1:] &= (edge[1:] != edge[:-1]) | (owner[1:] != owner[:-1])
        valid = valid.nonzero().flatten()
        hits = torch.bincount(owner.index_select(0, valid), minlength=len(first))
        if not (short := hits < wanted).any():
            break
        probes = torch.where(short, torch.minimum(length, 2 * probes), probes)
    kept, owner = _stride(hits.cumsum(0) - hits, hits, wanted, _mix(seed))
    return edge.index_select(0, valid.index_select(0, kept)), owner


def _stride(first: Tensor, length: Tensor, count: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
    """Even strides from a random start give no repeats, equal chances, and edges spread over their dates."""
    step, owner = expand_ranges(torch.zeros_like(count), count)
    shift = (seed >> 1) % length.clamp(min=1)
    offset = (step * length.index_select(0, owner) + shift.index_select(0, owner)) // count.index_select(0, owner)
    return first.index_select(0, owner) + offset, owner


def _mix(values: Tensor) -> Tensor:
    """SplitMix64's finaliser in signed integers, which wrap alike on every device."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 2**64 + 1)):
        values = (values ^ (values >> shift & (1 << 64 - shift) - 1)) * (factor - 2**64)
    return values
