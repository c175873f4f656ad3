"""Occlusion in the graph: take out one tie, related enterprise or event, and see how far the score falls."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gnn_tax.console import track
from gnn_tax.explain.perturbation import HUB, TOLERANCE, ReceptiveField, replace_events
from gnn_tax.graph.snapshot import LABEL_KINDS, Snapshot
from gnn_tax.graph.subgraph import subgraph
from gnn_tax.graph.ties import Tie, ties_of
from gnn_tax.ops.contacts import num_holders
from gnn_tax.ops.decay import decay_weights

_FOLLOWED = 5  # related enterprises whose events are tested


@dataclass(frozen=True)
class RelatedEnterprise:
    """An enterprise one or two ties away from the one explained.

    Args:
        enterprise: Its row in the timeline.
        tie: The tie of the explained enterprise that leads to it.
        via: The enterprise in between, if it is two ties away.
    """

    enterprise: int
    tie: Tie
    via: int | None = None


@dataclass(frozen=True)
class EnterpriseEvent:
    """One event or known label of an enterprise, or all of one kind together.

    Args:
        enterprise: Its row in the timeline.
        kind: The kind of event or label.
        row: The event's row in the timeline's table of that kind, or None for all of them.
        age: The event's age in days, or None for all of them.
    """

    enterprise: int
    kind: str
    row: int | None = None
    age: int | None = None


Cause = TypeVar("Cause", bound=Tie | RelatedEnterprise | EnterpriseEvent)


@dataclass(frozen=True)
class GraphAttribution:
    r"""The effect of each part :math:`c` of the graph :math:`G` on an enterprise's log-odds :math:`f`.

    .. math:: \Delta_c = f(G) - f(G \setminus c)

    The effects do not add up: two parts that carry the same signal can each look small. Each dictionary starts with
    the most positive effect, and leaves out null effects.

    Args:
        ties: The effect of its link to each shared contact, and of each of its relations.
        related: The effect of each related enterprise, with all its edges and events.
        events: The effect of its own latest events, and of those of the related enterprises that matter most.
        all_ties: The effect of all its shared contacts and relations together.
        tested: How many of the directly related enterprises were tested.
        reachable: The number of directly related enterprises.
    """

    ties: dict[Tie, float]
    related: dict[RelatedEnterprise, float]
    events: dict[EnterpriseEvent, float]
    all_ties: float
    tested: int
    reachable: int


def attribute_graph(field: ReceptiveField, candidates: int) -> GraphAttribution:
    """Occlude the parts of the graph that are likeliest to matter, which are those with the most recent events.

    Args:
        field: The enterprise's receptive field.
        candidates: The most ties to test, and the most related enterprises.
    """
    snapshot, counts = field.snapshot, _decayed_counts(field.snapshot)
    all_ties = _candidate_ties(snapshot, field.centre)
    all_ties.sort(key=lambda tie: -(counts[tie.others].sum() + 0.02) / len(tie.others) ** 0.5)
    ties = _effects(field, all_ties[:candidates], "Testing ties")
    related = _effects(field, _candidate_related(snapshot, ties, counts, candidates), "Testing related enterprises")
    events = _candidate_events(snapshot, field.centre, 8)
    for other in strongest(_drop_null_effects(related), _FOLLOWED):
        events += _candidate_events(snapshot, other.enterprise, 3)
    reachable = {other for tie in all_ties for other in tie.others.tolist()}
    return GraphAttribution(
        _drop_null_effects(ties),
        _drop_null_effects(related),
        _drop_null_effects(_effects(field, events, "Testing events")),
        field.effect(_isolate(snapshot, field.centre)),
        tested=sum(other.enterprise in reachable for other in related),
        reachable=len(reachable),
    )


def strongest(effects: dict[Cause, float], top: int) -> list[Cause]:
    """The `top` causes whose `effects` are largest, of either sign."""
    return sorted(effects, key=lambda cause: -abs(effects[cause]))[:top]


def _effects(field: ReceptiveField, causes: Iterable[Cause], description: str) -> dict[Cause, float]:
    return {cause: field.effect(_occlude(field.snapshot, cause)) for cause in track(causes, description)}


def _drop_null_effects(effects: dict[Cause, float]) -> dict[Cause, float]:
    ranked = sorted(effects.items(), key=lambda pair: -pair[1])
    return {cause: effect for cause, effect in ranked if abs(effect) > 2 * TOLERANCE}


def _occlude(snapshot: Snapshot, cause: Tie | RelatedEnterprise | EnterpriseEvent) -> Snapshot:
    if isinstance(cause, RelatedEnterprise):
        return subgraph(snapshot, np.arange(len(snapshot.exists), dtype=np.int32) != cause.enterprise)
    if isinstance(cause, EnterpriseEvent):
        events = snapshot.events_and_labels[cause.kind]
        keep = events.enterprise != cause.enterprise if cause.row is None else events.row != cause.row
        return replace_events(snapshot, cause.kind, events[keep])
    if cause.contact is not None:
        links = snapshot.links[cause.kind]
        keep = (links.enterprise != cause.holder) | (links.contact != cause.contact)
        return replace(snapshot, links=snapshot.links | {cause.kind: links[keep]})
    edges = snapshot.relations[cause.kind]
    source, target = (cause.holder, cause.others[0]) if cause.outgoing else (cause.others[0], cause.holder)
    keep = (edges.source != source) | (edges.target != target)
    if cause.undirected:
        keep &= (edges.source != target) | (edges.target != source)
    return replace(snapshot, relations=snapshot.relations | {cause.kind: edges[keep]})


def _isolate(snapshot: Snapshot, holder: int) -> Snapshot:
    """Take out all of `_candidate_ties`. A contact that nobody else holds stays."""
    links = {
        kind: links[(links.enterprise != holder) | (num_holders(links.contact) == 1)]
        for kind, links in snapshot.links.items()
    }
    relations = {kind: r[(r.source != holder) & (r.target != holder)] for kind, r in snapshot.relations.items()}
    return replace(snapshot, links=links, relations=relations)


def _decayed_counts(snapshot: Snapshot) -> np.ndarray:
    """Each enterprise's events and positive labels, with a half-life of a year. They only decide what is tested."""
    counts = np.zeros(len(snapshot.exists))
    for kind, events in snapshot.events_and_labels.items():
        if kind != LABEL_KINDS[0]:
            np.add.at(counts, events.enterprise, 0.1 + decay_weights(events.age, [365])[:, 0])
    return counts


