"""Layers and networks as researchers write them, the faulty ones included."""

import torch
from torch import nn
from torch_geometric.nn import (
    GATConv,
    GATv2Conv,
    GraphSAGE,
    HeteroConv,
    MessagePassing,
    SAGEConv,
    TransformerConv,
    to_hetero,
)
from torch_geometric.utils import degree


class EdgeNet(nn.Module):
    def __init__(self, metadata, channels, edge_channels, depth=3):
        super().__init__()
        self.convs = nn.ModuleList(
            HeteroConv({name: TransformerConv(channels, channels, edge_dim=edge_channels) for name in metadata[1]})
            for _ in range(depth)
        )

    def forward(self, x_dict, edge_index_dict, edge_attr_dict):
        for conv in self.convs:
            x_dict = {k: x_dict[k] + x.relu() for k, x in conv(x_dict, edge_index_dict, edge_attr_dict).items()}
        return x_dict


class KeywordNet(EdgeNet):
    def forward(self, x_dict, edge_index_dict, edge_weight_dict=None, *, edge_attr_dict=None):
        x_dict["enterprise"] += 1
        return super().forward(x_dict, edge_index_dict, edge_attr_dict)


class AnyKeywordNet(EdgeNet):
    def forward(self, *arguments, **keywords):
        return super().forward(*arguments, **keywords)


class ShortNamesNet(EdgeNet):
    def forward(self, x, ei, e_attr=None):
        return super().forward(x, ei, e_attr)


class LazyNet(nn.Module):
    def __init__(self, metadata, channels):
        super().__init__()
        self.sage = to_hetero(GraphSAGE(-1, channels, num_layers=3), metadata)

    def forward(self, x_dict, edge_index_dict):
        return self.sage(x_dict, edge_index_dict)


class SelfLoopNet(nn.Module):
    def __init__(self, metadata, channels):
        super().__init__()
        self.types = metadata[1]
        self.convs = nn.ModuleList(GATv2Conv(channels, channels) for _ in self.types)

    def forward(self, x_dict, edge_index_dict):
        out = dict(x_dict)
        for (source, name, target), conv in zip(self.types, self.convs, strict=True):
            out[target] = out[target] + conv((x_dict[source], x_dict[target]), edge_index_dict[source, name, target])
        return out


class Returns(nn.Module):
    def __init__(self, what):
        super().__init__()
        self.what = what

    def forward(self, x_dict, edge_index_dict):
        return {"tensor": x_dict["enterprise"], "logits": {"enterprise": x_dict["enterprise"][:, :1]}}[self.what]


class GatedConv(MessagePassing):
    def __init__(self, in_channels, out_channels, edge_dim):
        super().__init__(aggr="sum")
        self.gate, self.linear = nn.Linear(edge_dim, 1), nn.Linear(in_channels, out_channels)
        nn.init.zeros_(self.linear.weight), nn.init.zeros_(self.linear.bias)

    def forward(self, x, edge_index, edge_attr):
        return self.propagate(edge_index, x=x, edge_attr=edge_attr)

    def message(self, x_j, edge_attr):
        return self.gate(edge_attr).sigmoid() * self.linear(x_j)


class PassesOn(GATv2Conv):
    def __init__(self, *arguments, **kwargs):
        super().__init__(*arguments, add_self_loops=False, **kwargs)

    def forward(self, x, edge_index, **kwargs):
        return super().forward(x, edge_index, **kwargs).tanh()


class OtherNames(GATv2Conv):
    def forward(self, h, adj, node_feats=None, return_features=False, edge_emb=None, **kwargs):
        assert node_feats is None and return_features is False
        return super().forward(h, adj, edge_emb, **kwargs)


class WantsNoEdges(GATv2Conv):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index)


class IgnoresEdges(GATConv):
    def __init__(self, channels):
        super().__init__(channels, channels)


class AlwaysDrops(SAGEConv):
    def forward(self, x, edge_index):
        return nn.functional.dropout(super().forward(x, edge_index))


class BySourceDegree(SAGEConv):
    def forward(self, x, edge_index):
        scale = degree(edge_index[0], len(x[0])).clamp(min=1).rsqrt()[:, None]
        return super().forward((x[0] * scale, x[1]), edge_index)


class Centred(SAGEConv):
    def forward(self, x, edge_index):
        out = super().forward(x, edge_index)
        return out - torch.mean(out, 0)
