"""Stock PyG: three layers of `HeteroConv` with `SAGEConv`, 64 channels, full batch on a whole snapshot.

It is given the inputs that our networks get: encoded attributes, log-degrees, and events' ages and attributes.
"""

import copy
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.nn import HeteroConv, SAGEConv
from torch_geometric.utils import to_torch_csr_tensor

from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.nn import AttributeEmbedding
from gnn_tax.ops.tensor.decay import decay_weights
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.training.loop import probabilities

CHANNELS = 64


def clock(device: str) -> float:
    if device != "cpu":
        torch.cuda.synchronize(device)
    return time.perf_counter()


class Batch:
    """One date's whole graph, with its samples."""

    def __init__(self, schema: GraphEncoder, inputs: Inputs, samples: Samples, device: str) -> None:
        day = int(samples.day[0])
        data = to_hetero_data(inputs.snapshot(day), samples.enterprise, device)
        nodes, self.edge_index = data[ENTERPRISE].n_id, data.edge_index_dict
        frame = inputs.attributes(Rows.on(day, nodes.cpu().numpy()))
        self.attributes = schema.attributes.numbers(frame, device), schema.attributes.codes(frame, device)
        self.x = {}
        for kind in [ENTERPRISE, *schema.links]:
            targets = [index[1] for edge_type, index in self.edge_index.items() if edge_type[2] == kind]
            degrees = [torch.bincount(target, minlength=data[kind].num_nodes) for target in targets]
            self.x[kind] = torch.stack(degrees, 1).log1p()
        for kind, encoder in schema.events.items():
            attributes = encoder.dense(inputs.event_attributes(kind, data[kind].n_id.cpu().numpy()), device)
            self.x[kind] = torch.cat([decay_weights(data[kind].age), attributes], 1)
        self.rows = torch.searchsorted(nodes, torch.tensor(samples.enterprise, dtype=torch.long, device=device))
        self.labels = torch.tensor(samples.label, dtype=torch.float32, device=device)

    @cached_property
    def sparse(self) -> dict:
        return {
            (source, name, target): to_torch_csr_tensor(index.flip(0), size=(len(self.x[target]), len(self.x[source])))
            for (source, name, target), index in self.edge_index.items()
        }

    @cached_property
    def sparse_bf16(self) -> dict:
        return {edge_type: matrix.bfloat16() for edge_type, matrix in self.sparse.items()}


class Network(nn.Module):
    def __init__(self, schema: GraphEncoder, batch: Batch) -> None:
        super().__init__()
        self.attributes = AttributeEmbedding(schema.attributes.width, schema.attributes.cardinalities, CHANNELS)
        self.inputs = nn.ModuleDict({kind: nn.Linear(x.shape[1], CHANNELS) for kind, x in batch.x.items()})
        self.convs = nn.ModuleList(
            HeteroConv({edge_type: SAGEConv(CHANNELS, CHANNELS) for edge_type in batch.edge_index}) for _ in range(3)
        )
        self.head = nn.Linear(CHANNELS, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, batch.labels.mean().logit(1e-6).item())

    def forward(self, attributes: tuple[Tensor, Tensor], x: dict, edges: dict, dtype: torch.dtype) -> Tensor:
        x = {kind: self.inputs[kind](some) for kind, some in x.items()}
        x[ENTERPRISE] = x[ENTERPRISE] + self.attributes(*attributes)
        for conv in self.convs:
            x = conv({kind: some.relu().to(dtype) for kind, some in x.items()}, edges)
        return self.head(x[ENTERPRISE].relu()).flatten().float()


@dataclass
class Stock:
    """`variant` is `plain`, or any of `sparse`, `bf16` and `compile` joined by `+`."""

    schema: GraphEncoder
    batches: list[Batch]
    variant: str
    device: str
    learning_rate: float

    def __post_init__(self) -> None:
        torch.manual_seed(0)
        self.network = Network(self.schema, self.batches[-1]).to(self.device)
        self.forward = self.network
        if "compile" in self.variant:
            self.forward = torch.compile(self.network, dynamic=len(self.batches) > 1)
        self.initial = copy.deepcopy(self.network.state_dict())
        self.restart()

    def restart(self) -> None:
        """Back to the first weights, keeping what was compiled."""
        self.network.load_state_dict(self.initial)
        self.optimizer = torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)
        self.steps = 0

    def step(self) -> float:
        """Train on the next date, and return the seconds that took."""
        batch, started = self.batches[self.steps % len(self.batches)], clock(self.device)
        self.optimizer.zero_grad()
        binary_cross_entropy_with_logits(self._logits(self.forward, batch), batch.labels).backward()
        self.optimizer.step()
        self.steps += 1
        return clock(self.device) - started

    @torch.no_grad()
    def pr_auc(self, batch: Batch) -> float:
        scores = probabilities(self._logits(self.network, batch))
        return pr_auc(batch.labels.cpu().numpy().astype(np.int8), scores) if np.isfinite(scores).all() else 0.0

    def _logits(self, network: nn.Module, batch: Batch) -> Tensor:
        sparse, bf16 = "sparse" in self.variant, "bf16" in self.variant
        edges = (batch.sparse_bf16 if bf16 else batch.sparse) if sparse else batch.edge_index
        # A scatter in bfloat16 cannot count past 256, which would spoil a hub's mean. Sparse products can.
        dtype = torch.bfloat16 if sparse and bf16 else torch.float32
        with torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=bf16):
            return network(batch.attributes, batch.x, edges, dtype)[batch.rows]
