"""Dropout that is quick on a CPU."""

import torch
from torch import Tensor, nn


class FastDropout(nn.Dropout):
    """`torch.nn.Dropout` with the rate rounded to 16 bits. A CPU then draws four decisions from one random number."""

    def forward(self, x: Tensor) -> Tensor:
        """Zero a share `p` of `x` in training, and scale the rest up."""
        if not self.training or not self.p or not x.is_cpu:
            return super().forward(x)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.long).random_(-(2**63), None).view(torch.int16)
        dropped = min(round(self.p * 2**16), 2**16 - 1)
        # 1 from the threshold up, and 0 below it. A comparison would give booleans, which are slow to multiply by.
        mask = bits[: x.numel()].view(x.shape).to(x.dtype).sub_(dropped - 2**15 - 1).clamp_(0, 1)
        return x * mask.mul_(2**16 / (2**16 - dropped))
