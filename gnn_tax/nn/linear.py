"""Linear layers."""

import torch
from torch import Tensor, nn


class LinearEnsemble(nn.Module):
    r"""Independent linear maps for the members of an ensemble, in one product: :math:`y_m = x_m W_m + b_m`.

    Args:
        in_features: The size of each member's input.
        out_features: The size of each member's output.
        k: The number of members.
        gain: The weights start with a standard deviation of this over the root of `in_features`.
    """

    def __init__(self, in_features: int, out_features: int, *, k: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(k, in_features, out_features) * gain / in_features**0.5)
        self.bias = nn.Parameter(torch.zeros(k, 1, out_features))

    def forward(self, x: Tensor) -> Tensor:
        """Map `x` from `[num_rows, k, in_features]` to `[num_rows, k, out_features]`."""
        return torch.baddbmm(self.bias, x.transpose(0, 1), self.weight).transpose(0, 1)


class CenteredLinear(nn.Module):
    r"""A linear map of centred inputs: :math:`y = (x - \mu) W + b`. Copy the training mean into the buffer `mean`.

    Args:
        in_features: The size of each input.
        out_features: The size of each output.
    """

    mean: Tensor

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(in_features))
        self.weight = nn.Parameter(torch.randn(in_features, out_features) / (3 * max(in_features, 1)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(out_features))

    def forward(self, x: Tensor) -> Tensor:
        """Map `x` from `[num_rows, in_features]` to `[num_rows, out_features]`."""
        return torch.addmm(self.bias, x - self.mean, self.weight)
