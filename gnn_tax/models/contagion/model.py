"""Fitting and scoring `contagion`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.loader.encoding import fit_event_encoders
from gnn_tax.models.base import Learned, Model
from gnn_tax.models.contagion.network import ContagionNetwork
from gnn_tax.models.contagion.precompute import ContagionState, Precompute, SampleFeatures
from gnn_tax.models.storage import read_state, read_weights
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.settings import Count, NonNegative, Positive, Rate
from gnn_tax.training import loop
from gnn_tax.training.context import Context

_VALIDATIONS = 12
_ENCODER_ROWS = 200_000
# Positives. With fewer, the many neighbours in a larger contact teach the network to memorise that contact.
_PLENTY = 5000
# Training holds a row for each neighbour of each sample: at most so many, or so many for each sample if that is more.
_NEIGHBOURS_HELD, _NEIGHBOURS_PER_SAMPLE = 4_000_000, 32


@dataclass
class Contagion(Model):
    r"""Our GNN, for graphs in which events are rare, most contacts are unshared, and a few are shared by thousands.

    The first hops are exact sums, taken once per date. An ensemble of small networks reads them through gated messages
    (`gnn_tax.nn.TieConv`), and its probabilities are averaged. With :math:`P` training rows of the rarer class, it
    minimises the log loss plus :math:`\text{prior} / P` times a penalty, so little data gives a nearly linear model.

    Training and stopping each have room for 4 million neighbours, or 32 for each sample if that is more. A date that
    needs more than its share gives a weighted sample of them, and the run records `neighbours_cap`. Scoring reads all.

    Args:
        channels: The width of each member, 4 or more.
        members: The size of the ensemble. None is :math:`400 / \sqrt{P}`, from 3 to 8.
        steps: The number of training steps. None is :math:`60 P^{1/4}`, from 150 to 2,000.
        batch_size: None is the power of two nearest :math:`10 \sqrt{P}`, from 128 to 4,096.
        learning_rate: Adam's, at the peak of a cosine schedule.
        prior: The strength of the penalty.
        dropout: The rate of dropout before the hidden layer.
        positive_share: The share of positives in a batch, where they are rarer than that. The loss corrects for it.
        close_size: The holders of a contact with at most this many each send a message of their own.
        reach: Holders that have events do so up to this many. None is 32 if :math:`P` is 5,000 or more, and otherwise
            `close_size`, since with few positives the network memorises large contacts.
        max_negatives: Training draws from a random pool of at most so many. The run then records `negatives_cap`.
        max_validation_negatives: The same for choosing the best step, recorded as `stopping_negatives_cap`. Reported
            metrics use all rows.
        mixed_precision: Whether steps on CUDA use bfloat16. It gave no gain with layers this small.
    """

    memory_factor = 2

    channels: Annotated[int, Field(ge=4)] = 32
    members: Count | None = None
    steps: Count | None = None
    batch_size: Annotated[int, Field(ge=2)] | None = None
    learning_rate: Positive = 0.015
    prior: NonNegative = 1.0
    dropout: Rate = 0.0
    positive_share: Rate = 0.2
    close_size: Count = 4
    reach: Count | None = None
    max_negatives: Count = 500_000
    max_validation_negatives: Count = 40_000
    mixed_precision: bool = False

    precompute = Learned[Precompute]()
    network = Learned[ContagionNetwork]()

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        inputs, random = self._view(inputs), np.random.default_rng(context.seed)
        train, train_weight = train.subsample_negatives(self.max_negatives, random)
        validation, validation_weight = validation.subsample_negatives(self.max_validation_negatives, random)
        if train_weight > 1:
            context.facts["negatives_cap"] = self.max_negatives
        if validation_weight > 1:
            context.facts["stopping_negatives_cap"] = self.max_validation_negatives
        negatives, positives = np.bincount(train.label).tolist()
        rare = min(negatives, positives)
        members, steps, batch_size = self._sizes(rare)
        context.facts |= {"members": members, "batch_size": batch_size}

        with loop.seeded(context):
            reach = self.reach or (32 if rare >= _PLENTY else self.close_size)
            self._fit_encoders(inputs, train, reach, context.device, random)
            data, held_out = self._features(inputs, train, context), self._features(inputs, validation, context)
            widths = [ties.values.shape[1] for ties in data.ties]
            self.precompute.state.shape = {"own": data.own.shape[1], "ties": widths, "members": members}
            self._build_network()
            self.network.initialize(data, positives / (positives + train_weight * negatives))
            sampler = loop.Sampler(torch.tensor(train.label, device=context.device), batch_size, self.positive_share)
            sampler.offset += np.log(train_weight)
            step_loss, schedule = self._step_loss(data, sampler, steps, self.prior / rare), self._schedule(steps)
            scores = partial(self._score, held_out)
            loop.train(self.network, step_loss, scores, validation.label, schedule, context, validation_weight)

    @torch.no_grad()
    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        scores = np.empty(len(rows))
        for positions, data in self.precompute.chunks(self._view(inputs), rows):
            scores[positions] = self._score(data)
        return scores

    def save(self, folder: Path) -> None:
        write_json(folder / "encoding.json", self.precompute.state)
        weights = {"network": self.network.state_dict(), "ridge_pca": self.precompute.ridge_pca.state_dict()}
        torch.save(weights, folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        self.precompute = Precompute(read_state(folder / "encoding.json", ContagionState), self.close_size, device)
        self._build_network()
        weights = read_weights(folder / "weights.pt", device)
        self.precompute.ridge_pca.load_state_dict(weights["ridge_pca"])
        self.network.eval().load_state_dict(weights["network"])

    def _view(self, inputs: Inputs) -> Inputs:
        """What this model looks at, of all that it may know."""
        return inputs

    def _sizes(self, rare: int) -> tuple[int, int, int]:
        """Little data wants a larger ensemble, and can afford one."""
        members = self.members or int(np.clip(round(400 / rare**0.5), 3, 8))
        steps = self.steps or int(np.clip(60 * rare**0.25, 150, 2000))
        batch_size = self.batch_size or int(np.clip(2 ** round(np.log2(10 * rare**0.5)), 128, 4096))
        return members, steps, batch_size

    def _fit_encoders(
        self, inputs: Inputs, train: Samples, reach: int, device: str, random: np.random.Generator
    ) -> None:
        some = train[np.sort(random.permutation(len(train))[:_ENCODER_ROWS])]
        frame = inputs.attributes(some, private=True)
        macro = FrameEncoder.fit(frame.filter(regex="^f1_"), max_categories=12)
        attributes = FrameEncoder.fit(frame.filter(regex="^f2_"))
        f4 = FrameEncoder.fit(frame.filter(regex="^f4_"))
        state = ContagionState(macro, attributes, fit_event_encoders(inputs, train), reach, f4=f4)
        self.precompute = Precompute(state, self.close_size, device)
        self.precompute.ridge_pca.fit(*self.precompute.encode(frame), torch.tensor(some.label, device=device))

    def _features(self, inputs: Inputs, samples: Samples, context: Context) -> SampleFeatures:
        neighbours = max(_NEIGHBOURS_HELD // len(samples), _NEIGHBOURS_PER_SAMPLE)
        # Samples are sorted by day, so the chunks come in their order.
        data = SampleFeatures.cat([data for _, data in self.precompute.chunks(inputs, samples, neighbours)])
        if any(ties.weight is not None for ties in data.ties):
            context.facts.setdefault("neighbours_cap", neighbours)
        return data

    def _build_network(self) -> None:
        state = self.precompute.state
        sizes = state.attributes.width + state.f4.width, state.attributes.cardinalities, state.macro.dense_width
        network = ContagionNetwork(*sizes, channels=self.channels, dropout=self.dropout, **state.shape)
        self.network = network.to(self.precompute.device)

    def _schedule(self, steps: int) -> loop.Schedule:
        return loop.Schedule(
            steps,
            check_every=-(-steps // _VALIDATIONS),
            patience=_VALIDATIONS,
            learning_rate=self.learning_rate,
            select_by="calibrated_loss",
            cosine=True,
            cuda_graph=True,
            mixed_precision=self.mixed_precision,
        )

    def _step_loss(
        self, data: SampleFeatures, sampler: loop.Sampler, steps: int, strength: float
    ) -> Callable[[], Tensor]:
        """All batches are drawn beforehand. On a GPU they are padded to one shape, which a CUDA graph needs."""
        batches = torch.stack([sampler.draw() for _ in range(steps)])
        capacities = [int(ties.ptr.diff()[batches].sum(1).max()) for ties in data.ties] if batches.is_cuda else None
        done = batches.new_zeros(1)

        def step_loss() -> Tensor:
            rows = batches.index_select(0, done)[0]
            done.add_(1)
            logits = self.network(data, torch.cat([rows, rows[:1]]), capacities)[:-1]  # one more row takes the padding
            return sampler.loss(logits, rows) + strength * self.network.penalty()

        return step_loss

    def _score(self, data: SampleFeatures) -> np.ndarray:
        rows = torch.arange(len(data.own), device=data.own.device)
        batches = data.batches(131_072 if rows.is_cuda else 4096)
        return loop.probabilities(torch.cat([self.network(data, rows[some]) for some in batches]))
