"""Each enterprise's events of one kind as counts. In a column's name, `decayH` means a half-life of H days."""

import math

import numpy as np

from gnn_tax.features.columns import QUANTIZATION_STEP, ColumnBlock
from gnn_tax.graph.snapshot import Events
from gnn_tax.ops.contacts import quantize
from gnn_tax.ops.decay import decay_weights
from gnn_tax.ops.sparse import segment_sum_matrix

# In days. They include the GNNs' own.
HALF_LIVES = (45, 90, 180, 360, 720, 1440)
COUNTS = ["count", *(f"decay{days}" for days in HALF_LIVES)]


class EventCounts:
    r"""One kind of event, counted for each enterprise :math:`i` that has any.

    .. math:: s_i = \sum_{e \in E_i} 2^{-a_e / h}

    for an event's age :math:`a_e` and a half-life :math:`h`.

    Args:
        kind: The kind's name.
        events: Its events in one snapshot.
        size: The number of all enterprises.

    Attributes:
        enterprise: The enterprises that have an event, ascending. Each block has a row for each.
        events: The events by enterprise, and then oldest first.
        ptr: Where each enterprise's events start, and the last one's end.
        decay: Each event's part in each of `COUNTS`, `[num_events, 7]`.
        counts: The plain count, and the decayed count at each half-life.
        ever: A column of ones, whose sum over neighbours is the number that have an event.
        timing: The days since the last event and since the first.
    """

    def __init__(self, kind: str, events: Events, size: int) -> None:
        self.kind, self.size = kind, size
        self.events = events = events[np.argsort(events.enterprise, kind="stable")]
        self.enterprise, first = np.unique(events.enterprise, return_index=True)
        self.ptr, self.decay = np.r_[first, len(events.age)], decay_weights(events.age, [math.inf, *HALF_LIVES])
        self.counts = ColumnBlock(COUNTS, segment_sum_matrix(np.ones(len(self.decay)), self.ptr) @ self.decay)
        self.ever = ColumnBlock.of(ever=np.ones(len(first)))
        self.timing = ColumnBlock.of(days_since_last=events.age[self.ptr[1:] - 1], days_since_first=events.age[first])

    def gather(self, blocks: list[ColumnBlock], enterprise: np.ndarray, fill: float = 0) -> ColumnBlock:
        """Some of its `blocks` for each `enterprise`, named after the kind, with `fill` for one without such events."""
        names, values = ColumnBlock.concat(blocks, len(self.enterprise)).add_prefix(self.kind)
        row = np.full(self.size, len(values), np.int32)
        row[self.enterprise] = np.arange(len(values))
        return ColumnBlock(names, np.vstack([values, np.full(len(names), fill)]).take(row[enterprise], 0))


def event_messages(chosen: list[tuple[EventCounts, list[ColumnBlock]]], size: int) -> ColumnBlock:
    """What neighbours aggregate: the blocks `chosen` of each kind, for all `size` enterprises, and quantized."""
    blocks = [ColumnBlock.concat(some, len(kind.enterprise)).add_prefix(kind.kind) for kind, some in chosen]
    names = [name for block in blocks for name in block.names]
    values, start = np.zeros((size, len(names))), 0
    for (kind, _), block in zip(chosen, blocks, strict=True):
        values[kind.enterprise, start : start + len(block.names)] = quantize(block.values, QUANTIZATION_STEP)
        start += len(block.names)
    return ColumnBlock(names, values)
