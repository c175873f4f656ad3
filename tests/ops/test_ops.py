"""Each primitive, in NumPy and in torch, against a plain loop."""

import math

import numpy as np
import pytest
import torch

from gnn_tax.ops import contacts, decay, ragged, sparse
from gnn_tax.ops.tensor import contacts as tensor_contacts
from gnn_tax.ops.tensor import decay as tensor_decay
from gnn_tax.ops.tensor import ragged as tensor_ragged

each_seed = pytest.mark.parametrize("seed", range(5))


def links(seed):
    return (np.random.default_rng(seed).random((12, 15)) < 0.12).nonzero()


@pytest.mark.parametrize(("module", "array"), [(ragged, np.array), (tensor_ragged, torch.tensor)])
def test_ranges_are_listed_in_order_and_empty_ones_skipped(module, array):
    index, owner = module.expand_ranges(array([5, 9, 0, 5]), array([2, 0, 3, 1]))
    assert (index.tolist(), owner.tolist()) == ([5, 6, 0, 1, 2, 5], [0, 0, 2, 2, 2, 3])


def test_segments_are_summed_and_maximised():
    values, ptr = np.array([-3.0, -1, 4, 2]), np.array([0, 2, 2, 4])
    assert ragged.segment_max(values, ptr).tolist() == [-1, 0, 4]
    assert (sparse.segment_sum_matrix(np.array([1, 2, 1, 0]), ptr) @ values).tolist() == [-5, 0, 4]


@each_seed
def test_unshared_contacts_are_dropped_and_the_rest_renumbered(seed):
    enterprise, contact = links(seed)
    shared = sorted(one for one in set(contact) if (contact == one).sum() > 1)
    expected = [(e, shared.index(c)) for e, c in zip(enterprise, contact, strict=True) if c in shared]
    *kept, holders = contacts.drop_unshared(enterprise, contact)
    edge_index, tensor_holders = tensor_contacts.drop_unshared(torch.tensor(np.stack([enterprise, contact])))
    assert 0 < len(expected) < len(contact)
    assert list(zip(*kept, strict=True)) == list(zip(*edge_index.tolist(), strict=True)) == expected
    assert holders.tolist() == tensor_holders.tolist() == [(contact == one).sum() for one in shared]


@each_seed
def test_a_sum_over_the_other_holders_keeps_no_trace_of_ones_own_value(seed):
    enterprise, contact = links(seed)
    values = contacts.quantize(np.random.default_rng(seed).lognormal(0, 3, (12, 2)), 2.0**-16)
    others = [enterprise[(contact == c) & (enterprise != e)] for e, c in zip(enterprise, contact, strict=True)]
    expected = [values[some].sum(0).tolist() for some in others if len(some)]
    shared = contacts.SharedContacts(enterprise, contact, np.arange(12), 12)
    assert shared.sum_over_others(values).tolist() == expected

    (node, group), holders = tensor_contacts.drop_unshared(torch.tensor(np.stack([enterprise, contact])))
    own = torch.tensor(values)[node]
    totals = own.new_zeros(len(holders), 2).index_add_(0, group, own)
    assert torch.equal(tensor_contacts.sum_over_others(totals, group, own), torch.tensor(expected))


@pytest.mark.parametrize(("module", "array"), [(decay, np.array), (tensor_decay, torch.tensor)])
def test_an_event_halves_with_each_half_life(module, array):
    weights = module.decay_weights(array([0, 32, 64]), [math.inf, 32])
    assert weights.tolist() == [[1, 1], [1, 0.5], [1, 0.25]]
