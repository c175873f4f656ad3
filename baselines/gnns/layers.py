"""PyG's layers behind one signature: the states of a block's nodes to the messages that its targets receive.

Types are numbered, never named after users' kinds, which torch may refuse as names of parameters. What a target
receives never depends on what else is in the block.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch_geometric.nn import HANConv, HeteroLinear, HGTConv, RGCNConv

from gnn_tax.baselines.gnns.graph import GraphSchema
from gnn_tax.baselines.gnns.sampling import Block

States = dict[int, Tensor]  # by node type, [nodes, channels]


class BlockConv(nn.Module):
    """A message-passing layer over the types of a `schema`."""

    def __init__(self, schema: GraphSchema) -> None:
        super().__init__()
        self.endpoints = schema.endpoints

    def forward(self, x: States, own: States, block: Block) -> States:
        """Pass messages.

        Args:
            x: The states of `block.nodes`, `[num_nodes, channels]` for each type.
            own: The states of `block.targets`, `[num_targets, channels]` for each type.
            block: The edges.

        Returns:
            What the targets receive, shaped like `own`. A type may be left out if it receives nothing.
        """
        raise NotImplementedError


class HeteroBlockConv(BlockConv):
    """A bipartite layer for each edge type, summed as `HeteroConv` does.

    Args:
        schema: The types of node and edge.
        conv: Makes one such layer, which must give zero to a node without neighbours.
    """

    def __init__(self, schema: GraphSchema, conv: Callable[[], nn.Module]) -> None:
        super().__init__(schema)
        self.convs = nn.ModuleList(conv() for _ in schema.endpoints)

    def forward(self, x: States, own: States, block: Block) -> States:
        out = {t: torch.zeros_like(some) for t, some in own.items()}
        for e, edge_index in block.edges.items():
            source, target = self.endpoints[e]
            if edge_index.is_cuda:
                out[target] += self.convs[e]((x[source], own[target]), edge_index)
                continue
            # Most types of edge touch few nodes. A CPU gains by leaving out the rest, where a GPU would lose by it.
            reached, position = edge_index[1].unique_consecutive(return_inverse=True)
            senders, sender = x[source], edge_index[0]
            if len(senders) > len(sender):
                senders, sender = senders.index_select(0, sender), torch.arange(len(sender))
            pair = senders, own[target].index_select(0, reached)
            out[target].index_add_(0, reached, self.convs[e](pair, torch.stack([sender, position])))
        return out


class RGCNBlockConv(BlockConv):
    """`RGCNConv` on the block as a homogeneous graph.

    Args:
        schema: The types of node and edge.
        channels: The size of each input and output.
        bases: The number of bases that the edge types share, or None for a matrix each.
    """

    def __init__(self, schema: GraphSchema, channels: int, bases: int | None) -> None:
        super().__init__(schema)
        self.conv = RGCNConv(channels, channels, len(self.endpoints), bases, root_weight=False, bias=False)

    def forward(self, x: States, own: States, block: Block) -> States:
        if not block.edges:
            return {}
        sources, targets = _offsets(x), _offsets(own)
        edges = [
            torch.stack([index[0] + sources[self.endpoints[e][0]], index[1] + targets[self.endpoints[e][1]]])
            for e, index in block.edges.items()
        ]
        edge_type = torch.cat([torch.full_like(index[0], e) for e, index in block.edges.items()])
        out = self.conv((torch.cat(list(x.values())), torch.cat(list(own.values()))), torch.cat(edges, 1), edge_type)
        return dict(zip(own, out.split([len(some) for some in own.values()]), strict=True))


class HANBlockConv(BlockConv):
    """`HANConv`, with each edge type as a meta-path.

    Its semantic attention is a mean over the nodes present. That mean is tracked in training, as batch
    normalisation does, and stays frozen for scoring.

    Args:
        schema: The types of node and edge.
        channels: The size of each input and output.
        heads: The number of attention heads.
    """

    importance: Tensor

    def __init__(self, schema: GraphSchema, channels: int, heads: int) -> None:
        super().__init__(schema)
        metadata = _metadata(schema)
        self.names = ["__".join(edge_type) for edge_type in metadata[1]]
        self.conv = HANConv(channels, channels, metadata, heads)
        self.register_buffer("importance", torch.zeros(len(self.endpoints)))

    def forward(self, x: States, own: States, block: Block) -> States:
        conv, out = self.conv, {}
        heads = {t: conv.proj[f"n{t}"](some).unflatten(1, (conv.heads, -1)) for t, some in x.items()}
        for t, positions in block.targets.items():
            receivers = heads[t].index_select(0, positions)
            types = [e for e, (_, target) in enumerate(self.endpoints) if target == t]
            paths = torch.stack([self._path(e, heads, receivers, block) for e in types])
            importance = self.importance[types]
            if self.training:
                tracked, importance = importance, (conv.q * conv.k_lin(paths).tanh().mean(1)).sum(-1)
                self.importance[types] = tracked.lerp(importance.detach(), 0.05)
            # Weights that average 1. Summing to 1, they would shrink a message at each hop by the number of types.
            out[t] = (len(types) * importance.softmax(0)[:, None, None] * paths).sum(0)
        return out

    def _path(self, e: int, heads: States, receivers: Tensor, block: Block) -> Tensor:
        if e not in block.edges:
            return torch.zeros_like(receivers).flatten(1)
        conv, name, senders = self.conv, self.names[e], heads[self.endpoints[e][0]]
        alpha = (senders * conv.lin_src[name]).sum(-1), (receivers * conv.lin_dst[name]).sum(-1)
        return conv.propagate(block.edges[e], x=(senders, receivers), alpha=alpha).relu()


class HGTBlockConv(BlockConv):
    """`HGTConv`, initialised so that messages survive three hops.

    Args:
        schema: The types of node and edge.
        channels: The size of each input and output.
        heads: The number of attention heads.
    """

    def __init__(self, schema: GraphSchema, channels: int, heads: int) -> None:
        super().__init__(schema)
        metadata = _metadata(schema)
        self.names = metadata[1]
        self.conv = HGTConv(channels, channels, metadata, heads)
        width, types = channels // heads, heads * len(self.endpoints)
        self.conv.k_rel, self.conv.v_rel = (_SplitLinear(width, width, types, True, bias=False) for _ in "kv")
        # As PyG starts them, messages shrink tenfold at each hop, and a signal three hops away is hardly found.
        for linear in self.conv.out_lin.lins.values():
            nn.init.normal_(linear.weight, std=2 / channels**0.5)
        nn.init.normal_(self.conv.v_rel.weight, std=2 / width**0.5)

    def forward(self, x: States, own: States, block: Block) -> States:
        # HGTConv pairs edge types with their weights by order, and fails on a block with no edge type.
        edges = {
            self.names[e]: torch.stack([index[0], block.targets[self.endpoints[e][1]][index[1]]])
            for e, index in sorted(block.edges.items())
        }
        states = {f"n{t}": some for t, some in x.items()}
        if not edges:
            some = next(iter(x.values()))
            edges = {self.names[0]: some.new_empty(2, 0, dtype=torch.long)}
            states = {self.names[0][0]: some[:0], self.names[0][2]: some[:0]} | states
        out = self.conv(states, edges)
        return {t: out[f"n{t}"].index_select(0, positions) for t, positions in block.targets.items()}


class _SplitLinear(HeteroLinear):
    """The same products. PyG writes each into a slice of one tensor, whose gradient is then copied for each."""

    def forward_naive(self, x: Tensor, type_ptr: Tensor) -> Tensor:
        parts = x.split(type_ptr.diff().tolist())
        return torch.cat([part @ weight for part, weight in zip(parts, self.weight.unbind(), strict=True)])


def _metadata(schema: GraphSchema) -> tuple[list[str], list[tuple[str, str, str]]]:
    edge_types = [(f"n{source}", f"e{e}", f"n{target}") for e, (source, target) in enumerate(schema.endpoints)]
    return [f"n{t}" for t in range(len(schema.node_types))], edge_types


def _offsets(x: States) -> dict[int, int]:
    sizes = [len(some) for some in x.values()]
    return {t: sum(sizes[:number]) for number, t in enumerate(x)}
