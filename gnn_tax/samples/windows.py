"""Samples and labels derived from events."""

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.graph.days import Period, to_date
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.rows import Samples
from gnn_tax.samples.settings import TaskSettings

# A stretch of time has collapsed if it holds under this share of the events that such stretches usually hold.
_COLLAPSED = 0.15


def samples_from_events(timeline: Timeline, task: TaskSettings, repeat_positives: bool) -> Samples:
    """With `repeat_positives`, p events in a window give p rows, as in Zheng and Li."""
    if not timeline.events:
        raise UserError("There is nothing to learn from. Add an `events` or a `labels` table.")
    if task.target not in timeline.events:
        kinds = ", ".join(timeline.events)
        raise UserError(f"No event has the kind task.target={task.target}. Kinds of event in the data: {kinds}.")
    events = timeline.events[task.target]
    dates, owner = events["date"].to_numpy(), events["enterprise_id"].to_numpy()
    min_age = Period.parse(task.min_age, "task.min_age", allow_zero=True)
    parts = []
    for day, end in zip(*_windows(dates, task), strict=True):
        old_enough = timeline.founded <= min(min_age.before(day), day - 1)
        enterprise = np.flatnonzero(old_enough & (timeline.closed >= day)).astype(np.int32)
        count = np.bincount(owner[slice(*np.searchsorted(dates, [day, end]))], minlength=timeline.size)
        if repeat_positives:
            enterprise = np.repeat(enterprise, np.maximum(count[enterprise], 1))
        parts.append((enterprise, np.full(len(enterprise), day, np.int32), (count[enterprise] > 0).astype(np.int8)))
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _windows(dates: np.ndarray, task: TaskSettings) -> tuple[np.ndarray, np.ndarray]:
    first, last = dates[[0, -1]].astype("datetime64[D]")
    stated = task.day("observed_until")
    month_end = (last.astype("datetime64[M]") + np.timedelta64(1, "M")).astype("datetime64[D]").astype(int) - 1
    until = month_end if stated is None else stated
    ends_of_data = np.array([dates[0], until]).astype("datetime64[D]").astype("datetime64[Y]").astype(int)
    years = (np.arange(*ends_of_data) + 1).astype("datetime64[Y]")
    starts = years.astype("datetime64[D]").astype(np.int32)
    ends = task.window.after(starts)
    starts, ends = starts[ends <= until + 1], ends[ends <= until + 1]
    if not len(starts):
        raise UserError(
            f"The {task.target} events run from {first} and are observed until {to_date(until)}, which holds no "
            "whole window that starts on a later 1 January. Add years, or shorten task.horizon."
        )
    _refuse_stray_dates(dates, starts, ends, task)
    if (test_day := task.day("test_date")) is not None:
        if test_day not in starts:
            choices = ", ".join(str(to_date(day)) for day in starts.tolist())
            raise UserError(f"task.test_date={task.test_date} starts no window. Choose from {choices}.")
        return starts[starts <= test_day], ends[starts <= test_day]
    return starts, ends


def _refuse_stray_dates(dates: np.ndarray, starts: np.ndarray, ends: np.ndarray, task: TaskSettings) -> None:
    """One mistyped date adds windows in which nothing was recorded, and all their labels would be false zeros."""
    whole = np.searchsorted(dates, ends) - np.searchsorted(dates, starts)
    last_quarter = np.searchsorted(dates, ends) - np.searchsorted(dates, ends - (ends - starts) // 4)
    if task.observed_until is None and (_collapsed(whole, 5) or _collapsed(last_quarter, 20)):
        raise UserError(
            f"The last window, from {to_date(starts[-1])}, has collapsed: it has {whole[-1]} {task.target} events, "
            f"{last_quarter[-1]} in its last quarter, far fewer than earlier ones. The latest is dated "
            f"{to_date(dates[-1])}. Correct a stray date, or set task.observed_until to the last day fully recorded."
        )
    if whole[0] == 0 and _collapsed(whole[::-1], 20):
        raise UserError(
            f"The first window, from {to_date(starts[0])}, has no {task.target} event. The earliest is dated "
            f"{to_date(dates[0])}, long before the rest. Correct or remove that stray date."
        )


def _collapsed(counts: np.ndarray, enough: int) -> bool:
    """Whether the last count is far below the earlier ones, and those are `enough` to rule out chance."""
    earlier = counts[:-1][counts[:-1] > 1]
    usual = float(np.median(earlier)) if len(earlier) else 0.0
    return usual >= enough and counts[-1] < max(_COLLAPSED * usual, 2)
