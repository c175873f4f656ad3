"""The encoders that the graph networks fit for events."""

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Rows


def fit_event_encoders(inputs: Inputs, train: Rows) -> dict[str, FrameEncoder]:
    """An encoder for each kind of event or known label in `inputs`, fitted on those that `train` can last see."""
    snapshot = inputs.snapshot(int(train.day.max()))
    return {
        kind: FrameEncoder.fit(inputs.event_attributes(kind, events.row), max_categories=12)
        for kind, events in snapshot.events_and_labels.items()
    }
