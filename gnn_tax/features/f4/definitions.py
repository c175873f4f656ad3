"""A graph feature by its name: a built-in one, or a researcher's function."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version

import numpy as np
import pyarrow as pa

from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.f4 import aggregates, structure
from gnn_tax.features.f4.custom import CustomFeature
from gnn_tax.features.f4.known_labels import known_labels
from gnn_tax.features.feature_set import KNOWN_LABELS
from gnn_tax.features.inputs import Inputs
from gnn_tax.hashing import digest

SPECTRAL = "spectral"


@dataclass(frozen=True)
class BuiltInFeature:
    """One of ours. It reads NumPy's arrays, so it needs no torch.

    Args:
        name: Its name in `features.extra`.
        function: Takes the inputs, a snapshot and the enterprises to describe, and then any `table` as `fitted`.
        reads_events: Whether an enterprise's columns hold others' events, even under `own_events=false`.
        imports: The heavy libraries that it needs.
        is_fitted: Whether it needs a `table`.
        table: What was fitted for it, from `F4State`.
    """

    name: str
    function: Callable[..., Iterable[ColumnBlock]]
    reads_events: bool
    imports: tuple[str, ...] = ()
    is_fitted: bool = False
    table: pa.Table | None = None

    @cached_property
    def key(self) -> str:
        """What its results are cached under, besides this package's code."""
        return digest([version(name) for name in self.imports], self.table is not None and _table_digest(self.table))

    def compute(self, inputs: Inputs, day: int, targets: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Its columns' names, and their values for `targets` in `inputs` on `day`, `[num_columns, num_targets]`."""
        function = partial(self.function, fitted=self.table) if self.is_fitted else self.function
        names, values = [], [np.empty((0, len(targets)), np.float32)]
        for block in function(inputs, inputs.snapshot(day), targets):
            names += [f"{self.name}_{name}" if name else self.name for name in block.names]
            values.append(block.by_column())
        return names, np.concatenate(values)


_NETWORKIT = ("networkit",)
_FEATURES = {
    feature.name: feature
    for feature in (
        BuiltInFeature("degrees", aggregates.degrees, reads_events=False),
        BuiltInFeature("decayed", aggregates.decayed, reads_events=True),
        BuiltInFeature("neighbours", aggregates.neighbours, reads_events=False),
        BuiltInFeature("pagerank", structure.pagerank, reads_events=False),
        BuiltInFeature("core", structure.core, reads_events=False, imports=_NETWORKIT),
        BuiltInFeature("clustering", structure.clustering, reads_events=False, imports=_NETWORKIT),
        BuiltInFeature("community", aggregates.community, reads_events=True, imports=_NETWORKIT),
        BuiltInFeature("propagation", aggregates.propagation, reads_events=True, imports=_NETWORKIT),
        BuiltInFeature(SPECTRAL, structure.spectral, reads_events=False, is_fitted=True),
        BuiltInFeature(KNOWN_LABELS, known_labels, reads_events=False, is_fitted=True),
    )
}
#: The features that have a table in `F4State`.
FITTED = [name for name, feature in _FEATURES.items() if feature.is_fitted]


def find_feature(name: str, table: pa.Table | None = None) -> BuiltInFeature | CustomFeature:
    """The feature of a `name`, with any `table` that was fitted for it. A researcher's own is imported."""
    return replace(_FEATURES[name], table=table) if name in _FEATURES else CustomFeature(name)


def _table_digest(table: pa.Table) -> str:
    ids = "\0".join(table["enterprise_id"].to_pylist()).encode()
    parts = [ids, *(column.to_numpy().tobytes() for column in table.columns[1:])]
    return digest([hashlib.sha256(part).hexdigest() for part in parts], sorted((table.schema.metadata or {}).items()))
