"""The message-passing layer of `contagion`."""

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor

from gnn_tax.nn.linear import CenteredLinear, LinearEnsemble


class TieConv(MessagePassing):
    r"""Gated messages from the features of each tie, for each member of an ensemble.

    A tie :math:`t` of a receiver :math:`i` gives a gate :math:`g_t`, which is one number, and a message :math:`m_t`:

    .. math:: [\tilde g_t, \tilde m_t] = W \operatorname{ReLU}(U e_t + V x_i), \qquad
        g_t = \sigma(\tilde g_t), \qquad m_t = g_t \operatorname{ReLU}(\tilde m_t)

    The receiver reads the logarithm of their sum, which grows with the evidence, and their mean, which does not:

    .. math:: x'_i = \left[ \log\left(1 + \sum_t m_t\right), \; \frac{\sum_t m_t}{0.1 + \sum_t g_t} \right]

    Args:
        in_channels: The size of a receiver's state :math:`x_i`.
        hidden_channels: The size of the gate and the message together.
        edge_dim: The size of a tie's features :math:`e_t`, which include those of its source.
        k: The number of members.

    Attributes:
        out_channels: The size of each output, `2 * (hidden_channels - 1)`.
    """

    def __init__(self, in_channels: int, hidden_channels: int, edge_dim: int, *, k: int) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.out_channels = 2 * (hidden_channels - 1)
        self.tie = CenteredLinear(edge_dim, k * hidden_channels)
        self.receiver = LinearEnsemble(in_channels, hidden_channels, k=k, gain=0.3)
        self.mix = LinearEnsemble(hidden_channels, hidden_channels, k=k)

    def forward(self, x: Tensor, edge_attr: Tensor, index: Tensor, edge_weight: OptTensor = None) -> Tensor:
        """Pass the messages.

        Args:
            x: The receivers' states, `[num_nodes, k, in_channels]`.
            edge_attr: The ties' features, `[num_ties, edge_dim]`.
            index: Each tie's receiver, `[num_ties]`.
            edge_weight: How many times each tie counts in the sums, `[num_ties]`. None is once.

        Returns:
            `[num_nodes, k, out_channels]`.
        """
        edge_index = torch.stack([torch.arange(len(index), device=index.device), index])
        receivers = self.receiver(x).contiguous()
        size = len(index), len(x)
        sums = self.propagate(edge_index, x=(None, receivers), edge_attr=edge_attr, edge_weight=edge_weight, size=size)
        gates, messages = sums[..., :1], sums[..., 1:]
        return torch.cat([messages.log1p(), messages / (gates + 0.1)], -1)

    def message(self, x_i: Tensor, edge_attr: Tensor, edge_weight: OptTensor) -> Tensor:
        """The gate and then the message of each tie, from its receiver's `x_i`, `edge_attr` and `edge_weight`."""
        mixed = self.mix((self.tie(edge_attr).view(x_i.shape) + x_i).relu_()).float()
        gate = mixed[..., :1].sigmoid()
        gate = gate if edge_weight is None else gate * edge_weight[:, None, None]
        return torch.cat([gate, gate * mixed[..., 1:].relu()], -1)
