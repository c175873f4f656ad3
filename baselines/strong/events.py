"""Each enterprise's events and known labels as numbers: for itself, and for its neighbours to sum.

A column whose name has `decayH` is a sum under exponential decay with a half-life of H days.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.baselines.strong.columns import QUANTIZATION_STEP, ColumnBlock, median_magnitude, signed_log
from gnn_tax.encoders.categorical import category_codes, fit_vocabularies
from gnn_tax.evaluation.ranking import ratio
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Events, Snapshot
from gnn_tax.ops.contacts import quantize
from gnn_tax.ops.decay import decay_weights
from gnn_tax.ops.sparse import segment_sum_matrix

# In days. They include the GNNs' own.
HALF_LIVES = (45, 90, 180, 360, 720, 1440)
COUNTS = ["count", *(f"decay{days}" for days in HALF_LIVES)]
BASIC_COUNTS = ["decay180", "decay720"]
_MAX_CATEGORIES = 12
_MAX_AMOUNT = 1000  # in units; one mistyped amount must not swamp a sum


@dataclass(frozen=True)
class EventColumns:
    """What training showed of one kind of event's attributes.

    Args:
        units: The median magnitude of each number.
        vocabularies: The commonest categories of each categorical attribute.
    """

    units: dict[str, float]
    vocabularies: dict[str, list[str]]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "EventColumns":
        """Fit on `frame`, the attributes of the events that training can see."""
        vocabularies = fit_vocabularies(frame, max_categories=_MAX_CATEGORIES)
        units = {name: median_magnitude(frame[name].to_numpy()) for name in frame if name not in vocabularies}
        return cls(units, vocabularies)


class KindSummary:
    r"""One kind of event, summarised for each enterprise :math:`i` that has any.

    .. math:: s_i = \sum_{e \in E_i} 2^{-a_e / h} \, x_e

    for an event's age :math:`a_e`, a half-life :math:`h`, and a value :math:`x_e` that is 1 in a decayed count.

    Args:
        inputs: Holds the events' attributes.
        kind: The kind's name.
        events: Its events in one snapshot.
        columns: The units and vocabularies of its attributes.

    Attributes:
        enterprise: The enterprises that have an event, ascending. Each block has a row for each.
        counts: The plain count, and the decayed count at each half-life.
        ever: A column of ones, whose sum over neighbours is the number that have an event.
        timing: The days since the last event and since the first.
        amounts: Decayed sums of each number.
        categories: Decayed counts of each category.
        statistics: Each number's decayed means and its last and largest values, and each category's share.
    """

    def __init__(self, inputs: Inputs, kind: str, events: Events, columns: EventColumns) -> None:
        self.kind = kind
        events = events[np.argsort(events.enterprise, kind="stable")]  # each enterprise's events stay oldest first
        self.enterprise, first = np.unique(events.enterprise, return_index=True)
        ptr = np.r_[first, len(events.age)]
        last = ptr[1:] - 1
        decay = decay_weights(events.age, [math.inf, *HALF_LIVES])
        self.counts = ColumnBlock(COUNTS, segment_sum_matrix(np.ones(len(decay)), ptr) @ decay)
        self.ever = ColumnBlock.of(ever=np.ones(len(first)))
        self.timing = ColumnBlock.of(days_since_last=events.age[last], days_since_first=events.age[first])

        frame = inputs.event_attributes(kind, events.row)
        short, long = (segment_sum_matrix(decay[:, COUNTS.index(name)], ptr) for name in BASIC_COUNTS)
        self.amounts, self.categories, self.statistics = [], [], []
        for name, unit in columns.units.items():
            value = (frame[name].to_numpy() / unit).clip(-_MAX_AMOUNT, _MAX_AMOUNT)
            filled = np.nan_to_num(value)
            parts = np.column_stack([filled, signed_log(filled), ~np.isnan(value)])
            recent, lasting = short @ parts, long @ parts
            self.amounts.append(ColumnBlock.of(decay180=recent[:, 0], decay720=lasting[:, 0]).add_prefix(name))
            means = {"mean180": ratio(recent[:, 1], recent[:, 2]), "mean720": ratio(lasting[:, 1], lasting[:, 2])}
            largest = np.fmax.reduceat(value, first)
            self.statistics.append(ColumnBlock.of(**means, last=value[last], max=largest).add_prefix(name))
        for name, vocabulary in columns.vocabularies.items():
            sums = long @ (category_codes(frame[name], vocabulary)[:, None] == np.arange(len(vocabulary))).astype(float)
            shares = ratio(sums, self.counts.select(["decay720"]).values)
            self.categories.append(ColumnBlock([f"{name}={text}_decay720" for text in vocabulary], sums))
            self.statistics.append(ColumnBlock([f"{name}={text}_share720" for text in vocabulary], shares))

    def concat(self, blocks: list[ColumnBlock]) -> ColumnBlock:
        """Some of this summary's `blocks` side by side, with the kind before each name."""
        return ColumnBlock.concat(blocks, len(self.enterprise)).add_prefix(self.kind)


