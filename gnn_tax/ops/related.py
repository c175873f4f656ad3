"""Exact sums over each enterprise's distinct related enterprises, without listing the pairs."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from gnn_tax.ops.contacts import drop_unshared
from gnn_tax.ops.ragged import expand_ranges

_BLOCK = 20_000_000  # overlaps held in memory at a time


def sum_over_relations(source: np.ndarray, target: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each enterprise, sum the values of the distinct enterprises related to it in either direction.

    Args:
        source: The enterprise at which each relation starts, `[num_relations]`.
        target: The enterprise at which it ends, `[num_relations]`.
        values: What is summed, `[num_columns, num_enterprises]`.

    Returns:
        `[num_columns, num_enterprises]`.
    """
    tied, position = np.unique(np.r_[source, target], return_inverse=True)
    adjacency = _boolean_matrix(position, position.reshape(2, -1)[::-1].ravel(), (len(tied),) * 2)
    totals = np.zeros_like(values)
    totals[:, tied] = (adjacency @ values[:, tied].T).T
    return totals


def sum_over_links(enterprise: np.ndarray, contact: np.ndarray, values: np.ndarray) -> np.ndarray:
    r"""For each enterprise :math:`i`, sum the values of the distinct others that share a contact with it.

    .. math:: s_i = \sum_{j \ne i \,:\, \mathcal{C}(i) \cap \mathcal{C}(j) \ne \emptyset} x_j

    Values are summed per contact and gathered back. That counts an enterprise once for each contact shared,
    so the overcounts are then taken off. Whole numbers give exact results.

    Args:
        enterprise: The enterprise of each distinct link, ascending, `[num_links]`.
        contact: The contact of each link, `[num_links]`. Those of :math:`i` are :math:`\mathcal{C}(i)`.
        values: The values :math:`x`, `[num_columns, num_enterprises]`.

    Returns:
        `[num_columns, num_enterprises]`.
    """
    enterprise, contact, size = drop_unshared(enterprise, contact)
    incidence = sparse.coo_array(
        (np.ones(len(contact), values.dtype), (enterprise, contact)), (values.shape[1], len(size))
    )
    transposed, linked = incidence.T, np.zeros(values.shape[1], bool)
    linked[enterprise] = True
    totals = np.empty_like(values)
    for total, column in zip(totals, values, strict=True):
        np.subtract(incidence @ np.atleast_1d(transposed @ column), column * linked, out=total)
    same = enterprise[1:] == enterprise[:-1]
    if same.any():
        several = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        owner, overcounts = _overcounts(enterprise[several], contact[several], size, values)
        totals[:, owner] -= overcounts.T
    return totals


def _overcounts(
    enterprise: np.ndarray, contact: np.ndarray, size: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What enterprises with several shared contacts have counted more than once.

    With contacts ordered from the largest, an enterprise met at one contact is overcounted if it also holds one
    of our earlier contacts. That depends only on the two lists of contacts up to that one, so the work is done
    once per distinct list: 100,000 enterprises that share the same two hubs are a single case.
    """
    rank = np.argsort(np.argsort(-size, kind="stable"))
    key = np.sort(enterprise.astype(np.int64) << 32 | rank[contact])
    enterprise, contact = key >> 32, key & 0xFFFFFFFF
    owner, first, degree = np.unique(enterprise, return_index=True, return_counts=True)
    depth = np.arange(len(key)) - np.repeat(first, degree)
    later = np.flatnonzero(depth)
    _, example, case = np.unique(_prefix_ids(contact, first, degree)[later], return_index=True, return_inverse=True)
    example = later[example]

    # A case's row marks (its last contact, each earlier contact). Two cases overlap if they share a mark.
    earlier, row = expand_ranges(example - depth[example], depth[example])
    _, mark, holders = np.unique(
        contact[example[row]] << 32 | contact[earlier], return_inverse=True, return_counts=True
    )
    marks = _boolean_matrix(row, mark, (len(example), len(holders)))
    of_case = _boolean_matrix(case, np.arange(len(case)), (len(example), len(case))) @ values[:, enterprise[later]].T
    work = np.cumsum(marks @ holders)
    cuts = np.unique(np.r_[0, np.searchsorted(work, np.arange(_BLOCK, work[-1], _BLOCK)), len(example)])
    by_mark = marks.T.tocsr()
    overcount = np.concatenate([(marks[a:b] @ by_mark) @ of_case for a, b in pairwise(cuts)])
    return owner, np.add.reduceat(overcount[case], first - np.arange(len(first)))


def _prefix_ids(contact: np.ndarray, first: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """For each edge, a number that is the same wherever the list of contacts up to that edge is the same."""
    number = contact.copy()
    used = int(contact.max()) + 1
    for depth in range(1, degree.max()):
        first, degree = first[degree > depth], degree[degree > depth]
        edge = first + depth
        distinct, position = np.unique(number[edge - 1] << 32 | contact[edge], return_inverse=True)
        number[edge] = used + position
        used += len(distinct)
    return number


def _boolean_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Boolean, so that repeated entries, and products of such matrices, still count as one."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
