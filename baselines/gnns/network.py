"""What the five networks share: the input layer, residual layers and the head."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gnn_tax.baselines.gnns.graph import Graph, Layout
from gnn_tax.baselines.gnns.layers import States
from gnn_tax.baselines.gnns.sampling import Block, is_viewer, node_of
from gnn_tax.encoders.frame import HALF_LIVES, fading
from gnn_tax.nn.attribute_embedding import AttributeLayer


class InputLayer(nn.Module):
    def __init__(self, layout: Layout, channels: int) -> None:
        super().__init__()
        self.attributes = AttributeLayer(layout.attributes, channels)
        events = [1 + len(HALF_LIVES) + encoder.dense_width for encoder in layout.events.values()]
        widths = [max(layout.degree_width, 1), *[1] * len(layout.links), *events]
        self.linears = nn.ModuleList(nn.Linear(width, channels) for width in widths)

    def forward(self, graph: Graph, node_type: int, keys: Tensor) -> Tensor:
        """[keys, channels]."""
        node, linear = node_of(keys), self.linears[node_type]
        if node_type in graph.layout.event_types:
            attributes = graph.event_attributes[node_type].index_select(0, graph.row[node_type][node])
            return linear(torch.cat([fading(graph.age[node_type][node]), attributes], 1)).relu()
        degrees = graph.degrees[node_type].index_select(0, node)
        if node_type:
            return linear(degrees / 3).relu()  # a hub's log-size is near 9
        out = self.attributes(graph.numbers.index_select(0, node), graph.codes.index_select(0, node))
        if not graph.own_events:
            degrees[:, graph.layout.event_columns] *= ~is_viewer(keys)[:, None]
        return (out + linear(degrees) if graph.layout.degree_width else out).relu()


class Layer(nn.Module):
    """A node's own state has its own weights and a residual path, so an isolated enterprise keeps its attributes."""

    def __init__(self, layout: Layout, conv: nn.Module | None, channels: int, dropout: float) -> None:
        super().__init__()
        self.conv, self.dropout = conv, nn.Dropout(dropout)
        self.roots = nn.ModuleList(nn.Linear(channels, channels) for _ in layout.node_types)
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in layout.node_types)

    def forward(self, x: States, block: Block) -> States:
        own = {t: x[t].index_select(0, positions) for t, positions in block.targets.items()}
        messages = self.conv(x, own, block) if self.conv else {}
        out = {}
        for t, state in own.items():
            update = self.roots[t](state) + messages[t] if t in messages else self.roots[t](state)
            out[t] = state + self.dropout(self.norms[t](update).relu())
        return out


class Network(nn.Module):
    def __init__(
        self, layout: Layout, conv: Callable[[Layout], nn.Module], channels: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.channels, self.input = channels, InputLayer(layout, channels)
        self.layers = nn.ModuleList(
            Layer(layout, conv(layout) if layout.ends else None, channels, dropout) for _ in range(layers)
        )
        self.hidden, self.output = nn.Linear(channels, channels), nn.Linear(channels, 1)

    def forward(self, graph: Graph, blocks: list[Block]) -> Tensor:
        """A logit for each target of the last block."""
        x = {t: self.input(graph, t, keys) for t, keys in blocks[0].nodes.items()}
        for layer, block in zip(self.layers, blocks, strict=True):
            x = layer(x, block)
        return self.head(x[0])

    def head(self, states: Tensor) -> Tensor:
        return self.output(self.hidden(states).relu()).flatten()
