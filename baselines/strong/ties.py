"""Ties derived from a snapshot's links and relations."""

from collections.abc import Iterator

import numpy as np

from gnn_tax.graph.snapshot import Links, Snapshot
from gnn_tax.ops.contacts import num_holders

_MAX_PAIRED = 6  # of an enterprise's shared contacts, the smallest so many are paired up


def confirmed_links(snapshot: Snapshot) -> Iterator[tuple[str, Links]]:
    """For each kind of link in `snapshot`, links to pairs of a contact of that kind and any second contact.

    Namesakes share a name, but one owner's enterprises share more.
    """
    parts, offset = [], 0
    for number, links in enumerate(snapshot.links.values()):
        holders = num_holders(links.contact)
        edges = [links.enterprise, holders, links.contact.astype(np.int64) + offset, np.full(len(holders), number)]
        parts.append(np.stack(edges)[:, holders > 1])
        offset += int(links.contact.max(initial=0)) + 1
    if not parts:
        return
    enterprise, holders, contact, kind = np.hstack(parts)
    order = np.argsort(enterprise << 32 | holders, kind="stable")
    order = order[np.arange(len(order)) - np.searchsorted(enterprise[order], enterprise[order]) < _MAX_PAIRED]
    enterprise, contact, kind = enterprise[order], contact[order], kind[order]
    firsts = [np.flatnonzero(enterprise[gap:] == enterprise[:-gap]) for gap in range(1, _MAX_PAIRED)]
    one, two = np.concatenate(firsts), np.concatenate([first + gap for gap, first in enumerate(firsts, 1)])
    order = np.argsort(one, kind="stable")
    one, two = one[order], two[order]
    key = np.minimum(contact[one], contact[two]) << 32 | np.maximum(contact[one], contact[two])
    paired = Links(enterprise[one], np.unique(key, return_inverse=True)[1])
    for number, name in enumerate(snapshot.links):
        yield name, paired[(kind[one] == number) | (kind[two] == number)]


def sibling_links(snapshot: Snapshot) -> Iterator[tuple[str, Links]]:
    """For each kind of relation in `snapshot`, either end as a contact, such as a parent that subsidiaries share."""
    for kind, relations in snapshot.relations.items():
        order = np.argsort(relations.target, kind="stable")
        yield f"{kind}_same_source", Links(relations.target, relations.source)[order]
        yield f"{kind}_same_target", Links(relations.source, relations.target)
