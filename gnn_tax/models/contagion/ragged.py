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

    def select(self, lists: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
        """The items of `lists`, and each one's position in `lists`. Knowing their `total` spares a GPU a wait."""
        item, owner = expand(self.pointer[lists], self.sizes(lists), total)
        return self.values.index_select(0, item), owner


def expand(start: Tensor, count: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """All of the ranges from `start` to `start + count` in one tensor, and the number of each element's range."""
    owner = torch.repeat_interleave(count, output_size=total)
    shift = start - count.cumsum(0) + count
    return torch.arange(len(owner), device=owner.device) + shift.index_select(0, owner), owner
