"""Exponential decay of events with their age, and the counts that networks read."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.utils import scatter

#: The networks' half-lives in days. The first gives a plain count.
HALF_LIVES = (math.inf, 45.0, 180.0, 360.0, 1440.0)


def decay_weights(age: Tensor, half_lives: Sequence[float] = HALF_LIVES) -> Tensor:
    """The weight :math:`2^{-a/h}` of each event at each half-life, `[num_events, num_half_lives]`.

    Args:
        age: Each event's age :math:`a` in days, `[num_events]`.
        half_lives: Each half-life :math:`h` in days.
    """
    return torch.exp2(-age[:, None] * torch.tensor([1 / days for days in half_lives], device=age.device))


def sum_events(values: Tensor, owner: Tensor, size: int) -> Tensor:
    """Sum over each owner's events, in float64, so that the order in which a GPU adds does not show in the result.

    Args:
        values: `[num_events, num_features]`, such as the result of `decay_weights`.
        owner: The owner of each event, `[num_events]`.
        size: The number of owners.

    Returns:
        `[size, num_features]`, in float32.
    """
    return scatter(values.double(), owner, dim_size=size).float()


def log_scale(counts: Tensor, floor: float = 0.02) -> Tensor:
    r"""Put `counts` on the scale :math:`0.4 \log(1 + x / f)`, where :math:`f` is the `floor` of resolution."""
    return (counts / floor).log1p_().mul_(0.4)
