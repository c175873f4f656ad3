"""All the columns of `lightgbm_strong`. docs/models.md lists them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gnn_tax.baselines.strong.attributes import AttributeScales, history_summaries
from gnn_tax.baselines.strong.columns import Block
from gnn_tax.baselines.strong.events import EventColumns, EventSummary
from gnn_tax.baselines.strong.neighbours import Neighbourhoods
from gnn_tax.console import track
from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Rows, Samples


@dataclass(frozen=True)
class StrongFeatures:
    small_contact: int
    attributes_per_tie: int
    shared_categories: int
    events: dict[str, EventColumns]
    attributes: AttributeScales

    @classmethod
    def fit(
        cls, inputs: Inputs, train: Samples, small_contact: int, attributes_per_tie: int, shared_categories: int
    ) -> "StrongFeatures":
        snapshot = inputs.snapshot(int(train.day.max()))
        kinds = snapshot.events_and_labels
        events = {kind: EventColumns.fit(inputs, kind, some) for kind, some in kinds.items()}
        attributes = AttributeScales.fit(inputs.attributes(train.rows), train.label)
        return cls(small_contact, attributes_per_tie, shared_categories, events, attributes)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "StrongFeatures":
        events = {kind: EventColumns(**columns) for kind, columns in saved["events"].items()}
        return replace(cls(**saved), events=events, attributes=AttributeScales(**saved["attributes"]))

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        """The paper's columns, then ours in float32."""
        paper = inputs.frame(rows)
        history = Block.join(history_summaries(inputs, paper), len(rows))
        graph = self._graph(inputs, rows)
        parts = [paper, *(pd.DataFrame(values, columns=names, copy=False) for names, values in (history, graph))]
        frame = pd.concat(parts, axis=1)
        frame.columns = _distinct(list(frame.columns))
        return frame

    def _graph(self, inputs: Inputs, rows: Rows) -> Block:
        names: list[str] = []
        values = np.empty((0, len(rows)), np.float32)
        for day, positions in track(list(rows.by_day()), "Neighbourhoods"):
            at = 0
            for block in self._blocks(inputs, day, rows.enterprise[positions]):
                end = at + len(block.names)
                if end > len(names):  # the first date shows how many columns there are
                    names += [f"f3_{name}" for name in block.names]
                    values.resize((end, len(rows)), refcheck=False)
                values[at:end, _as_slice(positions)] = block.values.T
                at = end
        return Block(names, values.T)

    def _blocks(self, inputs: Inputs, day: int, enterprise: np.ndarray) -> Iterator[Block]:
        snapshot = inputs.snapshot(day)
        events = EventSummary(inputs, snapshot, self.events)
        if inputs.features.own_events:
            yield from (block.within("own") for block in events.own(enterprise))
        if snapshot.links or snapshot.relations:
            frame = inputs.attributes(Rows.on(day, np.arange(len(snapshot.exists))))
            sizes = {name: len(texts) for name, texts in self.attributes.vocabularies.items() if len(texts) > 1}
            finest = sorted(sizes, key=lambda name: -sizes[name])[: self.shared_categories]
            categories = {name: frame[name].array.codes for name in finest}
            settings = self.small_contact, 1 + self.attributes_per_tie
            neighbourhoods = Neighbourhoods(snapshot, enterprise, events, self.attributes.block(frame), *settings)
            yield from neighbourhoods.blocks(categories)


def _as_slice(positions: np.ndarray) -> np.ndarray | slice:
    """Ascending positions. They are usually one run, and a slice is written several times faster."""
    return slice(positions[0], positions[-1] + 1) if positions[-1] - positions[0] < len(positions) else positions


def _distinct(names: list[str]) -> list[str]:
    """Names are pieced together from users' kinds and columns, so two can come out alike."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
