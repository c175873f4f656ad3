"""`sage`, `gat`, `rgcn`, `han` and `hgt`. They differ only in the layer that passes messages."""

import copy
import math
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, SAGEConv

from gnn_tax.baselines.gnns.graph import CSCGraph, GraphSchema
from gnn_tax.baselines.gnns.layers import HANBlockConv, HeteroBlockConv, HGTBlockConv, RGCNBlockConv
from gnn_tax.baselines.gnns.network import HeteroGNN
from gnn_tax.baselines.gnns.sampling import sample_blocks, target_keys
from gnn_tax.baselines.gnns.scoring import LayerwiseInference
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Learned, Model
from gnn_tax.models.storage import read_state, read_weights
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.settings import Count, NonNegative, Positive, Rate
from gnn_tax.training.context import Context
from gnn_tax.training.loop import Sampler, Schedule, probabilities, seeded, train

_SCORED_ENTERPRISES = 100_000  # small dates are scored together, up to this many enterprises in all


@dataclass
class StandardGNN(Model):
    """Base of the sampled GNNs. Training draws neighbours with AdamW, and scoring samples nothing.

    An exponential moving average of the weights is validated, and its best state by PR-AUC is kept. The defaults were
    chosen for `Sage` on validation rows.

    Args:
        channels: The size of each node's state.
        layers: The number of hops. Three reach a related enterprise's events.
        dropout: The rate of dropout in each layer.
        fanout: The most neighbours drawn for each node and edge type.
        edges_per_row: A layer's fan-out shrinks, to no less than 2, until it has at most so many edges for each sample.
        batch_size: The number of samples in a step.
        positive_share: The share of positives in a batch, where they are rarer than that. The loss corrects for it.
        learning_rate: AdamW's.
        weight_decay: AdamW's. None is 50 over the root of the rarer class's training rows, and at most 0.75.
        prior: The strength of the penalty on the attributes' embedding, as in `Contagion`.
        max_steps: A run that reaches so many steps records `steps_cap`.
        check_every: Validation follows each pass over the rarer class, but after at least 10 steps and at most this.
        patience: Validations without a gain before stopping, and more in proportion if they are under 20 steps apart.
        validation_negatives: Stopping uses all validation positives and a fixed, weighted sample of so many negatives.
            Reported metrics use all rows.
    """

    memory_factor = 2

    channels: Count = 64
    layers: Count = 3
    dropout: Rate = 0.3
    fanout: Count = 16
    edges_per_row: Count = 64
    batch_size: Count = 512
    positive_share: Rate = 0.25
    learning_rate: Positive = 0.01
    weight_decay: NonNegative | None = None
    prior: NonNegative = 1.0
    max_steps: Count = 10_000
    check_every: Count = 200
    patience: Count = 6
    validation_negatives: Count = 50_000

    schema = Learned[GraphSchema]()
    network = Learned[HeteroGNN]()
    device = Learned[str]()

    @abstractmethod
    def conv(self, schema: GraphSchema) -> nn.Module:
        """A new message-passing layer for the types of `schema`."""

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        self.schema, self.device = GraphSchema.fit(inputs, train), context.device
        with seeded(context):
            self.network = self._new_network()
            nn.init.constant_(self.network.output.bias, math.log(train.label.mean() / (1 - train.label.mean())))
            self._train(inputs, train, validation, context)

    def _train(self, inputs: Inputs, samples: Samples, validation: Samples, context: Context) -> None:
        graph = CSCGraph(self.schema, inputs, samples, self.device)
        keys = target_keys(graph)
        sampler = Sampler(torch.tensor(samples.label, device=self.device), self.batch_size, self.positive_share)
        validation, negative_weight = validation.subsample_negatives(
            self.validation_negatives, np.random.default_rng(context.seed)
        )
        inference = LayerwiseInference(CSCGraph(self.schema, inputs, validation, self.device), self.layers)
        # `self.network` is a moving average of the online one, which takes the noise of sampling out.
        online, steps = copy.deepcopy(self.network), iter(range(self.max_steps))
        strength = self.prior / np.bincount(samples.label).min()

        def step_loss() -> Tensor:
            _update_ema(self.network, online, max(0.01, 9 / (9 + next(steps))))
            rows = sampler.draw()
            blocks = sample_blocks(graph, keys[rows], self.layers, self.fanout, self.edges_per_row * self.batch_size)
            return sampler.loss(online(graph, blocks), rows) + strength * online.input.attributes.penalty()

        def scores() -> np.ndarray:
            return probabilities(inference.logits(self.network))

        both = nn.ModuleList([online, self.network.requires_grad_(False)])
        train(both, step_loss, scores, validation.label, self._schedule(samples.label), context, negative_weight)

    def _schedule(self, labels: np.ndarray) -> Schedule:
        """Overfitting sets in after a few passes over the rarer class, so its size sets the checks and the decay."""
        rate = labels.mean()
        rare, share = min(rate, 1 - rate) * len(labels), min(max(rate, self.positive_share), 1 - rate)
        every = min(self.check_every, max(10, round(rare / (share * self.batch_size))))
        decay = min(0.75, 50 / rare**0.5) if self.weight_decay is None else self.weight_decay
        # However small the data, a signal three hops away takes tens of steps to show.
        patience = self.patience * math.ceil(20 / every)
        return Schedule(self.max_steps, every, patience, self.learning_rate, decay, clip=1.0)

    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        scores, dates = np.empty(len(rows)), [positions for _, positions in rows.by_day()]
        together = max(1, _SCORED_ENTERPRISES // inputs.timeline.size)
        for first in range(0, len(dates), together):
            positions = np.concatenate(dates[first : first + together])
            inference = LayerwiseInference(CSCGraph(self.schema, inputs, rows[positions], self.device), self.layers)
            scores[positions] = probabilities(inference.logits(self.network))
        return scores

    def save(self, folder: Path) -> None:
        write_json(folder / "layout.json", self.schema)
        torch.save(self.network.state_dict(), folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        self.schema, self.device = read_state(folder / "layout.json", GraphSchema), device
        self.network = self._new_network().eval()
        self.network.load_state_dict(read_weights(folder / "weights.pt", device))

    def _new_network(self) -> HeteroGNN:
        return HeteroGNN(self.schema, self.conv, self.channels, self.layers, self.dropout).to(self.device)


@torch.no_grad()
def _update_ema(average: nn.Module, online: nn.Module, rate: float) -> None:
    torch._foreach_lerp_(list(average.parameters()), list(online.parameters()), rate)
    for kept, current in zip(average.buffers(), online.buffers(), strict=True):
        kept.copy_(current)


@dataclass
class AttentionGNN(StandardGNN):
    """Base of the sampled GNNs with attention. It also takes the settings of `StandardGNN`.

    Args:
        heads: The number of attention heads, which must divide `channels`.
    """

    heads: Count = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.channels % self.heads:
            raise UserError(f"model.channels={self.channels} must be a multiple of model.heads={self.heads}.")


@dataclass
class Sage(StandardGNN):
    """GraphSAGE: a `SAGEConv` with mean aggregation for each edge type, summed. See `StandardGNN` for settings."""

    def conv(self, schema: GraphSchema) -> nn.Module:
        return HeteroBlockConv(schema, lambda: SAGEConv(self.channels, self.channels, root_weight=False, bias=False))


@dataclass
class GAT(AttentionGNN):
    """A `GATConv` for each edge type, summed. See `AttentionGNN` for settings."""

    def conv(self, schema: GraphSchema) -> nn.Module:
        channels, width = (self.channels, self.channels), self.channels // self.heads
        return HeteroBlockConv(schema, lambda: GATConv(channels, width, self.heads, add_self_loops=False, bias=False))


@dataclass
class RGCN(StandardGNN):
    """`RGCNConv`. It also takes the settings of `StandardGNN`.

    Args:
        bases: The number of bases that the edge types share. With None it differs from `Sage` only in initialisation.
    """

    bases: Count | None = None

    def conv(self, schema: GraphSchema) -> nn.Module:
        return RGCNBlockConv(schema, self.channels, self.bases)


@dataclass
class HAN(AttentionGNN):
    """`HANConv`. Each edge type is a meta-path, since the pairs of a longer one are too many to list.

    Semantic attention is a running mean in training and frozen for scoring, and its weights average 1. See
    `AttentionGNN` for settings.
    """

    def conv(self, schema: GraphSchema) -> nn.Module:
        return HANBlockConv(schema, self.channels, self.heads)


@dataclass
class HGT(AttentionGNN):
    """`HGTConv`, whose value and output maps start larger than in PyG. See `AttentionGNN` for settings."""

    def conv(self, schema: GraphSchema) -> nn.Module:
        return HGTBlockConv(schema, self.channels, self.heads)
