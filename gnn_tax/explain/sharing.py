"""How the weight of a shared contact changes with the number of enterprises that share it.

Real contacts of different sizes differ in much else, so this is an experiment. Real enterprises, cleared of their
events and ties, are put into groups that share one contact. Then some holders are given an event.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnn_tax.explain.altered import Altered, log_odds, only
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import LABEL_KINDS, Events, Links, Snapshot
from gnn_tax.models.fitted import Fitted
from gnn_tax.samples.rows import Rows
from gnn_tax.tasks.task import active_enterprises

AGE = 90  # of the planted events, in days
_READERS = 256  # enterprises in each case, where the contact is smaller than that


@dataclass(frozen=True)
class Case:
    kind: str
    groups: np.ndarray  # [contacts, holders]: enterprises

    def culprits(self, tenth: bool) -> np.ndarray:
        return self.groups[:, : max(1, self.groups.shape[1] // 10) if tenth else 1].flatten()

    @property
    def readers(self) -> np.ndarray:
        return self.groups[:, max(1, self.groups.shape[1] // 10) :].flatten()[:_READERS]


def planted_kind(inputs: Inputs, snapshot: Snapshot) -> str | None:
    """The target, or else a known positive label, or else the commonest kind of event."""
    counts = {kind: len(events.row) for kind, events in snapshot.events_and_labels.items()}
    order = [inputs.task.target, LABEL_KINDS[1], *sorted(snapshot.events, key=lambda kind: -counts[kind])]
    return next((kind for kind in order if counts.get(kind)), None)


def contact_weights(fitted: Fitted, inputs: Inputs, day: int, seed: int = 0) -> pd.DataFrame:
    """By `kind` of contact and number of `holders`: the mean rise in a holder's log-odds when `one` other holder, or a
    `tenth` of them, had an `event` lately. Empty if the model may see no shared contact or no event."""
    snapshot, random, found = inputs.snapshot(day), np.random.default_rng(seed), []
    event = planted_kind(inputs, snapshot)
    for cases in _batches(snapshot, active_enterprises(inputs.timeline, day).enterprise, random) if event else ():
        assert event is not None
        clean = _clean(snapshot, cases)
        worlds = [clean]
        for tenth in (False, True):
            culprits = np.concatenate([case.culprits(tenth) for case in cases])
            real = snapshot.events_and_labels[event].row  # whose attributes the planted events borrow
            planted = {event: Events(culprits, np.full_like(culprits, AGE), random.choice(real, len(culprits)))}
            events, labels = (planted, {}) if event in snapshot.events else ({}, planted)
            worlds.append(replace(clean, events=clean.events | events, labels=clean.labels | labels))
        rows = Rows.on(day, np.concatenate([case.readers for case in cases]))
        scores = np.stack([log_odds(fitted, fitted.raw_scores(Altered.of(inputs, world), rows)) for world in worlds])
        rises = np.split(scores[1:] - scores[0], np.cumsum([len(case.readers) for case in cases])[:-1], axis=1)
        found += [
            (case.kind, case.groups.shape[1], event, *rise.mean(1)) for case, rise in zip(cases, rises, strict=True)
        ]
    return pd.DataFrame(found, columns=["kind", "holders", "event", "one", "tenth"])


def _batches(snapshot: Snapshot, enterprises: np.ndarray, random: np.random.Generator) -> Iterator[list[Case]]:
    """Cases that have no enterprise in common. Sizes double up to the kind's largest real contact."""
    cases: list[Case] = []
    free = random.permutation(enterprises)
    for kind, links in snapshot.links.items():
        largest = min(int(np.bincount(links.contact).max(initial=0)), len(enterprises))
        for holders in sorted({min(2**power, largest) for power in range(1, largest.bit_length() + 1)} - {1}):
            needed = holders * max(1, min(_READERS, len(enterprises)) // holders)
            if needed > len(free):
                yield cases
                cases, free = [], random.permutation(enterprises)
            cases.append(Case(kind, free[:needed].reshape(-1, holders)))
            free = free[needed:]
    if cases:
        yield cases


def _clean(snapshot: Snapshot, cases: list[Case]) -> Snapshot:
    """The groups and no event. Of each other kind of contact, an enterprise has one to itself."""
    members = np.sort(np.concatenate([case.groups.flatten() for case in cases]))
    links = {}
    for kind in snapshot.links:
        contact = np.arange(len(members), dtype=np.int32)
        for case in cases:
            if case.kind == kind:
                positions = np.searchsorted(members, case.groups)
                contact[positions] = positions[:, :1]
        links[kind] = Links(members, contact)
    exists = np.zeros_like(snapshot.exists)
    empty = only(snapshot, exists)
    exists[members] = True
    return replace(empty, exists=exists, links=links)
