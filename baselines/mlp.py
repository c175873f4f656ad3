"""`contagion` without message passing."""

from dataclasses import dataclass, replace

from gnn_tax.features.inputs import Inputs
from gnn_tax.models.contagion import Contagion


@dataclass
class MLP(Contagion):
    """`Contagion`, with all its settings, on an enterprise's attributes and own events alone: no link or relation."""

    def _view(self, inputs: Inputs) -> Inputs:
        return replace(inputs, schema=replace(inputs.schema, links=[], relations=[]))
