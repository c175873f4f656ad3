"""Fitting and scoring a network on the loader's batches."""

import copy
import math
from abc import abstractmethod
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.loader.batches import NumNeighbors, TemporalLoader
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.models.base import Learned, Model
from gnn_tax.models.gnn.inference import Inference
from gnn_tax.models.gnn.network import NodeClassifier, ResidualGNN
from gnn_tax.models.storage import read_state, read_weights
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.settings import Count, NonNegative, Positive, Rate
from gnn_tax.training import loop
from gnn_tax.training.context import Context
from gnn_tax.training.prefetch import Prefetcher

_MIN_GAIN = 0.005
# Rows of the rarer class. With so many, a step gains nothing by more than a few neighbours beyond the first hop.
_PLENTY = 20_000
_KNOWN_PACKAGES = ("gnn_tax", "torch", "torch_geometric")


@dataclass(frozen=True)
class GNNState:
    """What a fit decides besides weights.

    Args:
        encoder: The types of node and edge, and their encoders.
        fanouts: For each hop, the most edges of each type that scoring reads. Empty is all of them.
        label_fanouts: The same for known labels, of which an enterprise has more with every date of samples.
    """

    encoder: GraphEncoder
    fanouts: list[int]
    label_fanouts: list[int]

    def num_neighbors(self, hops: int) -> NumNeighbors:
        """The fan-outs of scoring, for a network of so many `hops`."""
        others, labels = (some or [-1] * hops for some in (self.fanouts, self.label_fanouts))
        by_type = {name: labels if {name[0], name[2]} & {*LABEL_KINDS} else others for name in self.encoder.edge_types}
        return by_type or others


