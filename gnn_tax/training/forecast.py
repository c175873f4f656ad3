"""The dates on which a fitted model's scores are a forecast: its weights are older, and its inputs are up to date."""

import numpy as np

from gnn_tax.console import say
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED, DateLike, Period, to_date, to_day
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.samples.coverage import Coverage
from gnn_tax.samples.settings import Protocol, TaskSettings

_YEAR, _QUARTER = Period(1, "years"), Period(3, "months")


def first_forecast(validation_days: np.ndarray, task: TaskSettings, protocol: Protocol) -> int | None:
    """The first validation date, or under a random split of dated samples the end of their last window."""
    if validation_days.max() == UNDATED:
        return None
    if protocol == "paper" and task.as_of is None:
        return int(task.window.after(validation_days.max()))
    return int(validation_days.min())


def require_current(inputs: Inputs, day: int, observed_until: DateLike | None) -> None:
    """Refuse data whose target events stop well before `day`, since a model would take it that all have paid since.

    `observed_until` is the user's word for the last day on which they were fully recorded.
    """
    if day == UNDATED:
        return
    task, known = inputs.task, inputs.event_dates(day)
    if observed_until is not None:
        if task.window.after(to_day(observed_until, "task.observed_until") + 1) <= day:
            raise UserError(
                f"as_of={to_date(day)} is a whole horizon or more after task.observed_until={observed_until}, and the "
                "model would take the time between for one in which all paid. Choose an earlier as_of."
            )
        return
    outcome = task.target if task.target in known else LABEL_KINDS[1]
    vouch = f"If none is missing, vouch for that with task.observed_until={to_date(day - 1)}."
    # A table with no rows yet is the user's way to say that nothing has happened.
    if outcome == task.target and not len(known[outcome]) and any(map(len, known.values())):
        raise UserError(f"The data has events before {to_date(day)}, but no {outcome}. Add those. {vouch}")
    short = task.window.after(day) < _YEAR.after(day)
    for kind, dates in known.items():
        if not len(dates) or kind == LABEL_KINDS[0]:
            continue
        coverage = _coverage(inputs, dates, day, task.window if short else _QUARTER)
        noun = "positive labels" if kind == LABEL_KINDS[1] else f"{kind} events"
        found = f"The {noun} have stopped, or nearly: the last before {to_date(day)} is of {to_date(dates[-1])}"
        stopped, paused = coverage.stopped(), coverage.paused()
        if kind == outcome and (stopped or (paused and short)):
            raise UserError(
                f"{found}. The model would score as if all had paid. Add the newer ones, or choose an as_of just "
                f"after the records end. {vouch}"
            )
        if stopped or paused:
            say(f"Note: {found}. The model takes the time since for one without them.")


def _coverage(inputs: Inputs, dates: np.ndarray, day: int, tail: Period) -> Coverage:
    """The years up to `day`, each cut in two where its last `tail` begins."""
    years = range((day - int(dates[0])) // 365 + 1, -1, -1)
    edges = np.array([_YEAR.after(day, -back) for back in years])
    bounds = np.stack([edges[:-1], tail.after(edges[1:], -1), edges[1:]], 1)
    founded, closed = np.sort(inputs.timeline.founded), np.sort(inputs.timeline.closed)
    enterprises = np.searchsorted(founded, edges[1:]) - np.searchsorted(closed, edges[:-1])
    return Coverage(np.diff(np.searchsorted(dates, bounds)), enterprises.clip(0))
