"""PyG's layers over all the edge types of a heterogeneous graph, behind one signature.

Types are numbered, never named after users' kinds, which torch may refuse as names of parameters. What a target
receives never depends on the other targets.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import HANConv, HGTConv, RGCNConv

#: By node type, `[num_nodes, channels]`.
States = dict[int, Tensor]
#: For each edge type, the node types of its source and its target.
Endpoints = Sequence[tuple[int, int]]
#: By edge type: `edge_index`, which is not empty and is sorted by target, and `edge_attr` or None.
Edges = dict[int, tuple[Tensor, Tensor | None]]


class _Bipartite(NamedTuple):
    """The edges of one type, with the states of their sources."""

    x: Tensor
    edge_index: Tensor
    edge_attr: Tensor | None


class TypedConv(nn.Module):
    """Base of a message-passing layer for the edge types that `endpoints` describes."""

    def __init__(self, endpoints: Endpoints) -> None:
        super().__init__()
        self.endpoints = endpoints

    def forward(self, sources: States, targets: States, edges: Edges) -> States:
        """Pass messages.

        Args:
            sources: The states of the nodes at which edges start.
            targets: The states of those that receive. A type with none is left out.
            edges: The edges from the former to the latter. A type with none is left out.

        Returns:
            What the targets receive, shaped like `targets`. A type may be left out if it receives nothing.
        """
        found = {e: _Bipartite(sources[self.endpoints[e][0]], *some) for e, some in edges.items()}
        for t, table in sources.items():
            # A type with fewer edges than there are sources gets a row for each edge. One gather serves all such.
            sizes = {e: some.edge_index.shape[1] for e, some in found.items() if self.endpoints[e][0] == t}
            if sizes := {e: size for e, size in sizes.items() if size < len(table)}:
                rows = table.index_select(0, torch.cat([found[e].edge_index[0] for e in sizes]))
                for e, some in zip(sizes, rows.split(list(sizes.values())), strict=True):
                    edge_index = torch.stack([torch.arange(len(some), device=some.device), found[e].edge_index[1]])
                    found[e] = _Bipartite(some, edge_index, found[e].edge_attr)
        return self._receive(targets, found)

    def _receive(self, x: States, edges: dict[int, _Bipartite]) -> States:
        raise NotImplementedError

    def _metadata(self) -> tuple[list[str], list[tuple[str, str, str]]]:
        edge_types = [(f"n{source}", f"e{e}", f"n{target}") for e, (source, target) in enumerate(self.endpoints)]
        return [f"n{t}" for t in range(1 + max(map(max, self.endpoints)))], edge_types


class PerTypeConv(TypedConv):
    """A bipartite layer for each edge type, summed as in `HeteroConv`. A type adds nothing where it has no edge.

    Args:
        endpoints: The edge types.
        conv: Makes one such layer.
        out_channels: The size of that layer's output.
        channels: The size of the states. A linear map leads to it if the two differ.
        edge_attr: The name under which that layer takes the edges' attributes, if there are any.
    """

    def __init__(
        self,
        endpoints: Endpoints,
        conv: Callable[[], nn.Module],
        out_channels: int,
        channels: int,
        edge_attr: str = "edge_attr",
    ) -> None:
        super().__init__(endpoints)
        self.convs, self.out_channels, self._edge_attr = (
            nn.ModuleList(conv() for _ in endpoints),
            out_channels,
            edge_attr,
        )
        self.project = nn.Identity() if out_channels == channels else nn.Linear(out_channels, channels, bias=False)

    def _receive(self, x: States, edges: dict[int, _Bipartite]) -> States:
        out = {}
        for t, targets in x.items():
            if not (types := [e for e in edges if self.endpoints[e][1] == t]):
                continue
            # Most types of edge reach few of the nodes, so each layer is shown only those.
            reached = [edges[e].edge_index[1].unique_consecutive(return_inverse=True) for e in types]
            index = torch.cat([nodes for nodes, _ in reached])
            receivers, messages = targets.index_select(0, index).split([len(nodes) for nodes, _ in reached]), []
            for e, some, (_, position) in zip(types, receivers, reached, strict=True):
                sources, edge_index, edge_attr = edges[e]
                conv, extra = self.convs[e], {} if edge_attr is None else {self._edge_attr: edge_attr}
                if is_alone := self.training and min(len(sources), len(some)) == 1:
                    conv.eval()  # batch normalisation fails on one row
                messages.append(conv((sources, some), torch.stack([edge_index[0], position]), **extra))
                if is_alone:
                    conv.train()
            total = targets.new_zeros(len(targets), self.out_channels).index_add_(0, index, torch.cat(messages))
            out[t] = self.project(total)
        return out


class FusedSAGEConv(PerTypeConv):
    """`PerTypeConv` of plain `SAGEConv` layers with means. It gives the same, and never holds a row for each edge."""

    def forward(self, sources: States, targets: States, edges: Edges) -> States:
        out: States = {}
        for e, ((source, target), _) in edges.items():
            conv: Any = self.convs[e]
            (s, t), (reached, degree) = self.endpoints[e], target.unique_consecutive(return_counts=True)
            messages = conv.lin_l(nn.functional.embedding_bag(source, sources[s], degree.cumsum(0) - degree))
            if conv.root_weight:
                messages = messages + conv.lin_r(targets[t].index_select(0, reached))
            total = out[t] if t in out else messages.new_zeros(len(targets[t]), self.out_channels)
            out[t] = total.index_add_(0, reached, messages)
        return {t: self.project(total) for t, total in out.items()}


class TypedRGCNConv(TypedConv):
    """`RGCNConv`, with each edge type as a relation.

    Args:
        endpoints: The edge types.
        channels: The size of each input and output.
        kind: `RGCNConv` or a subclass.
        arguments: Its further arguments, such as `num_bases`.
    """

    def __init__(self, endpoints: Endpoints, channels: int, kind: type = RGCNConv, **arguments: Any) -> None:
        super().__init__(endpoints)
        self.conv = kind(channels, channels, len(endpoints), **arguments)

    def _receive(self, x: States, edges: dict[int, _Bipartite]) -> States:
        if not edges:
            no_edges = next(iter(x.values())).new_empty(2, 0, dtype=torch.long)
            return {t: self.conv((some, some), no_edges, no_edges[0]) for t, some in x.items()}
        edge_type = torch.cat([torch.full_like(some.edge_index[0], e) for e, some in edges.items()])
        pair = torch.cat([some.x for some in edges.values()]), torch.cat(list(x.values()))
        return _split_like(self.conv(pair, _joint_index(x, edges, self.endpoints), edge_type), x)


class TypedHANConv(TypedConv):
    """`HANConv`, with each edge type as a meta-path.

    Its semantic attention is a mean over the nodes present. That mean is tracked in training, as batch
    normalisation does, and stays frozen for scoring.

    Args:
        endpoints: The edge types.
        channels: The size of each input and output.
        arguments: The further arguments of `HANConv`, such as `heads`.
    """

    importance: Tensor

    def __init__(self, endpoints: Endpoints, channels: int, **arguments: Any) -> None:
        super().__init__(endpoints)
        metadata = self._metadata()
        self.names = ["__".join(edge_type) for edge_type in metadata[1]]
        self.conv = HANConv(channels, channels, metadata, **arguments)
        self.register_buffer("importance", torch.zeros(len(endpoints)))

    def _receive(self, x: States, edges: dict[int, _Bipartite]) -> States:
        conv, out = self.conv, {}
        for t, targets in x.items():
            receivers = self._heads(t, targets)
            types = [e for e, (_, target) in enumerate(self.endpoints) if target == t]
            paths = torch.stack([self._path(e, receivers, edges.get(e)) for e in types])
            importance = self.importance[types]
            if self.training:
                tracked, importance = importance, (conv.q * conv.k_lin(paths).tanh().mean(1)).sum(-1)
                self.importance[types] = tracked.lerp(importance.detach(), 0.05)
            # Weights that average 1. Summing to 1, they would shrink a message at each hop by the number of types.
            out[t] = (len(types) * importance.softmax(0)[:, None, None] * paths).sum(0)
        return out

    def _heads(self, node_type: int, x: Tensor) -> Tensor:
        return self.conv.proj[f"n{node_type}"](x).unflatten(1, (self.conv.heads, -1))

    def _path(self, e: int, receivers: Tensor, edges: _Bipartite | None) -> Tensor:
        if edges is None:
            return torch.zeros_like(receivers).flatten(1)
        conv, name, senders = self.conv, self.names[e], self._heads(self.endpoints[e][0], edges.x)
        alpha = (senders * conv.lin_src[name]).sum(-1), (receivers * conv.lin_dst[name]).sum(-1)
        return conv.propagate(edges.edge_index, x=(senders, receivers), alpha=alpha).relu()


class TypedHGTConv(TypedConv):
    """`HGTConv`, initialised so that messages survive three hops.

    It computes what PyG's `forward` does, but gives each edge type keys and values only for its own sources.

    Args:
        endpoints: The edge types.
        channels: The size of each input and output.
        arguments: The further arguments of `HGTConv`, such as `heads`.
    """

    def __init__(self, endpoints: Endpoints, channels: int, **arguments: Any) -> None:
        super().__init__(endpoints)
        metadata = self._metadata()
        self.names = ["__".join(edge_type) for edge_type in metadata[1]]
        self.conv = HGTConv(channels, channels, metadata, **arguments)
        # As PyG starts them, messages shrink tenfold at each hop, and a signal three hops away is hardly found.
        for linear in self.conv.out_lin.lins.values():
            nn.init.normal_(linear.weight, std=2 / channels**0.5)
        nn.init.normal_(self.conv.v_rel.weight, std=2 / (channels // self.conv.heads) ** 0.5)

    def _receive(self, x: States, edges: dict[int, _Bipartite]) -> States:
        conv, out = self.conv, {}
        queries = torch.cat([self._project(t, some, 1) for t, some in x.items()])
        received = torch.zeros_like(queries).flatten(1)
        if edges:
            keys, values = (self._per_type(edges, part, maps) for part, maps in ((0, conv.k_rel), (2, conv.v_rel)))
            priors = [conv.p_rel[self.names[e]].expand(some.edge_index.shape[1], -1) for e, some in edges.items()]
            edge_index, size = _joint_index(x, edges, self.endpoints), (len(keys), len(queries))
            received = conv.propagate(edge_index, k=keys, q=queries, v=values, edge_attr=torch.cat(priors), size=size)
        for t, some in _split_like(nn.functional.gelu(received), x).items():
            out[t] = x[t].lerp(conv.out_lin.lins[f"n{t}"](some), conv.skip[f"n{t}"].sigmoid())
        return out

    def _project(self, node_type: int, x: Tensor, part: int) -> Tensor:
        """The keys, the queries or the values, `[num_nodes, heads, width]`."""
        linear = self.conv.kqv_lin.lins[f"n{node_type}"]
        projected = nn.functional.linear(x, linear.weight.chunk(3)[part], linear.bias.chunk(3)[part])
        return projected.unflatten(1, (self.conv.heads, -1))

    def _per_type(self, edges: dict[int, _Bipartite], part: int, maps: Any) -> Tensor:
        weights = maps.weight.unflatten(0, (self.conv.heads, -1)).unbind(1)
        parts = [(self._project(self.endpoints[e][0], some.x, part), weights[e]) for e, some in edges.items()]
        return torch.cat([torch.einsum("nhi,hio->nho", heads, weight) for heads, weight in parts])


def _joint_index(x: States, edges: dict[int, _Bipartite], endpoints: Endpoints) -> Tensor:
    """One `edge_index` from the sources of all edge types, one type after another, to all the targets."""
    sizes, first, parts = [len(some) for some in x.values()], 0, []
    offsets = {t: sum(sizes[:number]) for number, t in enumerate(x)}
    for e, (sources, (source, target), _) in edges.items():
        parts.append(torch.stack([source + first, target + offsets[endpoints[e][1]]]))
        first += len(sources)
    return torch.cat(parts, 1)


def _split_like(joined: Tensor, x: States) -> States:
    return dict(zip(x, joined.split([len(some) for some in x.values()]), strict=True))
