"""From a frame of series to the `[batch_size, num_steps, num_channels]` that a network reads."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor, nn

from gnn_tax.baselines.sequence.series import SeriesLayout
from gnn_tax.encoders.frame import FrameEncoder

_FITTED_ROWS = 200_000


class SeriesTensors(NamedTuple):
    """Encoded samples. What does not change is held once, and repeats along the steps only within a batch.

    Args:
        static_numbers: `[num_samples, num_static_numbers]`.
        static_codes: `[num_samples, num_static_categorical]`.
        numbers: `[num_samples, num_steps, num_dynamic_numbers]`.
        codes: `[num_samples, num_steps, num_dynamic_categorical]`.
    """

    static_numbers: Tensor
    static_codes: Tensor
    numbers: Tensor
    codes: Tensor

    def take(self, rows: Tensor | slice) -> "SeriesTensors":
        """The samples at the positions `rows`."""
        return SeriesTensors(*(part[rows] for part in self))


@dataclass(frozen=True)
class SeriesEncoder:
    """Encodes a frame of series. A channel has one scale for all of its steps, so that a change stays a change.

    Args:
        series: Which column is which channel at which step.
        static: Encodes the columns that do not change over time.
        dynamic: Encodes the channels at any one step.
    """

    series: SeriesLayout
    static: FrameEncoder
    dynamic: FrameEncoder

    @classmethod
    def fit(cls, series: SeriesLayout, frame: pd.DataFrame) -> "SeriesEncoder":
        """Fit on the training rows in `frame`, which `series` made."""
        stacked = pd.concat(series.dynamic(frame.iloc[:: 1 + len(frame) // _FITTED_ROWS]), ignore_index=True)
        return cls(series, FrameEncoder.fit(series.static(frame)), FrameEncoder.fit(stacked))

    def encode(self, frame: pd.DataFrame, device: str) -> SeriesTensors:
        """The rows of `frame` as tensors on `device`."""
        steps = self.series.dynamic(frame)
        return SeriesTensors(
            self.static.numbers(frame, device),
            self.static.codes(frame, device),
            torch.stack([self.dynamic.numbers(step, device) for step in steps], 1),
            torch.stack([self.dynamic.codes(step, device) for step in steps], 1),
        )


class SeriesEmbedding(nn.Module):
    """Embeds the categories and lays out the series. With no time axis, the columns are the steps of one channel.

    Args:
        encoder: The encoder whose tensors it reads.
        category_channels: The size of a category's embedding. With no time axis it is 1.

    Attributes:
        steps: The output's number of steps.
        channels: The output's number of channels.
    """

    offsets: Tensor

    def __init__(self, encoder: SeriesEncoder, category_channels: int) -> None:
        super().__init__()
        self.timed = bool(encoder.series.channels)
        sizes = encoder.static.cardinalities + encoder.dynamic.cardinalities
        per_category = category_channels if self.timed else 1
        width = encoder.static.width + encoder.dynamic.width + per_category * len(sizes)
        self.steps, self.channels = (encoder.series.steps, width) if self.timed else (width, 1)
        self.register_buffer("offsets", torch.tensor([0, *sizes]).cumsum(0)[:-1])
        # Zeros, so that a category has no effect until the data asks for one.
        self.categories = nn.Parameter(torch.zeros(sum(sizes), per_category))

    def forward(self, batch: SeriesTensors) -> Tensor:
        """The series of each sample in `batch`, `[batch_size, steps, channels]`."""
        steps = batch.numbers.shape[1] if self.timed else 1

        def concat(static: Tensor, dynamic: Tensor) -> Tensor:
            return torch.cat([static[:, None].expand(-1, steps, -1), dynamic[:, :steps]], 2)

        series = concat(batch.static_numbers, batch.numbers)
        if len(self.offsets):
            codes = concat(batch.static_codes, batch.codes) + self.offsets
            series = torch.cat([series, nn.functional.embedding(codes, self.categories).flatten(2)], 2)
        return series if self.timed else series.transpose(1, 2)
