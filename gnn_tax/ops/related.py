"""Exact sums over each enterprise's distinct related enterprises, without listing the pairs."""

import numpy as np
from scipy import sparse

from gnn_tax.errors import UserError
from gnn_tax.ops.contacts import drop_unshared
from gnn_tax.ops.ragged import expand_ranges, split_by_work

_BLOCK = 20_000_000  # overlaps held in memory at a time
_MANY_CONTACTS = 16  # With more, listing an enterprise's related enterprises may be cheaper than pairing its contacts.
_MAX_HUBS, _MIN_HUB = 22, 64  # A table has a cell for each set of so many hubs, of at least so many holders.
# Beyond the pairs that the links themselves account for. These take about 2 GB, and a minute.
_MAX_MARKS, _MAX_STEPS = 30_000_000, 10_000_000_000


class OverlapError(UserError):
    """Contacts overlap in so many ways that the distinct related enterprises cannot be counted.

    Args:
        contacts: The numbers of the contacts that cost most, the worst first.
    """

    def __init__(self, contacts: list[int]) -> None:
        super().__init__(f"The contacts numbered {contacts} overlap too much for an exact sum. Leave them out.")
        self.contacts = contacts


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
    so the overcounts are then taken off. Whole numbers give exact results. If dozens of large contacts overlap in
    every way, the work is quadratic, and past about a minute's worth `OverlapError` is raised before it starts.

    Args:
        enterprise: The enterprise of each distinct link, ascending, `[num_links]`.
        contact: The contact of each link, `[num_links]`. Those of :math:`i` are :math:`\mathcal{C}(i)`.
        values: The values :math:`x`, `[num_columns, num_enterprises]`.

    Returns:
        `[num_columns, num_enterprises]`.
    """
    try:
        return _sum_over_shared(*drop_unshared(enterprise, contact), values)
    except OverlapError as error:
        raise OverlapError(np.flatnonzero(np.bincount(contact) > 1)[error.contacts].tolist()) from None


def _sum_over_shared(enterprise: np.ndarray, contact: np.ndarray, size: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals, shape = np.zeros_like(values), (values.shape[1], len(size))
    if (enterprise[_MANY_CONTACTS:] == enterprise[:-_MANY_CONTACTS]).any():
        degree, reach = (np.bincount(enterprise, weight, shape[0]) for weight in (None, size[contact]))
        listed = (degree > _MANY_CONTACTS) & (reach < degree**2)
        of_listed = listed[enterprise]
        _require_feasible(contact[of_listed], size[contact[of_listed]], _MAX_STEPS)
        _add_listed_pairs(totals, _boolean_matrix(enterprise, contact, shape), listed, reach, values)
        enterprise, contact = enterprise[~of_listed], contact[~of_listed]
    incidence = sparse.coo_array((np.ones(len(contact), values.dtype), (enterprise, contact)), shape)
    transposed, linked = incidence.T, np.zeros(shape[0], bool)
    linked[enterprise] = True
    for total, column in zip(totals, values, strict=True):
        total += incidence @ np.atleast_1d(transposed @ column) - column * linked
    same = enterprise[1:] == enterprise[:-1]
    if same.any():
        several = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        owner, overcounts = _overcounts(enterprise[several], contact[several], values)
        totals[:, owner] -= overcounts.T
    return totals


def _add_listed_pairs(
    totals: np.ndarray, incidence: sparse.csr_array, listed: np.ndarray, reach: np.ndarray, values: np.ndarray
) -> None:
    """Add to `totals` what passes, either way, between the enterprises in the mask `listed` and any others."""
    rows, by_contact = np.flatnonzero(listed), incidence.T.tocsr()
    for part in split_by_work(reach[rows], _BLOCK):
        some = rows[part]
        related = incidence[some] @ by_contact
        totals[:, some] += (related @ values.T).T - values[:, some]
        totals += (related.T @ values[:, some].T).T * ~listed


def _overcounts(enterprise: np.ndarray, contact: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What enterprises with several shared contacts have counted more than once.

    With contacts ordered from the largest, an enterprise met at one contact is overcounted if it also holds one
    of our earlier contacts. That depends only on the two lists of contacts up to that one, so the work is done
    once per distinct list: 100,000 enterprises that share the same two hubs are a single case.
    """
    size = np.bincount(contact)
    by_size = np.argsort(-size, kind="stable")
    key = np.sort(enterprise.astype(np.int64) << 32 | np.argsort(by_size)[contact])
    enterprise, rank = key >> 32, key & 0xFFFFFFFF
    owner, first, degree = np.unique(enterprise, return_index=True, return_counts=True)
    hubs = int(np.count_nonzero(size[by_size[:_MAX_HUBS]] >= _MIN_HUB))
    held = np.add.reduceat((rank < hubs) << rank.clip(max=hubs), first)
    # Comparing the distinct sets of hubs with one another may well be cheaper than a table of all sets.
    if 4 * len(np.unique(held[held & (held - 1) > 0])) ** 2 <= hubs * 2**hubs:
        hubs = 0
    depth = np.arange(len(key)) - np.repeat(first, degree)
    later = np.flatnonzero((depth > 0) & (rank >= hubs))
    _, example, case = np.unique(_prefix_ids(rank, first, degree)[later], return_index=True, return_inverse=True)
    example = later[example]

    # A case's row marks (its last contact, each earlier contact). Two cases overlap if they share a mark.
    _require_feasible(by_size[rank[example]], depth[example], _MAX_MARKS + 10 * len(key))
    earlier, row = expand_ranges(example - depth[example], depth[example])
    _, mark, holders = np.unique(rank[example[row]] << 32 | rank[earlier], return_inverse=True, return_counts=True)
    marks = _boolean_matrix(row, mark, (len(example), len(holders)))
    work, by_mark = marks @ holders, marks.T.tocsr()
    _require_feasible(by_size[rank[example]], work, _MAX_STEPS)
    of_case = _boolean_matrix(case, np.arange(len(case)), (len(example), len(case))) @ values[:, enterprise[later]].T
    of_link = np.zeros((len(key), len(values)), values.dtype)
    overlaps = [(marks[part] @ by_mark) @ of_case for part in split_by_work(work, _BLOCK)]
    of_link[later] = np.concatenate([of_case[:0], *overlaps])[case]
    overcounts = np.add.reduceat(of_link, first, dtype=values.dtype)
    if hubs:
        overcounts += np.column_stack([_overcount_at_hubs(held, hubs, column[owner]) for column in values])
    return owner, overcounts


def _overcount_at_hubs(held: np.ndarray, hubs: int, values: np.ndarray) -> np.ndarray:
    """The overcount among the largest contacts, of which each enterprise holds the set of bits in `held`.

    Those who share no hub with an enterprise hold a subset of the hubs that it lacks. The zeta transform gives the
    sums over the subsets of every set at once.
    """
    within, repeated = np.bincount(held, values, 1 << hubs).astype(values.dtype), np.zeros_like(values)
    for hub in range(hubs):
        halves, holds = within.reshape(-1, 2, 1 << hub), (held >> hub & 1).astype(bool)
        halves[:, 1] += halves[:, 0]
        repeated[holds] += values[holds].sum(dtype=values.dtype)
    return repeated - (within[-1] - within[len(within) - 1 - held])


def _require_feasible(contact: np.ndarray, work: np.ndarray, limit: int) -> None:
    if work.sum() > limit:
        cost = np.bincount(contact, work)
        raise OverlapError(np.argsort(-cost, kind="stable")[: min(5, np.count_nonzero(cost))].tolist())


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
