"""What befalls the firms, one quarter after another: arrears, broken trust and closure."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.sources.simulator.clock import NEVER, QUARTERS, START, YEAR
from gnn_tax.sources.simulator.economy import (
    DISTRICTS,
    FORMS,
    INDUSTRIES,
    PROVINCE_GROWTH,
    USUAL_GROWTH,
    Economy,
    column,
)
from gnn_tax.sources.simulator.firms import Firms
from gnn_tax.sources.simulator.ties import NOBODY, Ties

# Shares of the open firms, each quarter. They set the totals, and the causes decide who is hit.
ARREARS_RATE, TRUST_RATE, CLOSURE_RATE = 0.0068, 0.0030, 0.0277
HIGHEST_CHANCE = 0.6
GROWTH_EFFECT = 0.04  # log-odds for each point of growth


@dataclass(frozen=True)
class Events:
    firm: np.ndarray
    day: np.ndarray
    amount: np.ndarray  # yuan


@dataclass(frozen=True)
class Outcome:
    closed: np.ndarray  # (firms,), a day or NEVER
    events: dict[str, list[Events]]  # by kind, a batch a quarter


class Years:
    """The hidden state of the province. Every cause is in log-odds."""

    def __init__(
        self,
        rng: np.random.Generator,
        economy: Economy,
        firms: Firms,
        ties: Ties,
        contagion: float,
        shared_causes: float,
    ) -> None:
        self.rng, self.firms, self.ties = rng, firms, ties
        self.contagion, self.shared_causes = contagion, shared_causes
        self.growth = (economy.indicators["gdp_growth"] - USUAL_GROWTH).astype(np.float32)
        self.size, self.city = firms.size, firms.city
        self.cycle = GROWTH_EFFECT * column(INDUSTRIES, "cycle")[firms.industry]
        self.market = firms.district * len(INDUSTRIES) + firms.industry
        self.profile = (
            column(INDUSTRIES, "risk")[firms.industry]
            + column(FORMS, "risk")[firms.form]
            + economy.district_risk[firms.district].astype(np.float32)
            # Tiny firms owe little tax and the largest have credit, so the risk peaks in between.
            + 0.3 * self.size
            - 0.05 * self.size**2
        )
        # Lasting habits, and passing troubles.
        self.laxity, self.distress = self._normal(len(firms), 0.7), self._normal(len(firms), 0.8)
        self.owner_laxity = self._normal(ties.owner.holders, 0.8)
        self.owner_distress = self._normal(ties.owner.holders, 0.6)
        self.bookkeeper_laxity = self._normal(ties.bookkeeper.holders, 0.4)
        self.bookkeeper_laxity[NOBODY] = 0
        self.market_distress = self._normal(len(DISTRICTS) * len(INDUSTRIES), 0.3)
        # What remains of the firm's own defaults, and of the losses that others passed to it.
        self.debt, self.burden = np.zeros((2, len(firms)), np.float32)
        self.closed = np.full(len(firms), NEVER, np.int32)

    def run(self) -> Outcome:
        events: dict[str, list[Events]] = {"tax_arrears": [], "trust_breaking": []}
        for quarter in range(len(QUARTERS) - 1):
            batches = self._quarter(quarter // 4, int(QUARTERS[quarter]), int(QUARTERS[quarter + 1]))
            if QUARTERS[quarter] >= START:
                for published, batch in zip(events.values(), batches, strict=True):
                    published.append(batch)
        return Outcome(self.closed, events)

    def _quarter(self, year: int, day: int, end: int) -> tuple[Events, Events]:
        live = np.flatnonzero((self.firms.founded < day) & (self.closed == NEVER))
        owner, bookkeeper = self.ties.owner.on(day, live), self.ties.bookkeeper.on(day, live)
        stakes = self._stakes(day)
        laxity, distress = self._causes(year, live, owner, bookkeeper, stakes)
        age = (day - self.firms.founded[live]).astype(np.float32) / YEAR
        # A new firm has had no time to fall behind, and an old one has proved itself.
        profile = self.profile[live] - 1.2 * np.exp(-age) - 0.02 * age
        debt = np.log1p(2 * self.debt[live])

        slump = float(np.exp(GROWTH_EFFECT * (USUAL_GROWTH - PROVINCE_GROWTH[year])))
        late = self._strike(live, profile + laxity + distress + 1.2 * debt, ARREARS_RATE * slump)
        sued = self._strike(live, 0.6 * (profile + laxity) + 1.2 * distress + 1.2 * debt, TRUST_RATE * slump)
        # The register of 2014 holds only the survivors of earlier years.
        if day >= START:
            frailty = 0.5 * distress + 0.3 * debt - 0.15 * self.size[live] - 0.03 * age
            closing = self._strike(live, frailty, CLOSURE_RATE)
            self.closed[closing] = self.rng.integers(day, end, len(closing))
        batches = self._events(late, day, end, 20_000), self._events(sued, day, end, 120_000)

        self._fade(live)
        loss = np.zeros(len(self.firms), np.float32)
        for batch in batches:
            self.debt[batch.firm] += 1
            loss[batch.firm] += batch.amount
        self._spread(loss, live, owner, bookkeeper, stakes)
        return batches

    def _causes(
        self, year: int, live: np.ndarray, owner: np.ndarray, bookkeeper: np.ndarray, stakes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How unwilling and how unable to pay the open firms are: two arrays of (live,)."""
        held = self.ties.stakes
        inherited = np.zeros(len(self.firms), np.float32)
        inherited[held.child[stakes]] = held.share[stakes] * self.laxity[held.parent[stakes]]
        shared_laxity = self.owner_laxity[owner] + self.bookkeeper_laxity[bookkeeper] + inherited[live]
        shared_distress = self.owner_distress[owner] + self.market_distress[self.market[live]]
        distress = self.distress[live] - self.cycle[live] * self.growth[year][self.city[live]]
        distress += self.shared_causes * shared_distress + self.contagion * np.log1p(self.burden[live])
        return self.laxity[live] + self.shared_causes * shared_laxity, distress

    def _stakes(self, day: int) -> np.ndarray:
        held = self.ties.stakes
        return np.flatnonzero((held.start <= day) & (day < held.end) & (self.closed[held.parent] >= day))

    def _strike(self, live: np.ndarray, log_odds: np.ndarray, rate: float) -> np.ndarray:
        """The firms that are hit: `rate` of them on average, whatever the strengths."""
        odds = np.exp(log_odds - log_odds.max(initial=0))
        target = rate / HIGHEST_CHANCE * len(live)
        # Newton's method from below, on a concave function: it cannot overshoot.
        scale, chance = 0.0, np.zeros_like(odds)
        while (gap := target - float(chance.sum())) > 0.005 * target:
            scale += gap / float(np.dot(odds, np.square(1 - chance)))
            chance = 1 - 1 / (1 + scale * odds)
        return live[self.rng.random(len(live), np.float32) < HIGHEST_CHANCE * chance]

    def _events(self, hit: np.ndarray, day: int, end: int, usual_amount: float) -> Events:
        days = self.rng.integers(day, end, len(hit), np.int32)
        scale = 0.4 * self.size[hit] + 0.4 * self.distress[hit] + self.rng.normal(0, 1.3, len(hit))
        amount = (1 + usual_amount * np.exp(scale)).round(2)
        in_time = days <= self.closed[hit]
        return Events(hit[in_time], days[in_time], amount[in_time])

    def _fade(self, live: np.ndarray) -> None:
        self.distress[live] = self._drift(self.distress[live], 0.8, 0.88)
        self.owner_distress = self._drift(self.owner_distress, 0.6, 0.9)
        self.market_distress = self._drift(self.market_distress, 0.3, 0.92)
        self.debt *= 0.8
        self.burden *= 0.85

    def _spread(
        self,
        loss: np.ndarray,
        live: np.ndarray,
        owner: np.ndarray,
        bookkeeper: np.ndarray,
        stakes: np.ndarray,
    ) -> None:
        """Pass this quarter's defaults on. `loss` is (firms,), in yuan."""
        own, held = loss[live], self.ties.stakes
        hit = np.flatnonzero(own)
        # An owner's firms guarantee one another, a parent drains its subsidiary, and a subsidiary's loss
        # is in part the parent's.
        owners_loss = np.bincount(owner[hit], own[hit], self.ties.owner.holders)
        parent, child, share = held.parent[stakes], held.child[stakes], held.share[stakes]
        passed = np.bincount(parent, 0.5 * share * loss[child], len(loss)).astype(np.float32)
        passed[child] += share * loss[parent]
        claim = passed[live] + np.maximum(owners_loss[owner] - own, 0)
        # A claim hurts by its size against the firm's means, here 2% of its capital.
        exposed = np.flatnonzero(claim)
        means = 200 * self.firms.capital[live[exposed]]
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
