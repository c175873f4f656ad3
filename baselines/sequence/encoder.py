"""From a frame of series to the [rows, steps, channels] that a network reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor, nn

from gnn_tax.baselines.sequence.series import Series
from gnn_tax.encoders.frame import FrameEncoder

_FITTED_ROWS = 200_000


class Encoded(NamedTuple):
    """What does not change is held once, and repeats along the steps only within a batch."""

    static_numbers: Tensor  # [rows, numbers]
    static_codes: Tensor  # [rows, categorical columns]
    numbers: Tensor  # [rows, steps, numbers]
    codes: Tensor  # [rows, steps, categorical columns]

    def take(self, rows: Tensor | slice) -> "Encoded":
        return Encoded(*(part[rows] for part in self))


@dataclass(frozen=True)
class SeriesEncoder:
    """A channel has one scale for all of its steps, so that a change over time stays a change."""

    series: Series
    static: FrameEncoder
    moving: FrameEncoder

    @classmethod
    def fit(cls, series: Series, frame: pd.DataFrame) -> "SeriesEncoder":
        some = frame.iloc[:: 1 + len(frame) // _FITTED_ROWS]
        stacked = pd.concat([series.step(some, step) for step in range(series.steps)], ignore_index=True)
        return cls(series, FrameEncoder.fit(series.static(frame)), FrameEncoder.fit(stacked))

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "SeriesEncoder":
        return cls(Series(**saved["series"]), FrameEncoder(**saved["static"]), FrameEncoder(**saved["moving"]))

    def encode(self, frame: pd.DataFrame, device: str) -> Encoded:
        steps = [self.series.step(frame, step) for step in range(self.series.steps)]
        return Encoded(
            self.static.numbers(frame, device),
            self.static.codes(frame, device),
            torch.stack([self.moving.numbers(step, device) for step in steps], 1),
            torch.stack([self.moving.codes(step, device) for step in steps], 1),
        )


class SeriesInput(nn.Module):
    """Embeds the categories and lays out the series. With no time axis, the columns are the steps of one channel."""

    offsets: Tensor

    def __init__(self, encoder: SeriesEncoder, category_channels: int) -> None:
        super().__init__()
        self.timed = bool(encoder.series.channels)
        sizes = encoder.static.cardinalities + encoder.moving.cardinalities
        per_category = category_channels if self.timed else 1
        width = encoder.static.width + encoder.moving.width + per_category * len(sizes)
        self.steps, self.channels = (encoder.series.steps, width) if self.timed else (width, 1)
        self.register_buffer("offsets", torch.tensor([0, *sizes]).cumsum(0)[:-1])
        # Zeros, so that a category has no effect until the data asks for one.
        self.categories = nn.Parameter(torch.zeros(sum(sizes), per_category))

    def forward(self, batch: Encoded) -> Tensor:
        """[rows, self.steps, self.channels]."""
        steps = batch.numbers.shape[1] if self.timed else 1

        def joined(static: Tensor, moving: Tensor) -> Tensor:
            return torch.cat([static[:, None].expand(-1, steps, -1), moving[:, :steps]], 2)

        series = joined(batch.static_numbers, batch.numbers)
        if len(self.offsets):
            codes = joined(batch.static_codes, batch.codes) + self.offsets
            series = torch.cat([series, nn.functional.embedding(codes, self.categories).flatten(2)], 2)
        return series if self.timed else series.transpose(1, 2)
