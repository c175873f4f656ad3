"""The operations behind our graph features, on the `HeteroData` that a feature of your own is given.

Each returns a NumPy array whose rows are the nodes of `graph["enterprise"]`.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from scipy import sparse

from gnn_tax.errors import UserError
from gnn_tax.features.columns import QUANTIZATION_STEP
from gnn_tax.graph.adjacency import CLOSE_HOLDERS, TieGraph, close_ties
from gnn_tax.graph.snapshot import Links, Relations, Snapshot
from gnn_tax.ops import walks
from gnn_tax.ops.contacts import quantize
from gnn_tax.ops.decay import decay_weights
from gnn_tax.ops.related import sum_over_links
from gnn_tax.ops.sparse import with_weights

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

Function = TypeVar("Function", bound=Callable[..., Any])
Kinds = str | Sequence[str] | None


def keeps_own_events_out(function: Function) -> Function:
    """Declare that no value which `function` returns depends on the events of the enterprise that it belongs to.

    Under `features.own_events=false`, only such a feature is shown any events. Nothing checks the claim. It holds for
    `event_counts` passed once through `sum_over_related` or `sum_over_walks`, and not for two such passes.
    """
    vars(function)["keeps_own_events_out"] = True
    return function


def event_counts(graph: "HeteroData", kind: str, half_life: float = math.inf) -> np.ndarray:
    """Count each enterprise's events of one kind, `[num_enterprises]`.

    The counts are multiples of 2⁻¹⁶, so that their sums are exact, and an enterprise's own leave no rounding error.

    Args:
        graph: The graph on one date.
        kind: One of `graph.event_kinds`.
        half_life: The age in days at which an event counts half.
    """
    _choose(kind, graph.event_kinds, "event")
    owner, event = graph["enterprise", "has", kind].edge_index.numpy()
    weights = decay_weights(graph.get_node_store(kind).age.numpy()[event], [half_life])[:, 0]
    return quantize(np.bincount(owner, weights, graph["enterprise"].num_nodes), QUANTIZATION_STEP)


def sum_over_related(graph: "HeteroData", values: Any, kinds: Kinds = None) -> np.ndarray:
    """For each enterprise, sum the values of the distinct others that it is tied to. No hub's pairs are listed.

    Each counts once, as in F3, where the built-in `decayed` counts it once for each contact that the two share.

    Args:
        graph: The graph on one date.
        values: An array or a tensor without NaN, `[num_enterprises]` or `[num_enterprises, num_columns]`.
        kinds: The kinds of link and relation that count. None is all. Relations count in either direction.

    Returns:
        The sums, in the shape of `values`.
    """
    snapshot, columns = _snapshot(graph, kinds), _columns(graph, values)
    # A relation is a contact with two holders.
    ties = [(links.enterprise, links.contact) for links in snapshot.links.values()]
    pairs = [np.minimum(r.source, r.target) << 32 | np.maximum(r.source, r.target) for r in snapshot.relations.values()]
    pair = np.unique(np.concatenate([np.empty(0, np.int64), *pairs]))
    ties.append((np.r_[pair >> 32, pair & 0xFFFFFFFF], np.tile(np.arange(len(pair)), 2)))
    offsets = np.cumsum([0, *(contact.max(initial=-1) + 1 for _, contact in ties)])
    enterprise = np.concatenate([enterprise for enterprise, _ in ties])
    contact = np.concatenate([contact + offset for (_, contact), offset in zip(ties, offsets, strict=False)])
    order = np.argsort(enterprise, kind="stable")
    return sum_over_links(enterprise[order], contact[order], columns.T.copy()).T.reshape(np.shape(values))


def sum_over_walks(graph: "HeteroData", values: Any, hops: int, kinds: Kinds = None) -> np.ndarray:
    """For each enterprise, sum the values at the ends of its walks over close ties, less the walks that return.

    A close tie is a relation, or a contact with at most 32 holders.

    Args:
        graph: The graph on one date.
        values: An array or a tensor without NaN, `[num_enterprises]` or `[num_enterprises, num_columns]`.
        hops: The number of ties in a walk: 1, 2 or 3.
        kinds: The kinds of link and relation that count. None is all.

    Returns:
        The sums, in the shape of `values`.
    """
    if hops not in (1, 2, 3):
        raise UserError(f"hops={hops} must be 1, 2 or 3.")
    close, columns = with_weights(close_ties(_snapshot(graph, kinds), CLOSE_HOLDERS)), _columns(graph, values)
    return walks.sum_over_walks(close, columns, np.arange(len(columns)), hops)[-1].reshape(np.shape(values))


def adjacency(graph: "HeteroData", kinds: Kinds = None) -> sparse.csr_array:
    """The simple undirected graph of the enterprises, which come first and in their order, and the shared contacts.

    It suits SciPy, `gnn_tax.ops.structure` and most graph libraries. Cut a result to its first `num_enterprises` rows.

    Args:
        graph: The graph on one date.
        kinds: The kinds of link and relation that count. None is all.
    """
    ties = TieGraph.of(_snapshot(graph, kinds))
    contacts = ties.adjacency.shape[0] - len(ties.enterprise)
    node, edges = np.r_[ties.enterprise, ties.size + np.arange(contacts)], ties.adjacency.tocoo()
    return sparse.csr_array((edges.data, (node[edges.row], node[edges.col])), (ties.size + contacts,) * 2)


def _choose(kinds: Kinds, known: list[str], noun: str) -> list[str]:
    chosen = known if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    if unknown := [kind for kind in chosen if kind not in known]:
        raise UserError(f"The graph has no {noun} of the kind {unknown[0]}. It has: {', '.join(known) or 'none'}.")
    return chosen


def _snapshot(graph: "HeteroData", kinds: Kinds) -> Snapshot:
    """The ties of `graph`, under its own node numbers."""
    links, relations = {}, {}
    for kind in _choose(kinds, [*graph.link_kinds, *graph.relation_kinds], "link or relation"):
        if kind in graph.link_kinds:
            links[kind] = Links(*graph["enterprise", "has", kind].edge_index.numpy())
        else:
            edges = graph["enterprise", kind, "enterprise"]
            source, target = edges.edge_index.numpy()
            relations[kind] = Relations(source, target, edges.edge_weight.numpy())
    return Snapshot(0, np.ones(graph["enterprise"].num_nodes, bool), links, relations)


def _columns(graph: "HeteroData", values: Any) -> np.ndarray:
    array, size = (
        np.asarray(values.detach().cpu() if hasattr(values, "detach") else values, float),
        graph["enterprise"].num_nodes,
    )
    if array.ndim not in (1, 2) or len(array) != size:
        raise UserError(f"values has the shape {list(array.shape)}, and needs a row for each of {size:,} enterprises.")
    if not np.isfinite(array).all():
        raise UserError("values must be finite. Fill its empty cells, and sum a mask of them too if you want a mean.")
    return array[:, None] if array.ndim == 1 else array
