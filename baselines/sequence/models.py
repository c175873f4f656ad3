"""Lee and Kim's `cnn`, `resnet`, `lstm` and `seq2seq`."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from gnn_tax.baselines.sequence import networks
from gnn_tax.baselines.sequence.encoder import SeriesEmbedding, SeriesEncoder, SeriesTensors
from gnn_tax.baselines.sequence.series import SeriesLayout
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import PeriodText
from gnn_tax.models.base import Learned
from gnn_tax.models.flat import FlatModel, check_has_columns
from gnn_tax.models.storage import read_state, read_weights
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.settings import Count, NonNegative, Positive, Rate
from gnn_tax.training import loop
from gnn_tax.training.context import Context

_STEPS_SCORED = 16_384  # rows times steps at a time, on a CPU
_SHORTEST_EPOCH = 25  # steps; otherwise patience would run out on small data before any learning


class SeriesClassifier(nn.Module):
    """Cross-entropy on two outputs is the logistic loss on their difference, so that is what this gives.

    Args:
        embedding: Lays out the series.
        network: From `[batch_size, num_steps, in_channels]` to the two classes' logits.
    """

    base_logit: Tensor

    def __init__(self, embedding: SeriesEmbedding, network: nn.Module) -> None:
        super().__init__()
        self.embedding, self.network = embedding, network
        # Training starts at the base rate. From even odds, its first steps would only saturate the units.
        self.register_buffer("base_logit", torch.zeros(()))

    def forward(self, batch: SeriesTensors) -> Tensor:
        """The logit of each sample in `batch`, `[batch_size]`."""
        logits = self.network(self.embedding(batch))
        return logits[:, 1] - logits[:, 0] + self.base_logit


@dataclass
class SequenceModel(FlatModel):
    """What `CNN`, `ResNet`, `LSTM` and `Seq2Seq` share: the series that they read, and their training.

    A sample is a series of `features.steps` steps, oldest first. `history` gives its last rows. F1 and F3 are taken on
    the sample's date and on the dates before it, within `features.window` if that is set. Other attributes repeat at
    each step. Data in which nothing changes over time is read as one channel along the columns.

    All training series are held in memory, on the GPU if there is one. Training stops early on validation PR-AUC.

    Args:
        spacing: The time between the steps of F1 and F3, such as `3m`. None is `task.horizon`, or a year.
        category_channels: The size of a category's embedding, 1 or more.
        dropout: The rate of dropout after each recurrent or hidden dense layer, from 0 to below 1.
        learning_rate: AdamW's learning rate, above 0.
        weight_decay: AdamW's weight decay, 0 or more.
        batch_size: The samples in one step of the optimiser, 1 or more.
        max_steps: The most steps of the optimiser, 1 or more. Reaching it records `steps_cap`.
        check_every: Validation follows each epoch, taken as at least 25 steps, or so many steps if that is sooner.
            1 or more.
        patience: The number of validations without improvement after which training stops, 1 or more.
    """

    spacing: PeriodText | None = None
    category_channels: Count = 4
    dropout: Rate = 0.1
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 0.0
    batch_size: Count = 256
    max_steps: Count = 50_000
    check_every: Count = 200
    patience: Count = 8

    encoder = Learned[SeriesEncoder]()
    classifier = Learned[SeriesClassifier]()
    device = Learned[str]()

    @abstractmethod
    def architecture(self, steps: int, in_channels: int) -> nn.Module:
        """A new network from `[batch_size, steps, in_channels]` to the two classes' logits, `[batch_size, 2]`.

        Args:
            steps: The length of a series.
            in_channels: The channels of a step, with the embedded categories.
        """

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        return self.encoder.series.frame(inputs, rows)

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        series = SeriesLayout.fit(inputs, train, self.spacing)
        frame = check_has_columns(series.frame(inputs, train.rows))
        self.encoder = SeriesEncoder.fit(series, frame)
        data = self.encoder.encode(frame, context.device)
        del frame
        held_out = self.encoder.encode(self.frame(inputs, validation.rows), context.device)
        epoch = max(math.ceil(len(train) / self.batch_size), _SHORTEST_EPOCH)
        schedule = loop.Schedule(
            self.max_steps, min(self.check_every, epoch), self.patience, self.learning_rate, self.weight_decay, clip=1.0
        )
        with loop.seeded(context):
            self._build(context.device)
            sampler = loop.Sampler(torch.tensor(train.label, device=context.device), self.batch_size)
            self.classifier.base_logit.copy_(sampler.labels.mean().logit(1e-6))

            def step_loss() -> Tensor:
                rows = sampler.draw()
                return sampler.loss(self.classifier(data.take(rows)), rows)

            loop.train(self.classifier, step_loss, lambda: self._scores(held_out), validation.label, schedule, context)

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        return self._scores(self.encoder.encode(frame, self.device))

    def save(self, folder: Path) -> None:
        write_json(folder / "encoder.json", self.encoder)
        torch.save(self.classifier.state_dict(), folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        self.encoder = read_state(folder / "encoder.json", SeriesEncoder)
        self._build(device)
        self.classifier.load_state_dict(read_weights(folder / "weights.pt", device))

    def _build(self, device: str) -> None:
        embedding = SeriesEmbedding(self.encoder, self.category_channels)
        network = self.architecture(embedding.steps, embedding.channels)
        self.classifier, self.device = SeriesClassifier(embedding, network).to(device).eval(), device

    def _scores(self, data: SeriesTensors) -> np.ndarray:
        size = max(1, _STEPS_SCORED * (1 if self.device == "cpu" else 8) // self.classifier.embedding.steps)
        # By default cuDNN keeps ten bits of each factor, and a GPU's scores would not be a CPU's.
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            logits = [self.classifier(data.take(slice(at, at + size))) for at in range(0, len(data.numbers), size)]
        return loop.probabilities(torch.cat(logits))


@dataclass
class CNN(SequenceModel):
    """`model=cnn`: convolutions, one pooling, and dense layers. It also takes the settings of `SequenceModel`.

    Args:
        channels: The channels of each convolution, each 1 or more.
        kernel: The width of a convolution in steps, 1 or more.
        dense: The size of each hidden dense layer, each 1 or more. The default is the paper's.
    """

    channels: list[Count] = field(default_factory=lambda: [64, 64])
    kernel: Count = 3
    dense: list[Count] = field(default_factory=lambda: [2024, 512, 128, 64])

    def architecture(self, steps: int, in_channels: int) -> nn.Module:
        sizes = [in_channels, *self.channels]
        layers: list[nn.Module] = []
        for before, after in pairwise(sizes):
            layers += [nn.Conv1d(before, after, self.kernel, padding="same"), nn.ReLU()]
        head = networks.dense_head(sizes[-1] * math.ceil(steps / 2), self.dense, self.dropout)
        return networks.ConvNetwork([*layers, networks.max_pool()], head)


@dataclass
class ResNet(SequenceModel):
    """`model=resnet`: residual layers, each pooled, and dense layers. It also takes the settings of `SequenceModel`.

    Args:
        channels: The channels of each residual layer, each 1 or more.
        kernel: The width of a convolution in steps, 1 or more.
        dense: The size of each hidden dense layer, each 1 or more. The default is the paper's.
    """

    channels: list[Count] = field(default_factory=lambda: [64, 64, 64, 64])
    kernel: Count = 3
    dense: list[Count] = field(default_factory=lambda: [512, 128])

    def architecture(self, steps: int, in_channels: int) -> nn.Module:
        sizes = [in_channels, *self.channels]
        layers: list[nn.Module] = []
        for before, after in pairwise(sizes):
            layers += [networks.ResidualLayer(before, after, self.kernel), networks.max_pool()]
        head = networks.dense_head(sizes[-1] * math.ceil(steps / 2 ** len(self.channels)), self.dense, self.dropout)
        return networks.ConvNetwork(layers, head)


@dataclass
class LSTM(SequenceModel):
    """`model=lstm`: stacked LSTMs and dense layers. It also takes the settings of `SequenceModel`.

    At the paper's sizes, which are the defaults, it is slow on a CPU.

    Args:
        recurrent: The size of each LSTM, each 1 or more.
        dense: The size of each hidden dense layer, each 1 or more.
    """

    recurrent: list[Count] = field(default_factory=lambda: [512, 256, 128])
    dense: list[Count] = field(default_factory=lambda: [32])

    def architecture(self, steps: int, in_channels: int) -> nn.Module:
        return networks.RecurrentNetwork(in_channels, self.recurrent, self.dense, self.dropout)


@dataclass
class Seq2Seq(SequenceModel):
    """`model=seq2seq`: an encoder and a one-step decoder with attention. It also takes the settings of `SequenceModel`.

    Args:
        encoder_size: The size of the LSTM encoder's state, 1 or more.
        decoder_size: The size of the decoder's state, 1 or more.
        attention: `dot` or `additive`.
        dense: The size of each hidden dense layer, each 1 or more. The default sizes are all the paper's.
    """

    encoder_size: Count = 256
    decoder_size: Count = 128
    attention: Literal["dot", "additive"] = "dot"
    dense: list[Count] = field(default_factory=lambda: [32])

    def architecture(self, steps: int, in_channels: int) -> nn.Module:
        sizes = in_channels, self.encoder_size, self.decoder_size
        return networks.AttentionNetwork(*sizes, self.attention == "additive", self.dense, self.dropout)
