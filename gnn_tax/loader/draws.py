"""Which of a node's edges are drawn. A draw costs its fan-out over the share of the node's edges that is seen."""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnn_tax.loader.adjacency import TemporalAdjacency
from gnn_tax.ops.tensor.ragged import expand_ranges

_LOW = 0xFFFFFFFF


class EdgeRanges(NamedTuple):
    """Lists of a `TemporalAdjacency` that some dates see. Each tensor is `[num_ranges]`.

    Args:
        first: The first edge of each range.
        stop: The edge after its last.
        degree: How many in it have not ended, 1 or more.
        day: The day number that sees it.
        wanted: How many of those are to be drawn, 1 or more.
    """

    first: Tensor
    stop: Tensor
    degree: Tensor
    day: Tensor
    wanted: Tensor

    def select(self, positions: Tensor) -> "EdgeRanges":
        """The ranges at some `positions`."""
        return EdgeRanges(*(values.index_select(0, positions) for values in self))


#: Gives the `wanted` edges of each range, one range after another.
Draw = Callable[[EdgeRanges], Tensor]


def draw_edges(graph: TemporalAdjacency, ranges: EdgeRanges, draw: Draw | None = None) -> tuple[Tensor, Tensor]:
    """List the edges that are taken from some ranges.

    Args:
        graph: The graph.
        ranges: The ranges.
        draw: Chooses where a range has more than are `wanted`. It may be None if none has.

    Returns:
        The edges, and the number of each one's range, ascending.
    """
    edge, owner = expand_ranges(ranges.first, ranges.wanted)
    is_cut = ranges.wanted < ranges.degree
    has_ended = ~is_cut & (ranges.degree < ranges.stop - ranges.first)
    if len(positions := has_ended.nonzero().flatten()):
        some = ranges.select(positions)
        listed, number = expand_ranges(some.first, some.stop - some.first)
        listed = listed[graph.end.index_select(0, listed) >= some.day.index_select(0, number)]
        edge.masked_scatter_(has_ended.index_select(0, owner), listed)
    if draw is not None and len(positions := is_cut.nonzero().flatten()):
        edge.masked_scatter_(is_cut.index_select(0, owner), draw(ranges.select(positions)))
    if isinstance(draw, BottomKDraw) and len(graph.days) > 1:
        # A single date's graph lists edges by source. The same order keeps a batch the same beside any other dates.
        source = graph.source.index_select(0, edge).masked_fill_(is_cut.index_select(0, owner), 0)
        edge = edge.index_select(0, (owner << 32 | source).argsort(stable=True))
    return edge, owner


