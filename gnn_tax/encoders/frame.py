"""Feature frames and events as tensors: the input encoding that the networks share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Rows

Device = torch.device | str
# Events fade at these rates, in days. A plain count stands beside them.
HALF_LIVES = (45.0, 180.0, 360.0, 1440.0)
_FITTED_ROWS = 100_000
_QUANTILES = 64


@dataclass(frozen=True)
class FrameEncoder:
    """Numbers become normal scores, with a flag where they can be empty. Categories become codes, 0 for an
    empty, rare or new one. Its fields are plain values: `FrameEncoder(**asdict(encoder))` restores it."""

    knots: dict[str, list[list[float]]]  # per column: values, and the normal score of each
    flagged: list[str]
    vocabularies: dict[str, list[str]]

    @classmethod
    def fit(cls, frame: pd.DataFrame, min_count: int = 5, max_categories: int = 2000) -> "FrameEncoder":
        knots, flagged, vocabularies = {}, [], {}
        for name, column in frame.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                counts = column.value_counts(sort=False)
                common = sorted((-count, str(value)) for value, count in counts[counts >= min_count].items())
                vocabularies[name] = [value for _, value in common[:max_categories]]
                continue
            values = column.to_numpy(np.float64)
            known = values[np.isfinite(values)]
            knots[name] = _knots(known[:: 1 + len(known) // _FITTED_ROWS])
            if 0 < len(known) < len(values):
                flagged.append(name)
        return cls(knots, flagged, vocabularies)

    @property
    def width(self) -> int:
        """Columns of `numbers`."""
        return len(self.knots) + len(self.flagged)

    @property
    def cardinalities(self) -> list[int]:
        return [1 + len(vocabulary) for vocabulary in self.vocabularies.values()]

    def numbers(self, frame: pd.DataFrame, device: Device = "cpu") -> Tensor:
        """[rows, width], float32."""
        encoded = torch.empty(self.width, len(frame), device=device)
        for number, (name, knots) in enumerate(self.knots.items()):
            values = torch.tensor(frame[name].to_numpy(np.float64), device=device)
            encoded[number] = _interpolate(values, *torch.tensor(knots, dtype=torch.float64, device=device))
            if name in self.flagged:
                encoded[len(self.knots) + self.flagged.index(name)] = values.isnan()
        return encoded.T.contiguous()

    def codes(self, frame: pd.DataFrame, device: Device = "cpu") -> Tensor:
        """[rows, categorical columns], int32."""
        encoded = torch.empty(len(self.vocabularies), len(frame), dtype=torch.int32, device=device)
        for number, (name, vocabulary) in enumerate(self.vocabularies.items()):
            column = frame[name].array
            position = pd.Index(vocabulary, dtype=object).get_indexer(column.categories.astype(object))
            encoded[number] = torch.from_numpy(np.r_[position + 1, 0].astype(np.int32)[column.codes])
        return encoded.T.contiguous()

    def dense(self, frame: pd.DataFrame, device: Device = "cpu") -> Tensor:
        """[rows, dense_width]: the numbers, then a 0/1 column for each known category."""
        codes = self.codes(frame, device)
        hot = [codes[:, [n]] == torch.arange(1, size, device=device) for n, size in enumerate(self.cardinalities)]
        return torch.cat([self.numbers(frame, device), *hot], 1)

    @property
    def dense_width(self) -> int:
        return self.width + sum(map(len, self.vocabularies.values()))


def _knots(known: np.ndarray) -> list[list[float]]:
    known = np.sort(known)
    if not len(known) or known[0] == known[-1]:
        return [[0.0, 1.0], [0.0, 0.0]]
    # Even steps in the normal score put more knots in the tails, where the rare positives are.
    shares = torch.special.ndtr(torch.linspace(-3.5, 3.5, _QUANTILES, dtype=torch.float64)).numpy()
    values = np.unique(np.r_[known[0], known[(shares * len(known)).astype(int)], known[-1]])
    middle = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / (2 * len(known))
    return [values.tolist(), torch.special.ndtri(torch.from_numpy(middle)).tolist()]


def _interpolate(values: Tensor, knots: Tensor, scores: Tensor) -> Tensor:
    values = values.clamp(knots[0], knots[-1])
    segment = torch.bucketize(values, knots[1:-1], out_int32=True)
    slope = scores.diff() / knots.diff()
    offset = values - knots.index_select(0, segment)
    return scores.index_select(0, segment).addcmul_(offset, slope.index_select(0, segment)).nan_to_num_(0.0)


def fit_event_encoders(inputs: Inputs, train: Rows) -> dict[str, FrameEncoder]:
    """For each kind of event or known label, fitted on those that the last training date can see."""
    snapshot = inputs.snapshot(int(train.day.max()))
    return {
        kind: FrameEncoder.fit(inputs.event_attributes(kind, events.row), max_categories=12)
        for kind, events in snapshot.events_and_labels.items()
    }


def fading(age: Tensor) -> Tensor:
    """[events, 1 + len(HALF_LIVES)]: a one, then what is left of each event at each half-life."""
    rates = torch.tensor([0.0, *(1 / days for days in HALF_LIVES)], dtype=age.dtype, device=age.device)
    return torch.exp2(-age[:, None] * rates)


def soft_log(values: Tensor, floor: float = 0.02) -> Tensor:
    """A logarithm that is 0 at 0 and tells small values apart down to about `floor`."""
    return (values / floor).log1p_().mul_(0.4)
