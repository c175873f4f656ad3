"""A researcher's own network between our input layer and our head."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gnn_tax.errors import UserError
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.encoding import EdgeType, GraphEncoder
from gnn_tax.loader.graph import EDGE_CHANNELS
from gnn_tax.models.gnn.network import NodeClassifier
from gnn_tax.models.gnn.probing import edge_attr_name, parameters_of, reporting
from gnn_tax.nn import FastDropout

# A network is shown this type, always empty, where the graph has none. `HeteroConv` would return nothing otherwise.
_NO_EDGE_TYPE = (ENTERPRISE, "none", ENTERPRISE)


class CustomGNN(NodeClassifier):
    """A researcher's network between the input layer and the head. It is tried at once on a small graph.

    Args:
        encoder: The types of node and edge, and their features.
        kind: The network's class.
        arguments: Keyword arguments for it, beside `metadata`, `channels` and `edge_channels` if it names them.
        channels: The size of each state.
        dropout: The rate of dropout on the network's output.
    """

    def __init__(
        self, encoder: GraphEncoder, kind: type[nn.Module], arguments: Mapping[str, Any], channels: int, dropout: float
    ) -> None:
        super().__init__(encoder, channels)
        self.dropout, names = FastDropout(dropout), _safe_names(encoder)
        self._node_names = [names.get(name, name) for name in self.node_types]
        self._edge_names: list[EdgeType] = [
            (names.get(source, source), names.get(name, name), names.get(target, target))
            for source, name, target in self.edge_types or [_NO_EDGE_TYPE]
        ]

        def refusal(error: str) -> UserError:
            return UserError(
                f"model.network={kind.__name__} fails on a small graph. {error}. It is called as forward(x_dict, "
                f"edge_index_dict) or with edge_attr_dict too, and each x has model.channels={channels} columns."
            )

        with reporting(kind, refusal):
            metadata = list(self._node_names), list(self._edge_names)
            self.network = kind(**network_arguments(kind, arguments, metadata, channels))
            self._edge_attr = _edge_attr_parameter(kind)
            self.reads_edge_attr = self._edge_attr is not None
            self.eval().response()  # which also gives lazy parameters their sizes

    def forward(self, batch: HeteroData) -> Tensor:
        """The logit of each sample of a `batch`, `[batch_size]`."""
        # Copies, so that the network may add to them in place.
        x = [self.input(t, batch.get_node_store(name)).clone() for t, name in enumerate(self.node_types)]
        stores = [batch.get_edge_store(*name) for name in self.edge_types]
        states = self.middle(x, [(store.edge_index, store.edge_attr) for store in stores])
        return self.head(self.dropout(states[: batch[ENTERPRISE].batch_size]))

    def middle(self, x: list[Tensor], edges: list[tuple[Tensor, Tensor]]) -> Tensor:
        edges = edges or [(x[0].new_empty(2, 0, dtype=torch.long), x[0].new_empty(0, EDGE_CHANNELS))]
        edge_index, edge_attr = (dict(zip(self._edge_names, some, strict=True)) for some in zip(*edges, strict=True))
        extra = {self._edge_attr: edge_attr} if self._edge_attr else {}
        out = self.network(dict(zip(self._node_names, x, strict=True)), edge_index, **extra)
        states = out.get(ENTERPRISE) if isinstance(out, Mapping) else None
        if isinstance(states, Tensor) and states.shape == x[0].shape:
            return states
        found = f"of shape {list(states.shape)}" if isinstance(states, Tensor) else f"not in its {type(out).__name__}"
        raise UserError(
            f"model.network must return x_dict, with a row of model.channels={self.channels} columns for each "
            f'enterprise. For {len(x[0])} enterprises, "{ENTERPRISE}" was {found}.'
        )


def network_arguments(kind: type, given: Mapping[str, Any], metadata: object, channels: int) -> dict[str, Any]:
    """Choose the arguments of a researcher's network, and refuse any that do not fit its constructor.

    Args:
        kind: The network's class.
        given: The user's own arguments, which override the others.
        metadata: The node types and the edge types, as PyG pairs them.
        channels: The size of each state.
    """
    parameters = inspect.signature(kind).parameters
    offered = {"metadata": metadata, "channels": channels, "edge_channels": EDGE_CHANNELS}
    arguments = {name: value for name, value in offered.items() if name in parameters} | dict(given)
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise UserError(
            f"model.network={kind.__name__} cannot be constructed: {error}. It is given metadata, channels and "
            "edge_channels if it names them, and others as in +model.network_args.NAME=VALUE."
        ) from None
    return arguments


def _edge_attr_parameter(kind: type[nn.Module]) -> str | None:
    """The one that is named so, or a third that is required, or a keyword if it has asked for their size."""
    parameters = parameters_of(kind, "forward")
    required = [name for name, one in list(parameters.items())[2:3] if one.default is one.empty]
    takes_keywords = (
        inspect.getfullargspec(kind.forward).varkw and "edge_channels" in inspect.signature(kind).parameters
    )
    return edge_attr_name(kind) or next(iter(required), "edge_attr_dict" if takes_keywords else None)


def _safe_names(encoder: GraphEncoder) -> dict[str, str]:
    """Other names for the kinds that PyG cannot put into the names of modules and variables."""
    kinds = [*encoder.links, *encoder.events, *encoder.relations]
    names: dict[str, str] = {}
    for number, kind in enumerate(kinds):
        if not re.fullmatch(r"[a-z](_?[a-z0-9])*", kind, re.IGNORECASE | re.ASCII) or hasattr(nn.ModuleDict(), kind):
            alias = f"kind{number}"
            while alias in kinds:
                alias += "x"
            names |= {kind: alias} | ({f"rev_{kind}": f"rev_{alias}"} if kind in encoder.relations else {})
    return names
