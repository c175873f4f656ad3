"""Lee and Kim's architectures. Each maps a batch of series to the logits of the two classes."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def dense_head(in_features: int, hidden: Sequence[int], dropout: float) -> nn.Sequential:
    """Dense layers with ReLU, from `[batch_size, in_features]` to `[batch_size, 2]`.

    Args:
        in_features: The size of the input.
        hidden: The size of each hidden layer.
        dropout: The rate of dropout after each hidden layer.
    """
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes := [in_features, *hidden]):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], 2))


def max_pool() -> nn.Module:
    """Halves the steps, rounding up. That keeps the newest step of an odd series, and lets a single step through."""
    return nn.MaxPool1d(2, ceil_mode=True)


class ConvNetwork(nn.Module):
    """Layers along the time axis, whose flattened output goes to a dense head.

    Args:
        layers: Each takes and gives `[batch_size, channels, steps]`, of its own sizes.
        head: From the flattened output to `[batch_size, 2]`.
    """

    def __init__(self, layers: Sequence[nn.Module], head: nn.Module) -> None:
        super().__init__()
        self.body, self.head = nn.Sequential(*layers, nn.Flatten()), head

    def forward(self, series: Tensor) -> Tensor:
        """From `series`, `[batch_size, num_steps, in_channels]`, to logits, `[batch_size, 2]`."""
        return self.head(self.body(series.transpose(1, 2)))


class ResidualLayer(nn.Module):
    r"""Two convolutions :math:`F` with batch normalisation, beside a shortcut :math:`S`.

    .. math:: y = \operatorname{ReLU}(F(x) + S(x))

    Args:
        in_channels: The channels of the input.
        out_channels: The channels of the output. If they differ, the shortcut is a convolution of width 1.
        kernel: The width of the two convolutions.
    """

    def __init__(self, in_channels: int, out_channels: int, kernel: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv1d(in_channels, out_channels, kernel, padding="same", bias=False),
            nn.BatchNorm1d(out_channels),
            nn.ReLU(),
            nn.Conv1d(out_channels, out_channels, kernel, padding="same", bias=False),
            last := nn.BatchNorm1d(out_channels),
        )
        nn.init.zeros_(last.weight)  # so that the layer starts as its shortcut
        self.shortcut = nn.Identity() if in_channels == out_channels else nn.Conv1d(in_channels, out_channels, 1)

    def forward(self, series: Tensor) -> Tensor:
        """From `series`, `[batch_size, in_channels, num_steps]`, to `[batch_size, out_channels, num_steps]`."""
        return (self.branch(series) + self.shortcut(series)).relu()


class RecurrentNetwork(nn.Module):
    """Stacked LSTMs, whose last state goes to a dense head.

    Args:
        in_channels: The channels of a step.
        recurrent: The size of each LSTM.
        dense: The size of each hidden layer of the head.
        dropout: The rate of dropout after each LSTM and each hidden layer.
    """

    def __init__(self, in_channels: int, recurrent: Sequence[int], dense: Sequence[int], dropout: float) -> None:
        super().__init__()
        sizes = [in_channels, *recurrent]
        self.layers = nn.ModuleList(nn.LSTM(before, after, batch_first=True) for before, after in pairwise(sizes))
        self.dropout = nn.Dropout(dropout)
        self.head = dense_head(sizes[-1], dense, dropout)

    def forward(self, series: Tensor) -> Tensor:
        """From `series`, `[batch_size, num_steps, in_channels]`, to logits, `[batch_size, 2]`."""
        for layer in self.layers:
            series = self.dropout(layer(series)[0])
        return self.head(series[:, -1])


class AttentionNetwork(nn.Module):
    r"""An LSTM encoder, and a decoder that takes one step from its last state and then attends to all its states.

    .. math:: \alpha = \operatorname{softmax}(e), \qquad e_t = q^\top W h_t \quad \text{or} \quad
        e_t = v^\top \tanh(W h_t + U q + b)

    for the encoder's states :math:`h_t` and the decoder's :math:`q`. The head reads :math:`q` and
    :math:`\sum_t \alpha_t h_t`.

    Args:
        in_channels: The channels of a step.
        encoder: The size of the encoder's state.
        decoder: The size of the decoder's state.
        additive: Whether attention is additive, the second form, and not a dot product.
        dense: The size of each hidden layer of the head.
        dropout: The rate of dropout after the encoder and each hidden layer.
    """

    def __init__(
        self, in_channels: int, encoder: int, decoder: int, additive: bool, dense: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        self.encoder = nn.LSTM(in_channels, encoder, batch_first=True)
        self.decoder = nn.LSTMCell(encoder, decoder)
        self.keys = nn.Linear(encoder, decoder, bias=False)  # the two sizes differ, so a product needs this map
        self.additive = nn.ModuleList([nn.Linear(decoder, decoder), nn.Linear(decoder, 1, bias=False)] * additive)
        self.dropout = nn.Dropout(dropout)
        self.head = dense_head(encoder + decoder, dense, dropout)

    def forward(self, series: Tensor) -> Tensor:
        """From `series`, `[batch_size, num_steps, in_channels]`, to logits, `[batch_size, 2]`."""
        states = self.dropout(self.encoder(series)[0])
        query = self.decoder(states[:, -1])[0]
        attended = (self.attention(query, states)[:, :, None] * states).sum(1)
        return self.head(torch.cat([query, attended], 1))

    def attention(self, query: Tensor, states: Tensor) -> Tensor:
        r"""The weights :math:`\alpha`, `[batch_size, num_steps]`, which add up to one along the steps.

        Args:
            query: The decoder's state, `[batch_size, decoder]`.
            states: The encoder's states, `[batch_size, num_steps, encoder]`.
        """
        if not self.additive:
            return (self.keys(states) * query[:, None]).sum(2).softmax(1)
        of_query, to_score = self.additive
        return to_score((self.keys(states) + of_query(query)[:, None]).tanh()).squeeze(2).softmax(1)
