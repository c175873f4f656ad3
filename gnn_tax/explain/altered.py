"""Asking any model what it would say if the data were otherwise."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import logit

from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Events, Links, Relations, Snapshot
from gnn_tax.models.fitted import Fitted
from gnn_tax.samples.rows import Rows

Part = TypeVar("Part", Links, Relations, Events)


@dataclass(frozen=True)
class Altered(Inputs):
    """On the day of `shown`, that is the graph, and `columns`, indexed by enterprise, replace the true values."""

    shown: Snapshot = field(kw_only=True)
    columns: pd.DataFrame | None = None

    @classmethod
    def of(cls, inputs: Inputs, shown: Snapshot, columns: pd.DataFrame | None = None) -> "Altered":
        # With no cache, which holds features of the true graph and must not be given these.
        return cls(inputs.timeline, inputs.features, inputs.task, inputs.schema, None, columns, shown=shown)

    def snapshot(self, day: int) -> Snapshot:
        if day != self.shown.day:
            return super().snapshot(day)
        # A model may narrow the schema to look at less.
        links = {kind: self.shown.links[kind] for kind in self.schema.links}
        relations = {kind: self.shown.relations[kind] for kind in self.schema.relations}
        return replace(self.shown, links=links, relations=relations)

    def attributes(self, rows: Rows) -> pd.DataFrame:
        return self._swapped(super().attributes(rows), rows)

    def frame(self, rows: Rows) -> pd.DataFrame:
        return self._swapped(super().frame(rows), rows)

    def _swapped(self, frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
        if self.columns is None:
            return frame
        position = self.columns.index.get_indexer(rows.enterprise)
        swap = (position >= 0) & (rows.day == self.shown.day)
        for name in frame.columns.intersection(self.columns.columns):
            frame[name] = frame[name].mask(swap, self.columns[name].array[position])
        return frame


def log_odds(fitted: Fitted, raw: np.ndarray) -> np.ndarray:
    """Of the calibrated score: the unit of every effect."""
    return logit(fitted.calibration(raw).clip(1e-12, 1 - 1e-12))


def kept(part: Part, keep: np.ndarray) -> Part:
    return type(part)(*(values[keep] for values in vars(part).values()))


def only(snapshot: Snapshot, enterprises: np.ndarray) -> Snapshot:
    """What is left when all but `enterprises`, a mask, are taken out."""
    return Snapshot(
        snapshot.day,
        snapshot.exists & enterprises,
        {kind: kept(links, enterprises[links.enterprise]) for kind, links in snapshot.links.items()},
        {kind: kept(r, enterprises[r.source] & enterprises[r.target]) for kind, r in snapshot.relations.items()},
        {kind: kept(events, enterprises[events.enterprise]) for kind, events in snapshot.events.items()},
        {kind: kept(events, enterprises[events.enterprise]) for kind, events in snapshot.labels.items()},
    )
