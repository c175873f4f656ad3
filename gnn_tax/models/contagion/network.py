"""The learned part of `contagion`."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from gnn_tax.models.contagion.precompute import SampleFeatures
from gnn_tax.nn import AttributeEmbedding, CenteredLinear, LinearEnsemble, TieConv

_MACRO_PENALTY = 100.0


class ContagionNetwork(nn.Module):
    r"""An ensemble of small networks that run side by side in the same tensors. Each member computes

    .. math:: u = \operatorname{Embed}(\text{attributes}) + W_o \, \text{own}, \qquad x = \operatorname{SiLU}(u)

    .. math:: z = w^\top \left( u + \operatorname{SiLU}(W_h [x, \operatorname{TieConv}(x, \text{contacts}),
        \operatorname{TieConv}(x, \text{neighbours})]) \right) + \beta^\top \text{macro}

    Args:
        numbers: The size of `SampleFeatures.numbers`.
        cardinalities: The number of codes of each column of `SampleFeatures.codes`.
        macro: The size of `SampleFeatures.macro`.
        own: The size of `SampleFeatures.own`.
        ties: The size of a tie's features, for each list of `SampleFeatures.ties`.
        members: The number of members.
        channels: The width of each member.
        dropout: The rate of dropout before the hidden layer.
    """

    def __init__(
        self,
        numbers: int,
        cardinalities: list[int],
        macro: int,
        own: int,
        ties: list[int],
        members: int,
        channels: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.members, self.dropout = members, nn.Dropout(dropout)
        self.attributes = AttributeEmbedding(numbers, cardinalities, members * channels)
        self.own = CenteredLinear(own, members * channels)
        convs = [TieConv(channels, channels // 2, edge_dim, k=members) for edge_dim in ties]
        self.convs, self._tie_layers = nn.ModuleList(convs), [conv.tie for conv in convs]
        self.hidden = LinearEnsemble(channels + sum(conv.out_channels for conv in convs), channels, k=members)
        self.out = LinearEnsemble(channels, 1, k=members, gain=0.1)
        # F1 takes one value per region and year. With so few, anything but a linear map memorises them.
        self.macro = nn.Parameter(torch.zeros(macro, members))

    def initialize(self, train: SampleFeatures, base_rate: float) -> None:
        """Centre the inputs on their means in `train`, and start the output at the `base_rate` of positives."""
        self.own.mean.copy_(train.own.mean(0))
        for layer, ties in zip(self._tie_layers, train.ties, strict=True):
            mean = ties.values.mean(0) if ties.weight is None else ties.weight @ ties.values / ties.weight.sum()
            layer.mean.copy_(mean.nan_to_num())
        nn.init.constant_(self.out.bias, torch.tensor(base_rate).logit().item())

    def penalty(self) -> Tensor:
        """The mean over members of an L2 penalty on all weights, plus a group lasso on each input's."""
        attributes, layers = self.attributes, (LinearEnsemble, CenteredLinear, AttributeEmbedding)
        weights = torch.cat([layer.weight.flatten() for layer in self.modules() if isinstance(layer, layers)])
        total = 0.4 * weights.square().sum() + attributes.penalty() + _MACRO_PENALTY * self.macro.square().sum()
        own = torch.cat([attributes.weight, attributes.bin_weight, self.own.weight])
        for first in (own, *(layer.weight for layer in self._tie_layers)):
            total = total + 0.2 * first.unflatten(1, (self.members, -1)).norm(dim=2).sum()
        return total / self.members

    def forward(self, data: SampleFeatures, rows: Tensor, capacities: list[int] | None = None) -> Tensor:
        """The logits of a batch, `[batch_size, members]`.

        Args:
            data: The features of all samples.
            rows: The batch, as positions in `data`.
            capacities: A fixed number of ties for each list of `data.ties`. The last row takes the padding, so its
                logits are to be dropped.
        """
        parts = data.macro, data.numbers, data.codes, data.own
        macro, numbers, codes, own = (part.index_select(0, rows) for part in parts)
        linear = (self.attributes(numbers, codes) + self.own(own)).view(len(rows), self.members, -1)
        x = silu(linear)
        messages = [
            conv(x, *ties.select(rows, capacities[number] if capacities else None))
            for number, (conv, ties) in enumerate(zip(self.convs, data.ties, strict=True))
        ]
        hidden = silu(self.hidden(self.dropout(torch.cat([x, *messages], -1))))
        return self.out(hidden + linear).squeeze(-1) + macro @ self.macro
