"""The groups of samples in which a graph can matter most."""

import numpy as np

from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.samples.rows import Rows


def slices(inputs: Inputs, rows: Rows) -> dict[str, np.ndarray]:
    """`repeat_offender` has had a target event or a known positive label; `linked` shares a contact or has a
    relation. Both are judged on all that was known, whatever the feature set, so they are alike in every run."""
    timeline, task, everything = inputs.timeline, inputs.task, FeatureSet()
    full = Inputs(timeline, everything, task, Schema.of(timeline, everything, task))
    repeat, linked = np.zeros((2, len(rows)), bool)
    for day, positions in rows.by_day():
        snapshot = full.snapshot(day)
        offended, tied = np.zeros((2, timeline.size), bool)
        for events in (snapshot.events.get(task.target), snapshot.labels.get(LABEL_KINDS[1])):
            if events is not None:
                offended[events.enterprise] = True
        for links in snapshot.links.values():
            tied[links.enterprise[np.bincount(links.contact)[links.contact] > 1]] = True
        for relations in snapshot.relations.values():
            tied[relations.source] = tied[relations.target] = True
        repeat[positions], linked[positions] = (
            offended[rows.enterprise[positions]],
            tied[rows.enterprise[positions]],
        )
    return {"repeat_offender": repeat, "linked": linked}
