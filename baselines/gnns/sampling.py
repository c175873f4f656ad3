"""Neighbourhoods, whole or sampled, in plain torch on the graph's device.

Nodes are named by keys. A key's low 32 bits are the node's number. Its high bits are zero, or one more than the
number of a masked enterprise: a seed node that must not see its own events. Such a key means the node as it would be
in the graph without that enterprise's events, and its neighbours are taken from that same graph.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor
from torch_geometric.utils import cumsum

from gnn_tax.baselines.gnns.graph import CSCGraph
from gnn_tax.ops.tensor.ragged import expand_ranges

Keys = dict[int, Tensor]  # by node type
Edges = dict[int, tuple[Tensor, Tensor]]  # by edge type: each edge's source key and its position among the targets


@dataclass(frozen=True)
class Block:
    """The bipartite graph on which one layer runs. Types with no node or no edge are left out.

    Args:
        nodes: For each node type, the sorted keys of the targets and their neighbours.
        targets: For each node type, the targets' positions in `nodes`.
        edges: For each edge type, `[2, num_edges]`: positions in `nodes`, and then positions in `targets`.
    """

    nodes: Keys
    targets: dict[int, Tensor]
    edges: dict[int, Tensor]


def node_of(keys: Tensor) -> Tensor:
    """The node that each of `keys` names."""
    return keys & 0xFFFFFFFF


def is_masked(keys: Tensor) -> Tensor:
    """Which `keys` of enterprises name the masked enterprise itself."""
    return keys >> 32 == node_of(keys) + 1


def target_keys(graph: CSCGraph) -> Tensor:
    """The key of each sample of `graph`. An enterprise with no events needs no mask."""
    node = graph.targets
    if graph.own_events:
        return node
    return torch.where(graph.degrees[0][node, graph.schema.event_columns].any(1), (node + 1) << 32 | node, node)


def edge_ranges(graph: CSCGraph, targets: Keys) -> dict[int, tuple[Tensor, Tensor]]:
    """For each type of edge of `graph` into `targets`: where each target's edges start, and how many it has."""
    nodes = {t: node_of(keys) for t, keys in targets.items()}
    following = {t: node + 1 for t, node in nodes.items()}
    found = {}
    for e, (source, target) in enumerate(graph.schema.endpoints):
        if target in targets:
            first = graph.ptr[e].index_select(0, nodes[target]).long()
            degree = graph.ptr[e].index_select(0, following[target]) - first
            if not graph.own_events and source in graph.schema.event_types:
                degree = degree.masked_fill(is_masked(targets[target]), 0)
            found[e] = first, degree
    return found


def sample_neighbours(graph: CSCGraph, targets: Keys, fanout: int | None = None, max_edges: int | None = None) -> Edges:
    """Draw edges into some nodes, without replacement.

    Args:
        graph: The graph.
        targets: The nodes.
        fanout: The most edges of each type into each node, or None for all.
        max_edges: The fan-out shrinks, to no less than 2, until there are at most so many edges.
    """
    if not (found := edge_ranges(graph, targets)):
        return {}
    # All edge types go through the same few operations, with one wait for the device.
    first, degree = (torch.cat(parts) for parts in zip(*found.values(), strict=True))
    ends = list(accumulate(len(some) for some, _ in found.values()))
    taken = _limit_fanout(degree, fanout, max_edges) if fanout else degree
    bounds = cumsum(taken)[[0, *ends]].tolist()
    step, slot = expand_ranges(torch.zeros_like(taken), taken, bounds[-1])
    if fanout:
        # Even strides from a random start: no repeats, equal chances, and events spread over their dates.
        shift = torch.randint_like(degree, 2**40) % degree.clamp(min=1)
        step = (step * degree[slot] + shift[slot]) // taken[slot]
    place, edges = first[slot] + step, {}
    for e, offset, (begin, end) in zip(found, [0, *ends], pairwise(bounds), strict=False):
        if begin < end:
            source, position = graph.source[e].index_select(0, place[begin:end]).long(), slot[begin:end] - offset
            if not graph.own_events:
                source |= (targets[graph.schema.endpoints[e][1]] >> 32 << 32)[position]
            edges[e] = source, position
    return edges


def _limit_fanout(degree: Tensor, fanout: int, max_edges: int | None) -> Tensor:
    """`degree`, cut to the largest fan-out that keeps within `max_edges`, but not below 2."""
    degree = degree.clamp(max=fanout)
    if max_edges is None:
        return degree
    histogram = degree.new_zeros(fanout + 1).index_add_(0, degree, torch.ones_like(degree))
    edges = (len(degree) - histogram.cumsum(0)[:-1]).cumsum(0)  # at each fan-out from 1
    return torch.minimum(degree, (edges <= max_edges).sum().clamp(min=2))


def make_block(graph: CSCGraph, targets: Keys, edges: Edges) -> Block:
    """Number the nodes of some edges afresh.

    Args:
        graph: The graph.
        targets: The nodes that the edges lead into.
        edges: The result of `sample_neighbours` for them.
    """
    block = Block({}, {}, {})
    for t in range(len(graph.sizes)):
        sending = [e for e in edges if graph.schema.endpoints[e][0] == t]
        parts = [edges[e][0] for e in sending] + ([targets[t]] if t in targets else [])
        if not parts:
            continue
        block.nodes[t], inverse = torch.cat(parts).unique(return_inverse=True)
        positions = inverse.split([len(part) for part in parts])
        for e, source in zip(sending, positions, strict=False):
            block.edges[e] = torch.stack([source, edges[e][1]])
        if t in targets:
            block.targets[t] = positions[-1]
    return block


def sample_blocks(graph: CSCGraph, enterprises: Tensor, layers: int, fanout: int, max_edges: int) -> list[Block]:
    """Sample a block for each layer, the first layer's first.

    Args:
        graph: The graph.
        enterprises: The keys of the seed nodes, which are the last block's targets.
        layers: The number of hops.
        fanout: As for `sample_neighbours`.
        max_edges: As for `sample_neighbours`, in each block.
    """
    blocks, targets = [], {0: enterprises}
    for _ in range(layers):
        blocks.append(make_block(graph, targets, sample_neighbours(graph, targets, fanout, max_edges)))
        targets = blocks[-1].nodes
    return blocks[::-1]
