"""Exact scores, one layer at a time, over every node that can reach the enterprises asked for."""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

from gnn_tax.baselines.gnns.graph import CSCGraph
from gnn_tax.baselines.gnns.network import HeteroGNN
from gnn_tax.baselines.gnns.sampling import Keys, edge_ranges, make_block, node_of, sample_neighbours, target_keys


class LayerwiseInference:
    """Works out once which nodes each layer needs, and then scores them with any network of that depth.

    Args:
        graph: The graph, with the samples to score.
        layers: The network's depth.
        chunk: About how many nodes and edges are processed at a time. A larger hub is a chunk of its own.
    """

    def __init__(self, graph: CSCGraph, layers: int, chunk: int | None = None) -> None:
        self.graph, self.chunk = graph, chunk or (50_000 if graph.device == "cpu" else 2_000_000)
        keys, self.position = target_keys(graph).unique(return_inverse=True)
        # After `n` layers a masked enterprise's events have reached only nodes within `n` hops of it. Others need no
        # copy of their own. In the later half of the layers, all that the enterprise needs is that near.
        self.near: list[Keys] = [] if graph.own_events else [{0: keys[keys >> 32 > 0]}]
        while 0 < len(self.near) < layers / 2:
            self.near.append(self._widen(self.near[-1], layers))
        self.needed = [{0: keys}]
        for depth in reversed(range(layers)):
            self.needed.insert(0, self._widen(self.needed[0], depth))

    @torch.no_grad()
    def logits(self, network: HeteroGNN) -> Tensor:
        """The logit that `network` gives each sample of the graph."""
        graph, states = self.graph, self._empty(0, network)
        for t, keys in self.needed[0].items():
            for some, out in zip(keys.split(self.chunk), states[t].split(self.chunk), strict=True):
                out.copy_(network.input(graph, t, some))
        for depth, layer in enumerate(network.layers):
            before, states = states, self._empty(depth + 1, network)
            for t, part, keys in self._chunks(self.needed[depth + 1]):
                block = make_block(graph, {t: keys}, sample_neighbours(graph, {t: keys}))
                x = {s: before[s].index_select(0, self._find(s, some, depth)) for s, some in block.nodes.items()}
                states[t][part] = layer(x, block)[t]
        return torch.cat([network.head(some) for some in states[0].split(self.chunk)])[self.position]

    def _empty(self, depth: int, network: HeteroGNN) -> dict[int, Tensor]:
        needed = self.needed[depth]
        return {t: torch.empty(len(keys), network.channels, device=self.graph.device) for t, keys in needed.items()}

    def _find(self, node_type: int, keys: Tensor, depth: int) -> Tensor:
        return torch.searchsorted(self.needed[depth][node_type], self._merged(node_type, keys, depth))

    def _merged(self, node_type: int, keys: Tensor, depth: int) -> Tensor:
        """`keys`, without their mask where it makes no difference after `depth` layers."""
        if depth >= len(self.near):
            return keys
        near = self.near[depth].get(node_type, keys[:0])
        if not len(near):
            return node_of(keys)
        return torch.where(near[torch.searchsorted(near, keys).clamp(max=len(near) - 1)] == keys, keys, node_of(keys))

    def _widen(self, targets: Keys, depth: int) -> Keys:
        """`targets` and their neighbours, sorted."""
        graph, copies = self.graph, defaultdict(list)
        marked = [torch.zeros(size, dtype=torch.bool, device=graph.device) for size in graph.sizes]
        for t, _, keys in self._chunks(targets):
            sources = [
                (graph.schema.endpoints[e][0], some) for e, (some, _) in sample_neighbours(graph, {t: keys}).items()
            ]
            for s, some in [(t, keys), *sources]:
                some = self._merged(s, some, depth)
                if not graph.own_events:
                    copies[s].append(some[some >> 32 > 0])
                    some = some[some >> 32 == 0]
                marked[s][some] = True
        found = {t: mask.nonzero().flatten() for t, mask in enumerate(marked)}
        found |= {t: torch.cat([found[t], torch.cat(parts).unique()]) for t, parts in copies.items()}
        return {t: keys for t, keys in found.items() if len(keys)}

    def _chunks(self, targets: Keys) -> Iterator[tuple[int, slice, Tensor]]:
        for t, keys in targets.items():
            work = sum((degree for _, degree in edge_ranges(self.graph, {t: keys}).values()), torch.ones_like(keys))
            first = 0
            for count in (work.cumsum(0) // self.chunk).unique_consecutive(return_counts=True)[1].tolist():
                yield t, slice(first, first + count), keys[first : first + count]
                first += count
