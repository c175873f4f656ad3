"""An enterprise's attributes, reduced to the few numbers that its neighbours read."""

import torch
from torch import Tensor, nn

from gnn_tax.encoders.frame import FrameEncoder

_COMPONENTS = 6
# A category's rate is pulled to the base rate by this many positives' worth, so that no single label shows in it.
_PRIOR_POSITIVES = 20.0


class Profile(nn.Module):
    """A linear risk from all attributes, and the main directions of the numbers. It is solved, not trained."""

    rates: Tensor
    offsets: Tensor
    projection: Tensor

    def __init__(self, encoder: FrameEncoder) -> None:
        super().__init__()
        self.numbers = len(encoder.knots)
        inputs = encoder.width + len(encoder.cardinalities)
        outputs = bool(inputs) + min(self.numbers, _COMPONENTS)
        self.register_buffer("rates", torch.zeros(sum(encoder.cardinalities)))
        self.register_buffer("offsets", torch.tensor([0, *encoder.cardinalities]).cumsum(0)[:-1].int())
        self.register_buffer("projection", torch.zeros(inputs, outputs))

    def fit(self, numbers: Tensor, codes: Tensor, labels: Tensor) -> None:
        if not self.projection.numel():
            return
        labels, base = labels.double(), labels.double().mean()
        flat = (codes + self.offsets).flatten()
        rows = torch.bincount(flat, minlength=len(self.rates))
        positives = torch.bincount(flat, labels.repeat_interleave(codes.shape[1]), minlength=len(self.rates))
        prior_rows = _PRIOR_POSITIVES / torch.minimum(base, 1 - base)
        self.rates.copy_(((positives + prior_rows * base) / (rows + prior_rows)).logit() - base.logit())

        x = self._inputs(numbers, codes).double()
        x -= x.mean(0)
        covariance = (x.T @ x / len(x)).cpu()
        ridge = torch.diag(0.05 * covariance.diag() + 1e-4)
        risk = torch.linalg.solve(covariance + ridge, (x.T @ (labels - base) / len(x)).cpu())
        self.projection[:, 0] = risk / (risk @ covariance @ risk).sqrt().clamp(1e-9)
        if kept := self.projection.shape[1] - 1:
            variance, directions = torch.linalg.eigh(covariance[: self.numbers, : self.numbers])
            scaled = directions[:, -kept:] / variance[-kept:].clamp(1).sqrt()
            self.projection[: self.numbers, 1:] = scaled.to(self.projection)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self._inputs(numbers, codes) @ self.projection

    def _inputs(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return torch.cat([numbers, self.rates.index_select(0, (codes + self.offsets).flatten()).view(codes.shape)], 1)
