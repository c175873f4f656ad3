"""Lee and Kim's architectures. Each takes [rows, steps, channels] and gives the two classes' logits, [rows, 2]."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def dense_layers(width: int, sizes: Sequence[int], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise([width, *sizes]):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear([width, *sizes][-1], 2))


def _pool() -> nn.Module:
    # Ceil mode keeps the last step of an odd series, which is the newest, and lets a series of one step through.
    return nn.MaxPool1d(2, ceil_mode=True)


class ConvNetwork(nn.Module):
    def __init__(
        self, steps: int, width: int, channels: Sequence[int], kernel: int, dense: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise([width, *channels]):
            layers += [nn.Conv1d(before, after, kernel, padding="same"), nn.ReLU()]
        self.body = nn.Sequential(*layers, _pool(), nn.Flatten())
        self.head = dense_layers([width, *channels][-1] * math.ceil(steps / 2), dense, dropout)

    def forward(self, series: Tensor) -> Tensor:
        return self.head(self.body(series.transpose(1, 2)))


class ResidualLayer(nn.Module):
    def __init__(self, before: int, after: int, kernel: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv1d(before, after, kernel, padding="same", bias=False),
            nn.BatchNorm1d(after),
            nn.ReLU(),
            nn.Conv1d(after, after, kernel, padding="same", bias=False),
            last := nn.BatchNorm1d(after),
        )
        nn.init.zeros_(last.weight)  # so that the layer starts as its shortcut
        self.shortcut = nn.Identity() if before == after else nn.Conv1d(before, after, 1)

    def forward(self, series: Tensor) -> Tensor:
        """[rows, channels, steps] in and out."""
        return (self.branch(series) + self.shortcut(series)).relu()


class ResidualNetwork(nn.Module):
    def __init__(
        self, steps: int, width: int, channels: Sequence[int], kernel: int, dense: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise([width, *channels]):
            layers += [ResidualLayer(before, after, kernel), _pool()]
        self.body = nn.Sequential(*layers, nn.Flatten())
        self.head = dense_layers([width, *channels][-1] * math.ceil(steps / 2 ** len(channels)), dense, dropout)

    def forward(self, series: Tensor) -> Tensor:
        return self.head(self.body(series.transpose(1, 2)))


class RecurrentNetwork(nn.Module):
    def __init__(self, width: int, recurrent: Sequence[int], dense: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.LSTM(*sizes, batch_first=True) for sizes in pairwise([width, *recurrent]))
        self.dropout = nn.Dropout(dropout)
        self.head = dense_layers([width, *recurrent][-1], dense, dropout)

    def forward(self, series: Tensor) -> Tensor:
        for layer in self.layers:
            series = self.dropout(layer(series)[0])
        return self.head(series[:, -1])


class AttentionNetwork(nn.Module):
    """The decoder takes one step from the encoder's last state, then attends to all of the encoder's states."""

    def __init__(
        self, width: int, encoder: int, decoder: int, additive: bool, dense: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        self.encoder = nn.LSTM(width, encoder, batch_first=True)
        self.decoder = nn.LSTMCell(encoder, decoder)
        self.keys = nn.Linear(encoder, decoder, bias=False)  # the two sizes differ, so a product needs this map
        self.additive = nn.ModuleList([nn.Linear(decoder, decoder), nn.Linear(decoder, 1, bias=False)] * additive)
        self.dropout = nn.Dropout(dropout)
        self.head = dense_layers(encoder + decoder, dense, dropout)

    def forward(self, series: Tensor) -> Tensor:
        states = self.dropout(self.encoder(series)[0])
        query = self.decoder(states[:, -1])[0]
        attended = (self.attention(query, states)[:, :, None] * states).sum(1)
        return self.head(torch.cat([query, attended], 1))

    def attention(self, query: Tensor, states: Tensor) -> Tensor:
        """[rows, steps], adding up to one along the steps."""
        if not self.additive:
            return (self.keys(states) * query[:, None]).sum(2).softmax(1)
        of_query, to_score = self.additive
        return to_score((self.keys(states) + of_query(query)[:, None]).tanh()).squeeze(2).softmax(1)
