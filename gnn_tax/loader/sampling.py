"""Temporal neighbour sampling, in plain torch on the graph's device.

A node is named by a key, whose high 32 bits are the number of its subgraph and whose low bits are its own number.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.adjacency import TemporalAdjacency
from gnn_tax.loader.draws import Draw, EdgeRanges, draw_edges
from gnn_tax.loader.encoding import EdgeType
from gnn_tax.ops.tensor.ragged import expand_ranges
from gnn_tax.samples.rows import Rows

T = TypeVar("T")
#: The low bits of a key.
NODE = 0xFFFFFFFF
_ROWS_TOGETHER = 50_000


class TooManyEdgesError(Exception):
    """The surroundings of some samples hold more edges than were allowed, which was seen before any were listed."""


class SampledEdges(NamedTuple):
    """Edges of one type, sorted by target.

    Args:
        edge_index: Their ends, as positions among the sampled nodes of their types, `[2, num_edges]`.
        edge: Their numbers in the graph, `[num_edges]`.
    """

    edge_index: Tensor
    edge: Tensor


class SubgraphSampler:
    """Grows subgraphs from some enterprises, hop by hop. A node's edges are drawn once, when it is first reached.

    The samples of one date share one subgraph, but for those that are `private`, which have one each.

    Args:
        graph: The graph.
        enterprise: The samples' enterprises, which may repeat, `[num_samples]`.
        date: Their dates, as positions in `graph.days`, `[num_samples]`.
        private: Which samples have a subgraph of their own, `[num_samples]`.
        draw: Chooses among more edges than the fan-out.

    Attributes:
        keys: By type, the keys of the nodes, in the order of the hop that reached them. The samples come first.
        num_nodes: By type, the number of samples and then of the nodes that each hop added.
        num_edges: By type, the number of edges that each hop added.
    """

    def __init__(
        self, graph: TemporalAdjacency, enterprise: Tensor, date: Tensor, private: Tensor, draw: Draw | None = None
    ) -> None:
        self.graph, self._draw, self._hidden = graph, draw, graph.hides_events(enterprise, date)
        # Sample `n` has subgraph `n`, and the dates' subgraphs follow.
        own, self._first_shared = torch.arange(len(date), device=graph.device), len(date)
        self._date = torch.cat([date, torch.arange(len(graph.days), device=graph.device)])
        subgraph = torch.where(private, own, date + self._first_shared)
        self.keys = dict.fromkeys(graph.node_types, enterprise[:0]) | {ENTERPRISE: subgraph << 32 | enterprise}
        self.num_nodes = {name: [len(keys)] for name, keys in self.keys.items()}
        self.num_edges: dict[EdgeType, list[int]] = {name: [] for name in graph.edge_types}
        self._edges = {name: [SampledEdges(own.new_empty(2, 0), own[:0])] for name in graph.edge_types}

    def date_of(self, keys: Tensor) -> Tensor:
        """The date of each of `keys`."""
        return self._date.index_select(0, keys >> 32)

    def edges(self, edge_type: EdgeType) -> SampledEdges:
        """The edges of one `edge_type`, from all hops."""
        if len(hops := self._edges[edge_type]) > 1:
            edge_index, edge = zip(*hops, strict=True)
            hops[:] = [SampledEdges(torch.cat(edge_index, 1), torch.cat(edge))]
        return hops[0]

    def degrees(self) -> Tensor:
        """The lengths of all the lists that the next hop will draw from, in no set order."""
        return self._frontier()[-1].degree if self.graph.edge_types else self._date[:0]

    def expand(self, fanouts: Sequence[int], share: bool = False, max_edges: float = math.inf) -> None:
        """Take one hop: add edges into the nodes of the last. All edge types go through the same few operations.

        Args:
            fanouts: For each edge type, the most edges into a node, or -1 for all.
            share: Whether a node that is new to a private subgraph is taken from its date's subgraph instead.
            max_edges: If there would be more edges in all, `TooManyEdgesError` is raised.
        """
        graph = self.graph
        if not graph.edge_types:
            self.num_nodes[ENTERPRISE].append(0)
            return
        edge_type, target, keys, ranges = self._frontier()
        limit = keys.new_tensor([NODE if fanout < 0 else fanout for fanout in fanouts]).index_select(0, edge_type)
        ranges = ranges._replace(wanted=torch.minimum(ranges.degree, limit))
        if 0 in fanouts:
            taken = limit.nonzero().flatten()
            edge_type, target, keys, ranges = edge_type[taken], target[taken], keys[taken], ranges.select(taken)
        counts = keys.new_zeros(len(fanouts)).index_add_(0, edge_type, ranges.wanted).tolist()
        if sum(counts) + sum(map(sum, self.num_edges.values())) > max_edges:
            raise TooManyEdgesError
        edge, owner = draw_edges(graph, ranges, self._draw)
        source = (keys & ~NODE).index_select(0, owner) | graph.source.index_select(0, edge)
        sources = self._add_nodes(dict(zip(graph.edge_types, source.split(counts), strict=True)), share)
        targets = target.index_select(0, owner).split(counts)
        for name, count, some, numbers in zip(graph.edge_types, counts, targets, edge.split(counts), strict=True):
            self.num_edges[name].append(count)
            if count:
                self._edges[name].append(SampledEdges(torch.stack([sources[name], some]), numbers))

    def _frontier(self) -> tuple[Tensor, Tensor, Tensor, EdgeRanges]:
        """The lists into the nodes of the last hop that are not empty: each one's edge type, node, key and range."""
        graph = self.graph
        old = [len(self.keys[name]) - self.num_nodes[name][-1] for _, _, name in graph.edge_types]
        frontier = [self.keys[name][first:] for (_, _, name), first in zip(graph.edge_types, old, strict=True)]
        keys = torch.cat(frontier)
        target, edge_type = expand_ranges(keys.new_tensor(old), keys.new_tensor(list(map(len, frontier))), len(keys))
        date = self.date_of(keys)
        first, stop, degree = graph.visible(edge_type, keys & NODE, date)
        if len(self.num_nodes[ENTERPRISE]) == 1:  # a sample is expanded only now, so no later hop leads to its events
            degree.masked_fill_(self._hidden[target] & graph.of_events[edge_type], 0)
        filled = degree.nonzero().flatten()
        first, stop, degree, date, edge_type, target, keys = (
            values.index_select(0, filled) for values in (first, stop, degree, date, edge_type, target, keys)
        )
        return edge_type, target, keys, EdgeRanges(first, stop, degree, graph.day.index_select(0, date), degree)

    def _add_nodes(self, sources: dict[EdgeType, Tensor], share: bool) -> dict[EdgeType, Tensor]:
        """Append the keys in `sources` that are new, and return the position of each among the nodes of its type."""
        positions = dict(sources)
        for name, known in self.keys.items():
            sending = [edge_type for edge_type, keys in sources.items() if edge_type[0] == name and len(keys)]
            if sending:
                found = torch.cat([sources[one] for one in sending])
                if share:
                    shared = (self.date_of(found) + self._first_shared) << 32 | found & NODE
                    found = torch.where(torch.isin(found, known), found, shared)
                self.keys[name], position = _relabel(known, found)
                ends = list(accumulate(len(sources[one]) for one in sending))
                positions |= zip(sending, position.tensor_split(ends[:-1]), strict=True)
            self.num_nodes[name].append(len(self.keys[name]) - len(known))
        return positions