def random_draw(graph: TemporalAdjacency, ranges: EdgeRanges) -> Tensor:
    """A `Draw` from `ranges` of `graph`, without replacement and with equal chances, by torch's CPU generator."""
    first, stop, degree, day, count = ranges
    length = stop - first
    seed = _mix(torch.arange(len(first), device=first.device) + int(torch.randint(2**62, ())))
    if torch.equal(degree, length):
        return _stride(first, length, count, seed)[0]
    # Enough probes that too few seldom hit an edge that has not ended. Where they do, they are doubled.
    probes = torch.where(degree == length, count, torch.minimum(length, (2 * count + 8) * length // degree))
    while True:
        edge, owner = _stride(first, length, probes, seed)
        # Among ended edges, even strides would favour those that share their stride with few others. Probes at
        # random favour none. Sorted, they stay with their range, and a repeated one follows its twin.
        places = ((degree < length) & (probes < length)).index_select(0, owner).nonzero().flatten()
        some = owner.index_select(0, places)
        offset = _mix(seed[some] + edge[places] - first[some]) % length[some]
        edge[places] = first[some] + ((some << 32 | offset).sort().values & _LOW)
        valid = graph.end.index_select(0, edge) >= day.index_select(0, owner)
        valid[1:] &= (edge[1:] != edge[:-1]) | (owner[1:] != owner[:-1])
        valid = valid.nonzero().flatten()
        hits = torch.bincount(owner.index_select(0, valid), minlength=len(first))
        if not (short := hits < count).any():
            break
        probes = torch.where(short, torch.minimum(length, 2 * probes), probes)
    return edge.index_select(0, valid.index_select(0, _stride(hits.cumsum(0) - hits, hits, count, _mix(seed))[0]))


class BottomKDraw:
    """A `Draw` with no randomness: of the edges that a date sees, those whose hashes are the lowest.

    An edge's hash is that of its source's id or value, or for an event that of its enterprise, its date and its place
    among that day's. So a draw depends on nothing but the edges that are seen, and taking a tie away replaces no other.

    Args:
        graph: The graph.
        fanouts: For each edge type, the fewest edges that a list will be cut to, or -1 if it never is.
    """

    def __init__(self, graph: TemporalAdjacency, fanouts: Sequence[int]) -> None:
        self._graph, self._fanouts = graph, fanouts
        self._by_hash: Tensor | None = None

    def __call__(self, ranges: EdgeRanges) -> Tensor:
        graph = self._graph
        if self._by_hash is None:
            self._by_hash = self._sort_by_hash()
        lists = graph.starts.owner(ranges.first)
        start = graph.starts.first(lists)
        length = graph.starts.first(lists + 1) - start
        probes = torch.minimum(length, (2 * ranges.wanted + 8) * length // ranges.degree)
        while True:
            position, owner = expand_ranges(start, probes)
            edge = self._by_hash.index_select(0, position)
            first, stop, day = (values.index_select(0, owner) for values in (ranges.first, ranges.stop, ranges.day))
            valid = ((first <= edge) & (edge < stop) & (graph.end.index_select(0, edge) >= day)).nonzero().flatten()
            hits = torch.bincount(owner.index_select(0, valid), minlength=len(lists))
            if not (short := hits < ranges.wanted).any():
                return edge.index_select(0, valid[expand_ranges(hits.cumsum(0) - hits, ranges.wanted)[0]]).long()
            probes = torch.where(short, torch.minimum(length, 2 * probes), probes)

    def _sort_by_hash(self) -> Tensor:
        """The edges' numbers, with each list that can be cut in the order of its hashes."""
        graph, timeline = self._graph, self._graph.inputs.timeline
        by_hash = torch.arange(len(graph.source), dtype=torch.int32, device=graph.device)
        bounds = graph.starts.first(graph.first_list).tolist()
        for number, (edge_type, fanout) in enumerate(zip(graph.edge_types, self._fanouts, strict=True)):
            edge = torch.arange(
                bounds[number], bounds[number + 1] if fanout > 0 else bounds[number], device=graph.device
            )
            lists = graph.starts.owner(edge)
            is_long = graph.starts.first(lists + 1) - graph.starts.first(lists) > fanout
            if not len(edge := edge[is_long]):
                continue
            lists, kind = lists[is_long], edge_type[0]
            named = lists - graph.first_list[number] if kind in graph.event_kinds else graph.source[edge]
            names = timeline.contacts[kind]["value"] if kind in graph.link_kinds else timeline.ids
            distinct, inverse = np.unique(named.cpu().numpy(), return_inverse=True)
            hashes = pd.util.hash_array(names.take(distinct).to_numpy(), categorize=False).view(np.int64)[inverse]
            salt = torch.full_like(edge, zlib.crc32(repr(edge_type).encode()))
            if kind in graph.event_kinds:
                date = graph.date[edge].long()
                salt += (date << 32) + edge - graph.starts.search(lists, date)
            order = _mix(torch.from_numpy(hashes).to(graph.device) + salt).argsort(stable=True)
            by_hash[edge] = edge[order[lists[order].argsort(stable=True)]].int()
        return by_hash


def _stride(first: Tensor, length: Tensor, count: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
    """Even strides from a random start give no repeats, equal chances, and edges spread over their dates."""
    step, owner = expand_ranges(torch.zeros_like(count), count)
    shift = (seed >> 1) % length
    offset = (step * length.index_select(0, owner) + shift.index_select(0, owner)) // count.index_select(0, owner)
    return first.index_select(0, owner) + offset, owner


def _mix(values: Tensor) -> Tensor:
    """SplitMix64's finaliser in signed integers, which wrap alike on every device."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 2**64 + 1)):
        values = (values ^ (values >> shift & (1 << 64 - shift) - 1)) * (factor - 2**64)
    return values
