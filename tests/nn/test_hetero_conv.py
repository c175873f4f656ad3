import pytest
import torch
from torch_geometric.nn import HeteroConv, SAGEConv

from gnn_tax.nn import FastDropout
from gnn_tax.nn.hetero_conv import FusedSAGEConv, PerTypeConv, TypedHANConv, TypedHGTConv

ENDPOINTS = [(1, 0), (0, 0), (0, 0), (0, 1)]


def graph(layer):
    """The arguments of the layer, and those of PyG's. The second edge type is empty, and the third has few edges."""
    torch.manual_seed(0)
    x, edges = {0: torch.randn(9, 8), 1: torch.randn(5, 8)}, {}
    for e, (source, target) in enumerate(ENDPOINTS):
        edges[e] = torch.stack([torch.randint(len(x[source]), (12,)), torch.randint(len(x[target]), (12,)).sort()[0]])
    edges[1], edges[2] = edges[1][:, :0], edges[2][:, :5]
    ours = x, x, {e: (index, None) for e, index in edges.items() if index.numel()}
    return ours, (
        {f"n{t}": some for t, some in x.items()},
        dict(zip(layer._metadata()[1], edges.values(), strict=True)),
    )


def named(states):
    return {f"n{t}": some for t, some in states.items()}


def test_a_layer_for_each_type_is_pygs_hetero_conv():
    layer = PerTypeConv(ENDPOINTS, lambda: SAGEConv(8, 8, root_weight=False, bias=False), 8, 8)
    ours, theirs = graph(layer)
    expected = HeteroConv(dict(zip(layer._metadata()[1], layer.convs, strict=True)))(*theirs)
    torch.testing.assert_close(named(layer(*ours)), expected)


@pytest.mark.parametrize("arguments", [{}, {"root_weight": False, "bias": False}])
def test_the_fused_layer_gives_the_same_values_and_gradients(arguments):
    layers = [kind(ENDPOINTS, lambda: SAGEConv(8, 6, **arguments), 6, 8) for kind in (FusedSAGEConv, PerTypeConv)]
    layers[0].load_state_dict(layers[1].state_dict())
    (x, _, edges), results = graph(layers[0])[0], []
    for layer in layers:
        out = layer(x, {t: some.requires_grad_() for t, some in x.items()}, edges)
        inputs = [*x.values(), *layer.convs[0].parameters()]
        results.append([out, torch.autograd.grad(sum(some.sin().sum() for some in out.values()), inputs)])
    torch.testing.assert_close(*results)


def test_hans_training_pass_is_pygs():
    layer = TypedHANConv(ENDPOINTS, 8, heads=2)
    ours, theirs = graph(layer)
    out = layer(*ours)
    torch.testing.assert_close(named({0: out[0] / 3, 1: out[1]}), layer.conv(*theirs))


def test_hgt_is_pygs():
    layer = TypedHGTConv(ENDPOINTS, 8, heads=2)
    for parameter in layer.parameters():
        parameter.data.normal_(std=0.5)
    ours, theirs = graph(layer)
    torch.testing.assert_close(named(layer(*ours)), layer.conv(*theirs))


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_in_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    x, dropout = torch.ones(20_001, 8), FastDropout(rate)
    out = dropout(x)
    torch.testing.assert_close((out == 0).float().mean(0), torch.full((8,), rate), atol=0.015, rtol=0)
    assert out[out > 0].unique().tolist() == pytest.approx([1 / (1 - rate)], rel=1e-3)
    assert torch.equal(dropout.eval()(x), x)