class EventSummary:
    """All kinds of event and known label on one date.

    `basic`, `extended` and `categorical` are what neighbours aggregate, each `[num_enterprises, num_columns]` and
    quantized. The closer a tie, the more of them it carries.

    Args:
        inputs: Holds the events' attributes.
        snapshot: The graph on that date.
        columns: The units and vocabularies of each kind.
    """

    def __init__(self, inputs: Inputs, snapshot: Snapshot, columns: dict[str, EventColumns]) -> None:
        self.num_enterprises = len(snapshot.exists)
        kinds = snapshot.events_and_labels.items()
        self.kinds = [KindSummary(inputs, kind, events, columns[kind]) for kind, events in kinds]
        # A share is taken among events, or among labels.
        self.groups = [list(group) for group in (snapshot.events, snapshot.labels) if len(group) > 1]

    def own(self, enterprise: np.ndarray) -> Iterator[ColumnBlock]:
        """All the columns of each `enterprise`'s own events. With no event, a sum is 0 and the others are NaN."""
        counts = []
        for kind in self.kinds:
            yield self._gather(kind, [kind.counts, *kind.amounts, *kind.categories], enterprise, 0)
            yield self._gather(kind, [kind.timing, *kind.statistics], enterprise, np.nan)
            counts.append(self._gather(kind, [kind.counts], enterprise, 0))
        yield from self.shares(ColumnBlock.concat(counts, len(enterprise)), COUNTS)

    def basic(self) -> ColumnBlock:
        """Two decayed counts of each kind."""
        return self._scatter(lambda kind: [kind.counts.select(BASIC_COUNTS)])

    def extended(self) -> ColumnBlock:
        """Of each kind: the plain count, the shortest-lived count, whether there is any, and the amounts."""
        return self._scatter(lambda kind: [kind.counts.select(["count", "decay45"]), kind.ever, *kind.amounts])

    def categorical(self) -> ColumnBlock:
        """A decayed count of each category of each kind."""
        return self._scatter(lambda kind: kind.categories)

    def shares(self, sums: ColumnBlock, counts: list[str]) -> Iterator[ColumnBlock]:
        """Each kind's share of all kinds, by each of the named `counts`, from the columns KIND_COUNT of `sums`."""
        for group in self.groups:
            names = [f"{kind}_{count}" for kind in group for count in counts]
            parts = sums.select(names).values.reshape(-1, len(group), len(counts))
            shares = ratio(parts, parts.sum(1, keepdims=True)).reshape(-1, len(names))
            skip = len(counts) * (len(group) == 2)  # of two shares, one determines the other
            yield ColumnBlock([f"{name}_share" for name in names[skip:]], shares[:, skip:])

    def _gather(self, kind: KindSummary, blocks: list[ColumnBlock], enterprise: np.ndarray, fill: float) -> ColumnBlock:
        """A kind's `blocks` for each `enterprise`, with `fill` for one that has no such event."""
        names, values = kind.concat(blocks)
        row = np.full(self.num_enterprises, len(values), np.int32)
        row[kind.enterprise] = np.arange(len(values))
        return ColumnBlock(names, np.vstack([values, np.full(len(names), fill)]).take(row[enterprise], 0))

    def _scatter(self, choose: Callable[[KindSummary], list[ColumnBlock]]) -> ColumnBlock:
        """The blocks that `choose` picks of each kind, for all enterprises, with 0 for one that has no such event."""
        blocks = [kind.concat(choose(kind)) for kind in self.kinds]
        names = [name for block in blocks for name in block.names]
        values, start = np.zeros((self.num_enterprises, len(names))), 0
        for kind, block in zip(self.kinds, blocks, strict=True):
            values[kind.enterprise, start : start + len(block.names)] = quantize(block.values, QUANTIZATION_STEP)
            start += len(block.names)
        return ColumnBlock(names, values)
