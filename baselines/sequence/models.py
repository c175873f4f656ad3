"""Lee and Kim's `cnn`, `resnet`, `lstm` and `seq2seq`."""

import json
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from gnn_tax.baselines.sequence.encoder import Encoded, SeriesEncoder, SeriesInput
from gnn_tax.baselines.sequence.networks import AttentionNetwork, ConvNetwork, RecurrentNetwork, ResidualNetwork
from gnn_tax.baselines.sequence.series import Series
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.flat import FlatModel, require_choice, require_counts, with_columns
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.training import loop
from gnn_tax.training.context import Context

_STEPS_SCORED = 16_384  # rows times steps at a time, on a CPU
_SHORTEST_EPOCH = 25  # steps; otherwise patience would run out on small data before any learning


class Classifier(nn.Module):
    """Cross-entropy on two outputs is the logistic loss on their difference, so that is what it gives, [rows]."""

    prior: Tensor

    def __init__(self, layout: SeriesInput, network: nn.Module) -> None:
        super().__init__()
        self.layout, self.network = layout, network
        # Training starts at the base rate. From even odds, its first steps would only saturate the units.
        self.register_buffer("prior", torch.zeros(()))

    def forward(self, batch: Encoded) -> Tensor:
        logits = self.network(self.layout(batch))
        return logits[:, 1] - logits[:, 0] + self.prior


@dataclass
class SequenceModel(FlatModel):
    """docs/models.md explains the settings, and docs/papers.md says which are the paper's."""

    spacing: str | None = None
    category_channels: int = 4
    dropout: float = 0.1
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    batch_size: int = 256
    max_steps: int = 50_000
    check_every: int = 200
    patience: int = 8

    def __post_init__(self) -> None:
        require_counts(self, "category_channels", "batch_size", "max_steps", "check_every", "patience")
        if not isinstance(self.dropout, int | float) or not 0 <= self.dropout < 1:
            raise UserError(f"model.dropout={self.dropout} must be at least 0 and below 1.")

    @abstractmethod
    def architecture(self, steps: int, width: int) -> nn.Module:
        """From [rows, steps, width] to [rows, 2]."""

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        return self.encoder.series.frame(inputs, rows)

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        series = Series.of(inputs, train, self.spacing)
        frame = with_columns(series.frame(inputs, train.rows))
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
            self.classifier.prior.copy_(sampler.labels.mean().logit(1e-6))

            def step_loss() -> Tensor:
                rows = sampler.draw()
                return sampler.loss(self.classifier(data.take(rows)), rows)

            loop.train(self.classifier, step_loss, lambda: self._scores(held_out), validation.label, schedule, context)

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        return self._scores(self.encoder.encode(frame, self.device))

    def save(self, folder: Path) -> None:
        (folder / "encoder.json").write_text(json.dumps(asdict(self.encoder)))
        torch.save(self.classifier.state_dict(), folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        self.encoder = SeriesEncoder.restore(json.loads((folder / "encoder.json").read_text()))
        self._build(device)
        self.classifier.load_state_dict(torch.load(folder / "weights.pt", map_location=device, weights_only=True))

    def _build(self, device: str) -> None:
        layout = SeriesInput(self.encoder, self.category_channels)
        self.device = device
        self.classifier = Classifier(layout, self.architecture(layout.steps, layout.channels)).to(device).eval()

    def _scores(self, data: Encoded) -> np.ndarray:
        size = max(1, _STEPS_SCORED * (1 if self.device == "cpu" else 8) // self.classifier.layout.steps)
        # By default cuDNN keeps ten bits of each factor, and a GPU's scores would not be a CPU's.
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            logits = [self.classifier(data.take(slice(at, at + size))) for at in range(0, len(data.numbers), size)]
        return loop.probabilities(torch.cat(logits))


@dataclass
class CNN(SequenceModel):
    channels: Sequence[int] = field(default_factory=lambda: [64, 64])
    kernel: int = 3
    dense: Sequence[int] = field(default_factory=lambda: [2024, 512, 128, 64])

    def architecture(self, steps: int, width: int) -> nn.Module:
        require_counts(self, "channels", "kernel", "dense")
        return ConvNetwork(steps, width, self.channels, self.kernel, self.dense, self.dropout)


@dataclass
class ResNet(SequenceModel):
    channels: Sequence[int] = field(default_factory=lambda: [64, 64, 64, 64])
    kernel: int = 3
    dense: Sequence[int] = field(default_factory=lambda: [512, 128])

    def architecture(self, steps: int, width: int) -> nn.Module:
        require_counts(self, "channels", "kernel", "dense")
        return ResidualNetwork(steps, width, self.channels, self.kernel, self.dense, self.dropout)


@dataclass
class LSTM(SequenceModel):
    recurrent: Sequence[int] = field(default_factory=lambda: [512, 256, 128])
    dense: Sequence[int] = field(default_factory=lambda: [32])

    def architecture(self, steps: int, width: int) -> nn.Module:
        require_counts(self, "recurrent", "dense")
        return RecurrentNetwork(width, self.recurrent, self.dense, self.dropout)


@dataclass
class Seq2Seq(SequenceModel):
    encoder_size: int = 256
    decoder_size: int = 128
    attention: str = "dot"
    dense: Sequence[int] = field(default_factory=lambda: [32])

    def architecture(self, steps: int, width: int) -> nn.Module:
        require_counts(self, "encoder_size", "decoder_size", "dense")
        require_choice(self, "attention", "dot", "additive")
        additive = self.attention == "additive"
        return AttentionNetwork(width, self.encoder_size, self.decoder_size, additive, self.dense, self.dropout)
