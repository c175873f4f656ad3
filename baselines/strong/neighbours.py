"""Aggregates over each tie. An enterprise's own values never enter any of them."""

from collections.abc import Iterator

import numpy as np

from gnn_tax.baselines.strong.events import BASIC_COUNTS, EventSummary
from gnn_tax.baselines.strong.ties import confirmed_links, sibling_links
from gnn_tax.features.aggregation import EdgeAggregator, LinkAggregator, link_aggregators, relation_aggregators
from gnn_tax.features.columns import QUANTIZATION_STEP, ColumnBlock
from gnn_tax.graph.adjacency import close_ties
from gnn_tax.graph.snapshot import Links, Snapshot
from gnn_tax.ops.contacts import SharedContacts, quantize
from gnn_tax.ops.ragged import segment_max
from gnn_tax.ops.sparse import ratio, with_weights
from gnn_tax.ops.walks import sum_over_walks

# Columns that are computed only as they are iterated over.
Blocks = Iterator[ColumnBlock]


class NeighbourAggregator:
    r"""Sums, means and maxima of the neighbours' events and attributes, on one date.

    With :math:`s_{ic}` the sum over the :math:`n_c` other holders of contact :math:`c`, the columns of a kind of link
    include

    .. math:: \mathrm{sum}_i = \sum_c s_{ic}, \qquad \mathrm{discounted}_i = \sum_c \frac{s_{ic}}{n_c}, \qquad
        \mathrm{max\_mean}_i = \max_c \frac{s_{ic}}{n_c}

    Args:
        snapshot: The graph on that date.
        targets: The enterprises to describe, `[num_targets]`.
        events: Everybody's events on that date, which close ties and the second hop aggregate.
        leading_events: Those kinds of them that each kind of tie aggregates.
        attributes: Everybody's `risk` and then scaled attributes, `[num_enterprises, 1 + num_attributes]`.
        small: The most holders of a small contact.
        per_tie: The number of leading attributes that each kind of tie averages. Close ties average them all.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        targets: np.ndarray,
        events: EventSummary,
        leading_events: EventSummary,
        attributes: ColumnBlock,
        small: int,
        per_tie: int,
    ) -> None:
        self.snapshot, self.targets, self.events, self.small = snapshot, targets, events, small
        self.size, self.leading_events = len(snapshot.exists), leading_events
        self.close = close_ties(snapshot, small)
        self.basic, self.extended = leading_events.basic, leading_events.extended
        log_degree = ColumnBlock.of(degree=quantize(np.log1p(np.diff(self.close.indptr)), QUANTIZATION_STEP))
        self.attributes = ColumnBlock.concat([log_degree, attributes], self.size)
        width = 2 + per_tie  # with `degree` and `risk`
        self.leading = ColumnBlock(self.attributes.names[:width], self.attributes.values[:, :width].copy())

    def groups(self, categories: dict[str, np.ndarray]) -> Iterator[tuple[str, Blocks]]:
        """All the columns, `[num_targets, num_columns]`, in named groups that can be computed side by side.

        Args:
            categories: The codes, `[num_enterprises]`, of each attribute by which like holders are found.
        """
        snapshot, kinds = self.snapshot, dict(link_aggregators(self.snapshot, self.targets))
        yield from ((kind, self._links(ties)) for kind, ties in kinds.items())
        yield from ((f"{kind}_confirmed", self._derived_links(links)) for kind, links in confirmed_links(snapshot))
        for kind, ties in kinds.items():
            yield from ((f"{kind}_same_{name}", self._like_holders(ties, codes)) for name, codes in categories.items())
        yield from ((name, self._derived_links(links)) for name, links in sibling_links(snapshot))
        directions = relation_aggregators(snapshot, self.targets, always_directed=True)
        yield from ((name, self._relation(ties)) for name, ties in directions)
        yield from (("close", self._close()), ("second_hop", self._second_hop()))

    def _links(self, ties: LinkAggregator) -> Blocks:
        contacts, others = ties.contacts, ties.contacts.others
        of_small, of_large = (with_weights(ties.summed, 1.0 * m) for m in (others < self.small, others >= self.small))
        yield ties.degrees()
        yield ColumnBlock.of(small_related=of_small @ others, large_related=of_large @ others)
        basic, extended = contacts.sum_over_others(self.basic.values), contacts.sum_over_others(self.extended.values)
        for block, sums in ((self.basic, basic), (self.extended, extended)):
            yield block.derive("small_sum", of_small @ sums)
            yield block.derive("discounted", ties.discounted @ sums)
            yield block.derive("large_mean", ratio(of_large @ sums, (of_large @ others)[:, None]))
        yield from _sum_and_shares(self.leading_events, ties.summed @ basic)
        yield self.basic.derive("max_mean", segment_max(basic / others[:, None], contacts.ptr))
        yield self.leading.derive("mean", ties.mean(self.leading.values))

    def _derived_links(self, links: Links) -> Blocks:
        contacts = SharedContacts(links.enterprise, links.contact, self.targets, self.size)
        sums = contacts.sum_over_others(self.basic.values)
        yield ColumnBlock.of(shared_contacts=contacts.degree, largest=segment_max(contacts.others, contacts.ptr))
        # The same enterprises meet at several pairs of contacts, so a sum would count them over and over.
        yield self.basic.derive("max_sum", segment_max(sums, contacts.ptr))
        yield self.basic.derive("max_mean", segment_max(sums / contacts.others[:, None], contacts.ptr))

    def _like_holders(self, ties: LinkAggregator, codes: np.ndarray) -> Blocks:
        alike = ties.within(codes)
        sums = alike.contacts.sum_over_others(self.basic.values)
        yield ColumnBlock.of(related=alike.summed @ alike.contacts.others)
        yield self.basic.derive("sum", alike.summed @ sums)
        yield self.basic.derive("discounted", alike.discounted @ sums)

    def _relation(self, ties: EdgeAggregator) -> Blocks:
        yield ties.degrees().select(["weight", "max_weight"])
        yield self.basic.derive("weighted", ties.weighted @ self.basic.values)
        yield from _one_hop(ties, self.leading_events, [self.extended], self.leading)

    def _close(self) -> Blocks:
        ties, basic, extended = EdgeAggregator(self.close, self.targets), self.events.basic, self.events.extended
        several = with_weights(ties.weighted, (ties.weighted.data > 1).astype(float))
        yield from _one_hop(ties, self.events, [extended, self.events.categorical()], self.attributes)
        yield ColumnBlock.of(ties=ties.weighted.sum(1), several_related=several.sum(1))
        yield basic.derive("weighted", ties.weighted @ basic.values)
        yield from (block.derive("several_sum", several @ block.values) for block in (basic, extended))
        yield basic.derive("several_mean", ratio(several @ basic.values, several.sum(1)[:, None]))

    def _second_hop(self) -> Blocks:
        adjacency, basic = with_weights(self.close), self.events.basic
        walks, events, attributes = (
            sum_over_walks(adjacency, values, self.targets, 2)[1]
            for values in (np.ones((self.size, 1)), basic.values, self.leading.values)
        )
        yield ColumnBlock(["walks"], walks)
        yield from (basic.derive("mean", ratio(events, walks)), basic.derive("sum", events))
        yield self.leading.derive("mean", ratio(attributes, walks))


def _one_hop(ties: EdgeAggregator, events: EventSummary, summed: list[ColumnBlock], averaged: ColumnBlock) -> Blocks:
    total = ties.sum(events.basic.values)
    yield ColumnBlock.of(related=ties.degree)
    yield from _sum_and_shares(events, total)
    yield events.basic.derive("mean", ratio(total, ties.degree[:, None]))
    yield events.basic.derive("max", ties.max(events.basic.values))
    yield from (block.derive("sum", ties.sum(block.values)) for block in summed)
    yield averaged.derive("mean", ties.mean(averaged.values))


def _sum_and_shares(events: EventSummary, total: np.ndarray) -> Blocks:
    yield events.basic.derive("sum", total)
    yield from events.shares(ColumnBlock(events.basic.names, total), BASIC_COUNTS)
