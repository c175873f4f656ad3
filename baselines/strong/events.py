"""Each enterprise's events and known labels as numbers: for itself, and for its neighbours to sum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.encoders.categorical import category_codes, fit_vocabularies
from gnn_tax.features.columns import ColumnBlock, median_magnitude, signed_log
from gnn_tax.features.events import COUNTS, EventCounts, event_messages
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Events, Snapshot
from gnn_tax.ops.sparse import ratio, segment_sum_matrix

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


class KindSummary(EventCounts):
    r"""The counts of one kind of event, and the same sums of each attribute :math:`x`.

    .. math:: s_i = \sum_{e \in E_i} 2^{-a_e / h} \, x_e

    Args:
        inputs: Holds the events' attributes.
        kind: The kind's name.
        events: Its events in one snapshot.
        columns: The units and vocabularies of its attributes.

    Attributes:
        amounts: Decayed sums of each number.
        categories: Decayed counts of each category.
        statistics: Each number's decayed means and its last and largest values, and each category's share.
    """

    def __init__(self, inputs: Inputs, kind: str, events: Events, columns: EventColumns) -> None:
        super().__init__(kind, events, inputs.timeline.size)
        first, last = self.ptr[:-1], self.ptr[1:] - 1
        frame = inputs.event_attributes(kind, self.events.row)
        short, long = (segment_sum_matrix(self.decay[:, COUNTS.index(name)], self.ptr) for name in BASIC_COUNTS)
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


class EventSummary:
    """Some kinds of event and known label on one date.

    `basic`, `extended` and `categorical` are what neighbours aggregate, each `[num_enterprises, num_columns]` and
    quantized. The closer a tie, the more of them it carries.

    Args:
        kinds: The summary of each kind.
        snapshot: The graph on that date.
    """

    def __init__(self, kinds: list[KindSummary], snapshot: Snapshot) -> None:
        self.kinds, self.size, names = kinds, len(snapshot.exists), {kind.kind for kind in kinds}
        # A share is taken among events, or among labels.
        groups = ([kind for kind in group if kind in names] for group in (snapshot.events, snapshot.labels))
        self.groups = [group for group in groups if len(group) > 1]
        self.basic = self._messages(lambda kind: [kind.counts.select(BASIC_COUNTS)])
        self.extended = self._messages(
            lambda kind: [kind.counts.select(["count", "decay45"]), kind.ever, *kind.amounts]
        )

    def own(self, enterprise: np.ndarray) -> Iterator[ColumnBlock]:
        """All the columns of each `enterprise`'s own events. With no event, a sum is 0 and the others are NaN."""
        for kind in self.kinds:
            yield kind.gather([kind.counts, *kind.amounts, *kind.categories], enterprise)
            yield kind.gather([kind.timing, *kind.statistics], enterprise, np.nan)
        counts = [kind.gather([kind.counts], enterprise) for kind in self.kinds]
        yield from self.shares(ColumnBlock.concat(counts, len(enterprise)), COUNTS)

    def categorical(self) -> ColumnBlock:
        """A decayed count of each category of each kind."""
        return self._messages(lambda kind: kind.categories)

    def shares(self, sums: ColumnBlock, counts: list[str]) -> Iterator[ColumnBlock]:
        """Each kind's share of all kinds, by each of the named `counts`, from the columns KIND_COUNT of `sums`."""
        for group in self.groups:
            names = [f"{kind}_{count}" for kind in group for count in counts]
            parts = sums.select(names).values.reshape(-1, len(group), len(counts))
            shares = ratio(parts, parts.sum(1, keepdims=True)).reshape(-1, len(names))
            skip = len(counts) * (len(group) == 2)  # of two shares, one determines the other
            yield ColumnBlock([f"{name}_share" for name in names[skip:]], shares[:, skip:])

    def _messages(self, choose: Callable[[KindSummary], list[ColumnBlock]]) -> ColumnBlock:
        return event_messages([(kind, choose(kind)) for kind in self.kinds], self.size)
