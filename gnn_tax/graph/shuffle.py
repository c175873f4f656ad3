"""The null graph: enterprises of equal degree trade places at random, separately for each kind.

Every enterprise and every contact keeps its degree exactly, and no edge is doubled.
"""

import zlib
from dataclasses import replace

import numpy as np

from gnn_tax.graph.snapshot import Links, Relations, Snapshot


def shuffled(snapshot: Snapshot, seed: int) -> Snapshot:
    size = len(snapshot.exists)

    def random(kind: str) -> np.random.Generator:
        return np.random.default_rng([seed, zlib.crc32(kind.encode()), abs(snapshot.day)])

    return replace(
        snapshot,
        links={kind: _links(links, size, random(kind)) for kind, links in snapshot.links.items()},
        relations={kind: _relations(edges, size, random(kind)) for kind, edges in snapshot.relations.items()},
    )


def _links(links: Links, size: int, random: np.random.Generator) -> Links:
    enterprise = _trade(np.bincount(links.enterprise, minlength=size), random)[links.enterprise]
    order = np.argsort(enterprise, kind="stable")
    return Links(enterprise[order], links.contact[order])


def _relations(edges: Relations, size: int, random: np.random.Generator) -> Relations:
    degrees = np.bincount(edges.source, minlength=size) << 32 | np.bincount(edges.target, minlength=size)
    place = _trade(degrees, random)
    source, target = place[edges.source], place[edges.target]
    order = np.lexsort((target, source))
    return Relations(source[order], target[order], edges.weight[order])


def _trade(degree: np.ndarray, random: np.random.Generator) -> np.ndarray:
    # Only enterprises with an edge draw a number, so those founded later cannot change the draw.
    linked = np.flatnonzero(degree)
    mixed = random.permutation(linked)
    place = np.zeros(len(degree), np.int32)
    place[linked[np.argsort(degree[linked], kind="stable")]] = mixed[np.argsort(degree[mixed], kind="stable")]
    return place
