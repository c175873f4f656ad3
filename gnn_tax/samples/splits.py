"""Training, validation and test rows."""

import difflib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.graph.days import FUTURE, PAST, UNDATED, Period, format_day, to_date
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.coverage import REMEDY, Coverage
from gnn_tax.samples.rows import Samples
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.samples.windows import samples_from_events
from gnn_tax.tables.schema import SPLITS

_PURGED = -1
# A label is the user's own word, and real tables have quarters with a tenth of the usual positives.
_SPARSE_LABELS = 0.05


@dataclass(frozen=True)
class Splits:
    """The samples of a task, in three parts.

    Args:
        train: The samples on which models, scalers and vocabularies are fitted.
        validation: Those for stopping, tuning, calibration and thresholds.
        test: Those that are only scored.
    """

    train: Samples
    validation: Samples
    test: Samples

    def items(self) -> list[tuple[str, Samples]]:
        """Each split's name and samples, from `train` to `test`."""
        return [(name, getattr(self, name)) for name in SPLITS]

    def windows(self) -> list[tuple[str, int, int, int]]:
        """For each day of each split: the split's name, the day number, and the numbers of samples and positives."""
        return [
            (name, day, len(positions), int(samples.label[positions].sum()))
            for name, samples in self.items()
            for day, positions in samples.by_day()
        ]


def make_splits(
    timeline: Timeline, task: TaskSettings, protocol: Protocol = "temporal", both_classes: bool = True
) -> Splits:
    """Make the samples, from the labels table if there is one and otherwise from the target events, and split them.

    Args:
        timeline: The data.
        task: What is predicted, and on which dates.
        protocol: `temporal` splits by date, and drops samples whose window reaches into a later split. It follows
            the `split` column of a labels table, and splits undated labels at random. `paper` splits any samples
            at random, 60/20/20 and stratified.
        both_classes: Whether to refuse a split that lacks positives or negatives.
    """
    if timeline.labels is not None:
        samples, split = _samples_from_table(timeline, timeline.labels, task, protocol)
    else:
        if task.as_of is not None:
            raise UserError("task.as_of dates a table of undated labels, and there is none. See task.test_date.")
        _check_target(timeline, task.target)
        samples = samples_from_events(timeline, task, repeat_positives=protocol == "paper")
        split = (
            _split_at_random(samples, task)
            if protocol == "paper"
            else _split_last_windows(samples.day, task.label_window)
        )
    splits = Splits(*(samples[np.flatnonzero(split == number)] for number in range(3)))
    for name, part in splits.items():
        if both_classes and not 0 < part.label.sum() < len(part):
            remedy = (
                "Add data, or check task.target, task.horizon and task.min_age"
                if timeline.labels is None
                else "Add labels, or choose the rows of each split in a `split` column"
            )
            raise UserError(
                f"The {name} split has {len(part)} samples and {part.label.sum()} positives, and needs both "
                f"classes. {remedy}."
            )
    return splits


def _samples_from_table(
    timeline: Timeline, labels: pa.Table, task: TaskSettings, protocol: Protocol
) -> tuple[Samples, np.ndarray]:
    day, dated = labels["as_of"].to_numpy(), timeline.has_dated_labels
    _check_label_settings(timeline, day, task)
    if (as_of := task.day("as_of")) is not None:
        day = np.full_like(day, as_of)
    samples = Samples(labels["enterprise_id"].to_numpy(), day, labels["label"].to_numpy())
    if dated and not (kept := _usable_labels(samples, task)).all():
        samples, labels, day = samples[kept], labels.filter(kept), day[kept]
    given = "split" in labels.column_names and labels["split"].null_count < len(labels)
    if protocol == "paper" or not (given or dated):
        return samples, _split_at_random(samples, task)
    if not given:
        return samples, _split_by_date(samples, task)
    if labels["split"].null_count:
        raise UserError(f"labels: {labels['split'].null_count} rows have no split. Give one for all rows or none.")
    split = pc.index_in(labels["split"], pa.array(SPLITS)).to_numpy()
    if dated:
        _refuse_overlaps(day, split, task)
    return samples, split


