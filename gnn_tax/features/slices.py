"""The groups of samples in which a graph can matter most."""

import numpy as np

from gnn_tax.features.inputs import Inputs, make_inputs
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.ops.contacts import num_holders
from gnn_tax.samples.rows import Rows


def slices(inputs: Inputs, rows: Rows) -> dict[str, np.ndarray]:
    """Mark the samples on which metrics are also reported separately.

    Args:
        inputs: The data. Its feature set is ignored, so that the slices are alike in every run.
        rows: The samples.

    Returns:
        Two masks, `[num_rows]`. A `repeat_offender` has had a target event or a known positive label. A `linked`
        sample shares a contact or has a relation.
    """
    full = make_inputs(inputs.timeline, task=inputs.task)
    repeat, linked = np.zeros((2, len(rows)), bool)
    for day, positions in rows.by_day():
        snapshot, enterprise = full.snapshot(day), rows.enterprise[positions]
        offended, tied = np.zeros((2, len(snapshot.exists)), bool)
        for events in (snapshot.events.get(inputs.task.target), snapshot.labels.get(LABEL_KINDS[1])):
            if events is not None:
                offended[events.enterprise] = True
        for links in snapshot.links.values():
            tied[links.enterprise[num_holders(links.contact) > 1]] = True
        for relations in snapshot.relations.values():
            tied[relations.source] = tied[relations.target] = True
        repeat[positions], linked[positions] = offended[enterprise], tied[enterprise]
    return {"repeat_offender": repeat, "linked": linked}
