"""The prediction task's settings."""

from dataclasses import dataclass
from typing import Literal

from gnn_tax.errors import UserError
from gnn_tax.graph.days import DateLike, Period, to_day

Protocol = Literal["temporal", "paper"]


@dataclass(frozen=True)
class TaskSettings:
    """docs/time.md explains each. `horizon` is `1y` for labels from events; dated labels must state theirs."""

    target: str = "tax_arrears"
    horizon: str | None = None
    min_age: str = "1y"
    observed_until: DateLike | None = None
    test_date: DateLike | None = None
    as_of: DateLike | None = None
    macro_lag: int = 0
    split_seed: int = 0

    def __post_init__(self) -> None:
        Period.parse("1y" if self.horizon is None else self.horizon, "task.horizon")
        Period.parse(self.min_age, "task.min_age", allow_zero=True)
        for name in ("observed_until", "test_date", "as_of"):
            self.day(name)
        for name in ("macro_lag", "split_seed"):
            value = getattr(self, name)
            if not isinstance(value, int) or value < 0:
                raise UserError(f"task.{name}={value} must be a whole number, 0 or more.")

    @property
    def window(self) -> Period:
        return Period.parse(self.horizon or "1y", "task.horizon")

    def day(self, name: str) -> int | None:
        date = getattr(self, name)
        return None if date is None else to_day(date, f"task.{name}")
