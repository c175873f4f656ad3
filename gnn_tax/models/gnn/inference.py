"""Scoring with no randomness: layer by layer over shared nodes where that is valid, and else batch by batch."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.batches import NumNeighbors, TemporalLoader
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.loader.sampling import NODE, SubgraphSampler, in_groups
from gnn_tax.models.gnn.network import NodeClassifier, ResidualGNN
from gnn_tax.nn.hetero_conv import Edges, States
from gnn_tax.samples.rows import Rows
from gnn_tax.training.loop import probabilities

# Nodes and edges at a time, on a CPU and on a GPU. A larger hub is a chunk of its own.
_CHUNK, _CHUNK_CUDA = 16_000, 1_000_000
# Dates are scored together while their edges are fewer than this, or than one date could have.
_EDGES_TOGETHER = 2_000_000


class Inference:
    """Scores some rows with any state of one network.

    If every hop has the same fan-out, a node's state is the same for all the samples of a date, and a `ResidualGNN`
    computes it once. Nothing is assumed of a researcher's network, so it gets a disjoint subgraph for each sample.

    Args:
        graph: The graph of the rows' dates.
        rows: The samples.
        num_neighbors: The fan-outs, as `TemporalLoader` takes them.
        batch_size: The number of samples in a batch, where there are batches.
        keep: Whether the nodes and edges that the layers need are kept for the next call, if they are not many.
    """

    def __init__(
        self, graph: TemporalGraph, rows: Rows, num_neighbors: NumNeighbors, batch_size: int, keep: bool = False
    ) -> None:
        self._graph, self._rows, self._keep = graph, rows, keep
        self._loader = TemporalLoader(graph, rows, num_neighbors, batch_size, one_hot=False)
        self._max_edges = max(_EDGES_TOGETHER, 1.25 * len(graph.source))
        self._kept: list[tuple[np.ndarray, SubgraphSampler]] = []

    @torch.no_grad()
    def __call__(self, network: NodeClassifier) -> np.ndarray:
        """The probability that `network`, in eval mode, gives each row."""
        scores = np.empty(len(self._rows))
        if isinstance(network, ResidualGNN) and self._can_share():
            for positions, field in self._fields():
                scores[positions] = probabilities(self._layerwise(network, field))
        elif len(scores):
            scores[:] = probabilities(torch.cat([network(batch) for batch in self._loader]))
        return scores

    def _can_share(self) -> bool:
        graph, hops = self._graph, self._loader.hops
        if len(graph.private_columns) or any(fanouts != hops[0] for fanouts in hops):
            return False
        # Among drawn ties, a node that seems far from a sample may still draw it, and so read its events.
        cuts_ties = any(fanout >= 0 and not graph.of_events[e] for e, fanout in enumerate(hops[0]))
        return graph.inputs.features.own_events or not cuts_ties

    def _fields(self) -> Iterator[tuple[np.ndarray, SubgraphSampler]]:
        if self._kept:
            yield from self._kept
            return
        kept: list[tuple[np.ndarray, SubgraphSampler]] = []
        room = 2 * self._max_edges
        for positions, field in in_groups(self._rows, self._receptive_field):
            room -= sum(map(sum, field.num_edges.values()))
            kept = [*kept, (positions, field)] if self._keep and room >= 0 else []
            yield positions, field
        self._kept = kept

    def _receptive_field(self, positions: np.ndarray) -> SubgraphSampler:
        graph, hops = self._graph, self._loader.hops
        input_id = torch.from_numpy(positions).to(graph.device)
        field = self._loader.sampler(input_id, self._must_be_private(positions))
        limit = math.inf if len(positions) == 1 else self._max_edges
        for hop, fanouts in enumerate(hops, 1):
            # A node that lies `hop` away is needed after `len(hops) - hop` layers at most. If those are fewer than
            # `hop`, a private sample's events could not have reached it, so it needs no copy of its own.
            field.expand(fanouts, share=2 * hop > len(hops) and not graph.inputs.features.own_events, max_edges=limit)
        return field

    def _must_be_private(self, positions: np.ndarray) -> Tensor:
        """The samples that have events which they may not see."""
        graph, rows = self._graph, self._rows[positions]
        private = torch.zeros(len(rows), dtype=torch.bool, device=graph.device)
        if not graph.inputs.features.own_events:
            enterprise, date = torch.tensor(rows.enterprise, device=graph.device).long(), graph.dates(rows.day)
            for kind in graph.event_kinds:
                edge_type = torch.full_like(date, graph.edge_types.index((kind, "of", ENTERPRISE)))
                private |= graph.visible(edge_type, enterprise, date)[2] > 0
        return private

    def _layerwise(self, network: ResidualGNN, field: SubgraphSampler) -> Tensor:
        graph, chunk = self._graph, _CHUNK_CUDA if self._graph.device.type == "cuda" else _CHUNK
        samples, x = field.num_nodes[ENTERPRISE][0], self._empty(network, field, len(network.layers) + 1)
        for t, states in x.items():
            name = network.node_types[t]
            for first in range(0, len(states), chunk):
                keys = field.keys[name][first : first + chunk]
                features = graph.node_features(name, keys & NODE, field.date_of(keys), max(samples - first, 0))
                states[first : first + chunk] = network.input(t, features)
        for hops, layer in zip(range(len(network.layers), 0, -1), network.layers, strict=True):
            before, x = x, self._empty(network, field, hops)
            for t, states in x.items():
                for part, edges in self._chunks(network, field, network.node_types[t], len(states), chunk):
                    states[part] = layer(before, {t: before[t][part]}, edges)[t]
        return torch.cat([network.head(some) for some in x[0].split(chunk)])

    def _empty(self, network: ResidualGNN, field: SubgraphSampler, hops: int) -> States:
        """Room for the states of the nodes that are fewer than `hops` away."""
        sizes = {t: sum(field.num_nodes[name][:hops]) for t, name in enumerate(network.node_types)}
        return {t: torch.empty(n, network.channels, device=self._graph.device) for t, n in sizes.items() if n}

    def _chunks(
        self, network: ResidualGNN, field: SubgraphSampler, node_type: str, size: int, chunk: int
    ) -> Iterator[tuple[slice, Edges]]:
        """Runs of the first `size` nodes of a type, each with the edges into it."""
        incoming = {e: field.edges(name) for e, name in enumerate(network.edge_types) if name[2] == node_type}
        work = torch.ones(size, dtype=torch.long, device=self._graph.device)
        for some in incoming.values():
            work += torch.bincount(some.edge_index[1], minlength=size)[:size]
        counts = (work.cumsum(0) // chunk).unique_consecutive(return_counts=True)[1]
        bounds = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
        cuts = {e: torch.searchsorted(some.edge_index[1], bounds).tolist() for e, some in incoming.items()}
        for number, (first, stop) in enumerate(pairwise(bounds.tolist())):
            edges: Edges = {}
            for e, (edge_index, edge) in incoming.items():
                if (part := slice(*cuts[e][number : number + 2])).start < part.stop:
                    (source, target), edge_attr = edge_index[:, part], None
                    if network.reads_edge_attr:
                        edge_attr = self._graph.edge_features(edge[part], field.date_of(field.keys[node_type][target]))
                    edges[e] = torch.stack([source, target - first]), edge_attr
            yield slice(first, stop), edges
