"""Precomputed neighbour aggregation: from the graph to all that the network reads of each sample."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.encoders.ridge_pca import RidgePCA
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED
from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data
from gnn_tax.loader.adjacency import TemporalAdjacency
from gnn_tax.loader.sampling import in_groups
from gnn_tax.models.contagion.contacts import ContactAggregates
from gnn_tax.models.contagion.events import EventFeatures
from gnn_tax.models.contagion.neighbours import NeighbourPairs
from gnn_tax.models.contagion.surroundings import Surroundings
from gnn_tax.ops.ragged import split_by_work
from gnn_tax.ops.tensor.ragged import Ragged
from gnn_tax.samples.rows import Rows

_CHUNK = 32_768  # samples at a time: enough to fill a CPU, few enough to stay near its cache
_CHUNK_CUDA = 1_048_576
_TIES_PER_SAMPLE = 16  # So many ties take the room of a sample.
# A snapshot costs its enterprises and so many more, and a sample's surroundings cost about so many.
_ENTERPRISES_PER_SNAPSHOT, _ENTERPRISES_PER_SAMPLE = 10_000, 30
_COMPARED = 4  # categorical attributes in which an enterprise is compared with its neighbours


class SampleFeatures(NamedTuple):
    """The network's input. Each tensor is `[num_samples, num_features]`.

    Args:
        macro: The region's indicators, F1.
        numbers: The encoded numerical attributes, and then F4.
        codes: The codes of the categorical attributes.
        own: The enterprise's own events, and its degrees.
        ties: A list of contacts and a list of neighbours for each sample, or nothing if the graph is not used.
    """

    macro: Tensor
    numbers: Tensor
    codes: Tensor
    own: Tensor
    ties: tuple[Ragged, ...]

    def batches(self, size: int) -> list[slice]:
        """Runs of about `size` samples, or of fewer where they have many ties."""
        return _batches([ties.ptr.diff() for ties in self.ties], len(self.own), size)

    @classmethod
    def cat(cls, parts: list["SampleFeatures"]) -> "SampleFeatures":
        """The samples of all `parts`, in order."""
        *dense, ties = zip(*parts, strict=True)
        return cls._make([*map(torch.cat, dense), tuple(Ragged.cat(list(same)) for same in zip(*ties, strict=True))])


# Some positions among the rows, and their features.
_Chunks = Iterator[tuple[np.ndarray, SampleFeatures]]


@dataclass
class ContagionState:
    """What a fit decides besides weights.

    Args:
        macro: The encoder of F1.
        attributes: The encoder of F2.
        events: The encoder of each kind of event's attributes.
        reach: The model's `reach`, as chosen for this data.
        shape: The arguments of `ContagionNetwork` that depend on the data.
        f4: The encoder of F4. An enterprise reads its own, and sends none.
    """

    macro: FrameEncoder
    attributes: FrameEncoder
    events: dict[str, FrameEncoder]
    reach: int
    shape: dict[str, Any] = field(default_factory=dict)
    f4: FrameEncoder = field(default_factory=lambda: FrameEncoder({}, [], {}))


class Precompute:
    """Takes the sums over the first hops once per date, so that a training step costs the same on any graph.

    Args:
        state: The fitted encoders.
        close_size: The model's `close_size`.
        device: Where the sums are taken and kept.

    Attributes:
        ridge_pca: Reduces the attributes that an enterprise sends. It is to be fitted or loaded before use.
    """

    def __init__(self, state: ContagionState, close_size: int, device: str) -> None:
        self.state, self.close_size, self.device = state, close_size, device
        self.ridge_pca = RidgePCA(state.attributes).to(device)

    def encode(self, frame: pd.DataFrame) -> tuple[Tensor, Tensor]:
        """The numbers and the codes of the attributes in `frame`."""
        return self.state.attributes.numbers(frame, self.device), self.state.attributes.codes(frame, self.device)

    def chunks(self, inputs: Inputs, rows: Rows, neighbours: float = math.inf) -> _Chunks:
        """The features that `inputs` gives some of `rows` at a time, by date, with the positions of those rows.

        A date with many samples is read from its snapshot. Runs of others share one graph of their surroundings.
        Where samples have more `neighbours` than so many on average, those are drawn at random, and weighted.
        """
        dates = [positions for _, positions in rows.by_day()]
        most = (inputs.timeline.size + _ENTERPRISES_PER_SNAPSHOT) // _ENTERPRISES_PER_SAMPLE
        # An index of all dates costs a few snapshots. Shuffled links, and undated samples, need a snapshot anyway.
        few_small = sum(len(some) <= most for some in dates) < 4
        by_snapshot = few_small or inputs.features.shuffle_links or UNDATED in rows.day
        adjacency = None if by_snapshot else TemporalAdjacency(inputs, rows.day)
        for is_small, run in groupby(dates, lambda positions: len(positions) <= most):
            if adjacency is not None and is_small:
                yield from self._chunks_of_dates(adjacency, rows, np.concatenate(list(run)), neighbours)
            else:
                for positions in run:
                    yield from self._chunks_of_snapshot(inputs, rows[positions], positions, neighbours)

    def _chunks_of_dates(
        self, adjacency: TemporalAdjacency, rows: Rows, positions: np.ndarray, neighbours: float
    ) -> _Chunks:
        def cut_out(some: np.ndarray) -> Surroundings:
            return Surroundings(adjacency, rows[positions[some]], self.close_size, self.state.reach)

        for some, part in in_groups(rows[positions], cut_out):
            graph, targets = part.data.to(self.device), part.targets.to(self.device)
            yield from self._chunks(adjacency.inputs, graph, part.nodes, targets, positions[some], neighbours)

    def _chunks_of_snapshot(self, inputs: Inputs, rows: Rows, positions: np.ndarray, neighbours: float) -> _Chunks:
        day = int(rows.day[0])
        graph = to_hetero_data(inputs.snapshot(day), rows.enterprise, self.device)
        nodes = graph[ENTERPRISE].n_id
        targets = torch.searchsorted(nodes, torch.tensor(rows.enterprise, device=self.device))
        return self._chunks(inputs, graph, Rows.on(day, nodes.cpu().numpy()), targets, positions, neighbours)

    def _chunks(
        self, inputs: Inputs, graph: HeteroData, nodes: Rows, targets: Tensor, positions: np.ndarray, neighbours: float
    ) -> _Chunks:
        for kind, encoder in self.state.events.items():
            graph[kind].x = encoder.dense(inputs.event_attributes(kind, graph[kind].n_id.cpu().numpy()), self.device)
        events, frame = EventFeatures(graph), inputs.without_f4().attributes(nodes)
        numbers, codes = self.encode(frame)
        macro = self.state.macro.dense(frame.filter(regex="^f1_").take(targets.cpu().numpy()), self.device)
        sources: tuple[ContactAggregates, NeighbourPairs] | tuple[()] = ()
        if graph.link_kinds or graph.relation_kinds:
            finest = np.argsort(-np.array(self.state.attributes.cardinalities), kind="stable")[:_COMPARED].tolist()
            graph[ENTERPRISE].x, graph[ENTERPRISE].category = self.ridge_pca(numbers, codes), codes[:, finest]
            contacts = ContactAggregates(graph, events)
            sources = contacts, NeighbourPairs(graph, contacts, self.close_size, self.state.reach, targets)
        del graph, frame

        counts = [source.ptr.diff()[targets] for source in sources]
        drawn = int(neighbours) // 2 if counts and counts[1].sum() > neighbours * len(targets) else None
        for some in _batches(counts, len(targets), _CHUNK if self.device == "cpu" else _CHUNK_CUDA):
            target = targets[some]
            # Row 0 is that of an enterprise with no events.
            own = events.own.index_select(0, events.row[target] * inputs.features.own_events)
            degrees = [degree[target, None].float().log1p_() for source in sources for degree in source.degrees]
            attributes = self._with_f4(numbers.index_select(0, target), inputs, nodes, target), codes[target]
            ties = (sources[0].tie_features(target), sources[1].tie_features(target, drawn)) if sources else ()
            yield positions[some], SampleFeatures(macro[some], *attributes, torch.cat([own, *degrees], 1), ties)

    def _with_f4(self, numbers: Tensor, inputs: Inputs, nodes: Rows, target: Tensor) -> Tensor:
        if not self.state.f4.width:
            return numbers
        frame = inputs.attributes(nodes[target.cpu().numpy()], private=True)
        return torch.cat([numbers, self.state.f4.numbers(frame, self.device)], 1)


def _batches(ties: list[Tensor], samples: int, size: int) -> list[slice]:
    """Given the lengths of each sample's lists of `ties`."""
    work = sum((count.cpu().numpy() for count in ties), np.zeros(samples, int)).clip(min=_TIES_PER_SAMPLE)
    return split_by_work(work, size * _TIES_PER_SAMPLE)
