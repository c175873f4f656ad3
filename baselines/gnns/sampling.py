"""Neighbourhoods, whole or sampled, in plain torch on the graph's device.

Nodes are named by keys. A key's low 32 bits are the node's number. Its high bits are zero, or one more than the
number of a viewer: an enterprise that must not see its own events. Such a key means the node as it would be in the
graph without the viewer's events, and its neighbours are taken from that same graph.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from gnn_tax.baselines.gnns.graph import Graph

Keys = dict[int, Tensor]  # by node type
Edges = dict[int, tuple[Tensor, Tensor]]  # by edge type: each edge's source key and its position among the targets


@dataclass(frozen=True)
class Block:
    """The input of one layer. Types with no node or no edge are left out."""

    nodes: Keys  # sorted: the targets and their neighbours
    targets: dict[int, Tensor]  # by node type, positions in `nodes`
    edges: dict[int, Tensor]  # by edge type, [2, edges]: positions in `nodes`, then positions in `targets`


def node_of(keys: Tensor) -> Tensor:
    return keys & 0xFFFFFFFF


def is_viewer(keys: Tensor) -> Tensor:
    """Which keys of enterprises are their own viewer."""
    return keys >> 32 == node_of(keys) + 1


def target_keys(graph: Graph) -> Tensor:
    """The key of each row that the graph was built for. An enterprise with no events has nothing to hide."""
    node = graph.targets
    if graph.own_events:
        return node
    return torch.where(graph.degrees[0][node, graph.layout.event_columns].any(1), (node + 1) << 32 | node, node)


def spans(graph: Graph, targets: Keys) -> dict[int, tuple[Tensor, Tensor]]:
    """For each type of edge into `targets`: where each target's edges start, and how many it has."""
    nodes = {t: node_of(keys) for t, keys in targets.items()}
    following = {t: node + 1 for t, node in nodes.items()}
    found = {}
    for e, (source, target) in enumerate(graph.layout.ends):
        if target in targets:
            first = graph.start[e].index_select(0, nodes[target]).long()
            degree = graph.start[e].index_select(0, following[target]) - first
            if not graph.own_events and source in graph.layout.event_types:
                degree = degree.masked_fill(is_viewer(targets[target]), 0)
            found[e] = first, degree
    return found


def neighbours(graph: Graph, targets: Keys, fanout: int | None = None, max_edges: int | None = None) -> Edges:
    """All edges into `targets`, or at most `fanout` of each type into each, and fewer if they exceed `max_edges`."""
    if not (found := spans(graph, targets)):
        return {}
    # All edge types go through the same few operations, with one wait for the device.
    first, degree = (torch.cat(parts) for parts in zip(*found.values(), strict=True))
    ends = list(accumulate(len(some) for some, _ in found.values()))
    taken = _limited(degree, fanout, max_edges) if fanout else degree
    passed = nn.functional.pad(taken.cumsum(0), (1, 0))
    bounds = passed[[0, *ends]].tolist()
    slot = torch.repeat_interleave(taken, output_size=bounds[-1])
    step = torch.arange(len(slot), device=graph.device) - passed[slot]
    if fanout:
        # Even strides from a random start: no repeats, equal chances, and events spread over their dates.
        shift = torch.randint_like(degree, 2**40) % degree.clamp(min=1)
        step = (step * degree[slot] + shift[slot]) // taken[slot]
    place, edges = first[slot] + step, {}
    for e, offset, (begin, end) in zip(found, [0, *ends], pairwise(bounds), strict=False):
        if begin < end:
            source, position = graph.source[e].index_select(0, place[begin:end]).long(), slot[begin:end] - offset
            if not graph.own_events:
                source |= (targets[graph.layout.ends[e][1]] >> 32 << 32)[position]
            edges[e] = source, position
    return edges


def _limited(degree: Tensor, fanout: int, max_edges: int | None) -> Tensor:
    """`degree`, cut to the largest fan-out that keeps within `max_edges`, but not below 2."""
    degree = degree.clamp(max=fanout)
    if max_edges is None:
        return degree
    holders = degree.new_zeros(fanout + 1).index_add_(0, degree, torch.ones_like(degree))
    edges = (len(degree) - holders.cumsum(0)[:-1]).cumsum(0)  # at each fan-out from 1
    return torch.minimum(degree, (edges <= max_edges).sum().clamp(min=2))


def make_block(graph: Graph, targets: Keys, edges: Edges) -> Block:
    block = Block({}, {}, {})
    for t in range(len(graph.sizes)):
        sending = [e for e in edges if graph.layout.ends[e][0] == t]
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


def sample_blocks(graph: Graph, enterprises: Tensor, layers: int, fanout: int, max_edges: int) -> list[Block]:
    """A block for each layer, the first layer's first. The last block's targets are the keys `enterprises`."""
    blocks, targets = [], {0: enterprises}
    for _ in range(layers):
        blocks.append(make_block(graph, targets, neighbours(graph, targets, fanout, max_edges)))
        targets = blocks[-1].nodes
    return blocks[::-1]
