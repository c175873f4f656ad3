"""A temporal graph as PyG's `HeteroData`: in batches of samples, or whole on one date."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from torch import Tensor
from torch_geometric.data import HeteroData

from gnn_tax.errors import UserError
from gnn_tax.graph.days import format_day
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.loader.sampling import SubgraphSampler
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.samples.splits import Splits
from gnn_tax.settings import Count, validate

_MASKS = {"train": "train_mask", "validation": "val_mask", "test": "test_mask"}


class TemporalLoader:
    """Batches of samples, each with its own subgraph of what was known before its date. `Task.loader` describes them.

    Args:
        graph: The graph, which must have been built for the days of `rows`.
        rows: The samples. If they have labels, batches have `y`.
        num_neighbors: For each hop, the most edges of each type that are drawn into a node, or -1 for all.
        batch_size: The number of samples in a batch, 1 or more. The last may have fewer.
        shuffle: Whether each pass draws its order and its neighbours afresh, from torch's generator.
    """

    def __init__(
        self,
        graph: TemporalGraph,
        rows: Rows,
        num_neighbors: Sequence[int] = (16, 16, 16),
        batch_size: int = 512,
        shuffle: bool = False,
    ) -> None:
        self.graph = graph
        self.num_neighbors = validate("num_neighbors", num_neighbors, list[Annotated[int, Field(ge=-1, lt=2**31)]])
        self.batch_size, self.shuffle = validate("batch_size", batch_size, Count), validate("shuffle", shuffle, bool)
        self._enterprise = torch.tensor(rows.enterprise, dtype=torch.long, device=graph.device)
        self._date = _dates(graph, rows.day)
        self._y = None
        if isinstance(rows, Samples):
            self._y = torch.tensor(rows.label, dtype=torch.float32, device=graph.device)
        # By id, since an enterprise's row number changes when a later one is added.
        enterprises, position = np.unique(rows.enterprise, return_inverse=True)
        hashes = pd.util.hash_array(graph.inputs.timeline.ids.take(enterprises).to_numpy(), categorize=False)
        self._seed = torch.from_numpy(hashes.view(np.int64)[position] ^ rows.day.astype(np.int64) << 32).to(
            graph.device
        )

    def __len__(self) -> int:
        return -(-len(self._enterprise) // self.batch_size)

    def __iter__(self) -> Iterator[HeteroData]:
        order = (torch.randperm if self.shuffle else torch.arange)(len(self._enterprise)).to(self.graph.device)
        for first in range(0, len(order), self.batch_size):
            yield self.batch(order[first : first + self.batch_size])

    def batch(self, input_id: Tensor) -> HeteroData:
        """The batch of the samples at the positions `input_id` in `rows`, which may repeat."""
        graph, input_id = self.graph, input_id.to(self.graph.device)
        # From the CPU's generator, so that one seed gives the same batches on every device.
        seed = torch.randint(2**62, input_id.shape).to(graph.device) if self.shuffle else self._seed[input_id]
        subgraph, date = torch.arange(len(input_id), device=graph.device), self._date[input_id]
        data = SubgraphSampler(graph, self._enterprise[input_id], subgraph, date, seed).sample(self.num_neighbors)
        samples = data[ENTERPRISE]
        samples.batch_size, samples.input_id, samples.seed_time = len(input_id), input_id, graph.day[date]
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
    enterprise, date = torch.from_numpy(np.flatnonzero(present)).to(graph.device), _dates(graph, np.array([day]))
    # One subgraph in which every enterprise is a sample. The second hop adds the edges into contacts and events.
    data = SubgraphSampler(graph, enterprise, torch.zeros_like(enterprise), date, date).sample([-1, -1])
    for store in data.stores:
        for name in ("batch", "num_sampled_nodes", "num_sampled_edges"):
            store.pop(name, None)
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


def _dates(graph: TemporalGraph, days: np.ndarray) -> Tensor:
    if len(missing := np.setdiff1d(days, graph.days)):
        raise UserError(f"The graph was not built for {format_day(missing[0])}. Add that date to its days.")
    return torch.from_numpy(np.searchsorted(graph.days, days)).to(graph.device)
