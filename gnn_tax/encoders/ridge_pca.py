"""Encoded attributes, reduced to the few numbers that an enterprise sends to its neighbours."""

import torch
from torch import Tensor, nn

from gnn_tax.encoders.categorical import target_encoding
from gnn_tax.encoders.frame import FrameEncoder

_COMPONENTS = 6
# Enough that no single label shows in a category's encoding.
_SMOOTHING = 20


class RidgePCA(nn.Module):
    r"""A ridge-regression score from all attributes, and up to six principal components of the numerical ones.

    Both have a closed form, and no gradient reaches them. Categories enter the regression by their target encoding.
    With :math:`\Sigma` the inputs' covariance, the score has unit variance and the direction

    .. math:: w = (\Sigma + 0.05 \operatorname{diag} \Sigma + 10^{-4} I)^{-1} \operatorname{cov}(x, y)

    Args:
        encoder: The encoder whose `numbers` and `codes` this reads.
    """

    target_encoding: Tensor
    offsets: Tensor
    projection: Tensor

    def __init__(self, encoder: FrameEncoder) -> None:
        super().__init__()
        self.num_numerical, self.cardinalities = len(encoder.knots), encoder.cardinalities
        in_channels = encoder.width + len(self.cardinalities)
        out_channels = bool(in_channels) + min(self.num_numerical, _COMPONENTS)
        self.register_buffer("target_encoding", torch.zeros(sum(self.cardinalities)))
        self.register_buffer("offsets", torch.tensor([0, *self.cardinalities]).cumsum(0)[:-1].int())
        self.register_buffer("projection", torch.zeros(in_channels, out_channels))

    def fit(self, numbers: Tensor, codes: Tensor, labels: Tensor) -> None:
        """Fit on training rows.

        Args:
            numbers: `[num_rows, encoder.width]`.
            codes: `[num_rows, num_categorical]`.
            labels: 0 or 1, `[num_rows]`.
        """
        if not self.projection.numel():
            return
        for column, start, size in zip(codes.T.cpu().numpy(), self.offsets.tolist(), self.cardinalities, strict=True):
            encoding = target_encoding(column, labels.cpu().numpy(), size, smoothing=_SMOOTHING)
            self.target_encoding[start : start + size].copy_(torch.from_numpy(encoding[:-1]))
        x, y = self._inputs(numbers, codes).double(), labels.double()
        x -= x.mean(0)
        covariance = (x.T @ x / len(x)).cpu()
        ridge = torch.diag(0.05 * covariance.diag() + 1e-4)
        weight = torch.linalg.solve(covariance + ridge, (x.T @ (y - y.mean()) / len(x)).cpu())
        self.projection[:, 0] = weight / (weight @ covariance @ weight).sqrt().clamp(1e-9)
        if kept := self.projection.shape[1] - 1:
            numerical = slice(self.num_numerical)
            variance, directions = torch.linalg.eigh(covariance[numerical, numerical])
            self.projection[numerical, 1:].copy_(directions[:, -kept:] / variance[-kept:].clamp(1).sqrt())

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """From `numbers` and `codes` to the score and then the components, `[num_rows, up to 7]`."""
        return self._inputs(numbers, codes) @ self.projection

    def _inputs(self, numbers: Tensor, codes: Tensor) -> Tensor:
        encoded = self.target_encoding.index_select(0, (codes + self.offsets).flatten()).view(codes.shape)
        return torch.cat([numbers, encoded], 1)
