"""All that is fitted to turn a graph into tensors."""

from dataclasses import dataclass

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.samples.rows import Rows

EdgeType = tuple[str, str, str]
_FITTED_ROWS = 200_000


def fit_event_encoders(inputs: Inputs, train: Rows) -> dict[str, FrameEncoder]:
    """An encoder for each kind of event or known label in `inputs`, fitted on those that `train` can last see."""
    snapshot = inputs.snapshot(int(train.day.max()))
    return {
        kind: FrameEncoder.fit(inputs.event_attributes(kind, events.row), max_categories=12)
        for kind, events in snapshot.events_and_labels.items()
    }


@dataclass(frozen=True)
class GraphEncoder:
    """The types of node and edge, and the fitted encoders. The fields are plain values, so it can be saved as JSON.

    Args:
        links: The kinds of link, each a type of node.
        relations: The kinds of relation.
        events: The encoder of each kind of event or known label, each a type of node.
        attributes: The encoder of the enterprises' attributes.
    """

    links: list[str]
    relations: list[str]
    events: dict[str, FrameEncoder]
    attributes: FrameEncoder

    @classmethod
    def fit(cls, inputs: Inputs, train: Rows) -> "GraphEncoder":
        """Take the kinds that `inputs` allows, and fit the encoders on the rows of `train`."""
        attributes = FrameEncoder.fit(inputs.attributes(train[:: 1 + len(train) // _FITTED_ROWS]))
        return cls(inputs.schema.links, inputs.schema.relations, fit_event_encoders(inputs, train), attributes)

    @property
    def node_types(self) -> list[str]:
        """Enterprises, contacts, and then events."""
        return [ENTERPRISE, *self.links, *self.events]

    @property
    def edge_types(self) -> list[EdgeType]:
        """Those into enterprises come first: contacts, events, then relations in both directions."""
        others = self.node_types[1:]
        relations = [(ENTERPRISE, name, ENTERPRISE) for kind in self.relations for name in (kind, f"rev_{kind}")]
        return [*((k, "of", ENTERPRISE) for k in others), *relations, *((ENTERPRISE, "has", k) for k in others)]
