"""A researcher's own layer or network as a model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import BeforeValidator

from gnn_tax.errors import UserError
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.models.gnn.custom import CustomGNN, network_arguments
from gnn_tax.models.gnn.layers import NamedLayer
from gnn_tax.models.gnn.network import NodeClassifier, ResidualGNN
from gnn_tax.models.gnn.probing import agree, find_module
from gnn_tax.models.gnn.sampled import SampledGNN


def _dotted_path(given: object) -> object:
    return f"{given.__module__}.{given.__qualname__}" if isinstance(given, type) else given


#: A class's name. From Python, the class itself will do if it can be imported by that name.
ClassName = Annotated[str | None, BeforeValidator(_dotted_path)]


@dataclass
class GNN(SampledGNN):
    """Any bipartite PyG layer, or any network, with our encoders, sampling, head and training loop.

    It also takes the settings of `SampledGNN`. With neither `layer` nor `network`, the layer is `SAGEConv`.

    Args:
        layer: A class of `torch_geometric.nn`, such as `GATv2Conv`, or a dotted path. Each edge type gets one in each
            of `layers` residual blocks.
        layer_args: Its keyword arguments, such as `heads`. Sizes are supplied, and `edge_dim=None` withholds the edges'
            attributes.
        network: The dotted path of a `torch.nn.Module` that takes `x_dict`, `edge_index_dict` and perhaps
            `edge_attr_dict`, and returns `x_dict`. `layers` is then the number of hops that are sampled for it, and
            `dropout` applies to its output.
        network_args: Its keyword arguments, beside `metadata`, `channels` and `edge_channels`, which it is given if it
            names them.

    Example:
        .. code-block:: python

            import gnn_tax
            from gnn_tax.models.gnn import GNN
            from gnn_tax.sources.simulator import Simulated

            task = gnn_tax.prepare(Simulated(enterprises=2000))
            fitted = gnn_tax.fit(GNN(layer="GATv2Conv", layer_args={"heads": 4}, max_steps=10), task)
    """

    layer: ClassName = None
    layer_args: dict[str, Any] = field(default_factory=dict)
    network: ClassName = None
    network_args: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network is None:
            if self.network_args:
                raise UserError("model.network_args needs a model.network. Give a layer's as model.layer_args.")
            self._layer()
        elif self.layer is not None or self.layer_args:
            raise UserError("model.network takes the place of model.layer and model.layer_args. Set one or the other.")
        else:
            network_arguments(find_module("model.network", self.network), self.network_args, None, self.channels)

    @property
    def runs_outside_code(self) -> bool:
        return True

    def new_module(self, encoder: GraphEncoder) -> NodeClassifier:
        if self.network is None:
            return ResidualGNN(encoder, self._layer(), self.channels, self.layers, self.dropout)
        kind = find_module("model.network", self.network)
        return CustomGNN(encoder, kind, self.network_args, self.channels, self.dropout)

    def save(self, folder: Path) -> None:
        super().save(folder)
        np.save(folder / "response.npy", self.module.response().numpy())

    def load(self, folder: Path, device: str) -> None:
        super().load(folder, device)
        # The tolerance leaves room for another device's rounding.
        if not agree(self.module.response(), torch.from_numpy(np.load(folder / "response.npy")), 0.01):
            raise UserError(
                f"The code of {self.network or self.layer or 'SAGEConv'} has changed since the model in {folder} was "
                "fitted, so it would give other scores. Restore that code, or train again."
            )

    def _layer(self) -> NamedLayer:
        return NamedLayer("SAGEConv" if self.layer is None else self.layer, self.layer_args, self.channels)
