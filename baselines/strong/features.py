"""All the columns of `lightgbm_strong`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.baselines.strong.attributes import AttributeScaler, history_summaries
from gnn_tax.baselines.strong.columns import ColumnBlock
from gnn_tax.baselines.strong.events import EventColumns, EventSummary
from gnn_tax.baselines.strong.neighbours import NeighbourAggregator
from gnn_tax.console import track
from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Rows, Samples


@dataclass(frozen=True)
class StrongFeatures:
    """Builds the columns that `StrongLightGBM` lists.

    Args:
        events: The units and vocabularies of each kind of event or known label.
        attributes: Scales the attributes that are averaged over neighbours.
        small_contact: The most holders of a small contact.
        attributes_per_tie: The number of attributes that are averaged over each kind of tie.
        shared_categories: The number of categorical attributes by which like holders are found.
    """

    events: dict[str, EventColumns]
    attributes: AttributeScaler
    small_contact: int
    attributes_per_tie: int
    shared_categories: int

    @classmethod
    def fit(cls, inputs: Inputs, train: Samples, **settings: int) -> "StrongFeatures":
        """Fit on what the last training date can see.

        Args:
            inputs: The data, as the feature set shows it.
            train: The training samples.
            **settings: `small_contact`, `attributes_per_tie` and `shared_categories`.
        """
        kinds = inputs.snapshot(int(train.day.max())).events_and_labels
        events = {kind: EventColumns.fit(inputs.event_attributes(kind, some.row)) for kind, some in kinds.items()}
        return cls(events, AttributeScaler.fit(inputs.attributes(train.rows), train.label), **settings)

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        """For `rows` of `inputs`: the paper's columns, the summaries of `history`, and the graph's in float32."""
        paper = inputs.frame(rows)
        ours = ColumnBlock.concat(history_summaries(inputs, paper), len(rows)), self._graph(inputs, rows)
        frame = pd.concat([paper, *(pd.DataFrame(values, columns=names, copy=False) for names, values in ours)], axis=1)
        # Names are pieced together from users' kinds and columns, so two can come out alike.
        earlier = frame.columns.to_series().groupby(level=0).cumcount()
        frame.columns = [f"{name} ({count + 1})" if count else name for name, count in earlier.items()]
        return frame

    def _graph(self, inputs: Inputs, rows: Rows) -> ColumnBlock:
        names: list[str] = []
        values = np.empty((0, len(rows)), np.float32)
        for day, positions in track(list(rows.by_day()), "Neighbourhoods"):
            start = 0
            for block in self._blocks(inputs, day, rows.enterprise[positions]):
                end = start + len(block.names)
                if end > len(names):  # the first date shows how many columns there are
                    names += block.add_prefix("f3").names
                    values.resize((end, len(rows)), refcheck=False)
                values[start:end, _as_slice(positions)] = block.values.T
                start = end
        return ColumnBlock(names, values.T)

    def _blocks(self, inputs: Inputs, day: int, enterprise: np.ndarray) -> Iterator[ColumnBlock]:
        snapshot = inputs.snapshot(day)
        events = EventSummary(inputs, snapshot, self.events)
        if inputs.features.own_events:
            yield from (block.add_prefix("own") for block in events.own(enterprise))
        if snapshot.links or snapshot.relations:
            frame = inputs.attributes(Rows.on(day, np.arange(len(snapshot.exists))))
            sizes = {name: len(texts) for name, texts in self.attributes.vocabularies.items() if len(texts) > 1}
            finest = sorted(sizes, key=lambda name: -sizes[name])[: self.shared_categories]
            settings = self.small_contact, self.attributes_per_tie
            aggregator = NeighbourAggregator(snapshot, enterprise, events, self.attributes.transform(frame), *settings)
            yield from aggregator.blocks({name: frame[name].array.codes for name in finest})


def _as_slice(positions: np.ndarray) -> np.ndarray | slice:
    """Ascending positions. They are usually one run, and a slice is written several times faster."""
    return slice(positions[0], positions[-1] + 1) if positions[-1] - positions[0] < len(positions) else positions
