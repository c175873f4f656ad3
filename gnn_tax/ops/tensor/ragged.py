"""Lists of varying length, held as one tensor and a pointer to where each starts."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.utils import cumsum


@dataclass(frozen=True)
class Ragged:
    values: Tensor  # [items, columns]
    pointer: Tensor  # [lists + 1]

    @classmethod
    def grouped(cls, values: Tensor, owner: Tensor, lists: int) -> "Ragged":
        """`owner` [items] is ascending."""
        return cls(values, cumsum(torch.bincount(owner, minlength=lists)))

    @classmethod
    def join(cls, parts: list["Ragged"]) -> "Ragged":
        sizes = torch.cat([part.pointer.diff() for part in parts])
        return cls(torch.cat([part.values for part in parts]), cumsum(sizes))

    def sizes(self, lists: Tensor) -> Tensor:
        return self.pointer[lists + 1] - self.pointer[lists]

    def select(self, lists: Tensor, capacity: int | None = None) -> tuple[Tensor, Tensor]:
        """The items of `lists`, and each one's position in `lists`.

        With `capacity` there are exactly that many, the last list being cut or padded with arbitrary items. The
        shapes are then known without asking the GPU.
        """
        start, count = self.pointer[lists], self.sizes(lists)
        if capacity is None:
            item, owner = expand(start, count)
        else:
            position, end = torch.arange(capacity, device=lists.device), count.cumsum(0)
            owner = torch.searchsorted(end[:-1], position, right=True)
            item = (position + (start - end + count)[owner]).clamp_(max=len(self.values) - 1)
        return self.values.index_select(0, item), owner


def expand(start: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """All of the ranges from `start` to `start + count` in one tensor, and the number of each element's range."""
    owner = torch.repeat_interleave(count)
    shift = start - count.cumsum(0) + count
    return torch.arange(len(owner), device=owner.device) + shift.index_select(0, owner), owner
