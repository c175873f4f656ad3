"""A graph feature by its name: a built-in one, or a researcher's function."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.f4 import aggregates, structure
from gnn_tax.features.f4.custom import CustomFeature
from gnn_tax.features.f4.known_labels import known_labels
from gnn_tax.features.feature_set import KNOWN_LABELS
from gnn_tax.features.inputs import Inputs

# Each takes the inputs, a snapshot, the enterprises to describe, and its table from `F4State` if it has one.
_FUNCTIONS: dict[str, Callable[..., Iterable[ColumnBlock]]] = {
    "degrees": aggregates.degrees,
    "decayed": aggregates.decayed,
    "neighbours": aggregates.neighbours,
    "pagerank": structure.pagerank,
    "core": structure.core,
    "clustering": structure.clustering,
    "community": aggregates.community,
    "propagation": aggregates.propagation,
    "spectral": structure.spectral,
    KNOWN_LABELS: known_labels,
}
_READ_OUTCOMES = ("decayed", "community", "propagation")


@dataclass(frozen=True)
class BuiltInFeature:
    """One of ours. It reads NumPy's arrays, so it needs no torch.

    Args:
        name: Its name in `features.extra`.
        table: What was fitted for it, if anything.
    """

    name: str
    table: pa.Table | None = None

    @property
    def reads_events(self) -> bool:
        """Whether an enterprise's columns hold the events of others even under `own_events=false`."""
        return self.name in _READ_OUTCOMES

    @property
    def imports(self) -> tuple[str, ...]:
        """The heavy modules that it needs."""
        return ("networkit",) if self.name in ("core", "clustering", "community", "propagation") else ()

    def compute(self, inputs: Inputs, day: int, targets: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Its columns' names, and their values for `targets` in `inputs` on `day`, `[num_columns, num_targets]`."""
        function = _FUNCTIONS[self.name] if self.table is None else partial(_FUNCTIONS[self.name], fitted=self.table)
        names, values = [], [np.empty((0, len(targets)), np.float32)]
        for block in function(inputs, inputs.snapshot(day), targets):
            names += [f"{self.name}_{name}" if name else self.name for name in block.names]
            values.append(block.by_column())
        return names, np.concatenate(values)


def find_feature(name: str, table: pa.Table | None = None) -> BuiltInFeature | CustomFeature:
    """The feature of a `name`, with any `table` that was fitted for it. A researcher's own is imported."""
    return BuiltInFeature(name, table) if name in _FUNCTIONS else CustomFeature(name)
