"""Each layer computes the equation in its docstring."""

import torch

from gnn_tax.nn import AttributeEmbedding, LinearEnsemble, TieConv


def randomised(layer):
    torch.manual_seed(0)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    return layer


def test_the_attribute_embedding_is_piecewise_linear_in_numbers_and_a_look_up_in_categories():
    layer = randomised(AttributeEmbedding(1, [2, 3], 5, num_bins=4))
    bins = torch.tensor([1, 1, 0.25, 0])  # 0.25 lies a quarter into the third of the bins of [-2, 2]
    expected = layer.bias + 0.25 * layer.weight[0] + (bins - 0.5) @ layer.bin_weight + layer.categories[[1, 4]].sum(0)
    torch.testing.assert_close(layer(torch.tensor([[0.25]]), torch.tensor([[1, 2]]))[0], expected)


def test_the_members_of_an_ensemble_share_nothing():
    layer, x = randomised(LinearEnsemble(3, 2, k=4)), torch.randn(5, 4, 3)
    for member in range(4):
        torch.testing.assert_close(layer(x)[:, member], x[:, member] @ layer.weight[member] + layer.bias[member])


def test_tie_conv_gives_the_log_sum_and_the_gated_mean_of_its_messages():
    conv, x, edge_attr = randomised(TieConv(3, 4, 2, k=1)), torch.randn(3, 1, 3), torch.randn(4, 2)
    index = torch.tensor([0, 0, 0, 2])
    mixed = conv.mix((conv.tie(edge_attr)[:, None] + conv.receiver(x)[index]).relu())[:, 0]
    gate = mixed[:, :1].sigmoid()
    message, out = gate * mixed[:, 1:].relu(), conv(x, edge_attr, index)
    assert out.shape == (3, 1, conv.out_channels) and message.any()
    for node in range(3):
        total = message[index == node].sum(0)
        torch.testing.assert_close(out[node, 0], torch.cat([total.log1p(), total / (0.1 + gate[index == node].sum())]))
