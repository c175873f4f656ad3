"""The ways in which enterprises are tied, each made ready to sum over."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gnn_tax.graph.snapshot import Links, Snapshot

_JOINED = 6  # of an enterprise's shared contacts, the smallest so many are paired up


class Contacts:
    """The shared contacts of some enterprises, as edges in the order of `enterprise`."""

    def __init__(self, links: Links, enterprise: np.ndarray, size: int) -> None:
        holders = np.bincount(links.contact)
        shared = holders[links.contact] > 1
        member, contact = links.enterprise[shared], (np.cumsum(holders > 1) - 1)[links.contact[shared]]
        holders = holders[holders > 1]
        bounds = np.r_[0, np.cumsum(np.bincount(member, minlength=size))]
        self.members = sparse.csr_array((np.ones(len(member)), contact, bounds), (size, len(holders)))
        self.holders = holders
        mine = self.members[enterprise]
        self.bounds, self.contact, self.count = mine.indptr, mine.indices, np.diff(mine.indptr)
        self.owner = np.repeat(enterprise, self.count)
        self.others = holders[self.contact] - 1.0  # per edge

    def of_others(self, values: np.ndarray) -> np.ndarray:
        """[edges, columns]: the sum of `values` [all enterprises, columns] over the contact's other holders."""
        return (self.members.T @ values).take(self.contact, 0) - values.take(self.owner, 0)

    def summer(self, weight: np.ndarray) -> sparse.csr_array:
        """[enterprises, edges], for weighted sums over each enterprise's edges."""
        edges = len(self.contact)
        return sparse.csr_array((weight.astype(float), np.arange(edges), self.bounds), (len(self.count), edges))


def largest(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The maximum of each run of rows between `bounds`, and 0 for an empty run."""
    filled = np.flatnonzero(np.diff(bounds))
    out = np.zeros((len(bounds) - 1, *values.shape[1:]))
    out[filled] = np.maximum.reduceat(values, bounds[filled])
    return out


def confirmed_links(snapshot: Snapshot) -> Iterator[tuple[str, Links]]:
    """For each kind, a contact together with any second one. Namesakes share a name; an owner's firms share more."""
    parts, offset = [], 0
    for number, links in enumerate(snapshot.links.values()):
        holders = np.bincount(links.contact)[links.contact]
        edges = [links.enterprise, holders, links.contact.astype(np.int64) + offset, np.full(len(holders), number)]
        parts.append(np.stack(edges)[:, holders > 1])
        offset += int(links.contact.max(initial=0)) + 1
    if not parts:
        return
    enterprise, holders, contact, kind = np.hstack(parts)
    order = np.argsort(enterprise << 32 | holders, kind="stable")
    order = order[np.arange(len(order)) - np.searchsorted(enterprise[order], enterprise[order]) < _JOINED]
    enterprise, contact, kind = enterprise[order], contact[order], kind[order]
    firsts = [np.flatnonzero(enterprise[gap:] == enterprise[:-gap]) for gap in range(1, _JOINED)]
    one, two = np.concatenate(firsts), np.concatenate([first + gap for gap, first in enumerate(firsts, 1)])
    order = np.argsort(one, kind="stable")
    one, two = one[order], two[order]
    key = np.minimum(contact[one], contact[two]) << 32 | np.maximum(contact[one], contact[two])
    pair = np.unique(key, return_inverse=True)[1]
    for number, name in enumerate(snapshot.links):
        has = (kind[one] == number) | (kind[two] == number)
        yield name, Links(enterprise[one[has]], pair[has])


def alike_links(links: Links, codes: np.ndarray) -> Links:
    """Each contact split by its holders' category, `codes` [all enterprises], where -1 is like no other."""
    keep = (np.bincount(links.contact) > 1)[links.contact] & (codes[links.enterprise] >= 0)
    enterprise = links.enterprise[keep]
    key = links.contact[keep].astype(np.int64) << 32 | codes[enterprise]
    return Links(enterprise, np.unique(key, return_inverse=True)[1])


def sibling_links(snapshot: Snapshot) -> Iterator[tuple[str, Links]]:
    """The far end of a relation as a contact, such as the parent that subsidiaries have in common."""
    for kind, relations in snapshot.relations.items():
        order = np.argsort(relations.target, kind="stable")
        yield f"{kind}_same_source", Links(relations.target[order], relations.source[order])
        yield f"{kind}_same_target", Links(relations.source, relations.target)


def close_pairs(snapshot: Snapshot, small: int) -> sparse.csr_array:
    """[enterprises, enterprises], symmetric: how many relations and small contacts tie two different ones."""
    size = len(snapshot.exists)
    pairs = sparse.csr_array((size, size))
    for links in snapshot.links.values():
        holders = np.bincount(links.contact)
        keep = ((holders > 1) & (holders <= small))[links.contact]
        edges = links.enterprise[keep], links.contact[keep]
        members = sparse.csr_array((np.ones(keep.sum()), edges), (size, len(holders)))
        pairs += members @ members.T
    pairs -= sparse.diags_array(pairs.diagonal(), format="csr")
    if snapshot.relations:
        source = np.concatenate([relations.source for relations in snapshot.relations.values()])
        target = np.concatenate([relations.target for relations in snapshot.relations.values()])
        pairs += sparse.csr_array(
            (np.ones(2 * len(source)), (np.r_[source, target], np.r_[target, source])), pairs.shape
        )
    pairs.eliminate_zeros()
    return pairs
