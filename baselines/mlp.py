"""`contagion` without message passing."""

from dataclasses import dataclass, replace

from gnn_tax.features.inputs import Inputs
from gnn_tax.models.contagion import Contagion


@dataclass
class MLP(Contagion):
    """The same encoding of an enterprise's attributes and own events, the same head, and no link or relation."""

    def _view(self, inputs: Inputs) -> Inputs:
        return replace(inputs, schema=replace(inputs.schema, links=[], relations=[]))
