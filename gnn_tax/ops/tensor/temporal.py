"""Lists of dated items, which are searched and summed up to any day without reading the items."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gnn_tax.ops.decay import decay_weights

# Lists for each item, beyond which an index keeps nothing by list. A small part of a large graph is then cheap.
_SPARSE = 200


def temporal_order(owner: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The stable order of items by `owner` and then by `day`."""
    return np.argsort((owner.astype(np.int64) << 32) + day, kind="stable")


class TemporalIndex:
    """Finds where a day falls in each of many lists.

    Args:
        owner: The list of each item, `[num_items]`. The items are in `temporal_order`.
        day: The day of each item, `[num_items]`.
        size: The number of lists.
        device: Where the index is kept.
    """

    def __init__(self, owner: np.ndarray, day: np.ndarray, size: int, device: torch.device | str) -> None:
        self._key = torch.from_numpy((owner.astype(np.int64) << 32) + day).to(device)
        self._ptr = None
        if size > _SPARSE * len(day):
            return
        ptr = np.r_[0, np.bincount(owner, minlength=size).cumsum()]
        latest = np.full(size, -(2**31), np.int32)
        filled = np.flatnonzero(np.diff(ptr))
        latest[filled] = day[ptr[filled + 1] - 1]
        self._ptr = torch.tensor(ptr, dtype=torch.int32 if len(day) < 2**31 else torch.long, device=device)
        self._latest = torch.from_numpy(latest).to(device)

    def __len__(self) -> int:
        return len(self._key)

    def first(self, lists: Tensor) -> Tensor:
        """The position at which each of `lists` starts."""
        if self._ptr is None:
            return torch.searchsorted(self._key, (lists << 32) - 2**31)
        return self._ptr.index_select(0, lists).long()

    def search(self, lists: Tensor, day: Tensor) -> Tensor:
        """For each of `lists`, the position that follows its items dated strictly before its `day`."""
        if self._ptr is None:
            return torch.searchsorted(self._key, (lists << 32) + day)
        position = self._ptr[1:].index_select(0, lists).long()
        # Most lists are empty or wholly past, and a binary search costs many times this look-up.
        late = (self._latest.index_select(0, lists) >= day).nonzero().flatten()
        key = (lists.index_select(0, late) << 32) + day.index_select(0, late)
        return position.index_copy_(0, late, torch.searchsorted(self._key, key))

    def owner(self, items: Tensor) -> Tensor:
        """The list of each of `items`."""
        return (self._key.index_select(0, items) + 2**31) >> 32

    def day(self, items: Tensor) -> Tensor:
        """The day of each of `items`."""
        return ((self._key.index_select(0, items) + 2**31) & 0xFFFFFFFF) - 2**31


class RunningSum:
    r"""The decayed sum of a list's items before any day :math:`d`, at the cost of one search.

    .. math:: s_h(d) = \sum_{i : t_i < d} v_i \, 2^{-(d - t_i) / h}

    Each list is summed by itself, in order of time, so neither another list nor a later item changes the rounding.

    Args:
        owner: The list of each item, `[num_items]`.
        day: Each item's day :math:`t_i`, `[num_items]`.
        values: Each item's value :math:`v_i`, `[num_items]`.
        size: The number of lists.
        device: Where the sums are kept.
        half_lives: Each half-life :math:`h` in days.
    """

    def __init__(
        self,
        owner: np.ndarray,
        day: np.ndarray,
        values: np.ndarray,
        size: int,
        device: torch.device | str,
        half_lives: Sequence[float] = (math.inf,),
    ) -> None:
        order = temporal_order(owner, day)
        owner, day, sums = owner[order], day[order], np.outer(values[order], np.ones(len(half_lives)))
        items, step = np.arange(len(owner)), 1
        while len(items := items[(items >= step) & (owner[np.maximum(items - step, 0)] == owner[items])]):
            sums[items] += sums[items - step] * decay_weights(day[items] - day[items - step], half_lives)
            step *= 2
        self._index, self._sums = TemporalIndex(owner, day, size, device), torch.from_numpy(sums).to(device)
        self._rates = self._sums.new_tensor([-1 / days for days in half_lives])

    def before(self, lists: Tensor, day: Tensor, since: Tensor | None = None) -> Tensor:
        """Sum some lists, `[num_lists, num_half_lives]` in float64.

        Args:
            lists: The lists' numbers, `[num_lists]`.
            day: For each, the day :math:`d`, `[num_lists]`.
            since: For each, the first day whose items count, `[num_lists]`. None counts all.
        """
        start, stop = self._index.first(lists), self._index.search(lists, day)
        first = start if since is None else self._index.search(lists, since)
        sums = self._sums.new_zeros(len(lists), len(self._rates))
        filled = stop > first
        self._add(sums, filled, stop, day, 1)
        if since is not None:
            self._add(sums, filled & (first > start), first, day, -1)
        return sums

    def _add(self, sums: Tensor, mask: Tensor, stop: Tensor, day: Tensor, sign: int) -> None:
        rows = mask.nonzero().flatten()
        last = stop.index_select(0, rows) - 1
        age = day.index_select(0, rows) - self._index.day(last)
        sums.index_add_(0, rows, self._sums.index_select(0, last) * (age[:, None] * self._rates).exp2_(), alpha=sign)
