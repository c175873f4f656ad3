"""What the five networks share: the input layer, residual layers and the head."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gnn_tax.baselines.gnns.graph import CSCGraph, GraphSchema
from gnn_tax.baselines.gnns.layers import States
from gnn_tax.baselines.gnns.sampling import Block, is_masked, node_of
from gnn_tax.nn import AttributeEmbedding
from gnn_tax.ops.tensor.decay import HALF_LIVES, decay_weights


class InputLayer(nn.Module):
    """Projects the features of each type of node in a `schema` to `channels` columns."""

    def __init__(self, schema: GraphSchema, channels: int) -> None:
        super().__init__()
        self.attributes = AttributeEmbedding(schema.attributes.width, schema.attributes.cardinalities, channels)
        events = [len(HALF_LIVES) + encoder.dense_width for encoder in schema.events.values()]
        widths = [max(schema.degree_width, 1), *[1] * len(schema.links), *events]
        self.linears = nn.ModuleList(nn.Linear(width, channels) for width in widths)

    def forward(self, graph: CSCGraph, node_type: int, keys: Tensor) -> Tensor:
        """The first states of some nodes, `[num_keys, channels]`.

        Args:
            graph: Holds the features.
            node_type: The number of the nodes' type.
            keys: The nodes' keys.
        """
        node, linear = node_of(keys), self.linears[node_type]
        if node_type in graph.schema.event_types:
            attributes = graph.event_attributes[node_type].index_select(0, graph.row[node_type][node])
            return linear(torch.cat([decay_weights(graph.age[node_type][node]), attributes], 1)).relu()
        degrees = graph.degrees[node_type].index_select(0, node)
        if node_type:
            return linear(degrees / 3).relu()  # a hub's log-size is near 9
        out = self.attributes(graph.numbers.index_select(0, node), graph.codes.index_select(0, node))
        if not graph.own_events:
            degrees[:, graph.schema.event_columns] *= ~is_masked(keys)[:, None]
        return (out + linear(degrees) if graph.schema.degree_width else out).relu()


class ResidualBlock(nn.Module):
    r"""One layer. A node's own state has weights and a residual path, so an isolated enterprise keeps its attributes.

    .. math:: x'_i = x_i + \operatorname{Dropout}(\operatorname{ReLU}(\operatorname{LayerNorm}(W x_i + m_i)))

    Args:
        schema: The types of node and edge.
        conv: Gives the messages :math:`m_i`, or is None for a graph with no edge types.
        channels: The size of each state.
        dropout: The rate of dropout.
    """

    def __init__(self, schema: GraphSchema, conv: nn.Module | None, channels: int, dropout: float) -> None:
        super().__init__()
        self.conv, self.dropout = conv, nn.Dropout(dropout)
        self.roots = nn.ModuleList(nn.Linear(channels, channels) for _ in schema.node_types)
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in schema.node_types)

    def forward(self, x: States, block: Block) -> States:
        """From the states `x` of the nodes of a `block` to those of its targets."""
        own = {t: x[t].index_select(0, positions) for t, positions in block.targets.items()}
        messages = self.conv(x, own, block) if self.conv else {}
        out = {}
        for t, state in own.items():
            update = self.roots[t](state) + messages[t] if t in messages else self.roots[t](state)
            out[t] = state + self.dropout(self.norms[t](update).relu())
        return out


class HeteroGNN(nn.Module):
    """An input layer, residual blocks, and a two-layer head on the enterprises.

    Args:
        schema: The types of node and edge.
        conv: Makes the message-passing layer of one block.
        channels: The size of each state.
        layers: The number of blocks.
        dropout: The rate of dropout.
    """

    def __init__(
        self, schema: GraphSchema, conv: Callable[[GraphSchema], nn.Module], channels: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.channels, self.input = channels, InputLayer(schema, channels)
        self.layers = nn.ModuleList(
            ResidualBlock(schema, conv(schema) if schema.endpoints else None, channels, dropout) for _ in range(layers)
        )
        self.hidden, self.output = nn.Linear(channels, channels), nn.Linear(channels, 1)

    def forward(self, graph: CSCGraph, blocks: list[Block]) -> Tensor:
        """A logit for each target of the last of `blocks`, which were sampled from `graph`."""
        x = {t: self.input(graph, t, keys) for t, keys in blocks[0].nodes.items()}
        for layer, block in zip(self.layers, blocks, strict=True):
            x = layer(x, block)
        return self.head(x[0])

    def head(self, states: Tensor) -> Tensor:
        """From enterprises' last `states`, `[num_nodes, channels]`, to their logits."""
        return self.output(self.hidden(states).relu()).flatten()
