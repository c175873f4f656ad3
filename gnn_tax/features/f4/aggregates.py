"""The built-in features that count and average over related enterprises. No bit of an enterprise's columns depends on
its own events, unless the column is named `own`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gnn_tax.features.aggregation import aggregators
from gnn_tax.features.attributes import lag_name
from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.events import EventCounts, event_messages
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.adjacency import CLOSE_HOLDERS, TieGraph, close_ties
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.sparse import ratio, with_weights
from gnn_tax.ops.structure import louvain
from gnn_tax.ops.walks import sum_over_walks
from gnn_tax.samples.rows import Rows


def degrees(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """For each kind of tie in `snapshot`, how many each of `targets` has, and their sizes. `inputs` is not read."""
    for name, ties in aggregators(snapshot, targets):
        yield ties.degrees().add_prefix(name)


def decayed(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """Decayed counts of the events in `snapshot`: each of `targets`' own if `inputs` allows, and over each tie."""
    kinds = _event_counts(snapshot)
    if inputs.features.own_events:
        for kind in kinds:
            yield kind.gather([kind.counts], targets).add_prefix("own")
            yield kind.gather([kind.timing.select(["days_since_last"])], targets, np.nan).add_prefix("own")
    counts = _messages(kinds, len(snapshot.exists), ["decay45", "decay180", "decay720"])
    for name, ties in aggregators(snapshot, targets):
        yield counts.derive(f"{name}_sum", ties.sum(counts.values))
        yield counts.derive(f"{name}_mean", ties.mean(counts.values))


def neighbours(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """Over each kind of tie of `targets` in `snapshot`: means of the numbers in `inputs`, and shares of like text."""
    size, schema = len(snapshot.exists), inputs.schema
    frame = inputs.attributes(Rows.on(snapshot.day, np.arange(size))).filter(regex="^f2_")
    older = [lag_name(name, lag) for name in schema.history for lag in range(2, inputs.features.steps + 1)]
    frame = frame.drop(columns=older)
    ends = [links.enterprise for links in snapshot.links.values()]
    ends += [end for edges in snapshot.relations.values() for end in (edges.once().source, edges.once().target)]
    degree = pd.Series(np.bincount(np.concatenate([targets[:0], *ends]), minlength=size), name="degree")
    numbers = pd.concat([degree, frame.select_dtypes(exclude="category")], axis=1)
    known = np.isfinite(values := np.ascontiguousarray(numbers.to_numpy(float)))
    block = ColumnBlock(list(numbers), np.where(known, values, 0))
    for name, ties in aggregators(snapshot, targets):
        yield block.derive(f"{name}_mean", ratio(ties.mean(block.values), _nonzero(ties.mean(known.astype(float)))))
        for attribute, column in frame.select_dtypes("category").items():
            yield ColumnBlock([f"{name}_same_{attribute}"], ties.share_alike(column.array.codes)[:, None])


def community(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """For each of `targets`, its community's size in `snapshot`, and the others' events. `inputs` is not read."""
    graph = TieGraph.of(snapshot)
    counts = _messages(_event_counts(snapshot), graph.size, ["ever", "decay180", "decay720"])
    found = louvain(graph.adjacency, graph.is_enterprise)[: len(graph.enterprise)]

    def totals(values: np.ndarray) -> np.ndarray:
        """Over the other members."""
        own = values[graph.enterprise]
        return graph.by_enterprise(np.bincount(found, own)[found] - own)[targets]

    others = totals(np.ones(graph.size))
    yield ColumnBlock.of(size=1 + others)
    for name, values in zip(counts.names, counts.values.T, strict=True):
        yield ColumnBlock([f"mean_{name}"], ratio(totals(values), others)[:, None])


def propagation(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray) -> Iterator[ColumnBlock]:
    """The events at the ends of walks from `targets` over close ties in `snapshot`. `inputs` is not read."""
    counts = _messages(_event_counts(snapshot), len(snapshot.exists), ["decay360"])
    if counts.names:
        adjacency = with_weights(close_ties(snapshot, CLOSE_HOLDERS))
        values = np.column_stack([np.ones(len(counts.values)), counts.values])
        for hop, sums in enumerate(sum_over_walks(adjacency, values, targets, 3), 1):
            yield counts.derive(f"hop{hop}_sum", sums[:, 1:])
            yield counts.derive(f"hop{hop}_mean", ratio(sums[:, 1:], sums[:, :1]))


def _event_counts(snapshot: Snapshot) -> list[EventCounts]:
    return [EventCounts(kind, events, len(snapshot.exists)) for kind, events in snapshot.events_and_labels.items()]


def _messages(kinds: list[EventCounts], size: int, names: list[str]) -> ColumnBlock:
    chosen = [ColumnBlock.concat([kind.counts, kind.ever], len(kind.enterprise)).select(names) for kind in kinds]
    return event_messages([(kind, [block]) for kind, block in zip(kinds, chosen, strict=True)], size)


def _nonzero(values: np.ndarray) -> np.ndarray:
    """So that a mean over nobody is empty, whatever rounding has left of the sum."""
    return np.where(values > 0, values, np.nan)
