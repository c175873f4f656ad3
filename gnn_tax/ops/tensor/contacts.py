"""Contacts that several enterprises hold, and sums over a contact's other holders that list no pairs."""

import torch
from torch import Tensor


def drop_unshared(edge_index: Tensor) -> tuple[Tensor, Tensor]:
    """Keep the links to contacts that have two holders or more, and number those contacts from 0.

    Args:
        edge_index: The enterprise and the contact of each link, `[2, num_links]`.

    Returns:
        The new `edge_index`, and each new contact's number of holders.
    """
    enterprise, contact = edge_index
    holders = torch.bincount(contact)
    shared = holders > 1
    kept = shared[contact].nonzero().flatten()
    return torch.stack([enterprise[kept], (shared.cumsum(0) - 1)[contact[kept]]]), holders[shared]


def sum_over_others(totals: Tensor, group: Tensor, own: Tensor) -> Tensor:
    r"""For each member :math:`i` of a group :math:`c`, such as a contact's holders, the sum over the other members.

    .. math:: s_{ic} = \sum_{j \in \mathcal{N}(c)} x_j - x_i

    It is exact if `totals` is float64 and the values have been through `gnn_tax.ops.contacts.quantize`.

    Args:
        totals: The sum over each whole group, `[num_groups, num_features]`.
        group: The group of each membership, `[num_links]`.
        own: The member's own values, `[num_links, num_features]`.

    Returns:
        `[num_links, num_features]`, in float32.
    """
    return totals.index_select(0, group).sub_(own).float()
