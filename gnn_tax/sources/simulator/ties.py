"""Who really stands behind each firm: its owner, its bookkeeper and its parent company.

Ties depend on published attributes and on chance alone, so that having one betrays no hidden cause.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gnn_tax.sources.simulator.clock import END, NEVER, after_wait
from gnn_tax.sources.simulator.firms import Firms, pick

NOBODY = 0
CLIENTS_MEAN, CLIENTS_SPREAD = 20, 1.5  # of the log-normal law of a bookkeeper's clients
SUBSIDIARIES = 0.04


@dataclass(frozen=True)
class Role:
    """Who fills a role at each firm: `first`, and from the day `change` on, `second`. Each is (firms,).

    Holders are numbered from 1 to `holders` - 1, and 0 is NOBODY.
    """

    first: np.ndarray
    second: np.ndarray
    change: np.ndarray
    holders: int

    def on(self, day: int, firms: np.ndarray) -> np.ndarray:
        return np.where(self.change[firms] <= day, self.second[firms], self.first[firms])


@dataclass(frozen=True)
class Stakes:
    """Companies' holdings in one another. Each array is (stakes,), and no `child` repeats."""

    parent: np.ndarray
    child: np.ndarray
    share: np.ndarray
    start: np.ndarray
    end: np.ndarray


@dataclass(frozen=True)
class Ties:
    owner: Role
    bookkeeper: Role
    stakes: Stakes


def draw_ties(rng: np.random.Generator, firms: Firms) -> Ties:
    count = len(firms)
    # Most owners have one firm and a few have dozens. They keep to their district.
    portfolios = 1 + pick(rng, np.arange(1, 61) ** -2.6, 2 * count)
    owner = _role(rng, np.ones(count, bool), after_wait(rng, firms.founded, 0.04), firms.district, portfolios)

    # Small firms are the likelier to hire a bookkeeper, who serves a whole city.
    hires = rng.random(count) < 1 / (1 + np.exp(0.5 + 0.3 * firms.size))
    switch = np.where(hires, after_wait(rng, firms.founded, 0.10), NEVER)
    clients = _client_counts(rng, int(hires.sum() + (switch < END).sum()))
    bookkeeper = _role(rng, hires, switch, firms.city, clients)

    stakes = _stakes(rng, firms)
    # Half of the subsidiaries that a company founds are run by its own boss.
    shared = (stakes.start == firms.founded[stakes.child]) & (rng.random(len(stakes.child)) < 0.5)
    parent = stakes.parent[shared]
    sold = owner.change[parent] <= stakes.start[shared]
    owner.first[stakes.child[shared]] = np.where(sold, owner.second[parent], owner.first[parent])
    return Ties(owner, bookkeeper, stakes)


def _client_counts(rng: np.random.Generator, contracts: int) -> np.ndarray:
    """Quantiles rather than draws, so that the largest hub depends on the province's size and not on luck."""
    bookkeepers = max(2, contracts // CLIENTS_MEAN)
    weight = np.exp(CLIENTS_SPREAD * ndtri((np.arange(bookkeepers) + 0.5) / bookkeepers))
    return rng.permutation(np.ceil(weight * contracts / weight.sum()).astype(np.int32))


def _role(
    rng: np.random.Generator, filled: np.ndarray, change: np.ndarray, place: np.ndarray, sizes: np.ndarray
) -> Role:
    """Line the posts up by place, and give each holder the next run of them, as long as its size."""
    first, second = np.flatnonzero(filled), np.flatnonzero(change < END)
    places = np.concatenate([place[first], place[second]]).astype(np.uint8)
    order = rng.permutation(len(places))
    order = order[np.argsort(places[order], kind="stable")]
    sizes = sizes[: np.searchsorted(np.cumsum(sizes), len(places)) + 1]
    holder = np.empty(len(places), np.int32)
    holder[order] = np.repeat(np.arange(1, len(sizes) + 1, dtype=np.int32), sizes)[: len(places)]
    role = Role(np.zeros_like(change), np.zeros_like(change), change, len(sizes) + 1)
    role.first[first], role.second[second] = holder[: len(first)], holder[len(first) :]
    return role


def _stakes(rng: np.random.Generator, firms: Firms) -> Stakes:
    child = np.flatnonzero(rng.random(len(firms)) < 2 * SUBSIDIARIES)
    parent = pick(rng, firms.capital, len(child))
    # About half of the pairs have the older firm as parent, which also rules out cycles.
    older = firms.founded[parent] < firms.founded[child]
    parent, child = parent[older], child[older]
    bought = after_wait(rng, firms.founded[child], 0.3)
    start = np.where(rng.random(len(child)) < 0.7, firms.founded[child], bought)
    share = rng.choice([0.1, 0.2, 0.3, 0.49, 0.51, 0.7, 1.0, 1.0], len(child))
    return Stakes(parent, child, share, start, after_wait(rng, np.minimum(start, END), 0.05))
