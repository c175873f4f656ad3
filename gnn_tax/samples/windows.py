"""Samples and labels derived from events."""

from itertools import pairwise

import numpy as np

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.graph.days import Period, format_day, to_date
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.coverage import REMEDY, Coverage
from gnn_tax.samples.rows import Samples
from gnn_tax.samples.settings import TaskSettings


def samples_from_events(timeline: Timeline, task: TaskSettings, repeat_positives: bool) -> Samples:
    """Make a sample of each eligible enterprise on each 1 January that starts a fully recorded window.

    Args:
        timeline: Data that has events of the kind `task.target`.
        task: The label's window, and which enterprises and windows are eligible.
        repeat_positives: Whether p events in a window give p rows, as in Zheng and Li.
    """
    events = timeline.events[task.target]
    dates, owner = events["date"].to_numpy(), events["enterprise_id"].to_numpy()
    min_age = Period.parse(task.min_age)

    def is_sample(day: int) -> np.ndarray:
        return (timeline.founded <= min(min_age.before(day), day - 1)) & (timeline.closed >= day)

    starts, ends = _label_windows(dates, task)
    quarters = starts[:, None] + (ends - starts)[:, None] * np.arange(5) // 4  # [windows, 5], their bounds
    counts, sizes = [], []
    for day, rows in zip(starts, np.searchsorted(dates, quarters), strict=True):
        sample = is_sample(day)
        counts.append([np.count_nonzero(sample[owner[first:last]]) for first, last in pairwise(rows)])
        sizes.append(np.count_nonzero(sample))
    kept = _usable_windows(Coverage(np.array(counts), np.array(sizes)), quarters, dates, task)
    parts = []
    for day, end in zip(starts[kept], ends[kept], strict=True):
        enterprise = np.flatnonzero(is_sample(day)).astype(np.int32)
        count = np.bincount(owner[slice(*np.searchsorted(dates, [day, end]))], minlength=timeline.size)
        if repeat_positives:
            enterprise = np.repeat(enterprise, np.maximum(count[enterprise], 1))
        parts.append((enterprise, np.full(len(enterprise), day, np.int32), (count[enterprise] > 0).astype(np.int8)))
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _label_windows(dates: np.ndarray, task: TaskSettings) -> tuple[np.ndarray, np.ndarray]:
    """The first day of each window, and the day after its last, given the `dates` of the target events."""
    first, last = dates[[0, -1]].astype("datetime64[D]")
    stated = task.day("observed_until")
    month_end = (last.astype("datetime64[M]") + np.timedelta64(1, "M")).astype("datetime64[D]").astype(int) - 1
    until = month_end if stated is None else stated
    ends_of_data = np.array([dates[0], until]).astype("datetime64[D]").astype("datetime64[Y]").astype(int)
    years = (np.arange(*ends_of_data) + 1).astype("datetime64[Y]")
    starts = years.astype("datetime64[D]").astype(np.int32)
    ends = task.label_window.after(starts)
    starts, ends = starts[ends <= until + 1], ends[ends <= until + 1]
    if not len(starts):
        raise UserError(
            f"The {task.target} events run from {first} and are observed until {to_date(until)}, which holds no "
            "whole window that starts on a later 1 January. Add years, or shorten task.horizon."
        )
    if (test_day := task.day("test_date")) is not None and test_day not in starts:
        choices = ", ".join(map(format_day, starts.tolist()))
        raise UserError(f"task.test_date={task.test_date} starts no window. Choose from {choices}.")
    return starts, ends


def _usable_windows(coverage: Coverage, quarters: np.ndarray, dates: np.ndarray, task: TaskSettings) -> np.ndarray:
    """A mask of the windows to use. A missing file or a mistyped date makes windows whose labels are false zeros."""
    starts, test_day = quarters[:, 0], task.day("test_date")
    wanted = np.full(len(starts), True) if test_day is None else starts <= test_day
    whole, parts = coverage.sparse(open_end=True), coverage.sparse_parts()
    sparse = whole | coverage.incomplete()
    if task.observed_until is None:
        sparse[-1] |= parts[-1, -1]  # one late date can make a window look complete
    elif not (dates >= quarters[-1, -1]).any():
        sparse[-1] = False  # the user vouches for the end
    sparse &= wanted
    if task.sparse_windows == "keep" or not sparse.any():
        return wanted
    if task.sparse_windows == "drop" and (wanted & ~sparse).any() and test_day not in starts[sparse].tolist():
        echo(f"Left out the sparse windows from {', '.join(map(format_day, starts[sparse]))}.")
        return wanted & ~sparse
    number = int(sparse.argmax())
    if whole[number]:
        count, expected = coverage.counts[number].sum(), coverage.expected[number]
        found = f"{count:,} {task.target} events, against about {expected:,.0f}"
    else:
        first, end = quarters[number, :-1][parts[number]][0], quarters[number, 1:][parts[number]][-1]
        found = f"next to no {task.target} events from {to_date(first)} to {to_date(end - 1)}, unlike the others"
    more = f", as have {sparse.sum() - 1} more" if sparse.sum() > 1 else ""
    raise UserError(
        f"The window from {to_date(starts[number])} has collapsed{more}: its samples have {found}. The events run "
        f"from {to_date(dates[0])} to {to_date(dates[-1])}. Add the missing ones, or correct a stray date. "
        + ("If the records end earlier, give their last day as task.observed_until. " if sparse[-1] else "")
        + REMEDY
    )
