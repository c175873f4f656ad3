"""`sage`, `gat`, `rgcn`, `han` and `hgt`. They differ only in the layer that passes messages."""

import copy
import json
import math
from abc import abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, SAGEConv

from gnn_tax.baselines.gnns.graph import Graph, Layout
from gnn_tax.baselines.gnns.layers import Hierarchical, PerEdgeType, Relational, Transformer
from gnn_tax.baselines.gnns.network import Network
from gnn_tax.baselines.gnns.sampling import sample_blocks, target_keys
from gnn_tax.baselines.gnns.scoring import Scorer
from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Model
from gnn_tax.nn.attribute_embedding import require_prior
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.training.context import Context
from gnn_tax.training.loop import Sampler, Schedule, probabilities, seeded, train

_SCORED_ENTERPRISES = 100_000  # small dates are scored together, up to this many enterprises in all


@dataclass
class StandardGNN(Model):
    """docs/gnns.md explains the settings."""

    memory_factor: ClassVar[float] = 2

    channels: int = 64
    layers: int = 3
    dropout: float = 0.3
    fanout: int = 16
    edges_per_row: int = 64
    batch_size: int = 512
    positive_share: float = 0.25
    learning_rate: float = 0.01
    weight_decay: float | None = None
    prior: float = 1.0
    max_steps: int = 10_000
    check_every: int = 200
    patience: int = 6
    validation_negatives: int = 50_000

    def __post_init__(self) -> None:
        counts = "channels layers fanout edges_per_row batch_size check_every patience validation_negatives heads"
        for name in counts.split():
            if not isinstance(value := getattr(self, name, 1), int) or value < 1:
                raise UserError(f"model.{name}={value} must be a whole number above zero.")
        for name in ("dropout", "positive_share"):
            if not isinstance(value := getattr(self, name), int | float) or not 0 <= value < 1:
                raise UserError(f"model.{name}={value} must be at least 0 and below 1.")
        require_prior(self.prior)
        if self.channels % (heads := getattr(self, "heads", 1)):
            raise UserError(f"model.channels={self.channels} must be a multiple of model.heads={heads}.")

    @abstractmethod
    def conv(self, layout: Layout) -> nn.Module:
        """A new message-passing layer, with the signature of those in `layers`."""

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        self.layout, self.device = Layout.fit(inputs, train), context.device
        with seeded(context):
            self.network = self._new_network()
            nn.init.constant_(self.network.output.bias, math.log(train.label.mean() / (1 - train.label.mean())))
            self._train(inputs, train, validation, context)

    def _train(self, inputs: Inputs, samples: Samples, validation: Samples, context: Context) -> None:
        graph = Graph(self.layout, inputs, samples, self.device)
        keys = target_keys(graph)
        sampler = Sampler(torch.tensor(samples.label, device=self.device), self.batch_size, self.positive_share)
        validation, stride = validation.subsample_negatives(
            self.validation_negatives, np.random.default_rng(context.seed)
        )
        weights = np.where(validation.label == 1, 1, stride)
        scorer = Scorer(Graph(self.layout, inputs, validation, self.device), self.layers)
        # `self.network` is a moving average of the learner, which takes the noise of sampling out of the weights.
        learner, steps = copy.deepcopy(self.network), iter(range(self.max_steps))
        prior = self.prior / np.bincount(samples.label).min()

        def step_loss() -> Tensor:
            _follow(self.network, learner, max(0.01, 9 / (9 + next(steps))))
            rows = sampler.draw()
            blocks = sample_blocks(graph, keys[rows], self.layers, self.fanout, self.edges_per_row * self.batch_size)
            return sampler.loss(learner(graph, blocks), rows) + prior * learner.input.attributes.penalty()

        def scores() -> np.ndarray:
            return probabilities(scorer.logits(self.network))

        both = nn.ModuleList([learner, self.network.requires_grad_(False)])
        train(both, step_loss, scores, validation.label, self._schedule(samples.label), context, weights)

    def _schedule(self, labels: np.ndarray) -> Schedule:
        """Overfitting sets in after a few passes over the rarer class, so its size sets the checks and the decay."""
        rate = labels.mean()
        rare, share = min(rate, 1 - rate) * len(labels), min(max(rate, self.positive_share), 1 - rate)
        every = min(self.check_every, max(10, round(rare / (share * self.batch_size))))
        decay = min(0.75, 50 / rare**0.5) if self.weight_decay is None else self.weight_decay
        # However small the data, a signal three hops away takes tens of steps to show.
        patience = self.patience * math.ceil(20 / every)
        return Schedule(self.max_steps, every, patience, self.learning_rate, float(decay), clip=1.0)

    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        scores, dates = np.empty(len(rows)), [positions for _, positions in rows.by_day()]
        together = max(1, _SCORED_ENTERPRISES // inputs.timeline.size)
        for first in range(0, len(dates), together):
            positions = np.concatenate(dates[first : first + together])
            scorer = Scorer(Graph(self.layout, inputs, rows[positions], self.device), self.layers)
            scores[positions] = probabilities(scorer.logits(self.network))
        return scores

    def save(self, folder: Path) -> None:
        (folder / "layout.json").write_text(json.dumps(asdict(self.layout)))
        torch.save(self.network.state_dict(), folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        saved = json.loads((folder / "layout.json").read_text())
        events = {kind: FrameEncoder(**encoder) for kind, encoder in saved["events"].items()}
        self.layout = Layout(saved["links"], saved["relations"], events, FrameEncoder(**saved["attributes"]))
        self.device = device
        self.network = self._new_network().eval()
        self.network.load_state_dict(torch.load(folder / "weights.pt", map_location=device, weights_only=True))

    def _new_network(self) -> Network:
        return Network(self.layout, self.conv, self.channels, self.layers, self.dropout).to(self.device)


@torch.no_grad()
def _follow(average: nn.Module, learner: nn.Module, rate: float) -> None:
    torch._foreach_lerp_(list(average.parameters()), list(learner.parameters()), rate)
    for kept, current in zip(average.buffers(), learner.buffers(), strict=True):
        kept.copy_(current)


@dataclass
class Sage(StandardGNN):
    def conv(self, layout: Layout) -> nn.Module:
        return PerEdgeType(layout, lambda: SAGEConv(self.channels, self.channels, root_weight=False, bias=False))


@dataclass
class GAT(StandardGNN):
    heads: int = 4

    def conv(self, layout: Layout) -> nn.Module:
        channels, width = (self.channels, self.channels), self.channels // self.heads
        return PerEdgeType(layout, lambda: GATConv(channels, width, self.heads, add_self_loops=False, bias=False))


@dataclass
class RGCN(StandardGNN):
    bases: int | None = None

    def conv(self, layout: Layout) -> nn.Module:
        return Relational(layout, self.channels, self.bases)


@dataclass
class HAN(StandardGNN):
    heads: int = 4

    def conv(self, layout: Layout) -> nn.Module:
        return Hierarchical(layout, self.channels, self.heads)


@dataclass
class HGT(StandardGNN):
    heads: int = 4

    def conv(self, layout: Layout) -> nn.Module:
        return Transformer(layout, self.channels, self.heads)
