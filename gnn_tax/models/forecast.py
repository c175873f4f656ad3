"""When a fitted model's scores are a forecast: its weights are older than the date, and its inputs are up to it."""

import numpy as np

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED, DateLike, Period, to_date, to_day
from gnn_tax.graph.snapshot import LABEL_KINDS
from gnn_tax.samples.coverage import Coverage
from gnn_tax.samples.settings import Protocol, TaskSettings

_YEAR, _QUARTER = Period(1, "years"), Period(3, "months")
# Records lag by some months at any tax office. A gap is accepted up to this, or to the horizon if that is shorter.
_MAX_LAG = Period(9, "months")


def first_forecast(validation_days: np.ndarray, task: TaskSettings, protocol: Protocol) -> int | None:
    """Find the first day on which a score is a forecast, or None for undated samples.

    Args:
        validation_days: The day numbers of the validation rows. Under a split by date, the answer is the first.
        task: The settings that give the label's window.
        protocol: Under `paper`, dated samples are split at random, so the answer is the end of the last window.
    """
    if validation_days.max() == UNDATED:
        return None
    if protocol == "paper" and task.as_of is None:
        return int(task.label_window.after(validation_days.max()))
    return int(validation_days.min())


def recorded_years(inputs: Inputs, day: int | None) -> int:
    """How many years of past outcomes `inputs` shows to a sample of `day`."""
    if day is None or (outcome := _outcome_kind(inputs)) is None:
        return 0
    dates = inputs.event_dates(day)[outcome]
    dates = dates[dates >= inputs.features.window_start(day)]
    if not len(dates):
        return 0
    coverage = _coverage(inputs, dates, day, _QUARTER)
    return int((coverage.counts.any(1) & ~coverage.sparse()).sum())


def require_current(inputs: Inputs, day: int, years: int, observed_until: DateLike | None) -> None:
    """Refuse data in which past outcomes seem to be missing, since a model would take it that all had paid.

    Args:
        inputs: The data to score.
        day: The day number to score on.
        years: How many years of past outcomes the model is used to.
        observed_until: The user's word for the last day on which they were fully recorded.
    """
    if day == UNDATED:
        return
    max_lag = min(inputs.task.label_window, _MAX_LAG, key=lambda period: period.after(day))
    if observed_until is not None:
        if max_lag.after(to_day(observed_until, "task.observed_until") + 1) <= day:
            raise UserError(
                f"as_of={to_date(day)} is {max_lag} or more after task.observed_until={observed_until}, and the model "
                "would take the time between for one in which all paid. Choose an earlier as_of."
            )
        return
    known, outcome = inputs.event_dates(day), _outcome_kind(inputs)
    events = {kind: dates for kind, dates in known.items() if kind not in LABEL_KINDS and len(dates)}
    if gap := _describe_gap(inputs, known, events, day, years, max_lag):
        raise UserError(
            f"{gap} The model would score as if all had paid. Add what is missing, or choose an as_of up to which "
            f"the records are whole. If nothing is missing, vouch for that with task.observed_until={to_date(day - 1)}."
        )
    for kind, dates in events.items():
        coverage = _coverage(inputs, dates, day, _QUARTER)
        if coverage.has_sparse_tail() or (kind == outcome and coverage.has_sparse_last_part()):
            echo(f"Note: {_describe_shortfall(kind, dates, day)} The model takes that as it stands.")


def _outcome_kind(inputs: Inputs) -> str | None:
    """The kind of event or known label by which the model learns of past outcomes."""
    if inputs.task.target in inputs.schema.events:
        return inputs.task.target
    return LABEL_KINDS[1] if inputs.schema.labels else None


def _describe_gap(
    inputs: Inputs, known: dict[str, np.ndarray], events: dict[str, np.ndarray], day: int, years: int, max_lag: Period
) -> str | None:
    outcome = _outcome_kind(inputs)
    if outcome is not None and len(dates := known[outcome]):
        coverage = _coverage(inputs, dates, day, max_lag, years)
        if coverage.has_sparse_tail() or coverage.has_sparse_last_part():
            return _describe_shortfall(outcome, dates, day)
        if years and (empty := coverage.sparse()[-years:].sum()) >= years / 2:
            return (
                f"The model was fitted with {years} years of {_noun(outcome)} behind a sample, and {empty} of the "
                f"{years} years before {to_date(day)} have next to none."
            )
    # A table with no rows is the user's way to say that nothing has happened.
    elif outcome == inputs.task.target and events:
        return f"The data has events before {to_date(day)}, but no {outcome}."
    # One kind of event may come to an end, but hardly all.
    if events and outcome not in events and _YEAR.after(last := max(d[-1] for d in events.values()), 2) < day:
        return f"The events of every kind end by {to_date(last)}."
    return None


def _noun(kind: str) -> str:
    return "positive labels" if kind == LABEL_KINDS[1] else f"{kind} events"


def _describe_shortfall(kind: str, dates: np.ndarray, day: int) -> str:
    return f"Up to {to_date(day)} there are far fewer {_noun(kind)} than usual; the last is of {to_date(dates[-1])}."


def _coverage(inputs: Inputs, dates: np.ndarray, day: int, tail: Period, years: int = 0) -> Coverage:
    """The years from the first date up to `day`, and at least `years`. Each is cut where its last `tail` begins."""
    years = max(years, (day - int(dates[0])) // 365 + 1)
    edges = np.array([_YEAR.after(day, -back) for back in range(years, -1, -1)])
    bounds = np.stack([edges[:-1], tail.after(edges[1:], -1), edges[1:]], 1)
    founded, closed = inputs.timeline.founded, inputs.timeline.closed
    enterprises = [np.count_nonzero((founded < end) & (closed >= start)) for start, _, end in bounds]
    return Coverage(np.diff(np.searchsorted(dates, bounds)), np.array(enterprises))
