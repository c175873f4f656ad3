"""F3: Zheng and Li's counts of related enterprises and their events."""

import numpy as np

from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.related import sum_over_links, sum_over_relations


def f3_names(ties: list[str], events: list[str], own_events: bool) -> list[str]:
    names = [f"f3_own_{event}_total" for event in events if own_events]
    for tie in ties:
        names.append(f"f3_{tie}_related")
        names += [f"f3_{tie}_{event}_{part}" for part in ("total", "mean") for event in events]
    return names


def f3_values(snapshot: Snapshot, enterprise: np.ndarray, own_events: bool) -> np.ndarray:
    """[columns, enterprises], in the order of `f3_names` with links before relations."""
    kinds, own = len(snapshot.events), len(snapshot.events) * own_events
    counts = np.ones((1 + kinds, len(snapshot.exists)), np.int32)
    for column, events in zip(counts[1:], snapshot.events.values(), strict=True):
        column[:] = np.bincount(events.enterprise, minlength=len(column))
    sums = [sum_over_links(links.enterprise, links.contact, counts) for links in snapshot.links.values()]
    sums += [sum_over_relations(edges.source, edges.target, counts) for edges in snapshot.relations.values()]
    values = np.empty((own + len(sums) * (1 + 2 * kinds), len(enterprise)))
    values[:own] = counts[1 : 1 + own].take(enterprise, 1)
    for block, total in zip(values[own:].reshape(len(sums), 1 + 2 * kinds, len(enterprise)), sums, strict=True):
        block[: 1 + kinds] = total.take(enterprise, 1)
        np.divide(block[1 : 1 + kinds], np.maximum(block[0], 1), out=block[1 + kinds :])
    return values
