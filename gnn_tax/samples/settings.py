"""The prediction task's settings."""

from dataclasses import dataclass, replace
from typing import Literal

from gnn_tax.errors import UserError
from gnn_tax.graph.days import DateLike, Period, to_day

Protocol = Literal["temporal", "paper"]


@dataclass(frozen=True)
class TaskSettings:
    """docs/time.md explains each. `horizon` is `1y` for labels from events; dated labels must state theirs.

    `macro_lag` is 1 unless given, or 0 under the paper's protocol.
    """

    target: str = "tax_arrears"
    horizon: str | None = None
    min_age: str = "1y"
    observed_until: DateLike | None = None
    test_date: DateLike | None = None
    as_of: DateLike | None = None
    macro_lag: int | None = None
    split_seed: int = 0
    sparse_windows: Literal["refuse", "drop", "keep"] = "refuse"

    def __post_init__(self) -> None:
        Period.parse("1y" if self.horizon is None else self.horizon, "task.horizon")
        Period.parse(self.min_age, "task.min_age", allow_zero=True)
        for name in ("observed_until", "test_date", "as_of"):
            self.day(name)
        for name, value in (("macro_lag", self.lag()), ("split_seed", self.split_seed)):
            if not isinstance(value, int) or value < 0:
                raise UserError(f"task.{name}={value} must be a whole number, 0 or more.")
        if self.sparse_windows not in ("refuse", "drop", "keep"):
            raise UserError(f"task.sparse_windows={self.sparse_windows} must be one of refuse, drop, keep.")

    def lag(self, protocol: Protocol = "temporal") -> int:
        return int(protocol != "paper") if self.macro_lag is None else self.macro_lag

    def under(self, protocol: Protocol) -> "TaskSettings":
        """With the protocol's own `macro_lag`, unless one was given."""
        return replace(self, macro_lag=self.lag(protocol))

    @property
    def window(self) -> Period:
        return Period.parse(self.horizon or "1y", "task.horizon")

    def day(self, name: str) -> int | None:
        date = getattr(self, name)
        return None if date is None else to_day(date, f"task.{name}")
