"""The null graph: a random degree-preserving permutation of the enterprises, drawn separately for each kind of tie.

Every enterprise and every contact keeps its degree exactly, no edge is doubled, and undirected ones stay so.
"""

import zlib
from dataclasses import replace

import numpy as np

from gnn_tax.graph.snapshot import Links, Relations, Snapshot


def permute_ties(snapshot: Snapshot, seed: int) -> Snapshot:
    """`snapshot` with its links and relations permuted. The draw depends on `seed`, the kind and the day alone."""
    size = len(snapshot.exists)

    def random(kind: str) -> np.random.Generator:
        return np.random.default_rng([seed, zlib.crc32(kind.encode()), abs(snapshot.day)])

    return replace(
        snapshot,
        links={kind: _permute_links(links, size, random(kind)) for kind, links in snapshot.links.items()},
        relations={kind: _permute_relations(edges, size, random(kind)) for kind, edges in snapshot.relations.items()},
    )


def _permute_links(links: Links, size: int, random: np.random.Generator) -> Links:
    enterprise = _degree_preserving_permutation(np.bincount(links.enterprise, minlength=size), random)[links.enterprise]
    order = np.argsort(enterprise, kind="stable")
    return replace(links, enterprise=enterprise)[order]


def _permute_relations(edges: Relations, size: int, random: np.random.Generator) -> Relations:
    degrees = np.bincount(edges.source, minlength=size) << 32 | np.bincount(edges.target, minlength=size)
    permutation = _degree_preserving_permutation(degrees, random)
    source, target = permutation[edges.source], permutation[edges.target]
    order = np.lexsort((target, source))
    return replace(edges, source=source, target=target)[order]


def _degree_preserving_permutation(degree: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each enterprise with an edge, the one of equal `degree` that takes over its edges, `[num_enterprises]`."""
    # Only enterprises with an edge draw a number, so those founded later cannot change the draw.
    linked = np.flatnonzero(degree)
    drawn = random.permutation(linked)
    permutation = np.zeros(len(degree), np.int32)
    permutation[linked[np.argsort(degree[linked], kind="stable")]] = drawn[np.argsort(degree[drawn], kind="stable")]
    return permutation
