"""Aggregates over each tie. An enterprise's own values never enter any of them."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gnn_tax.baselines.strong.columns import Block, on_grid, ratio
from gnn_tax.baselines.strong.events import CORE_FADES, EventSummary
from gnn_tax.baselines.strong.ties import Contacts, alike_links, close_pairs, confirmed_links, largest, sibling_links
from gnn_tax.graph.snapshot import Links, Snapshot


class Neighbourhoods:
    """The columns of `enterprise` on one date. A contact is small if at most `small` enterprises hold it.

    `attributes` is [all enterprises, columns]. Close ties average them all, each kind of tie the first `per_tie`.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        enterprise: np.ndarray,
        events: EventSummary,
        attributes: Block,
        small: int,
        per_tie: int,
    ) -> None:
        self.snapshot, self.enterprise, self.events, self.small = snapshot, enterprise, events, small
        self.size = len(snapshot.exists)
        self.pairs = close_pairs(snapshot, small)
        self.degree = np.diff(self.pairs.indptr)
        self.core, self.more = events.core(), events.more()
        self.attributes = Block.join([Block.of(degree=on_grid(np.log1p(self.degree))), attributes], self.size)
        self.leading = Block(self.attributes.names[: 1 + per_tie], self.attributes.values[:, : 1 + per_tie])

    def blocks(self, categories: dict[str, np.ndarray]) -> Iterator[Block]:
        """`categories` holds the codes, [all enterprises], of attributes by which to find like co-holders."""
        snapshot = self.snapshot
        ties = [(kind, self._contacts(links)) for kind, links in snapshot.links.items()]
        ties += [(f"{kind}_confirmed", self._derived(links)) for kind, links in confirmed_links(snapshot)]
        for kind, links in snapshot.links.items():
            ties += [(f"{kind}_same_{name}", self._alike(links, codes)) for name, codes in categories.items()]
        ties += [(name, self._derived(links)) for name, links in sibling_links(snapshot)]
        for kind, edges in snapshot.relations.items():
            ties.append((f"{kind}_out", self._relation(edges.source, edges.target, edges.weight)))
            ties.append((f"{kind}_in", self._relation(edges.target, edges.source, edges.weight)))
        for name, blocks in [*ties, ("close", self._close()), ("second_hop", self._second_hop())]:
            yield from (block.within(name) for block in blocks)

    def _contacts(self, links: Links) -> Iterator[Block]:
        contacts = Contacts(links, self.enterprise, self.size)
        others, small = contacts.others, contacts.others < self.small
        of_all, of_small, of_large = (contacts.summer(mask) for mask in (others > 0, small, ~small))
        discounted = contacts.summer(1 / others)
        yield Block.of(
            contacts=np.bincount(links.enterprise, minlength=self.size)[self.enterprise],
            shared_contacts=contacts.count,
            smallest=-largest(-others, contacts.bounds),
            largest=largest(others, contacts.bounds),
            small_related=of_small @ others,
            large_related=of_large @ others,
        )
        core, more = (Block(block.names, contacts.of_others(block.values)) for block in (self.core, self.more))
        for names, values in (core, more):
            yield Block(names, of_small @ values).within("small_sum")
            yield Block(names, discounted @ values).within("discounted")
            yield Block(names, ratio(of_large @ values, (of_large @ others)[:, None])).within("large_mean")
        total = Block(core.names, of_all @ core.values)
        yield total.within("sum")
        yield from self.events.shares(total, CORE_FADES)
        yield Block(core.names, largest(core.values / others[:, None], contacts.bounds)).within("max_mean")
        means = ratio(discounted @ contacts.of_others(self.leading.values), contacts.count[:, None])
        yield Block(self.leading.names, means).within("mean")

    def _derived(self, links: Links) -> Iterator[Block]:
        contacts = Contacts(links, self.enterprise, self.size)
        core = contacts.of_others(self.core.values)
        yield Block.of(shared_contacts=contacts.count, largest=largest(contacts.others, contacts.bounds))
        # The same enterprises meet at several pairs of contacts, so a sum would count them over and over.
        yield Block(self.core.names, largest(core, contacts.bounds)).within("max_sum")
        yield Block(self.core.names, largest(core / contacts.others[:, None], contacts.bounds)).within("max_mean")

    def _alike(self, links: Links, codes: np.ndarray) -> Iterator[Block]:
        contacts = Contacts(alike_links(links, codes), self.enterprise, self.size)
        core, of_all = contacts.of_others(self.core.values), contacts.summer(contacts.others > 0)
        yield Block.of(related=of_all @ contacts.others)
        yield Block(self.core.names, of_all @ core).within("sum")
        yield Block(self.core.names, contacts.summer(1 / contacts.others) @ core).within("discounted")

    def _relation(self, near: np.ndarray, far: np.ndarray, weight: np.ndarray) -> Iterator[Block]:
        weighted = sparse.csr_array((weight, (near, far)), (self.size, self.size))[self.enterprise]
        total, heaviest = weighted.sum(1), largest(weighted.data, weighted.indptr)
        yield Block.of(weight=total, max_weight=heaviest)
        yield Block(self.core.names, weighted @ self.core.values).within("weighted")
        yield from self._direct(_with(weighted, np.ones(weighted.nnz)), [self.more], self.leading)

    def _close(self) -> Iterator[Block]:
        mine = self.pairs[self.enterprise]
        plain, several = _with(mine, np.ones(mine.nnz)), _with(mine, (mine.data > 1).astype(float))
        yield from self._direct(plain, [self.more, self.events.rare()], self.attributes)
        yield Block.of(ties=mine.sum(1), several_related=several.sum(1))
        yield Block(self.core.names, mine @ self.core.values).within("weighted")
        for names, values in (self.core, self.more):
            yield Block(names, several @ values).within("several_sum")
        yield Block(self.core.names, ratio(several @ self.core.values, several.sum(1)[:, None])).within("several_mean")

    def _direct(self, ties: sparse.csr_array, summed: list[Block], averaged: Block) -> Iterator[Block]:
        """`ties` is [enterprise, all enterprises], of ones."""
        count = np.diff(ties.indptr)[:, None]
        total = Block(self.core.names, ties @ self.core.values)
        yield Block(["related"], count)
        yield total.within("sum")
        yield from self.events.shares(total, CORE_FADES)
        yield Block(total.names, ratio(total.values, count)).within("mean")
        yield Block(total.names, largest(self.core.values.take(ties.indices, 0), ties.indptr)).within("max")
        yield from (Block(names, ties @ values).within("sum") for names, values in summed)
        yield Block(averaged.names, ratio(ties @ averaged.values, count)).within("mean")

    def _second_hop(self) -> Iterator[Block]:
        """Over walks of two close ties, less those that come back."""
        plain = _with(self.pairs, np.ones(self.pairs.nnz))
        mine = plain[self.enterprise]
        onward = self.degree[mine.indices] - 1.0
        walks = _with(mine, onward).sum(1)[:, None]
        yield Block(["walks"], walks)
        for block in (self.core, self.leading):
            total = mine @ (plain @ block.values) - block.values[self.enterprise] * self.degree[self.enterprise, None]
            yield Block(block.names, ratio(total, walks)).within("mean")
            if block is self.core:
                yield Block(block.names, total).within("sum")


def _with(pattern: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((data, pattern.indices, pattern.indptr), pattern.shape)
