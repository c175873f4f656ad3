"""The prediction task's settings."""

from dataclasses import dataclass, replace
from typing import Literal

from gnn_tax.errors import UserError
from gnn_tax.graph.days import DateLike, Period, PeriodOrZeroText, PeriodText, to_day
from gnn_tax.settings import Validated, Whole, validate

#: How samples are made and split: by time, or at random as in Zheng and Li's paper.
Protocol = Literal["temporal", "paper"]


@dataclass(frozen=True)
class TaskSettings(Validated):
    """What is predicted, and for which enterprises on which dates. These are `task.*` on the command line.

    A sample is an enterprise on a date, `as_of`. Its label is 1 if it has a `target` event from `as_of` up to, but
    not including, `as_of + horizon`. Without a labels table, `as_of` is each 1 January after the year of the first
    target event. With one, its rows are the samples.

    Args:
        target: The kind of event to predict. Beside a labels table, it says which events make a repeat offender
            and must be up to date.
        horizon: The label's window, as in `1y`, `3m` or `30d`. None is `1y` for labels from events. Dated labels
            from a table must state theirs.
        min_age: The least age of a sample. `0d` admits all, and an enterprise with no `founded` counts as old.
        observed_until: The last day on which target events were fully recorded. A window that runs past it is
            dropped. None is the end of the month of the last target event.
        test_date: An earlier 1 January to test on, for a backtest. Later windows are dropped. None is the last
            window. On the command line, `last_three` sweeps the last three.
        as_of: The date of undated labels. They need one if any other table is dated.
        macro_lag: The years that indicators take to appear, 0 or more, where `macro` has no `published` date. With
            1, those of 2018 are inputs from 1 January 2020. None is 1, or 0 under `protocol=paper`.
        split_seed: The seed of a random split, 0 or more. The model's `seed` never affects the split.
        sparse_windows: What to do with windows in which target events seem to be missing: `refuse` the data,
            `drop` those windows, or `keep` them.
    """

    config_group = "task"

    target: str = "tax_arrears"
    horizon: PeriodText | None = None
    min_age: PeriodOrZeroText = "1y"
    observed_until: DateLike | None = None
    test_date: DateLike | None = None
    as_of: DateLike | None = None
    macro_lag: Whole | None = None
    split_seed: Whole = 0
    sparse_windows: Literal["refuse", "drop", "keep"] = "refuse"

    def lag(self, protocol: Protocol = "temporal") -> int:
        """`macro_lag`, or the default of `protocol` if none was given."""
        return int(protocol != "paper") if self.macro_lag is None else self.macro_lag

    def for_protocol(self, protocol: Protocol) -> "TaskSettings":
        """These settings with the default `macro_lag` of `protocol` filled in. An unknown protocol is refused."""
        return replace(self, macro_lag=self.lag(validate("protocol", protocol, Protocol)))

    @property
    def label_window(self) -> Period:
        """`horizon` as a `Period`, a year unless given."""
        return Period.parse(self.horizon or "1y")

    def require_horizon(self) -> None:
        """Refuse to go on without a `horizon`. Dated labels from a table cannot be read without theirs."""
        if self.horizon is None:
            raise UserError("The labels are dated, so say how long their window is, as in task.horizon=1y or 30d.")

    def day(self, name: str) -> int | None:
        """The day number of the date setting called `name`, or None if it is not set."""
        date = getattr(self, name)
        return None if date is None else to_day(date)
