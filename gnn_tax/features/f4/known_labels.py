"""Undated training labels as inputs to other enterprises."""

import zlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gnn_tax.features.aggregation import LinkAggregator, aggregators
from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.f4.state import rows_in
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.adjacency import CLOSE_HOLDERS
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.contacts import num_holders
from gnn_tax.ops.sparse import ratio

_FOLDS = 5


def known_labels(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray, fitted: pa.Table) -> Iterator[ColumnBlock]:
    """Over each kind of tie: the related enterprises that have a label, the positives among them, and their share.

    At a hub, a total less the enterprise's own label would give that label away, since positives would all see one
    less. So at a contact that is not close, an enterprise sees only the holders in the other four of five folds.

    Args:
        inputs: Holds the ids, which decide the folds.
        snapshot: The graph on one date.
        targets: The enterprises to describe, `[num_targets]`.
        fitted: The training labels, as `enterprise_id` and `label`.
    """
    label = np.r_[fitted["label"].to_numpy(), -1][rows_in(fitted, inputs.timeline)]
    values = np.column_stack([label >= 0, label == 1]).astype(float)
    fold = np.array([zlib.crc32(text.encode()) % _FOLDS for text in inputs.timeline.ids.to_pylist()])
    for name, ties in aggregators(snapshot, targets):
        sums = ties.sum(values)
        if isinstance(ties, LinkAggregator):
            of_hubs = ties.links[num_holders(ties.links.contact) > CLOSE_HOLDERS]
            sums -= LinkAggregator(of_hubs, targets, ties.size).within(fold).sum(values)
        labelled, positives = sums.T
        yield ColumnBlock.of(labelled=labelled, positives=positives, rate=ratio(positives, labelled)).add_prefix(name)