def _candidate_ties(snapshot: Snapshot, holder: int) -> list[Tie]:
    """Each contact that others hold too, and each relation by itself."""
    return [
        replace(tie, others=others)
        for tie in ties_of(snapshot, holder)
        for others in (tie.others[:, None] if tie.contact is None else [tie.others])
        if len(others)
    ]


def _candidate_related(
    snapshot: Snapshot, effects: dict[Tie, float], counts: np.ndarray, most: int
) -> list[RelatedEnterprise]:
    """The `most` likeliest. Each tie's effect is shared out among its enterprises by their decayed `counts`."""
    direct: list[tuple[float, RelatedEnterprise]] = []
    for tie, effect in effects.items():
        share = (counts[tie.others] + 0.02) / (counts[tie.others] + 0.02).sum()
        for n in np.argsort(-share, kind="stable")[:most]:
            direct.append(((abs(effect) + 0.01) * share[n], RelatedEnterprise(int(tie.others[n]), tie)))
    direct.sort(key=lambda pair: -pair[0])
    known = {*(tie.holder for tie in effects), *(other for tie in effects for other in tie.others.tolist())}
    indirect = [
        (0.3 * priority * min(counts[other], 1), RelatedEnterprise(other, near.tie, near.enterprise))
        for priority, near in direct[:most]
        if len(near.tie.others) <= HUB
        for tie in ties_of(snapshot, near.enterprise)
        if tie.contact is None or len(tie.others) <= HUB
        for other in tie.others.tolist()
        if counts[other] and other not in known
    ]
    best: dict[int, RelatedEnterprise] = {}
    for _, related in sorted(direct + indirect, key=lambda pair: -pair[0]):
        best.setdefault(related.enterprise, related)
    return list(best.values())[:most]


def _candidate_events(snapshot: Snapshot, enterprise: int, most: int) -> list[EnterpriseEvent]:
    """Its `most` latest events, and each kind of which it has several as a whole, since each may cover for the rest."""
    single, whole = [], []
    for kind, events in snapshot.events_and_labels.items():
        own = np.flatnonzero(events.enterprise == enterprise)
        single += [EnterpriseEvent(enterprise, kind, int(events.row[n]), int(events.age[n])) for n in own[-most:]]
        whole += [EnterpriseEvent(enterprise, kind)] * (len(own) > 1)
    return whole + sorted(single, key=lambda event: event.age or 0)[:most]
