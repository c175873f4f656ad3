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


def edge_types_of(kinds: list[str], relations: list[str]) -> list[EdgeType]:
    """The edge types of a graph with some `kinds` of link and event, and some kinds of `relations`."""
    both_ways = [(ENTERPRISE, name, ENTERPRISE) for kind in relations for name in (kind, f"rev_{kind}")]
    return [*((kind, "of", ENTERPRISE) for kind in kinds), *both_ways, *((ENTERPRISE, "has", kind) for kind in kinds)]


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
        attributes = FrameEncoder.fit(inputs.attributes(train[:: 1 + len(train) // _FITTED_ROWS], private=True))
        return cls(inputs.schema.links, inputs.schema.relations, fit_event_encoders(inputs, train), attributes)

    @property
    def node_types(self) -> list[str]:
        """Enterprises, contacts, and then events."""
        return [ENTERPRISE, *self.links, *self.events]

    @property
    def edge_types(self) -> list[EdgeType]:
        """Those into enterprises come first: contacts, events, then relations in both directions."""
        return edge_types_of([*self.links, *self.events], self.relations)