def _usable_labels(samples: Samples, task: TaskSettings) -> np.ndarray:
    """A mask of the dated labels to use. Each year is held against the others, and each quarter against its like."""
    sparse = np.zeros(len(samples), bool)
    if task.sparse_windows == "keep":
        return ~sparse
    year, month = np.divmod(samples.day.astype("datetime64[D]").astype("datetime64[M]").astype(int), 12)
    quarter = month // 3
    for rows in (np.arange(len(samples)), *(np.flatnonzero(quarter == one) for one in np.unique(quarter))):
        period = year[rows] - year[rows].min()
        coverage = Coverage(np.bincount(period, samples.label[rows])[:, None], np.bincount(period), _SPARSE_LABELS)
        sparse[rows] |= coverage.sparse()[period]
    if not sparse.any():
        return ~sparse
    dates = " to ".join(dict.fromkeys(map(format_day, samples.day[sparse][[0, -1]])))
    found = f"{sparse.sum():,} labels of {dates}, with {samples.label[sparse].sum():,} positives"
    if task.sparse_windows == "refuse":
        raise UserError(
            f"Some windows have collapsed: there are {found}, while {samples.label[~sparse].mean():.1%} of the other "
            f"labels are positive. If their outcomes are missing, correct those labels. {REMEDY}"
        )
    echo(f"Left out the sparse windows: {found}.")
    return ~sparse


def _check_label_settings(timeline: Timeline, day: np.ndarray, task: TaskSettings) -> None:
    if timeline.has_dated_labels:
        if (day == UNDATED).any():
            raise UserError("labels: some rows have an as_of and some do not. Date all of them or none.")
        task.require_horizon()
        if task.as_of is not None:
            raise UserError("task.as_of is for undated labels, and these have an as_of of their own.")
    elif task.as_of is None and (tables := _dated_tables(timeline)):
        raise UserError(
            f"The labels have no as_of but there are dates in {', '.join(tables)}, so rows from after the outcome "
            "could leak into the inputs. Set task.as_of to the date of the prediction."
        )
    _check_target(timeline, task.target)
    for name in ("test_date", "observed_until"):
        if getattr(task, name) is not None:
            raise UserError(f"task.{name} is for labels derived from events. With a labels table, use its split.")


def _dated_tables(timeline: Timeline) -> list[str]:
    def bounded(tables: dict[str, pa.Table]) -> bool:
        return any(
            (t["start"].to_numpy() > PAST).any() or (t["end"].to_numpy() < FUTURE).any() for t in tables.values()
        )

    dated = {
        # Through a tie, an enterprise that was founded after the outcome tells of it: a bankrupt's successor, say.
        "enterprises": (timeline.links or timeline.relations) and (timeline.founded > PAST).any(),
        "links": bounded(timeline.links),
        "relations": bounded(timeline.relations),
        "events": timeline.events,
        "macro": timeline.macro,
        "history": timeline.history,
    }
    return [name for name, is_dated in dated.items() if is_dated]


def _check_target(timeline: Timeline, target: str) -> None:
    """Beside a labels table the target still says who is a repeat offender, and which events must be up to date."""
    kinds = list(timeline.events)
    if target in kinds:
        return
    missing = f"No event has the kind task.target={target}"
    listed = f"{missing}. Kinds of event in the data: {', '.join(kinds) or 'none'}."
    if timeline.labels is None:
        raise UserError(listed if kinds else "There is nothing to learn from. Add an `events` or a `labels` table.")
    if target != TaskSettings.target:
        raise UserError(f"{listed} Leave task.target out if only the labels tell of the outcome.")
    if close := difflib.get_close_matches(target, kinds, 1, cutoff=0.85):
        raise UserError(
            f"{missing}, but some have {close[0]}. Set task.target={close[0]}, or rename that kind if it is not what "
            "the labels are about."
        )


