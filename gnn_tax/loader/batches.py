"""A temporal graph as PyG's `HeteroData`: in batches of samples, or whole on one date."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.errors import UserError
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.draws import BottomKDraw, Draw, random_draw
from gnn_tax.loader.encoding import EdgeType
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.loader.sampling import NODE, SubgraphSampler
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.samples.splits import Splits
from gnn_tax.settings import Count, validate

#: A fan-out for each hop, or such a list for each edge type.
NumNeighbors = Sequence[int] | Mapping[EdgeType, Sequence[int]]
_MASKS = {"train": "train_mask", "validation": "val_mask", "test": "test_mask"}
_ONE_HOT_CATEGORIES = 32  # of each column. Thousands would make `x` most of a batch's cost.


class TemporalLoader:
    """Batches of samples, each with a subgraph of what was known before its date. `Task.loader` describes them.

    Args:
        graph: The graph, which must have been built for the days of `rows`.
        rows: The samples. If they have labels, batches have `y`.
        num_neighbors: For each hop, the most edges of each type that are drawn into a node, or -1 for all. A dictionary
            gives such a list for each edge type.
        batch_size: The number of samples in a batch, 1 or more. The last may have fewer.
        shuffle: Whether each pass draws its order and its neighbours afresh, from torch's generator.
        disjoint: Whether each sample has a subgraph of its own. If not, the samples of one date share their nodes,
            which is far cheaper on a dense graph. That is not done where each must be kept from its own outcomes.
        one_hot: Whether enterprises have `x`. Their `numbers`, `category` and `degrees` hold the same for less.

    Attributes:
        hops: For each hop, the fan-out of each edge type.
    """

    def __init__(
        self,
        graph: TemporalGraph,
        rows: Rows,
        num_neighbors: NumNeighbors = (16, 16, 16),
        batch_size: int = 512,
        shuffle: bool = False,
        disjoint: bool = True,
        one_hot: bool = True,
    ) -> None:
        self.graph, self.one_hot, self.hops = graph, one_hot, _fanouts_by_hop(num_neighbors, graph.edge_types)
        self.batch_size, self.shuffle = validate("batch_size", batch_size, Count), validate("shuffle", shuffle, bool)
        self.disjoint = validate("disjoint", disjoint, bool) or bool(
            len(graph.private_columns) or (graph.event_kinds and not graph.inputs.features.own_events)
        )
        self._enterprise = torch.tensor(rows.enterprise, dtype=torch.long, device=graph.device)
        self._date = graph.dates(rows.day)
        self._y = None
        if isinstance(rows, Samples):
            self._y = torch.tensor(rows.label, dtype=torch.float32, device=graph.device)
        least = [min((fanout for fanout in hops if fanout > 0), default=-1) for hops in zip(*self.hops, strict=True)]
        self._draw: Draw = partial(random_draw, graph) if shuffle else BottomKDraw(graph, least)

    def __len__(self) -> int:
        return -(-len(self._enterprise) // self.batch_size)

    def __iter__(self) -> Iterator[HeteroData]:
        order = (torch.randperm if self.shuffle else torch.arange)(len(self._enterprise)).to(self.graph.device)
        for first in range(0, len(order), self.batch_size):
            yield self.batch(order[first : first + self.batch_size])

    def sampler(self, input_id: Tensor, private: Tensor | None = None) -> SubgraphSampler:
        """A sampler that has taken no hop yet, for a caller that wants the structure alone.

        Args:
            input_id: The samples, as positions in `rows`.
            private: Which of them have a subgraph of their own. None follows `disjoint`.
        """
        private = torch.full_like(input_id, self.disjoint, dtype=torch.bool) if private is None else private
        return SubgraphSampler(self.graph, self._enterprise[input_id], self._date[input_id], private, self._draw)

    def batch(self, input_id: Tensor) -> HeteroData:
        """The batch of the samples at the positions `input_id` in `rows`, which may repeat."""
        input_id = input_id.to(self.graph.device)
        sampler = self.sampler(input_id)
        for fanouts in self.hops:
            sampler.expand(fanouts)
        data = _encode(self.graph, sampler, self.one_hot)
        for name, keys in sampler.keys.items():
            data.get_node_store(name).num_sampled_nodes = sampler.num_nodes[name]
            if self.disjoint:
                data.get_node_store(name).batch = keys >> 32
        for edge_type, counts in sampler.num_edges.items():
            data.get_edge_store(*edge_type).num_sampled_edges = counts
        samples = data[ENTERPRISE]
        samples.batch_size, samples.input_id = len(input_id), input_id
        samples.seed_time = self.graph.day[self._date[input_id]]
        if self._y is not None:
            samples.y = self._y[input_id]
        return data


def whole_graph(graph: TemporalGraph, day: int, splits: Splits) -> HeteroData:
    """Encode all that was known before one date, as `Task.hetero_data` describes.

    Args:
        graph: The graph.
        day: One of its `days`.
        splits: The samples of that day give `y` and the masks, and are nodes even if they are not yet founded.
    """
    of_day = {name: samples[samples.day == day] for name, samples in splits.items()}
    present = graph.inputs.timeline.founded < day
    for samples in of_day.values():
        present[samples.enterprise] = True
    enterprise, date = torch.from_numpy(np.flatnonzero(present)).to(graph.device), graph.dates(np.array([day]))
    # One subgraph in which every enterprise is a sample. The second hop adds the edges into contacts and events.
    sampler = SubgraphSampler(graph, enterprise, date.expand(len(enterprise)), torch.zeros_like(enterprise).bool())
    for _ in range(2):
        sampler.expand([-1] * len(graph.edge_types))
    data = _encode(graph, sampler, one_hot=True, private=False)
    y = np.full(len(present), -1, np.float32)
    for name, samples in of_day.items():
        mask = np.zeros_like(present)
        y[samples.enterprise], mask[samples.enterprise] = samples.label, True
        data[ENTERPRISE][_MASKS[name]] = torch.from_numpy(mask[present]).to(graph.device)
    data[ENTERPRISE].y = torch.from_numpy(y[present]).to(graph.device)
    return data


def check_device(device: torch.device | str) -> torch.device:
    """`device` as torch names it, with its number if it has one. One that cannot be used is refused."""
    try:
        found = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"device={device} is not available. Use cpu, cuda or cuda:N. Torch says: {reason}") from None
    if found.type not in ("cpu", "cuda"):  # the graph's sums are float64, which `mps` lacks
        raise UserError(f"device={device} cannot hold the graph. Use cpu, cuda or cuda:N, and move each batch there.")
    return found


def _encode(graph: TemporalGraph, sampler: SubgraphSampler, one_hot: bool, private: bool = True) -> HeteroData:
    """All subgraphs as one graph, with its features. The samples keep their `private` columns or lose them too."""
    data, dates = HeteroData(), {}
    for name, keys in sampler.keys.items():
        node, dates[name] = keys & NODE, sampler.date_of(keys)
        store = data.get_node_store(name)  # `data[name]` would take a kind called `has` for an edge type
        store.update(graph.node_features(name, node, dates[name], sampler.num_nodes[ENTERPRISE][0]))
        store.n_id = graph.event_rows[name].index_select(0, node) if name in graph.event_kinds else node
    enterprises = data[ENTERPRISE]
    if not private:
        graph.hide_private_columns(enterprises.numbers)
    if one_hot:
        hot = graph.encoder.attributes.one_hot(enterprises.category, _ONE_HOT_CATEGORIES)
        x = torch.cat([enterprises.numbers, hot, enterprises.degrees], 1)
        enterprises.x = x if x.shape[1] else x.new_ones(len(x), 1)  # PyG takes a width of 0 for one not yet known
    else:
        enterprises.num_nodes = len(enterprises.n_id)
    if not graph.edge_types:  # or PyG would raise a KeyError, and a loop that reads them would fail under `f1_f2`
        data.edge_index_dict, data.edge_attr_dict = {}, {}
        return data
    edges = {name: sampler.edges(name) for name in graph.edge_types}
    date = torch.cat([dates[name[2]].index_select(0, some.edge_index[1]) for name, some in edges.items()])
    features = graph.edge_features(torch.cat([some.edge for some in edges.values()]), date)
    for edge_type, edge_attr in zip(edges, features.split([len(some.edge) for some in edges.values()]), strict=True):
        data.get_edge_store(*edge_type).update({"edge_index": edges[edge_type].edge_index, "edge_attr": edge_attr})
    return data


def _fanouts_by_hop(num_neighbors: NumNeighbors, edge_types: list[EdgeType]) -> list[list[int]]:
    fanouts = list[Annotated[int, Field(ge=-1, lt=2**31)]]
    if not isinstance(num_neighbors, Mapping):
        return [[fanout] * len(edge_types) for fanout in validate("num_neighbors", num_neighbors, fanouts)]
    if wrong := [name for name in [*num_neighbors, *edge_types] if name not in num_neighbors or name not in edge_types]:
        raise UserError(f"num_neighbors must have a list for each edge type and no other, but see {wrong[0]}.")
    by_type = [validate(f"num_neighbors[{name}]", num_neighbors[name], fanouts) for name in edge_types]
    if len(set(map(len, by_type))) > 1:
        raise UserError("num_neighbors must have the same number of hops for each edge type.")
    return [list(hop) for hop in zip(*by_type, strict=True)]
