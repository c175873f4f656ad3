"""F3: Zheng and Li's counts of related enterprises and their events."""

import numpy as np

from gnn_tax.graph.related import sum_over_links, sum_over_relations
from gnn_tax.graph.snapshot import Snapshot


def f3_names(ties: list[str], events: list[str], own_events: bool) -> list[str]:
    names = [f"f3_own_{event}_total" for event in events if own_events]
    for tie in ties:
        names.append(f"f3_{tie}_related")
        names += [f"f3_{tie}_{event}_{part}" for part in ("total", "mean") for event in events]
    return names


def f3_values(snapshot: Snapshot, enterprise: np.ndarray, own_events: bool) -> np.ndarray:
    """[columns, enterprises], in the order of `f3_names` with links before relations."""
    counts = np.ones((len(snapshot.exists), 1 + len(snapshot.events)), np.int32)
    for column, events in enumerate(snapshot.events.values(), 1):
        counts[:, column] = np.bincount(events.enterprise, minlength=len(counts))
    sums = [sum_over_links(links, counts) for links in snapshot.links.values()]
    sums += [sum_over_relations(relations, counts) for relations in snapshot.relations.values()]
    blocks = [counts.take(enterprise, 0).T[1:] if own_events else np.empty((0, len(enterprise)))]
    for total in sums:
        total = total.take(enterprise, 0).T
        blocks += [total, total[1:] / np.maximum(total[0], 1)]
    return np.concatenate(blocks, dtype=np.float64)