@dataclass
class SampledGNN(Model):
    """Base of the GNNs that train on sampled neighbourhoods, with AdamW. Scoring draws nothing at random.

    An exponential moving average of the weights is validated, and its best state by PR-AUC is kept. The defaults were
    chosen for `Sage` on validation rows.

    Args:
        channels: The size of each node's state.
        layers: The number of hops. Three reach a related enterprise's events.
        dropout: The rate of dropout in each layer.
        fanout: The most neighbours drawn for each node and edge type. From 20,000 rows of the rarer class on, a layer
            that does not sum draws a quarter as many after the first hop.
        edges_per_row: A hop's fan-out shrinks, to no less than 2, until it adds at most so many edges for each sample
            of a trial batch. The run records the result as `num_neighbors`.
        batch_size: The number of samples in a step.
        positive_share: The share of positives in a batch, where they are rarer than that. The loss corrects for it.
        learning_rate: AdamW's.
        weight_decay: AdamW's. None is 50 over the root of the rarer class's training rows, and at most 0.75.
        prior: The strength of the penalty on the attributes' embedding, as in `Contagion`.
        max_steps: A run that reaches so many steps records `steps_cap`.
        check_every: Validation follows each pass over the rarer class, but after at least 10 steps and at most this.
        patience: Validations without a gain of 0.5% before stopping, and more in proportion if they are under 20 steps
            apart. Meanwhile, every 100 steps or more halve the learning rate and, down to 50, the validations' gap.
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

    state = Learned[GNNState]()
    module = Learned[NodeClassifier]()
    device = Learned[str]()

    @abstractmethod
    def new_module(self, encoder: GraphEncoder) -> NodeClassifier:
        """An untrained network for the types of an `encoder`."""

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        encoder, self.device = GraphEncoder.fit(inputs, train), context.device
        validation, negative_weight = validation.subsample_negatives(
            self.validation_negatives, np.random.default_rng(context.seed)
        )
        graph, rare = self._graph(inputs, encoder, np.r_[train.day, validation.day]), np.bincount(train.label).min()
        with loop.seeded(context):
            self.module = self.new_module(encoder).to(self.device)
            nn.init.constant_(self.module.output.bias, math.log(train.label.mean() / (1 - train.label.mean())))
            sampler = loop.Sampler(torch.tensor(train.label, device=self.device), self.batch_size, self.positive_share)
            # A mean only gains by more neighbours in scoring, where a sum would leave the range that it was trained on.
            is_normalised = isinstance(self.module, ResidualGNN) and self.module.is_normalised
            # Scoring with all neighbours is affordable only over shared nodes, which private columns rule out.
            is_normalised &= not len(graph.private_columns)
            taper = is_normalised and rare >= _PLENTY
            fanouts = self._fit_fanouts(graph, train, sampler.draw(), is_normalised, taper)
            context.facts |= {
                "num_neighbors": str(fanouts),
                "edge_attr": "given" if self.module.reads_edge_attr else "not given",
            }
            if is_normalised:
                self.state = GNNState(encoder, [], [self.fanout] * self.layers)
            else:
                self.state = GNNState(encoder, fanouts, fanouts)
            loader = TemporalLoader(graph, train.rows, fanouts, shuffle=True, disjoint=False, one_hot=False)
            inference = self._inference(graph, validation.rows, keep=True)

            def draw() -> tuple[Tensor, HeteroData]:
                return (rows := sampler.draw()), loader.batch(rows)

            # `self.module` is a moving average of the online one, which takes the noise of sampling out.
            online, steps = copy.deepcopy(self.module), iter(range(self.max_steps))
            average = loop.MovingAverage(self.module, online)
            # A researcher's layer might use the random generator in its backward pass, as checkpointing does.
            is_known = all(type(one).__module__.split(".")[0] in _KNOWN_PACKAGES for one in online.modules())
            batches = Prefetcher(draw, enabled=is_known and taper and self.device == "cpu")

            def step_loss() -> Tensor:
                average.update(max(0.01, 9 / (9 + next(steps))))
                rows, batch = batches.take()
                loss = sampler.loss(online(batch), rows) + self.prior / rare * online.input.attributes.penalty()
                batches.request()
                return loss

            def scores() -> np.ndarray:
                batches.pause()
                return inference(self.module)

            with closing(batches):
                both, schedule = nn.ModuleList([online, self.module]), self._schedule(train.label)
                loop.train(both, step_loss, scores, validation.label, schedule, context, negative_weight)

    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        scores, encoder = np.empty(len(rows)), self.state.encoder
        # Shuffled links are a graph for each date, so those dates are not held all at once.
        groups = [some for _, some in rows.by_day()] if inputs.features.shuffle_links else [np.arange(len(rows))]
        for positions in filter(len, groups):
            some = rows[positions]
            scores[positions] = self._inference(self._graph(inputs, encoder, some.day), some)(self.module)
        return scores

    def save(self, folder: Path) -> None:
        write_json(folder / "layout.json", self.state)
        torch.save(self.module.state_dict(), folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        self.state, self.device = read_state(folder / "layout.json", GNNState), device
        self.module = self.new_module(self.state.encoder).to(device).eval()
        self.module.load_state_dict(read_weights(folder / "weights.pt", device))

    def _graph(self, inputs: Inputs, encoder: GraphEncoder, days: np.ndarray) -> TemporalGraph:
        # A contact with one holder could only echo that holder.
        return TemporalGraph(inputs, encoder, days, self.device, shared_only=True)

    def _inference(self, graph: TemporalGraph, rows: Rows, keep: bool = False) -> Inference:
        return Inference(graph, rows, self.state.num_neighbors(self.layers), self.batch_size, keep)

    def _fit_fanouts(
        self, graph: TemporalGraph, train: Samples, batch: Tensor, is_normalised: bool, taper: bool
    ) -> list[int]:
        """Scoring may use the same fan-outs on disjoint subgraphs, and they must then be affordable on those."""
        trial, fanouts = TemporalLoader(graph, train.rows, shuffle=True, disjoint=not is_normalised).sampler(batch), []
        for hop in range(self.layers):
            most = min(self.fanout, max(2, self.fanout // 4)) if hop and taper else self.fanout
            degrees = trial.degrees().clamp(max=most)
            edges = (len(degrees) - torch.bincount(degrees, minlength=1).cumsum(0)).cumsum(0)  # at fan-outs from 1
            affordable = int((edges <= self.edges_per_row * self.batch_size).sum())
            fanouts.append(most if affordable == len(edges) else min(most, max(affordable, 2)))
            trial.expand([fanouts[-1]] * len(graph.edge_types))
        return fanouts

    def _schedule(self, labels: np.ndarray) -> loop.Schedule:
        """Overfitting sets in after a few passes over the rarer class, so its size sets the checks and the decay."""
        rate = labels.mean()
        rare, share = min(rate, 1 - rate) * len(labels), min(max(rate, self.positive_share), 1 - rate)
        every = min(self.check_every, max(10, round(rare / (share * self.batch_size))))
        decay = min(0.75, 50 / rare**0.5) if self.weight_decay is None else self.weight_decay
        # However small the data, a signal three hops away takes tens of steps to show.
        patience = self.patience * math.ceil(20 / every)
        return loop.Schedule(
            self.max_steps, every, patience, self.learning_rate, decay, clip=1.0, min_gain=_MIN_GAIN, anneal=True
        )