def _split_at_random(samples: Samples, task: TaskSettings) -> np.ndarray:
    random = np.random.default_rng(task.split_seed)
    split = np.empty(len(samples), np.int8)
    for label in (0, 1):
        rows = random.permutation(np.flatnonzero(samples.label == label))
        for number, part in enumerate(np.split(rows, [round(0.6 * len(rows)), round(0.8 * len(rows))])):
            split[part] = number
    return split


def _split_last_windows(day: np.ndarray, window: Period) -> np.ndarray:
    days = np.unique(day)
    ends = window.after(days)
    before_test = days[ends <= days[-1]] if len(days) else days
    if not len(before_test) or ends[0] > before_test[-1]:
        found = ", ".join(map(format_day, days)) or "none"
        raise UserError(
            f"Too few years: protocol=temporal needs three windows that do not overlap, and those with samples "
            f"start on: {found}. Add years, or shorten task.horizon or task.min_age."
        )
    return _purged_split(day, window, before_test[-1], days[-1])


def _split_by_date(samples: Samples, task: TaskSettings) -> np.ndarray:
    day = samples.day
    days, counts = np.unique(day, return_counts=True)
    if len(days) < 3:
        raise UserError(
            f"The labels have {len(days)} distinct as_of, and a split by date needs three. Add dates, or drop "
            "the column and set task.as_of for a random split."
        )
    earlier = (np.cumsum(counts) - counts) / len(day)
    test = int(np.clip(np.abs(earlier - 0.8).argmin(), 2, len(days) - 1))
    validation = int(np.clip(np.abs(earlier - 0.6).argmin(), 1, test - 1))
    split = _purged_split(day, task.label_window, days[validation], days[test])
    # The cuts stay unless purging has all but emptied training or validation.
    shares = {0: earlier[validation], 1: earlier[test] - earlier[validation]}
    if any((split == n).mean() < share / 4 or not samples.label[split == n].any() for n, share in shares.items()):
        split = _purged_split(day, task.label_window, *_cuts_after_purging(days, counts, task))
    return split


def _cuts_after_purging(days: np.ndarray, counts: np.ndarray, task: TaskSettings) -> tuple[int, int]:
    """The first days of validation and test that leave the most rows in the proportion 60/20/20."""
    rows_before = np.r_[0, np.cumsum(counts)]
    # For a cut at each day, the rows before it, and those whose window has ended by then.
    before, ended = rows_before[:-1], rows_before[np.searchsorted(task.label_window.after(days), days, "right")]
    # A later validation cut adds training rows and takes validation rows, so the best is where their shares meet.
    test = np.tile(np.arange(len(days)), 2)
    meeting = np.searchsorted(ended / 3 + before, ended)
    validation = np.r_[meeting - 1, meeting].clip(0, len(days) - 1)
    smallest = np.min([ended[validation] / 3, ended[test] - before[validation], rows_before[-1] - before[test]], 0)
    best = int(smallest.argmax())
    if smallest[best] <= 0:
        raise UserError(
            f"The labels run from {to_date(days[0])} to {to_date(days[-1])}, and a split by date needs three dates "
            f"whose windows (task.horizon={task.horizon}) do not overlap. Add labels of earlier or later dates, or "
            "use labels with a shorter window."
        )
    return days[validation[best]], days[test[best]]


def _purged_split(day: np.ndarray, window: Period, validation: int, test: int) -> np.ndarray:
    """Each row's split, given the first days of `validation` and `test`. A window that crosses a cut is purged."""
    end = window.after(day)
    return np.select([day >= test, (day >= validation) & (end <= test), end <= validation], [2, 1, 0], _PURGED)


def _refuse_overlaps(day: np.ndarray, split: np.ndarray, task: TaskSettings) -> None:
    for number in (0, 1):
        own, later = day[split == number], day[split > number]
        if len(own) and len(later) and task.label_window.after(own.max()) > later.min():
            raise UserError(
                f"labels: the windows overlap. The {SPLITS[number]} split has a label of {to_date(own.max())}, whose "
                f"window (task.horizon={task.horizon}) reaches past {to_date(later.min())}, where a later split "
                "starts. Drop such rows, or drop the split column to have them cut by date."
            )
