"""The learned part: several small networks that run side by side in the same tensors."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.nn import MessagePassing

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.models.contagion.folding import Folded
from gnn_tax.nn.attribute_embedding import AttributeLayer

_MACRO_PRIOR = 100.0


class MemberLinear(nn.Module):
    """A separate linear map for each member: [rows, members, inputs] to [rows, members, outputs]."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.transpose(0, 1), self.weight).transpose(0, 1)


class CentredLinear(nn.Module):
    """One input, centred on its training mean, to [rows, outputs]."""

    mean: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.weight = nn.Parameter(torch.randn(inputs, outputs) / (3 * max(inputs, 1)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x - self.mean, self.weight)


class TieConv(MessagePassing):
    """A message per tie, from what the tie carries and who receives it. A learned gate weighs each. The receiver
    reads their log-sum, which grows with the evidence, and their weighted mean, which does not."""

    def __init__(self, members: int, inputs: int, channels: int, receiver: int) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.tie = CentredLinear(inputs, members * channels)
        self.receiver = MemberLinear(members, receiver, channels, gain=0.3)
        self.mix = MemberLinear(members, channels, channels)

    def forward(self, x: Tensor, ties: Tensor, owner: Tensor) -> Tensor:
        """`x` [rows, members, receiver] and `ties` [ties, inputs] to [rows, members, 2 * (channels - 1)]."""
        edge_index = torch.stack([torch.arange(len(owner), device=owner.device), owner])
        sums = self.propagate(edge_index, x=(None, self.receiver(x).contiguous()), ties=ties, size=(len(owner), len(x)))
        weight, total = sums[..., :1], sums[..., 1:]
        return torch.cat([total.log1p(), total / (weight + 0.1)], -1)

    def message(self, x_i: Tensor, ties: Tensor) -> Tensor:
        mixed = self.mix((self.tie(ties).view(x_i.shape) + x_i).relu_()).float()
        gate = mixed[..., :1].sigmoid()
        return torch.cat([gate, gate * mixed[..., 1:].relu()], -1)


class Network(nn.Module):
    def __init__(
        self, encoder: FrameEncoder, macro: int, own: int, ties: list[int], members: int, channels: int, dropout: float
    ) -> None:
        super().__init__()
        self.members, self.dropout = members, nn.Dropout(dropout)
        self.attributes = AttributeLayer(encoder, members * channels)
        self.own = CentredLinear(own, members * channels)
        self.convs = nn.ModuleList(TieConv(members, width, channels // 2, channels) for width in ties)
        gathered = channels + len(ties) * 2 * (channels // 2 - 1)
        self.hidden = MemberLinear(members, gathered, channels)
        self.out = MemberLinear(members, channels, 1, gain=0.1)
        # F1 takes one value per region and year. With so few, anything but a straight line learns them by heart.
        self.macro = nn.Parameter(torch.zeros(macro, members))

    def start_from(self, train: Folded, prior: float) -> None:
        self.own.mean.copy_(train.own.mean(0))
        for layer, ties in zip(self._tie_layers(), train.ties, strict=True):
            layer.mean.copy_(ties.values.mean(0).nan_to_num())
        nn.init.constant_(self.out.bias, torch.tensor(prior).logit().item())

    def _tie_layers(self) -> list[CentredLinear]:
        return [cast(TieConv, conv).tie for conv in self.convs]

    def penalty(self) -> Tensor:
        """Minus the log of a prior on one member's weights: small weights, and few inputs that matter at all."""
        attributes, layers = self.attributes, (MemberLinear, CentredLinear, AttributeLayer)
        weights = torch.cat([layer.weight.flatten() for layer in self.modules() if isinstance(layer, layers)])
        total = 0.4 * weights.square().sum() + attributes.penalty() + _MACRO_PRIOR * self.macro.square().sum()
        own = torch.cat([attributes.weight, attributes.bends, self.own.weight])
        for first in (own, *(layer.weight for layer in self._tie_layers())):
            total = total + 0.2 * first.unflatten(1, (self.members, -1)).norm(dim=2).sum()
        return total / self.members

    def forward(self, data: Folded, rows: Tensor, capacities: list[int] | None = None) -> Tensor:
        """Logits [rows, members]. `capacities` fix the numbers of ties, and spoil the last row's logits."""
        parts = (data.macro, data.numbers, data.codes, data.own)
        macro, numbers, codes, own = (part.index_select(0, rows) for part in parts)
        linear = (self.attributes(numbers, codes) + self.own(own)).view(len(rows), self.members, -1)
        x = silu(linear)
        heard = [
            conv(x, *ties.select(rows, capacities[number] if capacities else None))
            for number, (conv, ties) in enumerate(zip(self.convs, data.ties, strict=True))
        ]
        hidden = silu(self.hidden(self.dropout(torch.cat([x, *heard], -1))))
        return self.out(hidden + linear).squeeze(-1) + macro @ self.macro
