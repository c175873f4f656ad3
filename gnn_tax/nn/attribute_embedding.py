"""The first layer of the graph networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class AttributeEmbedding(nn.Module):
    r"""Sums a linear map and a piecewise-linear embedding of the numbers with an embedding of each category.

    .. math:: h = b + \sum_j x_j W_j + \sum_{j,t} \left( e_t(x_j) - \tfrac12 \right) V_{jt} + \sum_k E_k[c_k],
        \qquad e_t(x) = \operatorname{clamp}\left( \frac{x - q_t}{q_{t+1} - q_t}, 0, 1 \right)

    The bin edges :math:`q_t` divide :math:`[-2, 2]` evenly, which suits normal scores. :math:`V` and :math:`E` start at
    zero, so that they have no effect until the data asks for one.

    Args:
        num_numerical: The number of numerical columns, such as a `FrameEncoder`'s `width`.
        cardinalities: The number of codes of each categorical column.
        out_channels: The size of each output.
        num_bins: The number of bins of each numerical column.
    """

    bin_edges: Tensor
    offsets: Tensor

    def __init__(self, num_numerical: int, cardinalities: Sequence[int], out_channels: int, num_bins: int = 8) -> None:
        super().__init__()
        self.register_buffer("bin_edges", torch.linspace(-2, 2, num_bins + 1)[:-1])
        self.register_buffer("offsets", torch.tensor([0, *cardinalities]).cumsum(0)[:-1].int())
        self.slope = num_bins / 4
        self.bin_weight = nn.Parameter(torch.zeros(num_numerical * num_bins, out_channels))
        self.categories = nn.Parameter(torch.zeros(sum(cardinalities), out_channels))
        self.weight = nn.Parameter(torch.randn(num_numerical, out_channels) / (3 * max(num_numerical, 1)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(out_channels))

    def penalty(self) -> Tensor:
        r"""The L2 penalty :math:`\lVert V \rVert^2 + \lVert E \rVert^2`, without which rare values are memorised."""
        return self.categories.square().sum() + self.bin_weight.square().sum()

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Embed rows.

        Args:
            numbers: `[num_rows, num_numerical]`, with no NaN.
            codes: `[num_rows, len(cardinalities)]`.

        Returns:
            `[num_rows, out_channels]`.
        """
        bins = ((numbers[:, :, None] - self.bin_edges) * self.slope).clamp_(0, 1).sub_(0.5)
        out = torch.addmm(self.bias, numbers, self.weight) + bins.flatten(1) @ self.bin_weight
        if codes.shape[1]:
            embedded = self.categories.index_select(0, (codes + self.offsets).T.flatten().long())
            out = out + embedded.view(*codes.T.shape, out.shape[1]).sum(0)
        return out
