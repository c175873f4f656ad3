"""Aggregates over each tie. An enterprise's own values never enter any of them."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from gnn_tax.baselines.strong.columns import QUANTIZATION_STEP, ColumnBlock
from gnn_tax.baselines.strong.events import BASIC_COUNTS, EventSummary
from gnn_tax.baselines.strong.ties import close_ties, confirmed_links, sibling_links, split_by_category
from gnn_tax.evaluation.ranking import ratio
from gnn_tax.graph.snapshot import Links, Snapshot
from gnn_tax.ops.contacts import SharedContacts, quantize
from gnn_tax.ops.ragged import segment_max
from gnn_tax.ops.sparse import segment_sum_matrix


class NeighbourAggregator:
    r"""Sums, means and maxima of the neighbours' events and attributes, on one date.

    With :math:`s_{ic}` the sum over the :math:`n_c` other holders of contact :math:`c`, the columns of a kind of link
    include

    .. math:: \mathrm{sum}_i = \sum_c s_{ic}, \qquad \mathrm{discounted}_i = \sum_c \frac{s_{ic}}{n_c}, \qquad
        \mathrm{max\_mean}_i = \max_c \frac{s_{ic}}{n_c}

    Args:
        snapshot: The graph on that date.
        targets: The enterprises to describe, `[num_targets]`.
        events: Everybody's events on that date.
        attributes: Everybody's `risk` and then scaled attributes, `[num_enterprises, 1 + num_attributes]`.
        small: The most holders of a small contact.
        per_tie: The number of leading attributes that each kind of tie averages. Close ties average them all.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        targets: np.ndarray,
        events: EventSummary,
        attributes: ColumnBlock,
        small: int,
        per_tie: int,
    ) -> None:
        self.snapshot, self.targets, self.events, self.small = snapshot, targets, events, small
        self.size = len(snapshot.exists)
        self.close = close_ties(snapshot, small)
        self.degree = np.diff(self.close.indptr)
        self.basic, self.extended = events.basic(), events.extended()
        log_degree = ColumnBlock.of(degree=quantize(np.log1p(self.degree), QUANTIZATION_STEP))
        self.attributes = ColumnBlock.concat([log_degree, attributes], self.size)
        width = 2 + per_tie  # with `degree` and `risk`
        self.leading = ColumnBlock(self.attributes.names[:width], self.attributes.values[:, :width])

    def blocks(self, categories: dict[str, np.ndarray]) -> Iterator[ColumnBlock]:
        """All the columns, a few at a time, each block `[num_targets, num_columns]`.

        Args:
            categories: The codes, `[num_enterprises]`, of each attribute by which like holders are found.
        """
        snapshot = self.snapshot
        ties = [(kind, self._links(links)) for kind, links in snapshot.links.items()]
        ties += [(f"{kind}_confirmed", self._derived_links(links)) for kind, links in confirmed_links(snapshot)]
        for kind, links in snapshot.links.items():
            ties += [(f"{kind}_same_{name}", self._like_holders(links, codes)) for name, codes in categories.items()]
        ties += [(name, self._derived_links(links)) for name, links in sibling_links(snapshot)]
        for kind, edges in snapshot.relations.items():
            ties.append((f"{kind}_out", self._relation(edges.source, edges.target, edges.weight)))
            ties.append((f"{kind}_in", self._relation(edges.target, edges.source, edges.weight)))
        for name, blocks in [*ties, ("close", self._close()), ("second_hop", self._second_hop())]:
            yield from (block.add_prefix(name) for block in blocks)

    def _links(self, links: Links) -> Iterator[ColumnBlock]:
        contacts = SharedContacts(links.enterprise, links.contact, self.targets, self.size)
        others, ptr, small = contacts.others, contacts.ptr, contacts.others < self.small
        of_all, of_small, of_large = (segment_sum_matrix(mask, ptr) for mask in (others > 0, small, ~small))
        discounted = segment_sum_matrix(1 / others, ptr)
        yield ColumnBlock.of(
            contacts=np.bincount(links.enterprise, minlength=self.size)[self.targets],
            shared_contacts=contacts.degree,
            smallest=-segment_max(-others, ptr),
            largest=segment_max(others, ptr),
            small_related=of_small @ others,
            large_related=of_large @ others,
        )
        basic, extended = contacts.sum_over_others(self.basic.values), contacts.sum_over_others(self.extended.values)
        for block, sums in ((self.basic, basic), (self.extended, extended)):
            yield block.derive("small_sum", of_small @ sums)
            yield block.derive("discounted", discounted @ sums)
            yield block.derive("large_mean", ratio(of_large @ sums, (of_large @ others)[:, None]))
        yield from self._sum_and_shares(of_all @ basic)
        yield self.basic.derive("max_mean", segment_max(basic / others[:, None], ptr))
        attributes = contacts.sum_over_others(self.leading.values)
        yield self.leading.derive("mean", ratio(discounted @ attributes, contacts.degree[:, None]))

    def _derived_links(self, links: Links) -> Iterator[ColumnBlock]:
        contacts = SharedContacts(links.enterprise, links.contact, self.targets, self.size)
        sums = contacts.sum_over_others(self.basic.values)
        yield ColumnBlock.of(shared_contacts=contacts.degree, largest=segment_max(contacts.others, contacts.ptr))
        # The same enterprises meet at several pairs of contacts, so a sum would count them over and over.
        yield self.basic.derive("max_sum", segment_max(sums, contacts.ptr))
        yield self.basic.derive("max_mean", segment_max(sums / contacts.others[:, None], contacts.ptr))

    def _like_holders(self, links: Links, codes: np.ndarray) -> Iterator[ColumnBlock]:
        contacts = SharedContacts(*split_by_category(links, codes), self.targets, self.size)
        sums = contacts.sum_over_others(self.basic.values)
        of_all = segment_sum_matrix(contacts.others > 0, contacts.ptr)
        yield ColumnBlock.of(related=of_all @ contacts.others)
        yield self.basic.derive("sum", of_all @ sums)
        yield self.basic.derive("discounted", segment_sum_matrix(1 / contacts.others, contacts.ptr) @ sums)

    def _relation(self, near: np.ndarray, far: np.ndarray, weight: np.ndarray) -> Iterator[ColumnBlock]:
        weighted = csr_array((weight, (near, far)), (self.size, self.size))[self.targets]
        yield ColumnBlock.of(weight=weighted.sum(1), max_weight=segment_max(weighted.data, weighted.indptr))
        yield self.basic.derive("weighted", weighted @ self.basic.values)
        yield from self._one_hop(weighted, [self.extended], self.leading)

    def _close(self) -> Iterator[ColumnBlock]:
        ties = self.close[self.targets]
        several = _with_weights(ties, (ties.data > 1).astype(float))
        yield from self._one_hop(ties, [self.extended, self.events.categorical()], self.attributes)
        yield ColumnBlock.of(ties=ties.sum(1), several_related=several.sum(1))
        yield self.basic.derive("weighted", ties @ self.basic.values)
        yield from (block.derive("several_sum", several @ block.values) for block in (self.basic, self.extended))
        yield self.basic.derive("several_mean", ratio(several @ self.basic.values, several.sum(1)[:, None]))

    def _one_hop(self, ties: csr_array, summed: list[ColumnBlock], averaged: ColumnBlock) -> Iterator[ColumnBlock]:
        """Over the distinct neighbours in `ties`, `[num_targets, num_enterprises]`, whatever their weights."""
        adjacency, degree = _with_weights(ties, np.ones(ties.nnz)), np.diff(ties.indptr)
        total = adjacency @ self.basic.values
        yield ColumnBlock.of(related=degree)
        yield from self._sum_and_shares(total)
        yield self.basic.derive("mean", ratio(total, degree[:, None]))
        yield self.basic.derive("max", segment_max(self.basic.values.take(ties.indices, 0), ties.indptr))
        yield from (block.derive("sum", adjacency @ block.values) for block in summed)
        yield averaged.derive("mean", ratio(adjacency @ averaged.values, degree[:, None]))

    def _second_hop(self) -> Iterator[ColumnBlock]:
        """Over walks of two close ties, less those that come back."""
        adjacency = _with_weights(self.close, np.ones(self.close.nnz))
        first_hop = adjacency[self.targets]
        walks = first_hop @ (self.degree - 1.0)
        yield ColumnBlock.of(walks=walks)
        for block in (self.basic, self.leading):
            returning = block.values[self.targets] * self.degree[self.targets, None]
            total = first_hop @ (adjacency @ block.values) - returning
            yield block.derive("mean", ratio(total, walks[:, None]))
            if block is self.basic:
                yield block.derive("sum", total)

    def _sum_and_shares(self, total: np.ndarray) -> Iterator[ColumnBlock]:
        yield self.basic.derive("sum", total)
        yield from self.events.shares(ColumnBlock(self.basic.names, total), BASIC_COUNTS)


def _with_weights(pattern: csr_array, weights: np.ndarray) -> csr_array:
    return csr_array((weights, pattern.indices, pattern.indptr), pattern.shape)
