"""F3: Zheng and Li's counts of related enterprises and their events."""

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.graph.timeline import ByKind
from gnn_tax.ops.related import OverlapError, sum_over_links, sum_over_relations


def f3_names(ties: list[str], events: list[str], own_events: bool) -> list[str]:
    """List the names of the F3 columns, in the order of `f3_values`.

    Args:
        ties: The kinds of link, and then the kinds of relation.
        events: The kinds of event.
        own_events: Whether an enterprise's own events have columns.
    """
    names = [f"f3_own_{event}_total" for event in events if own_events]
    for tie in ties:
        names.append(f"f3_{tie}_related")
        names += [f"f3_{tie}_{event}_{part}" for part in ("total", "mean") for event in events]
    return names


def f3_values(
    snapshot: Snapshot, enterprise: np.ndarray, own_events: bool, contacts: ByKind | None = None
) -> np.ndarray:
    r"""Count each enterprise's related enterprises and their events, exactly and without listing the pairs.

    Let :math:`\mathcal{N}_K(i)` be the distinct other enterprises that share a contact of kind :math:`K` with
    :math:`i`, or have a relation of that kind with it in either direction, closed ones included. Let :math:`n_E(j)`
    be the number of events of kind :math:`E` that :math:`j` has in the snapshot. The columns `f3_K_related`,
    `f3_K_E_total` and `f3_K_E_mean` are

    .. math::

        r_K(i) = |\mathcal{N}_K(i)|, \qquad
        t_{K,E}(i) = \sum_{j \in \mathcal{N}_K(i)} n_E(j), \qquad
        m_{K,E}(i) = \frac{t_{K,E}(i)}{\max(r_K(i), 1)},

    and `f3_own_E_total` is :math:`n_E(i)`.

    Args:
        snapshot: The graph on the samples' date.
        enterprise: The enterprises whose columns are wanted, `[num_samples]`.
        own_events: Whether to put the columns :math:`n_E(i)` first.
        contacts: `Timeline.contacts`, by which a refusal names those that overlap too much.

    Returns:
        `[num_columns, num_samples]`, in the order of `f3_names`.
    """
    kinds, own = len(snapshot.events), len(snapshot.events) * own_events
    counts = np.ones((1 + kinds, len(snapshot.exists)), np.int32)
    for column, events in zip(counts[1:], snapshot.events.values(), strict=True):
        column[:] = np.bincount(events.enterprise, minlength=len(column))
    sums = []
    for kind, links in snapshot.links.items():
        try:
            sums.append(sum_over_links(links.enterprise, links.contact, counts))
        except OverlapError as error:
            worst = contacts[kind]["value"].take(error.contacts).to_pylist() if contacts else error.contacts
            raise UserError(
                f"F3 cannot be counted: too many large contacts of the kind {kind} are held by the same enterprises, "
                f"in too many combinations. The costliest are {', '.join(map(str, worst))}. Drop such contacts from "
                "the data, leave the kind out of features.links, or use a GNN, which reads no F3 column."
            ) from None
    sums += [sum_over_relations(edges.source, edges.target, counts) for edges in snapshot.relations.values()]
    values = np.empty((own + len(sums) * (1 + 2 * kinds), len(enterprise)))
    values[:own] = counts[1 : 1 + own].take(enterprise, 1)
    for block, total in zip(values[own:].reshape(len(sums), 1 + 2 * kinds, len(enterprise)), sums, strict=True):
        block[: 1 + kinds] = total.take(enterprise, 1)
        np.divide(block[1 : 1 + kinds], np.maximum(block[0], 1), out=block[1 + kinds :])
    return values