def in_groups(rows: Rows, build: Callable[[np.ndarray], T]) -> Iterator[tuple[np.ndarray, T]]:
    """Work on many dates at once, but on no more than their surroundings allow.

    Args:
        rows: The samples.
        build: Takes the positions of some of them, ascending by day. If it raises `TooManyEdgesError`, it is given
            either half in turn. The cut is between two dates if there are two.

    Yields:
        Positions and what was built of them, by day.
    """
    order = np.argsort(rows.day, kind="stable")
    day = rows.day[order]
    first_of_day = np.searchsorted(day, day)
    waiting = np.split(np.arange(len(day)), np.flatnonzero(np.diff(first_of_day // _ROWS_TOGETHER)) + 1)[::-1]
    while waiting and len(some := waiting.pop()):
        try:
            built = build(order[some])
        except TooManyEdgesError:
            cuts = np.flatnonzero(np.diff(day[some])) + 1
            cut = cuts[np.abs(cuts - len(some) / 2).argmin()] if len(cuts) else len(some) // 2
            waiting += [some[cut:], some[:cut]]
        else:
            yield order[some], built
            del built


def _relabel(known: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
    """The `known` keys and then the new ones among `found`, and the first position there of each of `found`."""
    distinct, inverse = torch.cat([known, found]).unique(return_inverse=True)
    position = torch.full_like(distinct, NODE)
    position.scatter_reduce_(0, inverse[: len(known)], torch.arange(len(known), device=known.device), "amin")
    new = (position == NODE).nonzero().flatten()
    position.index_copy_(0, new, torch.arange(len(known), len(known) + len(new), device=known.device))
    return torch.cat([known, distinct.index_select(0, new)]), position.index_select(0, inverse[len(known) :])
