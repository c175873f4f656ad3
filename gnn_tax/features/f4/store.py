"""The F4 columns of one data set, each computed once per date."""

import hashlib
import json
import mmap
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np

from gnn_tax.cache import cached
from gnn_tax.console import echo, track
from gnn_tax.errors import UserError
from gnn_tax.features.f4.custom import CustomFeature
from gnn_tax.features.f4.definitions import BuiltInFeature, find_feature
from gnn_tax.features.f4.state import F4State
from gnn_tax.features.feature_set import KNOWN_LABELS, FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import format_day
from gnn_tax.hashing import digest
from gnn_tax.output.files import write_json
from gnn_tax.own_code import UNFILED
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.limits import require_memory

# A GNN reads the columns of every enterprise. Those are kept too, unless they are many, and many times the samples.
_ROWS_KEPT, _ROWS_PER_SAMPLE = 2_000_000, 3


@dataclass(frozen=True)
class _Computed:
    names: list[str]
    values: np.ndarray  # [num_columns, num_rows]
    seconds: float

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A copy of some `rows`. The pages of a mapped file are let go, or they would count as this process's."""
        values = np.asarray(self.values.take(rows, 1))
        if isinstance(self.values.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.values.base.madvise(mmap.MADV_DONTNEED)
        return values


class F4Store:
    """Computes and keeps the columns of `features.extra` and `features.known_labels`. Models read them by `Inputs`.

    Args:
        inputs: The data, with the feature set that names them.
        state: What was fitted. The columns of a feature that it does not list yet are added to it.

    Attributes:
        graph: The inputs that features read, with the ties and events that F3 would have.
        fit_seconds: By feature, the time that fitting it took.
    """

    def __init__(self, inputs: Inputs, state: F4State) -> None:
        self.graph = replace(inputs, features=graph_view(inputs.features), schema=state.description.schema, f4=None)
        self.state, self._names = state, inputs.features.f4
        self.fit_seconds: dict[str, float] = {}
        # The keys of some rows and each feature's values for them: first any from `keep`, then those last asked for.
        self._tables: list[tuple[np.ndarray, dict[str, _Computed]]] = []
        self._kept = 0

    @cached_property
    def features(self) -> list[BuiltInFeature | CustomFeature]:
        """The features, in the order of their names."""
        features = [find_feature(name, self.state.tables.get(name)) for name in self._names]
        for feature in features:
            if isinstance(feature, CustomFeature):
                fitted = self.state.description.code.setdefault(feature.name, feature.code)
                if fitted != feature.code and not feature.code.startswith(UNFILED):
                    echo(f"Note: the code around {feature.name} has changed since the fit, and so may the scores.")
        return features

    @property
    def private(self) -> list[str]:
        """The features in which an enterprise's hidden events or label stand among its neighbours' columns."""
        hides_events = not self.graph.features.own_events and (self.graph.schema.events or self.graph.schema.labels)
        return [one.name for one in self.features if one.name == KNOWN_LABELS or (hides_events and one.reads_events)]

    @property
    def may_read_events(self) -> bool:
        """Whether any feature is shown events, and may read them."""
        own_events = self.graph.features.own_events
        return any(one.reads_events or (own_events and isinstance(one, CustomFeature)) for one in self.features)

    @property
    def key(self) -> str | None:
        """What tells these columns from any others of the same data, or None if some code has no file."""
        keys = [feature.key for feature in self.features]
        return None if None in keys else digest(keys)

    def column_names(self, features: Iterable[str] | None = None) -> list[str]:
        """The columns of some `features`, or of all, as far as they have been computed."""
        columns = self.state.description.columns
        return [
            f"f4_{name}" for one in (self._names if features is None else features) for name in columns.get(one, [])
        ]

    def keep(self, rows: Rows) -> None:
        """Compute the columns of `rows` now, and keep them, whatever else is asked for."""
        self._tables, self._kept = [self._compute_table(self._keys(rows)[0])], 1

    def costs(self) -> dict[str, dict[str, float]]:
        """For each feature of the rows that are kept: its `columns`, and the `seconds` that they first took."""
        return {
            name: {"columns": len(one.names), "seconds": one.seconds + self.fit_seconds.get(name, 0)}
            for _, table in self._tables[: self._kept]
            for name, one in table.items()
        }

    def columns(self, rows: Rows, private: bool) -> list[tuple[str, np.ndarray]]:
        """Each column's name and its values for `rows`, with or without those of the `private` features."""
        keys, present = self._keys(rows)
        chosen = [name for name in self._names if private or name not in self.private]
        if not len(keys) or not chosen:
            return [(name, np.full(len(rows), np.nan)) for name in self.column_names(chosen)]
        position, table = self._find(keys)
        columns = []
        for computed in (table[name] for name in chosen):
            values = computed.take(position)
            if len(keys) < len(rows):  # an enterprise that is not founded yet has none
                values, found = np.full((len(values), len(rows)), np.nan, values.dtype), values
                values[:, present] = found
            columns += [(f"f4_{name}", column) for name, column in zip(computed.names, values, strict=True)]
        return columns

    def _keys(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """A number for each row whose enterprise exists, and the mask of those rows."""
        present = self.graph.timeline.founded[rows.enterprise] < rows.day
        return rows.day[present].astype(np.int64) << 32 | rows.enterprise[present], present

    def _find(self, keys: np.ndarray) -> tuple[np.ndarray, dict[str, _Computed]]:
        for known, table in self._tables:
            position = np.searchsorted(known, keys)
            if position.max() < len(known) and (known[position] == keys).all():
                return position, table
        del self._tables[self._kept :]
        self._tables.append(self._compute_table(keys))
        return np.searchsorted(self._tables[-1][0], keys), self._tables[-1][1]

    def _compute_table(self, keys: np.ndarray) -> tuple[np.ndarray, dict[str, _Computed]]:
        days, founded = np.unique(keys >> 32), self.graph.timeline.founded
        everybody = np.searchsorted(np.sort(founded), days).sum()
        if len(days) == 1 or 0 < everybody <= max(_ROWS_KEPT, _ROWS_PER_SAMPLE * len(keys)):
            keys = np.concatenate([day << 32 | np.flatnonzero(founded < day) for day in days])
        else:
            keys = np.unique(keys)
        rows, rows_digest = (
            Rows((keys & 0xFFFFFFFF).astype(np.int32), keys >> 32),
            hashlib.sha256(keys.data).hexdigest(),
        )
        table, owners = {}, dict[str, str]()
        for feature in self.features:
            table[feature.name] = computed = self._cached(feature, rows, rows_digest)
            self._require_columns(feature.name, computed.names, "than it had when the model was fitted")
            for column in computed.names:
                if column in owners:
                    both = " and ".join(dict.fromkeys([owners[column], feature.name]))
                    raise UserError(f"Two columns of {both} would be called f4_{column}. Rename a key or a kind.")
                owners[column] = feature.name
        return keys, table

    def _cached(self, feature: BuiltInFeature | CustomFeature, rows: Rows, rows_digest: str) -> _Computed:
        graph, computed_here = self.graph, False
        if graph.cache is None or feature.key is None:
            return self._compute(feature, rows)

        def write(folder: Path) -> None:
            nonlocal computed_here
            computed, computed_here = self._compute(feature, rows), True
            np.save(folder / "values.npy", computed.values)
            write_json(folder / "columns.json", {"names": computed.names, "seconds": computed.seconds})

        root, fingerprint = graph.cache
        key = digest(
            "f4", feature.name, feature.key, fingerprint, graph.features, graph.task, graph.schema, rows_digest
        )
        computed = cached(root, key, write, _read)
        if isinstance(feature, CustomFeature) and not computed_here:
            echo(f"{feature.name} is read from the cache. If a file that it reads has changed, edit its module.")
        return computed

    def _compute(self, feature: BuiltInFeature | CustomFeature, rows: Rows) -> _Computed:
        for module in feature.imports:  # they are no cost of the feature
            import_module(module)
        started, values = time.perf_counter(), np.empty((0, len(rows)))
        for number, (day, positions) in enumerate(track(list(rows.by_day()), f"Computing {feature.name}")):
            names, found = feature.compute(self.graph, day, rows.enterprise[positions])
            when = "when the model was fitted" if number == 0 else f"before {format_day(day)}"
            self._require_columns(feature.name, names, f"than it had {when}")
            if number == 0:
                work = f"The graph feature {feature.name}, with {len(names):,} columns for {len(rows):,} rows,"
                require_memory(len(names) * len(rows) * found.itemsize, work, "Use fewer dates, kinds or features")
                values = np.empty((len(names), len(rows)), found.dtype)
            order = self.state.description.columns[feature.name]
            values[:, positions[0] : positions[-1] + 1] = found if names == order else found[_places(order, names)]
        return _Computed(self.state.description.columns.get(feature.name, []), values, time.perf_counter() - started)

    def _require_columns(self, feature: str, names: list[str], than: str) -> None:
        expected = self.state.description.columns.setdefault(feature, names)
        if different := sorted(set(names) ^ set(expected)):
            raise UserError(
                f"The graph feature {feature} has other columns {than}: see {different[0]}. It must return the same "
                "keys for every graph."
            )


def graph_view(features: FeatureSet) -> FeatureSet:
    """What F4 is shown under the feature set `features`, which is as much with F3 as without."""
    return replace(features, f3=True, f3_ties=True, extra=(), known_labels=False)


def _places(wanted: list[str], names: list[str]) -> list[int]:
    place = {name: number for number, name in enumerate(names)}
    return [place[name] for name in wanted]


def _read(folder: Path) -> _Computed:
    values = np.load(folder / "values.npy", mmap_mode="r")
    return _Computed(values=values, **json.loads((folder / "columns.json").read_bytes()))
