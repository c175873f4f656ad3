"""The input layer and the head of every sampled GNN, and the residual blocks that stand around a layer."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.loader.graph import EDGE_CHANNELS
from gnn_tax.models.gnn import probing
from gnn_tax.models.gnn.layers import NamedLayer
from gnn_tax.nn import AttributeEmbedding, FastDropout
from gnn_tax.nn.hetero_conv import Edges, States, TypedConv
from gnn_tax.ops.tensor.decay import HALF_LIVES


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

    Attributes:
        reads_edge_attr: Whether the middle is given the edges' attributes.
    """

    reads_edge_attr = False

    def __init__(self, encoder: GraphEncoder, channels: int) -> None:
        super().__init__()
        self.node_types, self.edge_types, self.channels = encoder.node_types, encoder.edge_types, channels
        self.input = InputLayer(encoder, channels)
        self.hidden, self.output = nn.Linear(channels, channels), nn.Linear(channels, 1)

    def middle(self, x: list[Tensor], edges: list[tuple[Tensor, Tensor]]) -> Tensor:
        """The enterprises' last states, from every node type's first states `x` and every edge type's `edges`."""
        raise NotImplementedError

    @torch.no_grad()
    def response(self) -> Tensor:
        """What the middle, in eval mode, makes of a fixed small graph. It changes with the code as with the weights."""
        device, index = self.output.weight.device, probing.EDGE_INDEX.to(self.output.weight.device)
        x = [probing.pattern(probing.NUM_SOURCES, self.channels, t).to(device) for t in range(len(self.node_types))]
        edge_attr = probing.pattern(probing.NUM_EDGES, EDGE_CHANNELS).to(device)
        states = self.middle(x, [(index.clone(), edge_attr.clone()) for _ in self.edge_types])
        return states[: probing.NUM_TARGETS].nan_to_num(0, 0, 0).cpu()  # no real edge has such attributes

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

    def middle(self, x: list[Tensor], edges: list[tuple[Tensor, Tensor]]) -> Tensor:
        states = dict(enumerate(x))
        read = {
            e: (edge_index, edge_attr if self.reads_edge_attr else None)
            for e, (edge_index, edge_attr) in enumerate(edges)
        }
        for layer in self.layers:
            states = layer(states, states, read)
        return states[0]
