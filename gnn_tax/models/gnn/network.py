"""What stands around a layer or a researcher's network: the input layer, residual blocks and the head."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gnn_tax.errors import UserError
from gnn_tax.graph.hetero import ENTERPRISE
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.loader.graph import EDGE_CHANNELS
from gnn_tax.models.gnn.layers import NamedLayer
from gnn_tax.nn import AttributeEmbedding, FastDropout
from gnn_tax.nn.hetero_conv import Edges, States, TypedConv
from gnn_tax.ops.tensor.decay import HALF_LIVES

# A network is shown this type, always empty, where the graph has none. `HeteroConv` would return nothing otherwise.
_NO_EDGE_TYPE = (ENTERPRISE, "none", ENTERPRISE)


class InputLayer(nn.Module):
    """Projects the features of each type of node of an `encoder` to `channels` columns."""

    def __init__(self, encoder: GraphEncoder, channels: int) -> None:
        super().__init__()
        self.attributes = AttributeEmbedding(encoder.attributes.width, encoder.attributes.cardinalities, channels)
        self.num_links = len(encoder.links)
        degrees = len(encoder.events) * len(HALF_LIVES) + self.num_links + 4 * len(encoder.relations)
        events = [len(HALF_LIVES) + some.dense_width for some in encoder.events.values()]
        widths = [max(degrees, 1), *[1] * self.num_links, *events]
        self.linears = nn.ModuleList(nn.Linear(width, channels) for width in widths)

    def forward(self, node_type: int, features: Mapping[str, Tensor]) -> Tensor:
        """The first states, `[num_nodes, channels]`, of nodes of one `node_type` with the loader's `features`."""
        linear = self.linears[node_type]
        if node_type > self.num_links:
            return linear(features["x"]).relu_()
        if node_type:
            return linear(features["x"] / 3).relu_()  # a hub's log-size is near 9
        out, degrees = self.attributes(features["numbers"], features["category"]), features["degrees"]
        return (out + linear(degrees) if degrees.shape[1] else out).relu()


class ResidualBlock(nn.Module):
    r"""One layer. A node's own state has weights and a residual path, so an isolated enterprise keeps its attributes.

    .. math:: x'_i = x_i + \operatorname{Dropout}(\operatorname{ReLU}(\operatorname{LayerNorm}(W x_i + m_i)))

    Args:
        num_types: The number of node types.
        conv: Gives the messages :math:`m_i`, or is None for a graph with no edge types.
        channels: The size of each state.
        dropout: The rate of dropout.
    """

    def __init__(self, num_types: int, conv: TypedConv | None, channels: int, dropout: float) -> None:
        super().__init__()
        self.conv, self.dropout = conv, FastDropout(dropout)
        self.roots = nn.ModuleList(nn.Linear(channels, channels) for _ in range(num_types))
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(num_types))

    def forward(self, x: States, targets: States, edges: Edges) -> States:
        """The next states of some nodes.

        Args:
            x: The states of all nodes.
            targets: The states of those that are updated. A type with none is left out.
            edges: The edges from `x` to `targets`.
        """
        messages, out = self.conv(x, targets, edges) if self.conv else {}, {}
        for t, state in targets.items():
            update = self.roots[t](state) + messages[t] if t in messages else self.roots[t](state)
            out[t] = state + self.dropout(self.norms[t](update).relu_())
        return out


class NodeClassifier(nn.Module):
    """Base of a network that gives a logit for each sample of a batch: an input layer, a middle, and a head.

    Args:
        encoder: The types of node and edge, and their features.
        channels: The size of each state.
    """

    def __init__(self, encoder: GraphEncoder, channels: int) -> None:
        super().__init__()
        self.node_types, self.edge_types, self.channels = encoder.node_types, encoder.edge_types, channels
        self.input = InputLayer(encoder, channels)
        self.hidden, self.output = nn.Linear(channels, channels), nn.Linear(channels, 1)

    def head(self, states: Tensor) -> Tensor:
        """From enterprises' last `states`, `[num_nodes, channels]`, to their logits."""
        return self.output(self.hidden(states).relu()).flatten()


