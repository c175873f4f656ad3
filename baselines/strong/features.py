"""All the columns of `lightgbm_strong`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnn_tax.baselines.strong.attributes import AttributeScaler, history_summaries
from gnn_tax.baselines.strong.events import EventColumns, EventSummary, KindSummary
from gnn_tax.baselines.strong.neighbours import Blocks, NeighbourAggregator
from gnn_tax.console import track
from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.samples.rows import Rows, Samples

_MAX_PAIRS = 64  # of a kind of tie and a kind of event, each of which has some forty columns


@dataclass(frozen=True)
class StrongFeatures:
    """Builds the columns that `StrongLightGBM` lists.

    Args:
        events: The units and vocabularies of each kind of event or known label.
        attributes: Scales the attributes that are averaged over neighbours.
        small_contact: The most holders of a small contact.
        attributes_per_tie: The number of attributes that are averaged over each kind of tie.
        shared_categories: The number of categorical attributes by which like holders are found.
        leading_events: The kinds of event that each kind of tie aggregates, or None for all.
    """

    events: dict[str, EventColumns]
    attributes: AttributeScaler
    small_contact: int
    attributes_per_tie: int
    shared_categories: int
    leading_events: list[str] | None = None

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
        outcomes = [kind for kind in kinds if kind in (inputs.task.target, *LABEL_KINDS)]
        others = sorted((kind for kind in kinds if kind not in outcomes), key=lambda kind: -len(kinds[kind].row))
        room = max(_MAX_PAIRS // max(len(inputs.schema.links + inputs.schema.relations), 1), len(outcomes), 1)
        leading = [*outcomes, *others][:room] if len(kinds) > room else None
        scaler = AttributeScaler.fit(inputs.without_f4().attributes(train.rows), train.label)
        return cls(events, scaler, leading_events=leading, **settings)

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        """For `rows` of `inputs`: its own `frame`, the summaries of `history`, and the graph's columns in float32."""
        paper = inputs.frame(rows)
        history = ColumnBlock.concat(history_summaries(inputs, paper), len(rows))
        ours = history, self._graph(inputs.without_f4(), rows)
        frame = pd.concat([paper, *(pd.DataFrame(values, columns=names, copy=False) for names, values in ours)], axis=1)
        # Names are pieced together from users' kinds and columns, so two can come out alike.
        earlier = frame.columns.to_series().groupby(level=0).cumcount()
        frame.columns = [f"{name} ({count + 1})" if count else name for name, count in earlier.items()]
        return frame

    def _graph(self, inputs: Inputs, rows: Rows) -> ColumnBlock:
        names: list[str] = []
        values = np.empty((0, len(rows)), np.float32)
        with ThreadPoolExecutor(2) as pool:  # each group in the making holds several arrays over all links
            for day, positions in track(list(rows.by_day()), "Neighbourhoods"):
                groups = pool.map(_compute, self._groups(inputs, day, rows.enterprise[positions]))
                start = 0
                for some, columns in (block for group in groups for block in group):
                    end = start + len(some)
                    if end > len(names):  # the first date shows how many columns there are
                        names += some
                        values.resize((end, len(rows)), refcheck=False)
                    values[start:end, _as_slice(positions)] = columns
                    start = end
        return ColumnBlock(names, values.T)

    def _groups(self, inputs: Inputs, day: int, enterprise: np.ndarray) -> Iterator[tuple[str, Blocks]]:
        snapshot = inputs.snapshot(day)
        kinds = [
            KindSummary(inputs, kind, some, self.events[kind]) for kind, some in snapshot.events_and_labels.items()
        ]
        events = leading = EventSummary(kinds, snapshot)
        if inputs.features.own_events:
            yield "own", events.own(enterprise)
        if snapshot.links or snapshot.relations:
            if self.leading_events is not None:
                leading = EventSummary([kind for kind in kinds if kind.kind in self.leading_events], snapshot)
            frame = inputs.attributes(Rows.on(day, np.arange(len(snapshot.exists))))
            sizes = {name: len(texts) for name, texts in self.attributes.vocabularies.items() if len(texts) > 1}
            finest = sorted(sizes, key=lambda name: -sizes[name])[: self.shared_categories]
            settings = self.attributes.transform(frame), self.small_contact, self.attributes_per_tie
            aggregator = NeighbourAggregator(snapshot, enterprise, events, leading, *settings)
            yield from aggregator.groups({name: frame[name].array.codes for name in finest})


def _compute(group: tuple[str, Blocks]) -> list[tuple[list[str], np.ndarray]]:
    """The names and the values, `[num_columns, num_targets]`, of each block of a group."""
    name, blocks = group
    return [(block.add_prefix(f"f3_{name}").names, block.by_column()) for block in blocks]


def _as_slice(positions: np.ndarray) -> np.ndarray | slice:
    """Ascending positions. They are usually one run, and a slice is written several times faster."""
    return slice(positions[0], positions[-1] + 1) if positions[-1] - positions[0] < len(positions) else positions
