"""The size of the graph on a date."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gnn_tax.features.f3 import f3_names, f3_values
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import make_inputs
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.graph.timeline import Timeline


def snapshot_on(timeline: Timeline, day: int, features: FeatureSet | None = None) -> Snapshot:
    """The links, relations and events known before a day. It needs no samples, and holds no labels.

    Args:
        timeline: The time-stamped graph.
        day: In days since 1970, or `UNDATED` for all time.
        features: Chooses the kinds and the window of events. None is everything.
    """
    return replace(make_inputs(timeline, features or FeatureSet()).snapshot(day), labels={})


def sizes(snapshot: Snapshot) -> pd.DataFrame:
    """The nodes and edges of each kind in `snapshot`. An edge is counted once, not once for each direction."""
    rows = [("enterprise", "", int(snapshot.exists.sum()), 0)]
    for kind, links in snapshot.links.items():
        rows.append((kind, "link", int(np.count_nonzero(np.bincount(links.contact))), len(links.contact)))
    rows += [(kind, "relation", 0, len(relations.once().source)) for kind, relations in snapshot.relations.items()]
    rows += [(kind, "event", len(events.row), len(events.row)) for kind, events in snapshot.events.items()]
    return pd.DataFrame(rows, columns=["kind", "is", "nodes", "edges"])


def derived_relations(timeline: Timeline, snapshot: Snapshot) -> pd.DataFrame:
    """Count by kind of tie the ordered pairs of an enterprise and a related one, or one of its events.

    Args:
        timeline: Holds the contacts' values, by which F3 names those that it refuses.
        snapshot: The graph on one date.
    """
    ties, events = [*snapshot.links, *snapshot.relations], list(snapshot.events)
    # The pairs are F3's counts, summed over the enterprises.
    totals = f3_values(snapshot, np.flatnonzero(snapshot.exists), False, timeline.contacts).sum(axis=1)
    counted = [not name.endswith("_mean") for name in f3_names(ties, events, own_events=False)]
    counts = totals[counted].astype(np.int64).reshape(len(ties), 1 + len(events))
    return pd.DataFrame(counts, pd.Index(ties, name="through"), ["to enterprises", *(f"to {kind}" for kind in events)])


def hubs(timeline: Timeline, snapshot: Snapshot, top: int) -> pd.DataFrame:
    """The contacts that have the most holders, and the enterprises that have the most relations.

    Args:
        timeline: Holds the contacts' values and the enterprises' ids.
        snapshot: The graph on one date.
        top: The most hubs of each kind.
    """
    degrees, rows = [], []
    for kind, links in snapshot.links.items():
        degrees.append((kind, timeline.contacts[kind]["value"], np.bincount(links.contact)))
    for kind, edges in snapshot.relations.items():
        low, high = np.minimum(edges.source, edges.target), np.maximum(edges.source, edges.target)
        pairs = np.unique(low.astype(np.int64) << 32 | high)
        degrees.append((kind, timeline.ids, np.bincount(np.r_[pairs >> 32, pairs & 0xFFFFFFFF])))
    for kind, values, degree in degrees:
        shared = np.flatnonzero(degree > 1)
        largest = shared[np.argsort(-degree[shared], kind="stable")[:top]]
        rows += [(kind, values[hub].as_py(), int(degree[hub])) for hub in largest]
    return pd.DataFrame(rows, columns=["kind", "value", "enterprises"])
