"""Undated training labels as inputs to other enterprises."""

import zlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gnn_tax.features.aggregation import aggregators
from gnn_tax.features.columns import ColumnBlock
from gnn_tax.features.f4.state import rows_in
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.sparse import ratio

_FOLDS = 5


def known_labels(inputs: Inputs, snapshot: Snapshot, targets: np.ndarray, fitted: pa.Table) -> Iterator[ColumnBlock]:
    """Over each kind of tie: the related enterprises that have a label, the positives among them, and their share.

    Within a group, the total less an enterprise's own label would give that label away, since its positives would all
    see one less. So, as in target encoding, a training enterprise sees only the other four of five folds, scaled up.

    Args:
        inputs: Holds the ids, which decide the folds.
        snapshot: The graph on one date.
        targets: The enterprises to describe, `[num_targets]`.
        fitted: The training labels, as `enterprise_id` and `label`.
    """
    label = np.r_[fitted["label"].to_numpy(), -1][rows_in(fitted, inputs.timeline)]
    known, fold = np.flatnonzero(label >= 0), np.full(len(label), _FOLDS)
    fold[known] = [zlib.crc32(text.encode()) % _FOLDS for text in inputs.timeline.ids.take(known).to_pylist()]
    by_fold = np.zeros((len(label), _FOLDS, 2))
    by_fold[known, fold[known]] = np.column_stack([np.ones(len(known)), label[known]])
    # The weight of each fold for an enterprise in each, and last for one in none.
    weight = np.vstack([(1 - np.eye(_FOLDS)) * _FOLDS / (_FOLDS - 1), np.ones(_FOLDS)])[fold[targets]]
    for name, ties in aggregators(snapshot, targets):
        sums = np.einsum("tf,tfc->tc", weight, ties.sum(by_fold.reshape(len(label), -1)).reshape(-1, _FOLDS, 2))
        labelled, positives = sums.T
        yield ColumnBlock.of(labelled=labelled, positives=positives, rate=ratio(positives, labelled)).add_prefix(name)
