"""How the weight of a shared contact changes with its number of holders.

Real contacts of different sizes differ in much else, so this is an experiment. Real enterprises, cleared of their
events and ties, are put into groups that share one contact. Some holders are then treated, that is, given an event,
and the others are scored.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnn_tax.explain.perturbation import PerturbedInputs, replace_events
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import PAST
from gnn_tax.graph.snapshot import LABEL_KINDS, Events, Links, Snapshot
from gnn_tax.graph.subgraph import subgraph
from gnn_tax.models.fitted import Fitted
from gnn_tax.tasks.task import active_enterprises

EVENT_AGE = 90  # in days
_TRIAL_SIZE = 256  # enterprises, unless one contact has more holders


@dataclass(frozen=True)
class _Trial:
    """Contacts of one kind and one size."""

    kind: str
    holders: np.ndarray  # [num_contacts, num_holders]

    def treated(self, tenth: bool) -> np.ndarray:
        return self.holders[:, : max(1, self.holders.shape[1] // 10) if tenth else 1].flatten()

    @property
    def untreated(self) -> np.ndarray:
        return self.holders[:, max(1, self.holders.shape[1] // 10) :].flatten()[:_TRIAL_SIZE]


def contact_weights(fitted: Fitted, inputs: Inputs, day: int, seed: int = 0) -> pd.DataFrame:
    r"""Measure the mean rise in a holder's log-odds :math:`f_i` when other holders of its contact get an event.

    .. math:: w = \frac{1}{|U|} \sum_{i \in U} \left( f_i(G_\text{treated}) - f_i(G_\text{control}) \right)

    :math:`U` holds the untreated holders. The event is 90 days old. It is of the target's kind, or else a known
    positive label, or else of the commonest kind. Sizes double up to the largest real contact of each kind.

    Args:
        fitted: Any fitted model.
        inputs: The data from which the enterprises and the events' attributes are drawn.
        day: The date of the scores, in days since 1970.
        seed: Seeds those draws.

    Returns:
        A row for each `kind` of contact and number of `holders`, with the kind of `event`, and the rise when `one`
        holder or a `tenth` of them is treated. It is empty if the model may see no shared contact or no event.
    """
    snapshot, random, records = inputs.snapshot(day), np.random.default_rng(seed), []
    columns = ["kind", "holders", "event", "one", "tenth"]
    if (event := _event_kind(inputs, snapshot)) is None:
        return pd.DataFrame([], columns=columns)
    for trials in _batches(snapshot, active_enterprises(inputs.timeline, day).enterprise, random):
        graphs = [control := _control_graph(snapshot, trials)]
        for tenth in (False, True):
            treated = np.concatenate([trial.treated(tenth) for trial in trials])
            real = random.choice(snapshot.events_and_labels[event].row, len(treated))  # they lend their attributes
            graphs.append(replace_events(control, event, Events(treated, np.full_like(treated, EVENT_AGE), real)))
        untreated = np.concatenate([trial.untreated for trial in trials])
        scores = np.stack([PerturbedInputs.of(inputs, graph).log_odds(fitted, untreated) for graph in graphs])
        rises = np.split(scores[1:] - scores[0], np.cumsum([len(trial.untreated) for trial in trials])[:-1], axis=1)
        for trial, rise in zip(trials, rises, strict=True):
            records.append((trial.kind, trial.holders.shape[1], event, *rise.mean(1)))
    return pd.DataFrame(records, columns=columns)


def _event_kind(inputs: Inputs, snapshot: Snapshot) -> str | None:
    counts = {kind: len(events.row) for kind, events in snapshot.events_and_labels.items()}
    order = [inputs.task.target, LABEL_KINDS[1], *sorted(snapshot.events, key=lambda kind: -counts[kind])]
    return next((kind for kind in order if counts.get(kind)), None)


def _batches(snapshot: Snapshot, enterprises: np.ndarray, random: np.random.Generator) -> Iterator[list[_Trial]]:
    """The trials of a batch have no enterprise in common, so that one graph can hold them all."""
    trials: list[_Trial] = []
    free = random.permutation(enterprises)
    for kind, links in snapshot.links.items():
        largest = min(int(np.bincount(links.contact).max(initial=0)), len(enterprises))
        for holders in sorted({min(2**power, largest) for power in range(1, largest.bit_length() + 1)} - {1}):
            needed = holders * max(1, min(_TRIAL_SIZE, len(enterprises)) // holders)
            if needed > len(free):
                yield trials
                trials, free = [], random.permutation(enterprises)
            trials.append(_Trial(kind, free[:needed].reshape(-1, holders)))
            free = free[needed:]
    if trials:
        yield trials


def _control_graph(snapshot: Snapshot, trials: list[_Trial]) -> Snapshot:
    """The trials' contacts and no event. Of each other kind of contact, an enterprise has one to itself."""
    members = np.sort(np.concatenate([trial.holders.flatten() for trial in trials]))
    links = {}
    for kind, real in snapshot.links.items():  # each link is as old as a typical real one
        typical = PAST if real.date is None or not len(real.date) else np.sort(real.date)[len(real.date) // 2]
        links[kind] = Links(members, np.arange(len(members), dtype=np.int32), np.full(len(members), typical, np.int32))
    for trial in trials:
        positions = np.searchsorted(members, trial.holders)
        links[trial.kind].contact[positions] = positions[:, :1]
    exists = np.zeros_like(snapshot.exists)
    empty = subgraph(snapshot, exists)
    exists[members] = True
    return replace(empty, exists=exists, links=links)
