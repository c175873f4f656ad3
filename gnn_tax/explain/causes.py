"""Occlusion: take one thing out of the graph, and see how far the score falls."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from gnn_tax.console import track
from gnn_tax.explain.candidates import Event, Related, Tie, events_of, related_through, suspicion, ties_of, untied
from gnn_tax.explain.surroundings import TOLERANCE, Surroundings

Cause = TypeVar("Cause", Tie, Related, Event)
_FOLLOWED = 5  # related enterprises whose events are tested


@dataclass(frozen=True)
class Causes:
    """Effects in log-odds, the most positive first. What had none is left out."""

    ties: dict[Tie, float]
    related: dict[Related, float]
    events: dict[Event, float]
    all_ties: float  # the effect of all its shared contacts and relations together
    tested: int  # related enterprises, of
    reachable: int  # those directly related


def find_causes(around: Surroundings, candidates: int) -> Causes:
    """At most `candidates` ties and as many related enterprises are tested."""
    snapshot, suspect = around.snapshot, suspicion(around.snapshot)
    every_tie = ties_of(snapshot, around.centre)
    every_tie.sort(key=lambda tie: -(suspect[tie.others].sum() + 0.02) / len(tie.others) ** 0.5)
    ties = _effects(around, every_tie[:candidates], "Testing ties")
    related = _effects(around, related_through(snapshot, ties, suspect, candidates), "Testing related enterprises")
    followed = sorted(_felt(related), key=lambda other: -abs(related[other]))[:_FOLLOWED]
    events = events_of(snapshot, around.centre, 8)
    events += [event for other in followed for event in events_of(snapshot, other.enterprise, 3)]
    reachable = {other for tie in every_tie for other in tie.others.tolist()}
    return Causes(
        _felt(ties),
        _felt(related),
        _felt(_effects(around, events, "Testing events")),
        around.effect(untied(snapshot, around.centre)),
        tested=sum(other.enterprise in reachable for other in related),
        reachable=len(reachable),
    )


def _effects(around: Surroundings, causes: Iterable[Cause], description: str) -> dict[Cause, float]:
    return {cause: around.effect(cause.removed(around.snapshot)) for cause in track(causes, description)}


def _felt(effects: dict[Cause, float]) -> dict[Cause, float]:
    ranked = sorted(effects.items(), key=lambda pair: -pair[1])
    return {cause: effect for cause, effect in ranked if abs(effect) > 2 * TOLERANCE}
