"""Scoring with any model on a perturbed graph, or with perturbed columns."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import DateLike, as_day
from gnn_tax.graph.snapshot import Events, Snapshot
from gnn_tax.graph.subgraph import k_hop_subgraph
from gnn_tax.models.fitted import Fitted
from gnn_tax.samples.rows import Rows

HUB = 50  # holders
TOLERANCE = 1e-4  # in log-odds
# The `num_hops` and `max_holders` of each k-hop subgraph that is tried as a receptive field.
_EXTENTS = ((3, HUB), (3, math.inf), (5, math.inf))


@dataclass(frozen=True)
class PerturbedInputs(Inputs):
    """Inputs that show a model another graph, and perhaps other columns, on one day.

    Args:
        graph: Replaces the snapshot of its day.
        columns: Values, indexed by enterprise, that replace the true ones on that day.
    """

    graph: Snapshot = field(kw_only=True)
    columns: pd.DataFrame | None = None

    @classmethod
    def of(cls, inputs: Inputs, graph: Snapshot, columns: pd.DataFrame | None = None) -> Self:
        """Perturb `inputs` with `graph` and `columns`. The cache belongs to the true graph, and F4 stays as it is."""
        return cls(inputs.timeline, inputs.features, inputs.task, inputs.schema, None, inputs.f4, columns, graph=graph)

    def snapshot(self, day: DateLike) -> Snapshot:
        if as_day(day) != self.graph.day:
            return super().snapshot(day)
        # A model may narrow the schema to look at less.
        links = {kind: self.graph.links[kind] for kind in self.schema.links}
        relations = {kind: self.graph.relations[kind] for kind in self.schema.relations}
        return replace(self.graph, links=links, relations=relations)

    def attributes(self, rows: Rows, private: bool = False) -> pd.DataFrame:
        return self._replace_columns(super().attributes(rows, private), rows)

    def frame(self, rows: Rows) -> pd.DataFrame:
        return self._replace_columns(super().frame(rows), rows)

    def log_odds(self, fitted: Fitted, enterprises: np.ndarray) -> np.ndarray:
        """The calibrated log-odds that `fitted` gives to `enterprises` on the perturbed day."""
        return to_log_odds(fitted, fitted.raw_scores(self, Rows.on(self.graph.day, enterprises)))

    def _replace_columns(self, frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
        if self.columns is None:
            return frame
        position = self.columns.index.get_indexer(rows.enterprise)
        replaced = (position >= 0) & (rows.day == self.graph.day)
        for name in frame.columns.intersection(self.columns.columns):
            frame[name] = frame[name].mask(replaced, self.columns[name].array[position])
        return frame


class ReceptiveField:
    """The part of the graph that one enterprise's score depends on, on which scoring it again is cheap.

    No model states its depth, so ever larger k-hop subgraphs are tried until one gives the whole graph's score.

    Args:
        fitted: The model and its calibration.
        inputs: The true data.
        centre: The enterprise, as its row in the timeline.
        day: The day of the score.

    Attributes:
        log_odds: The enterprise's calibrated log-odds on the whole graph.
        snapshot: The first subgraph that gives them, or else the whole graph.
    """

    def __init__(self, fitted: Fitted, inputs: Inputs, centre: int, day: int) -> None:
        self.fitted, self.inputs, self.centre = fitted, inputs, centre
        whole = inputs.snapshot(day)
        self.log_odds = self._score(whole)
        subgraphs = (k_hop_subgraph(whole, centre, *extent) for extent in _EXTENTS)
        self.snapshot = next((graph for graph in subgraphs if abs(self.effect(graph)) < TOLERANCE), whole)

    def effect(self, graph: Snapshot, columns: pd.DataFrame | None = None) -> float:
        r"""How far the enterprise's log-odds :math:`f` fall under a perturbation.

        .. math:: \Delta = f(G, x) - f(G', x')

        Args:
            graph: The perturbed graph :math:`G'`.
            columns: The values in which :math:`x'` differs from :math:`x`, indexed by enterprise.
        """
        return self.log_odds - self._score(graph, columns)

    def _score(self, graph: Snapshot, columns: pd.DataFrame | None = None) -> float:
        inputs = PerturbedInputs.of(self.inputs, graph, columns)
        return float(inputs.log_odds(self.fitted, np.array([self.centre], np.int32))[0])


def to_log_odds(fitted: Fitted, raw: np.ndarray) -> np.ndarray:
    """Calibrate the `raw` scores of `fitted` and convert them to log-odds, the unit of every effect."""
    return logit(fitted.calibration(raw).clip(1e-12, 1 - 1e-12))


def replace_events(snapshot: Snapshot, kind: str, events: Events) -> Snapshot:
    """A copy of `snapshot` in which `events` are all the events, or all the known labels, of one `kind`."""
    if kind in snapshot.labels:
        return replace(snapshot, labels=snapshot.labels | {kind: events})
    return replace(snapshot, events=snapshot.events | {kind: events})
