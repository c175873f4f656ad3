"""The size of the graph on a date."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.features.f3 import f3_names, f3_values
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.settings import TaskSettings


def snapshot_on(timeline: Timeline, day: int, features: FeatureSet | None = None) -> Snapshot:
    """Links, relations and events as known before `day`. It needs no samples, and holds no labels."""
    features, task = features or FeatureSet(), TaskSettings()
    return Inputs(timeline, features, task, replace(Schema.of(timeline, features, task), labels=False)).snapshot(day)


def sizes(snapshot: Snapshot) -> pd.DataFrame:
    """Nodes and edges of each kind. An edge is counted once, not once for each direction."""
    rows = [("enterprise", "", int(snapshot.exists.sum()), 0)]
    for kind, links in snapshot.links.items():
        rows.append((kind, "link", int(np.count_nonzero(np.bincount(links.contact))), len(links.contact)))
    rows += [(kind, "relation", 0, len(relations.source)) for kind, relations in snapshot.relations.items()]
    rows += [(kind, "event", len(events.row), len(events.row)) for kind, events in snapshot.events.items()]
    return pd.DataFrame(rows, columns=["kind", "is", "nodes", "edges"])


def derived_relations(snapshot: Snapshot) -> pd.DataFrame:
    """For each kind of tie, the ordered pairs of an enterprise and a related enterprise, or one of its events."""
    ties, events = [*snapshot.links, *snapshot.relations], list(snapshot.events)
    # The pairs are F3's counts, summed over the enterprises.
    totals = f3_values(snapshot, np.flatnonzero(snapshot.exists), own_events=False).sum(axis=1)
    counted = [not name.endswith("_mean") for name in f3_names(ties, events, own_events=False)]
    counts = totals[counted].astype(np.int64).reshape(len(ties), 1 + len(events))
    return pd.DataFrame(counts, pd.Index(ties, name="through"), ["to enterprises", *(f"to {kind}" for kind in events)])


def hubs(timeline: Timeline, snapshot: Snapshot, top: int) -> pd.DataFrame:
    """The contacts of each kind that the most enterprises share, and the enterprises with the most relations."""
    degrees = [
        (kind, timeline.contacts[kind]["value"], np.bincount(some.contact)) for kind, some in snapshot.links.items()
    ]
    for kind, some in snapshot.relations.items():
        pairs = np.unique(
            np.minimum(some.source, some.target).astype(np.int64) << 32 | np.maximum(some.source, some.target)
        )
        degrees.append((kind, timeline.ids, np.bincount(np.r_[pairs >> 32, pairs & 0xFFFFFFFF])))
    rows = [row for kind, values, degree in degrees for row in _largest(kind, values, degree, top)]
    return pd.DataFrame(rows, columns=["kind", "value", "enterprises"])


def _largest(kind: str, values: pa.ChunkedArray, degree: np.ndarray, top: int) -> list[tuple[str, str, int]]:
    shared = np.flatnonzero(degree > 1)
    largest = shared[np.argsort(-degree[shared], kind="stable")[:top]]
    return [(kind, values[hub].as_py(), int(degree[hub])) for hub in largest]
