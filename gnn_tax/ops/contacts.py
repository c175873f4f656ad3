"""Contacts that several enterprises hold, and sums over a contact's other holders that list no pairs."""

from typing import Any, TypeVar

import numpy as np
from scipy import sparse

Array = TypeVar("Array", bound=Any)


def num_holders(contact: np.ndarray) -> np.ndarray:
    """For each link, given its `contact`, the number of enterprises that hold that contact."""
    return np.bincount(contact).take(contact)


def drop_unshared(enterprise: np.ndarray, contact: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keep the links to contacts that have two holders or more, and number those contacts from 0.

    Args:
        enterprise: The enterprise of each link, `[num_links]`.
        contact: The contact of each link, `[num_links]`.

    Returns:
        The enterprise and the new contact of each link that is kept, and each new contact's number of holders.
    """
    holders = np.bincount(contact)
    shared = holders > 1
    kept = np.flatnonzero(shared.take(contact))
    return enterprise.take(kept), (np.cumsum(shared, dtype=np.int32) - 1).take(contact.take(kept)), holders[shared]


def split_by_category(enterprise: np.ndarray, contact: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each shared contact into one for each category of its holders.

    Args:
        enterprise: The enterprise of each link, `[num_links]`.
        contact: The contact of each link, `[num_links]`.
        codes: Each enterprise's category, `[num_enterprises]`. An enterprise with -1 is like no other.

    Returns:
        The enterprise and the new contact of each link that is kept.
    """
    kept = np.flatnonzero((num_holders(contact) > 1) & (codes[enterprise] >= 0))
    enterprise = enterprise[kept]
    return enterprise, np.unique(contact[kept].astype(np.int64) << 32 | codes[enterprise], return_inverse=True)[1]


def quantize(values: Array, step: float) -> Array:
    """Round an array or a tensor of `values` to multiples of `step`, a power of two, so that float64 sums are exact.

    A sum over the other holders is a total less the enterprise's own part. Any rounding error left by that subtraction
    would depend on the enterprise's own events, and so would leak them.
    """
    return (values / step).round() * step


class SharedContacts:
    """The links of some enterprises to shared contacts, grouped by enterprise.

    Args:
        enterprise: The enterprise of each link, ascending, `[num_links]`.
        contact: The contact of each link, `[num_links]`.
        targets: The enterprises whose links are wanted, `[num_targets]`.
        num_enterprises: The number of all enterprises.

    Attributes:
        ptr: Where each target's links start, `[num_targets + 1]`.
        degree: Each target's number of shared contacts, `[num_targets]`.
        others: The number of other holders at each of those links, `[num_target_links]`.
    """

    def __init__(self, enterprise: np.ndarray, contact: np.ndarray, targets: np.ndarray, num_enterprises: int) -> None:
        enterprise, contact, holders = drop_unshared(enterprise, contact)
        ptr = np.r_[0, np.cumsum(np.bincount(enterprise, minlength=num_enterprises))]
        self._incidence = sparse.csr_array((np.ones(len(contact)), contact, ptr), (num_enterprises, len(holders)))
        wanted = self._incidence[targets]
        self.ptr, self.degree = wanted.indptr, np.diff(wanted.indptr)
        self._contact, self._target = wanted.indices, np.repeat(targets, self.degree)
        self.others = holders[self._contact] - 1.0

    def sum_over_others(self, values: np.ndarray) -> np.ndarray:
        r"""For each link of a target :math:`i` to a contact :math:`c`, the sum over that contact's other holders.

        .. math:: s_{ic} = \sum_{j \in \mathcal{N}(c)} x_j - x_i

        Args:
            values: The values :math:`x`, `[num_enterprises, num_columns]`.

        Returns:
            `[num_target_links, num_columns]`.
        """
        return (self._incidence.T @ values).take(self._contact, 0) - values.take(self._target, 0)
