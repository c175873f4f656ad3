"""What befalls the enterprises, one quarter after another: arrears, broken trust and closure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gnn_tax.sources.simulator.clock import NEVER, QUARTERS, START, YEAR
from gnn_tax.sources.simulator.economy import FORMS, INDUSTRIES, PROVINCE_GROWTH, USUAL_GROWTH, Economy, column
from gnn_tax.sources.simulator.population import Population
from gnn_tax.sources.simulator.ties import NOBODY, Stakes, Ties

# Shares of the open enterprises, each quarter. They set the totals, and the causes decide who is hit.
ARREARS_RATE, TRUST_RATE, CLOSURE_RATE = 0.0068, 0.0030, 0.0277
HIGHEST_CHANCE = 0.6
GROWTH_EFFECT = 0.04  # log-odds for each point of growth


class EventBatch(NamedTuple):
    """Some events of one kind: the `enterprise`, the `day` and the `amount` in yuan of each."""

    enterprise: np.ndarray
    day: np.ndarray
    amount: np.ndarray


class Outcome(NamedTuple):
    """The day on which each enterprise `closed`, or `NEVER`, and the observed `events` by kind."""

    closed: np.ndarray
    events: dict[str, EventBatch]


@dataclass
class Years:
    """The hidden state of the province. Every cause is in log-odds.

    Args:
        rng: The stream for hidden causes and for what they lead to.
        economy: The districts' risks and the cities' growth.
        population: The enterprises.
        ties: The real ties, along which causes are shared and losses spread.
        contagion: The weight of the losses that others pass on.
        shared_causes: The weight of the causes that tied enterprises share.
    """

    rng: np.random.Generator
    economy: Economy
    population: Population
    ties: Ties
    contagion: float
    shared_causes: float

    def __post_init__(self) -> None:
        economy, population, ties = self.economy, self.population, self.ties
        self.growth = (economy.indicators["gdp_growth"] - USUAL_GROWTH).astype(np.float32)
        self.size, self.city = population.size, population.city
        self.cycle = GROWTH_EFFECT * column(INDUSTRIES, "cycle")[population.industry]
        self.market = population.district * len(INDUSTRIES) + population.industry
        self.profile = (
            column(INDUSTRIES, "risk")[population.industry]
            + column(FORMS, "risk")[population.form]
            + economy.district_risk[population.district].astype(np.float32)
            # Tiny enterprises owe little tax and the largest have credit, so the risk peaks in between.
            + 0.3 * self.size
            - 0.05 * self.size**2
        )
        # Lasting habits, and passing troubles.
        self.laxity, self.distress = self._normal(len(population), 0.7), self._normal(len(population), 0.8)
        self.owner_laxity = self._normal(ties.owner.holders, 0.8)
        self.owner_distress = self._normal(ties.owner.holders, 0.6)
        self.bookkeeper_laxity = self._normal(ties.bookkeeper.holders, 0.4)
        self.bookkeeper_laxity[NOBODY] = 0
        self.market_distress = self._normal(len(economy.district_risk) * len(INDUSTRIES), 0.3)
        # What remains of the enterprise's own defaults, and of the losses that others passed to it.
        self.debt, self.burden = np.zeros((2, len(population)), np.float32)
        self.closed = np.full(len(population), NEVER, np.int32)

    def run(self) -> Outcome:
        """Simulate every quarter, and return what happened from `START` on."""
        quarters = [self._quarter(n // 4, day, end) for n, (day, end) in enumerate(pairwise(QUARTERS.tolist()))]
        arrears, broken_trust = map(_concatenate, zip(*quarters[QUARTERS.searchsorted(START) :], strict=True))
        return Outcome(self.closed, {"tax_arrears": arrears, "trust_breaking": broken_trust})

    def _quarter(self, year: int, day: int, end: int) -> tuple[EventBatch, EventBatch]:
        live = np.flatnonzero((self.population.founded < day) & (self.closed == NEVER))
        owner, bookkeeper = self.ties.owner.on(day, live), self.ties.bookkeeper.on(day, live)
        held = self.ties.stakes
        in_force = (held.start <= day) & (day < held.end) & (self.closed[held.parent] >= day)
        stakes = Stakes(*(values[in_force] for values in held))
        laxity, distress = self._causes(year, live, owner, bookkeeper, stakes)
        age = (day - self.population.founded[live]).astype(np.float32) / YEAR
        # A new enterprise has had no time to fall behind, and an old one has proved itself.
        profile = self.profile[live] - 1.2 * np.exp(-age) - 0.02 * age
        debt = np.log1p(2 * self.debt[live])

        slump = float(np.exp(GROWTH_EFFECT * (USUAL_GROWTH - PROVINCE_GROWTH[year])))
        late = self._draw_hits(live, profile + laxity + distress + 1.2 * debt, ARREARS_RATE * slump)
        sued = self._draw_hits(live, 0.6 * (profile + laxity) + 1.2 * distress + 1.2 * debt, TRUST_RATE * slump)
        # The register of 2014 holds only the survivors of earlier years.
        if day >= START:
            frailty = 0.5 * distress + 0.3 * debt - 0.15 * self.size[live] - 0.03 * age
            closing = self._draw_hits(live, frailty, CLOSURE_RATE)
            self.closed[closing] = self.rng.integers(day, end, len(closing))
        batches = self._events(late, day, end, 20_000), self._events(sued, day, end, 120_000)

        self._decay(live)
        loss = np.zeros(len(self.population), np.float32)
        for batch in batches:
            self.debt[batch.enterprise] += 1
            loss[batch.enterprise] += batch.amount
        self._spread(loss, live, owner, bookkeeper, stakes)
        return batches

    def _causes(
        self, year: int, live: np.ndarray, owner: np.ndarray, bookkeeper: np.ndarray, stakes: Stakes
    ) -> tuple[np.ndarray, np.ndarray]:
        """How unwilling and how unable to pay the open enterprises are: two arrays of `[num_live]`."""
        inherited = np.zeros(len(self.population), np.float32)
        inherited[stakes.child] = stakes.share * self.laxity[stakes.parent]
        shared_laxity = self.owner_laxity[owner] + self.bookkeeper_laxity[bookkeeper] + inherited[live]
        shared_distress = self.owner_distress[owner] + self.market_distress[self.market[live]]
        distress = self.distress[live] - self.cycle[live] * self.growth[year][self.city[live]]
        distress += self.shared_causes * shared_distress + self.contagion * np.log1p(self.burden[live])
        return self.laxity[live] + self.shared_causes * shared_laxity, distress

    def _draw_hits(self, live: np.ndarray, log_odds: np.ndarray, rate: float) -> np.ndarray:
        """The enterprises that are hit: `rate` of them on average, whatever the strengths."""
        odds = np.exp(log_odds - log_odds.max(initial=0))
        target = rate / HIGHEST_CHANCE * len(live)
        # Newton's method from below, on a concave function: it cannot overshoot.
        scale, chance = 0.0, np.zeros_like(odds)
        while (gap := target - float(chance.sum())) > 0.005 * target:
            scale += gap / float(np.dot(odds, np.square(1 - chance)))
            chance = 1 - 1 / (1 + scale * odds)
        return live[self.rng.random(len(live), np.float32) < HIGHEST_CHANCE * chance]

    def _events(self, hit: np.ndarray, day: int, end: int, usual_amount: float) -> EventBatch:
        days = self.rng.integers(day, end, len(hit), np.int32)
        scale = 0.4 * self.size[hit] + 0.4 * self.distress[hit] + self.rng.normal(0, 1.3, len(hit))
        amount = (1 + usual_amount * np.exp(scale)).round(2)
        in_time = days <= self.closed[hit]
        return EventBatch(hit[in_time], days[in_time], amount[in_time])

    def _decay(self, live: np.ndarray) -> None:
        self.distress[live] = self._drift(self.distress[live], 0.8, 0.88)
        self.owner_distress = self._drift(self.owner_distress, 0.6, 0.9)
        self.market_distress = self._drift(self.market_distress, 0.3, 0.92)
        self.debt *= 0.8
        self.burden *= 0.85

    def _spread(
        self, loss: np.ndarray, live: np.ndarray, owner: np.ndarray, bookkeeper: np.ndarray, stakes: Stakes
    ) -> None:
        """Pass this quarter's defaults on. `loss` is `[num_enterprises]`, in yuan."""
        own = loss[live]
        hit = np.flatnonzero(own)
        # An owner's enterprises guarantee one another, a parent drains its subsidiary, and a subsidiary's loss
        # is in part the parent's.
        owners_loss = np.bincount(owner[hit], own[hit], self.ties.owner.holders)
        passed = np.bincount(stakes.parent, 0.5 * stakes.share * loss[stakes.child], len(loss)).astype(np.float32)
        passed[stakes.child] += stakes.share * loss[stakes.parent]
        claim = passed[live] + np.maximum(owners_loss[owner] - own, 0)
        # A claim hurts by its size against the enterprise's means, here 2% of its capital.
        exposed = np.flatnonzero(claim)
        means = 200 * self.population.capital[live[exposed]]
        self.burden[live[exposed]] += 2 * claim[exposed] / (claim[exposed] + means)

        # A bookkeeper who sees clients pay late passes the habit on to the rest.
        clients = np.bincount(bookkeeper, minlength=self.ties.bookkeeper.holders)
        example = 2 / np.maximum(clients - 1, 1).astype(np.float32)
        example[NOBODY] = 0
        defaults = np.bincount(bookkeeper[hit], minlength=len(clients)).astype(np.float32)
        self.burden[live] += example[bookkeeper] * (defaults[bookkeeper] - (own > 0))

    def _drift(self, value: np.ndarray, spread: float, memory: float) -> np.ndarray:
        return memory * value + self._normal(len(value), spread * (1 - memory**2) ** 0.5)

    def _normal(self, count: int, spread: float) -> np.ndarray:
        return spread * self.rng.standard_normal(count, np.float32)


def _concatenate(batches: Sequence[EventBatch]) -> EventBatch:
    return EventBatch(*map(np.concatenate, zip(*batches, strict=True)))
