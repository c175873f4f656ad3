"""The first layer of the graph networks: encoded attributes to one vector."""

import torch
from torch import Tensor, nn

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.errors import UserError


class AttributeLayer(nn.Module):
    """Each number enters as itself and as ramps over its range, so that one linear map can bend it freely."""

    steps: Tensor
    offsets: Tensor

    def __init__(self, encoder: FrameEncoder, channels: int, ramps: int = 8) -> None:
        super().__init__()
        self.register_buffer("steps", torch.linspace(-2, 2, ramps + 1)[:-1])
        self.register_buffer("offsets", torch.tensor([0, *encoder.cardinalities]).cumsum(0)[:-1].int())
        self.slope = ramps / 4
        # Zeros, so that a bend or a category has no effect until the data asks for one.
        self.bends = nn.Parameter(torch.zeros(encoder.width * ramps, channels))
        self.categories = nn.Parameter(torch.zeros(sum(encoder.cardinalities), channels))
        self.weight = nn.Parameter(torch.randn(encoder.width, channels) / (3 * max(encoder.width, 1)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(channels))

    def penalty(self) -> Tensor:
        """Minus the log of a prior on bends and categories. Without it, rare values are learned by heart."""
        return self.categories.square().sum() + self.bends.square().sum()

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """From `FrameEncoder.numbers` and `.codes` to [rows, channels]."""
        ramps = ((numbers[:, :, None] - self.steps) * self.slope).clamp_(0, 1).sub_(0.5)
        out = torch.addmm(self.bias, numbers, self.weight) + ramps.flatten(1) @ self.bends
        if codes.shape[1]:
            embedded = self.categories.index_select(0, (codes + self.offsets).T.flatten().long())
            out = out + embedded.view(*codes.T.shape, out.shape[1]).sum(0)
        return out


def require_prior(strength: object) -> None:
    if not isinstance(strength, int | float) or strength < 0:
        raise UserError(f"model.prior={strength} must be a number, 0 or more.")
