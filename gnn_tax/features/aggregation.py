"""Degrees, sums and means over one kind of tie. `lightgbm_strong` and the built-in graph features are made of these."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from gnn_tax.features.columns import ColumnBlock
from gnn_tax.graph.snapshot import Links, Snapshot
from gnn_tax.ops.contacts import SharedContacts, split_by_category
from gnn_tax.ops.ragged import segment_max
from gnn_tax.ops.sparse import ratio, segment_sum_matrix, with_weights


class LinkAggregator:
    r"""Aggregates over the other holders of each target's contacts of one kind, without listing the pairs.

    With :math:`s_{ic}` the sum over the :math:`n_c` other holders of contact :math:`c`, and :math:`\mathcal{C}(i)` the
    shared contacts of :math:`i`,

    .. math:: \mathrm{sum}_i = \sum_{c \in \mathcal{C}(i)} s_{ic}, \qquad
        \mathrm{mean}_i = \frac{1}{|\mathcal{C}(i)|} \sum_{c \in \mathcal{C}(i)} \frac{s_{ic}}{n_c}

    So an enterprise that is met at two contacts counts twice, and a hub has no more say in the mean than a small one.

    Args:
        links: The links of that kind.
        targets: The enterprises to describe, `[num_targets]`.
        size: The number of all enterprises.

    Attributes:
        contacts: The targets' links to shared contacts.
        summed: Sums a value of each such link for each target, `[num_targets, num_target_links]`.
        discounted: The same, with each value divided by :math:`n_c`.
    """

    def __init__(self, links: Links, targets: np.ndarray, size: int) -> None:
        self.links, self.targets, self.size = links, targets, size
        self.contacts = contacts = SharedContacts(links.enterprise, links.contact, targets, size)
        self.summed = segment_sum_matrix(np.ones(len(contacts.others)), contacts.ptr)
        self.discounted = with_weights(self.summed, 1 / contacts.others)

    def degrees(self) -> ColumnBlock:
        """The number of contacts and of shared ones, and the other holders of the smallest shared and the largest."""
        others, ptr = self.contacts.others, self.contacts.ptr
        return ColumnBlock.of(
            contacts=np.bincount(self.links.enterprise, minlength=self.size)[self.targets],
            shared_contacts=self.contacts.degree,
            smallest=-segment_max(-others, ptr),
            largest=segment_max(others, ptr),
        )

    def sum(self, values: np.ndarray) -> np.ndarray:
        """From `values`, `[num_enterprises, num_columns]`, to each target's sums."""
        return self.summed @ self.contacts.sum_over_others(values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """From `values`, `[num_enterprises, num_columns]`, to each target's means, or NaN if it shares no contact."""
        return ratio(self.discounted @ self.contacts.sum_over_others(values), self.contacts.degree[:, None])

    def within(self, codes: np.ndarray) -> "LinkAggregator":
        """The same over only the holders whose `codes`, `[num_enterprises]`, equal the target's and are not -1."""
        links = Links(*split_by_category(self.links.enterprise, self.links.contact, codes))
        return LinkAggregator(links, self.targets, self.size)

    def share_alike(self, codes: np.ndarray) -> np.ndarray:
        """The share of the other holders whose `codes` equal the target's and are not -1, `[num_targets]`."""
        alike = self.within(codes)
        return ratio(alike.summed @ alike.contacts.others, self.summed @ self.contacts.others)


class EdgeAggregator:
    """Aggregates over each target's distinct neighbours, whatever the weights of the edges.

    Args:
        weighted: The edges of all enterprises, `[num_enterprises, num_enterprises]`.
        targets: The enterprises to describe, `[num_targets]`.

    Attributes:
        weighted: The targets' rows of that matrix.
        degree: Each target's number of neighbours.
    """

    def __init__(self, weighted: csr_array, targets: np.ndarray) -> None:
        self.targets, self.weighted = targets, weighted[targets]
        self.degree, self._adjacency = np.diff(self.weighted.indptr), with_weights(self.weighted)

    def degrees(self) -> ColumnBlock:
        """The number of neighbours, and the sum and the largest of the weights."""
        largest = segment_max(self.weighted.data, self.weighted.indptr)
        return ColumnBlock.of(related=self.degree, weight=self.weighted.sum(1), max_weight=largest)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """From `values`, `[num_enterprises, num_columns]`, to each target's sums."""
        return self._adjacency @ values

    def mean(self, values: np.ndarray) -> np.ndarray:
        """From `values`, `[num_enterprises, num_columns]`, to each target's means, or NaN if it has no neighbour."""
        return ratio(self.sum(values), self.degree[:, None])

    def max(self, values: np.ndarray) -> np.ndarray:
        """From `values`, `[num_enterprises, num_columns]`, to each target's maxima, or 0 if it has no neighbour."""
        return segment_max(values.take(self.weighted.indices, 0), self.weighted.indptr)

    def share_alike(self, codes: np.ndarray) -> np.ndarray:
        """The share of the neighbours whose `codes` equal the target's and are not -1, `[num_targets]`."""
        own = np.repeat(codes[self.targets], self.degree)
        alike = (codes[self.weighted.indices] == own) & (own >= 0)
        return ratio(with_weights(self.weighted, alike.astype(float)).sum(1), self.degree)


def link_aggregators(snapshot: Snapshot, targets: np.ndarray) -> Iterator[tuple[str, LinkAggregator]]:
    """Each kind of link in `snapshot`, and its aggregator for `targets`."""
    return ((kind, LinkAggregator(links, targets, len(snapshot.exists))) for kind, links in snapshot.links.items())


def relation_aggregators(
    snapshot: Snapshot, targets: np.ndarray, always_directed: bool = False
) -> Iterator[tuple[str, EdgeAggregator]]:
    """Each direction of each kind of relation, as KIND_out and KIND_in, and its aggregator.

    Args:
        snapshot: The graph on one date.
        targets: The enterprises to describe, `[num_targets]`.
        always_directed: Whether an undirected kind comes twice too, and not once as KIND.
    """
    for kind, edges in snapshot.relations.items():
        outgoing = csr_array((edges.weight, (edges.source, edges.target)), (len(snapshot.exists),) * 2)
        if edges.undirected and not always_directed:
            yield kind, EdgeAggregator(outgoing, targets)
        else:
            yield f"{kind}_out", EdgeAggregator(outgoing, targets)
            yield f"{kind}_in", EdgeAggregator(outgoing.T.tocsr(), targets)


def aggregators(snapshot: Snapshot, targets: np.ndarray) -> Iterator[tuple[str, LinkAggregator | EdgeAggregator]]:
    """The name of each kind of link and direction of relation in `snapshot`, and its aggregator for `targets`."""
    yield from link_aggregators(snapshot, targets)
    yield from relation_aggregators(snapshot, targets)
