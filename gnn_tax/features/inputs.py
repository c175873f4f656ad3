"""A model's only window on the data."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.cache import cached_array
from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.features.attributes import Column, attribute_features, read_columns
from gnn_tax.features.f3 import f3_names, f3_values
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.schema import Schema
from gnn_tax.graph.brands import with_brand_links
from gnn_tax.graph.days import UNDATED, DateLike, as_day
from gnn_tax.graph.shuffle import permute_ties
from gnn_tax.graph.snapshot import LABEL_KINDS, Snapshot, visible_events, visible_links, visible_relations
from gnn_tax.graph.timeline import Timeline
from gnn_tax.hashing import digest
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.tables.limits import require_memory

if TYPE_CHECKING:
    from gnn_tax.features.f4.store import F4Store

_MIN_ROWS_TO_CACHE = 20_000  # rows
_MIN_CELLS_TO_CHECK = 10_000_000  # cells
_BYTES_PER_CELL = 8


@dataclass(frozen=True)
class Inputs:
    """The data as a model may see it: only what the feature set allows, and what was known before each date.

    A model gets this in `fit` and `score`, and a user as `Task.inputs`. A tabular model calls `frame`. A graph model
    calls `snapshot` for the structure and `attributes` for the node features.

    One rule is left to the model. A snapshot holds everybody's events, so without `features.own_events` a model
    must keep an enterprise's events and labels from reaching that same enterprise. `frame` does so already.

    Args:
        timeline: All the data. It holds the future, so a model must not read it.
        features: What the model may know.
        task: The task's settings, which say when labels and indicators become known.
        schema: The kinds and columns that are shown.
        cache: The folder that keeps prepared arrays, and the fingerprint of the data. None keeps nothing.
        f4: Gives the columns of `features.extra` and `features.known_labels`, or is None if there are none.
    """

    timeline: Timeline
    features: FeatureSet
    task: TaskSettings
    schema: Schema
    cache: tuple[Path, str] | None = None
    f4: "F4Store | None" = None

    def without_f4(self) -> Self:
        """The same inputs with no F4 column."""
        return self if self.f4 is None else replace(self, f4=None)

    @property
    def f3_names(self) -> list[str]:
        """The names of the F3 columns of `frame`, in order."""
        return f3_names(self.schema.links + self.schema.relations, list(self.schema.events), self.features.own_events)

    @property
    def event_tables(self) -> dict[str, pa.Table | None]:
        """Each kind of event or known label, with `date` and `enterprise_id`. Like `timeline`, they hold the future."""
        return {kind: self.timeline.events.get(kind) for kind in self.schema.events} | self._labels

    def snapshot(self, day: DateLike) -> Snapshot:
        """Return the links, relations, events and known labels as they were strictly before a date.

        Args:
            day: A date such as `"2020-01-01"`, or a whole number of days since 1970, as `Rows.by_day` yields it.
        """
        timeline, schema, day = self.timeline, self.schema, as_day(day)
        exists, today = timeline.founded < day, timeline.today(day)
        since = self.features.window_start(today)
        events = {kind: visible_events(timeline.events.get(kind), today, exists, since) for kind in schema.events}
        snapshot = Snapshot(
            day,
            exists,
            links={kind: visible_links(timeline.links.get(kind), day, exists) for kind in schema.links},
            relations={kind: visible_relations(timeline.relations.get(kind), day, exists) for kind in schema.relations},
            events={kind: replace(some, row=self.order_events(kind, some.row)) for kind, some in events.items()},
            labels={kind: visible_events(table, today, exists, since) for kind, table in self._labels.items()},
        )
        return permute_ties(snapshot, self.features.shuffle_seed) if self.features.shuffle_links else snapshot

    def attributes(self, rows: Rows, private: bool = False) -> pd.DataFrame:
        """Return the F1, F2 and F4 columns, unscaled, `[num_rows, num_columns]`.

        `f1_NAME` is an indicator of the region, `f2_NAME` an attribute, `f2_enterprise_age` the years since `founded`,
        and `f2_NAME_lag1`, `f2_NAME_lag2` and so on a column of `history`, newest first. `f4_NAME` is a graph feature.
        Numbers are floats with NaN for empty. Text is categorical, with the categories in no fixed order.

        Args:
            rows: The enterprises and their dates.
            private: Whether to add the F4 columns that an enterprise may read but must not send, since they hold its
                neighbours' known labels, or their events under `own_events=false`.
        """
        self._require_memory(rows)
        return _frame([*self._attributes(rows), *(self.f4.columns(rows, private) if self.f4 else ())], len(rows))

    def frame(self, rows: Rows) -> pd.DataFrame:
        """Return the columns of F1, F2, F3 and F4, `[num_rows, num_columns]`.

        For each kind K of tie and E of event, `f3_K_related` counts the distinct related enterprises, `f3_K_E_total`
        their events, and `f3_K_E_mean` is that total over their number. `f3_own_E_total` counts the enterprise's own.
        `gnn_tax.features.f3.f3_values` has the equations.

        Args:
            rows: The enterprises and their dates.
        """
        names = self.f3_names
        self._require_memory(rows, len(names))
        alike = replace(self, features=replace(self.features, extra=(), known_labels=False), f4=None)
        values = alike.cached("f3", rows, lambda: self._f3(rows, len(names))) if names else np.empty(0)
        f4 = self.f4.columns(rows, private=True) if self.f4 else ()
        return _frame([*self._attributes(rows), *zip(names, values, strict=True), *f4], len(rows))

    def order_events(self, kind: str, rows: np.ndarray) -> np.ndarray:
        """The events that stand at the positions `rows` of one `kind`, in an order that no hidden column decides.

        The timeline sorts an enterprise's events of one day by all their attributes, the day of payment included.
        """
        return self._event_orders[kind][rows] if kind in self._event_orders else rows

    def event_attributes(self, kind: str, rows: np.ndarray) -> pd.DataFrame:
        """Return the attributes of some events of a snapshot, `[num_events, num_columns]`.

        Args:
            kind: Their kind. Known labels have no columns.
            rows: Their `Events.row`, `[num_events]`.
        """
        columns = self.schema.events.get(kind, {})
        return _frame(read_columns(self.timeline.events.get(kind), columns, rows), len(rows))

    def event_dates(self, day: DateLike) -> dict[str, np.ndarray]:
        """Return, for each kind of event or known label, its day numbers before a date, oldest first.

        This serves to check that the records are complete, so `features.window` does not apply.

        Args:
            day: A date such as `"2020-01-01"`, or a whole number of days since 1970, as `Rows.by_day` yields it.
        """
        day = as_day(day)
        exists = self.timeline.founded < day
        return {kind: day - visible_events(table, day, exists).age for kind, table in self.event_tables.items()}

    def cached(self, name: str, rows: Rows, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Compute an array, or read it from disk if any job has computed it for these inputs and rows.

        Args:
            name: What the array is. The key covers this package's preparing code, so other code must put a digest
                of itself here.
            rows: The rows that the array describes. Nothing is kept for fewer than 20,000.
            compute: The function that makes the array, which must hold nothing fitted.
        """
        if self.cache is None or len(rows) < _MIN_ROWS_TO_CACHE or (f4 := self.f4.key if self.f4 else "") is None:
            return compute()
        root, fingerprint = self.cache
        rows_digest = hashlib.sha256(np.stack([rows.enterprise, rows.day]).astype(np.int32).data).hexdigest()
        return cached_array(
            root, digest(name, fingerprint, self.features, self.task, self.schema, f4, rows_digest), compute
        )

    def _require_memory(self, rows: Rows, f3_columns: int = 0) -> None:
        columns = self.schema.width(self.features.steps) + f3_columns
        if (cells := len(rows) * columns) > _MIN_CELLS_TO_CHECK:
            remedy = "Use fewer samples, columns or kinds, a lower features.steps, or a larger machine"
            require_memory(_BYTES_PER_CELL * cells, f"A table of {len(rows):,} samples by {columns:,} features", remedy)

    def _attributes(self, rows: Rows) -> list[tuple[str, Column]]:
        return attribute_features(self.timeline, self.schema, rows, self.features.steps, self.task.lag())

    def _f3(self, rows: Rows, columns: int) -> np.ndarray:
        values = np.empty((columns, len(rows)))
        # The latest graph comes first, as the likeliest to be refused.
        for day, positions in track(list(rows.by_day())[::-1], "Graph features"):
            snapshot, enterprise = self.snapshot(day), rows.enterprise[positions]
            values[:, positions] = f3_values(snapshot, enterprise, self.features.own_events, self.timeline.contacts)
        return values

    @cached_property
    def _event_orders(self) -> dict[str, np.ndarray]:
        if not self.schema.orders_events:
            return {}
        orders = {}
        for kind in self.schema.events.keys() & self.timeline.events.keys():
            table = self.timeline.events[kind]
            shown = [
                name for name in table.column_names if name in ("date", "enterprise_id", *self.schema.events[kind])
            ]
            if len(shown) < table.num_columns:
                orders[kind] = table.select(shown).to_pandas().sort_values(shown, kind="stable").index.to_numpy()
        return orders

    @cached_property
    def _labels(self) -> dict[str, pa.Table | None]:
        """Each label as an event on the last day of its window, so that it is known from the day after."""
        labels = self.timeline.labels
        if not self.schema.labels or labels is None or not self.timeline.has_dated_labels:
            return dict.fromkeys(LABEL_KINDS if self.schema.labels else ())
        last_day = self.task.label_window.after(labels["as_of"].to_numpy()) - 1
        events = pa.table({"date": last_day, "enterprise_id": labels["enterprise_id"]})
        return {kind: events.filter(labels["label"].to_numpy() == label) for label, kind in enumerate(LABEL_KINDS)}


def make_inputs(
    timeline: Timeline,
    features: FeatureSet | str = "f1_f2_f3",
    task: TaskSettings | None = None,
    protocol: Protocol = "temporal",
    cache: tuple[Path, str] | None = None,
    day: int = UNDATED,
) -> Inputs:
    """Make the inputs that show a timeline under a feature set, without F4, which needs the training samples.

    Args:
        timeline: The data.
        features: A feature set, or its name.
        task: The task's settings. None takes the defaults.
        protocol: It decides when indicators count as known.
        cache: The second result of `load_timeline`.
        day: The last training date. Kinds that first appear on or after it are hidden.
    """
    features, task = FeatureSet.named(features), (task or TaskSettings()).for_protocol(protocol)
    timeline = with_brand_links(timeline) if features.brand_links else timeline
    return Inputs(timeline, features, task, Schema.of(timeline, features, task, day, protocol), cache)


def _frame(columns: list[tuple[str, Column]], size: int) -> pd.DataFrame:
    if repeated := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise UserError(f"Two features would both be called {repeated[0]}. Rename one of the columns or kinds in it.")
    return pd.DataFrame(dict(columns), index=pd.RangeIndex(size), copy=False)
