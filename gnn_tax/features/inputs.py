"""A model's only window on the data."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.cache import cached_array
from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.features.attributes import Column, attribute_features, take
from gnn_tax.features.f3 import f3_names, f3_values
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.schema import Schema
from gnn_tax.graph.days import UNDATED
from gnn_tax.graph.shuffle import shuffled
from gnn_tax.graph.snapshot import LABEL_KINDS, Snapshot, visible_events, visible_links, visible_relations
from gnn_tax.graph.timeline import Timeline
from gnn_tax.hashing import digest
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.tables.limits import require_memory

_WORTH_CACHING = 20_000  # rows
_WORTH_CHECKING = 10_000_000  # cells
_BYTES_PER_CELL = 8


@dataclass(frozen=True)
class Inputs:
    """Each method shows only what `features` allows and what was known before the date asked for.

    One rule is left to the model: a snapshot holds everybody's events, so without `features.own_events` a model
    must keep an enterprise's events and labels from reaching that same enterprise. `frame` does so already.
    """

    timeline: Timeline
    features: FeatureSet
    task: TaskSettings
    schema: Schema
    # Where prepared arrays are kept, and the fingerprint of the data.
    cache: tuple[Path, str] | None = None

    @property
    def f3_names(self) -> list[str]:
        """The names of the F3 columns of `frame`, in order."""
        return f3_names(self.schema.links + self.schema.relations, list(self.schema.events), self.features.own_events)

    def snapshot(self, day: int) -> Snapshot:
        timeline, schema = self.timeline, self.schema
        exists, today = timeline.founded < day, timeline.today(day)
        since = self.features.window_start(today)
        snapshot = Snapshot(
            day,
            exists,
            links={kind: visible_links(timeline.links.get(kind), day, exists) for kind in schema.links},
            relations={kind: visible_relations(timeline.relations.get(kind), day, exists) for kind in schema.relations},
            events={kind: visible_events(timeline.events.get(kind), today, exists, since) for kind in schema.events},
            labels={kind: visible_events(table, today, exists, since) for kind, table in self._labels.items()},
        )
        return shuffled(snapshot, self.features.shuffle_seed) if self.features.shuffle_links else snapshot

    def attributes(self, rows: Rows) -> pd.DataFrame:
        """The F1 and F2 columns: float64 with NaN for empty, or categorical with categories in no fixed order."""
        self._require_room(rows)
        return _frame(self._attributes(rows), len(rows))

    def frame(self, rows: Rows) -> pd.DataFrame:
        """The F1, F2 and F3 columns."""
        names = self.f3_names
        self._require_room(rows, len(names))
        values = self.cached("f3", rows, lambda: self._f3(rows, len(names))) if names else np.empty(0)
        return _frame([*self._attributes(rows), *zip(names, values, strict=True)], len(rows))

    def event_attributes(self, kind: str, rows: np.ndarray) -> pd.DataFrame:
        """The attributes of a snapshot's events, given their `row`. Known labels have none."""
        columns = self.schema.events.get(kind, {})
        return _frame(list(take(self.timeline.events.get(kind), columns, rows).items()), len(rows))

    def event_dates(self, day: int) -> dict[str, np.ndarray]:
        """For each kind of event or known label, its dates before `day`, oldest first."""
        tables = {kind: self.timeline.events.get(kind) for kind in self.schema.events} | self._labels
        exists = self.timeline.founded < day
        return {kind: day - visible_events(table, day, exists).age for kind, table in tables.items()}

    def cached(self, name: str, rows: Rows, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """`compute()`, from disk if any job has run it on these inputs and rows. It must hold nothing fitted.

        The key covers this package's preparing code; other code must put a digest of itself in `name`.
        """
        if self.cache is None or len(rows) < _WORTH_CACHING:
            return compute()
        root, fingerprint = self.cache
        which = hashlib.sha256(np.stack([rows.enterprise, rows.day]).astype(np.int32).data).hexdigest()
        return cached_array(root, digest(name, fingerprint, self.features, self.task, self.schema, which), compute)

    def _require_room(self, rows: Rows, f3_columns: int = 0) -> None:
        columns = self.schema.width(self.features.steps) + f3_columns
        if (cells := len(rows) * columns) > _WORTH_CHECKING:
            remedy = "Use fewer samples, columns or kinds, a lower features.steps, or a larger machine"
            require_memory(_BYTES_PER_CELL * cells, f"A table of {len(rows):,} samples by {columns:,} features", remedy)

    def _attributes(self, rows: Rows) -> list[tuple[str, Column]]:
        return attribute_features(self.timeline, self.schema, rows, self.features.steps, self.task.lag())

    def _f3(self, rows: Rows, columns: int) -> np.ndarray:
        values = np.empty((columns, len(rows)))
        for day, positions in track(list(rows.by_day()), "Graph features"):
            values[:, positions] = f3_values(self.snapshot(day), rows.enterprise[positions], self.features.own_events)
        return values

    @cached_property
    def _labels(self) -> dict[str, pa.Table | None]:
        """Each label as an event on the last day of its window, so that it is known from the day after."""
        labels = self.timeline.labels
        if not self.schema.labels or labels is None or labels["as_of"][0].as_py() == UNDATED:
            return dict.fromkeys(LABEL_KINDS if self.schema.labels else ())
        last_day = self.task.window.after(labels["as_of"].to_numpy()) - 1
        events = pa.table({"date": last_day, "enterprise_id": labels["enterprise_id"]})
        return {kind: events.filter(labels["label"].to_numpy() == label) for label, kind in enumerate(LABEL_KINDS)}


def _frame(columns: list[tuple[str, Column]], size: int) -> pd.DataFrame:
    if twice := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise UserError(f"Two features would both be called {twice[0]}. Rename one of the columns or kinds in it.")
    return pd.DataFrame(dict(columns), index=pd.RangeIndex(size), copy=False)
