"""Who really stands behind each enterprise: its owner, its bookkeeper and its parent company.

Ties depend on published attributes and on chance alone, so that having one betrays no hidden cause.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gnn_tax.sources.simulator.clock import END, NEVER, after_wait
from gnn_tax.sources.simulator.population import Population, pick

NOBODY = 0
CLIENTS_MEAN, CLIENTS_SPREAD = 20, 1.5  # of the log-normal law of a bookkeeper's clients
SUBSIDIARIES = 0.04


class Role(NamedTuple):
    """Who fills a role, such as owner, at each enterprise.

    Args:
        first: The holder from the founding on, or `NOBODY`, `[num_enterprises]`.
        second: The holder from the day `change` on, `[num_enterprises]`.
        change: A day, or `NEVER`, `[num_enterprises]`.
        holders: One more than the number of holders, who count from 1.
    """

    first: np.ndarray
    second: np.ndarray
    change: np.ndarray
    holders: int

    def on(self, day: int, enterprises: np.ndarray) -> np.ndarray:
        """The holder on `day` at each of `enterprises`."""
        return np.where(self.change[enterprises] <= day, self.second[enterprises], self.first[enterprises])


class Stakes(NamedTuple):
    """Companies' holdings in one another, in arrays of `[num_stakes]`.

    Args:
        parent: The shareholder.
        child: The subsidiary. None repeats.
        share: The part of it that is held, up to 1.
        start: The day of purchase, or `NEVER`.
        end: The day of sale, or `NEVER`.
    """

    parent: np.ndarray
    child: np.ndarray
    share: np.ndarray
    start: np.ndarray
    end: np.ndarray


class Ties(NamedTuple):
    """The real ties: each enterprise's `owner` and `bookkeeper`, and the `stakes` of companies in one another."""

    owner: Role
    bookkeeper: Role
    stakes: Stakes


def draw_ties(rng: np.random.Generator, population: Population) -> Ties:
    """Draw the owners, bookkeepers and parents of `population` from `rng`."""
    count = len(population)
    # Most owners have one enterprise and a few have dozens. They keep to their district.
    portfolios = 1 + pick(rng, np.arange(1, 61) ** -2.6, 2 * count)
    owner = _role(rng, np.ones(count, bool), after_wait(rng, population.founded, 0.04), population.district, portfolios)

    # Small enterprises are the likelier to hire a bookkeeper, who serves a whole city.
    hires = rng.random(count) < 1 / (1 + np.exp(0.5 + 0.3 * population.size))
    switch = np.where(hires, after_wait(rng, population.founded, 0.10), NEVER)
    clients = _client_counts(rng, int(hires.sum() + (switch < END).sum()))
    bookkeeper = _role(rng, hires, switch, population.city, clients)

    stakes = _stakes(rng, population)
    # Half of the subsidiaries that a company founds are run by its own boss.
    shared = (stakes.start == population.founded[stakes.child]) & (rng.random(len(stakes.child)) < 0.5)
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


def _stakes(rng: np.random.Generator, population: Population) -> Stakes:
    child = np.flatnonzero(rng.random(len(population)) < 2 * SUBSIDIARIES)
    parent = pick(rng, population.capital, len(child))
    # About half of the pairs have the older enterprise as parent, which also rules out cycles.
    older = population.founded[parent] < population.founded[child]
    parent, child = parent[older], child[older]
    bought = after_wait(rng, population.founded[child], 0.3)
    start = np.where(rng.random(len(child)) < 0.7, population.founded[child], bought)
    share = rng.choice([0.1, 0.2, 0.3, 0.49, 0.51, 0.7, 1.0, 1.0], len(child))
    return Stakes(parent, child, share, start, after_wait(rng, np.minimum(start, END), 0.05))
