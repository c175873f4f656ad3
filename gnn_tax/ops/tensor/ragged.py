"""Lists of varying length, held as one tensor and a pointer to where each list starts, as in a CSR matrix."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.utils import cumsum


def expand_ranges(start: Tensor, count: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """List the elements of many ranges at once.

    Args:
        start: The first element of each range, `[num_ranges]`.
        count: The length of each range, `[num_ranges]`.
        total: The sum of `count`, if it is known. That spares a wait for the GPU.

    Returns:
        The elements, and the number of each one's range, both `[total]`.
    """
    owner = torch.repeat_interleave(count, output_size=total)
    shift = start - count.cumsum(0) + count
    return torch.arange(len(owner), device=owner.device) + shift.index_select(0, owner), owner


def index_to_ptr(index: Tensor, size: int) -> Tensor:
    """Where each of `size` lists starts, `[size + 1]`, given the `index` of each item's list."""
    return cumsum(torch.bincount(index, minlength=size))


def select_lists(ptr: Tensor, lists: Tensor) -> tuple[Tensor, Tensor]:
    """The positions of the items of some `lists` under `ptr`, and for each item its list's position in `lists`."""
    return expand_ranges(ptr[lists], ptr[lists + 1] - ptr[lists])


@dataclass(frozen=True)
class Ragged:
    """Lists of feature vectors.

    Args:
        values: The items of all lists, one list after another, `[num_items, num_features]`.
        ptr: Where each list starts, and the last one ends, `[num_lists + 1]`.
        weight: If the items are a sample, how many each stands for, `[num_items]`.
    """

    values: Tensor
    ptr: Tensor
    weight: Tensor | None = None

    @classmethod
    def cat(cls, parts: list["Ragged"]) -> "Ragged":
        """The lists of all `parts`, in order."""
        values, ptr = torch.cat([part.values for part in parts]), cumsum(torch.cat([part.ptr.diff() for part in parts]))
        if all(part.weight is None for part in parts):
            return cls(values, ptr)
        weights = [values.new_ones(len(part.values)) if part.weight is None else part.weight for part in parts]
        return cls(values, ptr, torch.cat(weights))

    def select(self, lists: Tensor, capacity: int | None = None) -> tuple[Tensor, Tensor, Tensor | None]:
        """Gather the items of some lists.

        Args:
            lists: The lists' numbers.
            capacity: If given, there are exactly so many items, the last list being cut or padded with arbitrary ones.
                The shapes are then known without asking the GPU.

        Returns:
            The items, `[num_items, num_features]`, the position in `lists` of each one's list, and any weights.
        """
        if capacity is None:
            item, owner = select_lists(self.ptr, lists)
        else:
            stop = self.ptr[lists + 1]
            position, end = torch.arange(capacity, device=lists.device), (stop - self.ptr[lists]).cumsum(0)
            owner = torch.searchsorted(end[:-1], position, right=True)
            item = (position + (stop - end)[owner]).clamp_(max=len(self.values) - 1)
        return self.values.index_select(0, item), owner, None if self.weight is None else self.weight[item]