class ResidualGNN(NodeClassifier):
    """Residual blocks around one kind of layer. Each block updates only the nodes that can still reach a sample.

    Args:
        encoder: The types of node and edge, and their features.
        layer: Makes the message-passing layer of one block.
        channels: The size of each state.
        layers: The number of blocks.
        dropout: The rate of dropout.
    """

    def __init__(self, encoder: GraphEncoder, layer: NamedLayer, channels: int, layers: int, dropout: float) -> None:
        super().__init__(encoder, channels)
        self.reads_edge_attr, self.is_normalised = layer.reads_edge_attr, layer.is_normalised
        endpoints = [(self.node_types.index(one[0]), self.node_types.index(one[2])) for one in self.edge_types]
        self.layers = nn.ModuleList(
            ResidualBlock(len(self.node_types), layer(endpoints) if endpoints else None, channels, dropout)
            for _ in range(layers)
        )

    def forward(self, batch: HeteroData) -> Tensor:
        """The logit of each sample of a `batch` with a hop for each block, `[batch_size]`."""
        nodes = [batch.get_node_store(name) for name in self.node_types]
        stores = [batch.get_edge_store(*name) for name in self.edge_types]
        x = {t: self.input(t, store) for t, store in enumerate(nodes) if sum(store.num_sampled_nodes)}
        for hops, layer in zip(range(len(self.layers), 0, -1), self.layers, strict=True):
            targets = {t: x[t][:size] for t in x if (size := sum(nodes[t].num_sampled_nodes[:hops]))}
            edges = {
                e: (store.edge_index[:, :size], store.edge_attr[:size] if self.reads_edge_attr else None)
                for e, store in enumerate(stores)
                if (size := sum(store.num_sampled_edges[:hops]))
            }
            x = layer(x, targets, edges)
        return self.head(x[0])


class CustomGNN(NodeClassifier):
    """A researcher's network between the input layer and the head. It is run once at once, on two nodes of each type.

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
        edge_types = self.edge_types or [_NO_EDGE_TYPE]
        metadata = list(self.node_types), list(edge_types)
        self.network, self.dropout = (
            kind(**network_arguments(kind, arguments, metadata, channels)),
            FastDropout(dropout),
        )
        self._reads_edge_attr = _takes_edge_attr(self.network)
        with torch.no_grad():  # which also gives lazy parameters their sizes
            self.eval()._run(
                {name: torch.zeros(2, channels) for name in self.node_types},
                dict.fromkeys(edge_types, torch.tensor([[0, 1], [1, 0]])),
                dict.fromkeys(edge_types, torch.zeros(2, EDGE_CHANNELS)),
            )

    def forward(self, batch: HeteroData) -> Tensor:
        """The logit of each sample of a `batch`, `[batch_size]`."""
        x = {name: self.input(t, batch.get_node_store(name)) for t, name in enumerate(self.node_types)}
        edges = batch.edge_index_dict, batch.edge_attr_dict
        if not self.edge_types:
            none = x[ENTERPRISE].new_empty(0, EDGE_CHANNELS)
            edges = {_NO_EDGE_TYPE: none.new_empty(2, 0, dtype=torch.long)}, {_NO_EDGE_TYPE: none}
        return self.head(self.dropout(self._run(x, *edges)[: batch[ENTERPRISE].batch_size]))

    def _run(self, x_dict: dict[str, Tensor], edge_index_dict: dict, edge_attr_dict: dict) -> Tensor:
        shape = x_dict[ENTERPRISE].shape
        out = self.network(x_dict, edge_index_dict, *[edge_attr_dict] * self._reads_edge_attr)
        states = out.get(ENTERPRISE) if isinstance(out, Mapping) else None
        if not isinstance(states, Tensor) or states.shape != shape:
            found = (
                f"of shape {list(states.shape)}"
                if isinstance(states, Tensor)
                else f"missing from a {type(out).__name__}"
            )
            raise UserError(
                f"model.network must return x_dict, with a row of model.channels={self.channels} columns for each "
                f'enterprise. For {shape[0]} enterprises, "{ENTERPRISE}" was {found}.'
            )
        return states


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


def _takes_edge_attr(network: nn.Module) -> bool:
    parameters = inspect.signature(network.forward).parameters.values()
    third = [one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD][2:3]
    # An optional third argument may be something else, such as PyG's `edge_weight`.
    return any(one.default is one.empty or "attr" in one.name for one in third)
