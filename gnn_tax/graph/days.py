"""Dates as whole days since 1970, and periods such as `1y`."""

import datetime
import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from gnn_tax.errors import UserError

DateLike = str | int | datetime.date

# The open bounds of an interval. Both leave room for arithmetic in int32.
PAST, FUTURE = -(2**29), 2**29
# The day of a sample that has no date and sees everything.
UNDATED = FUTURE - 1
_EPOCH = datetime.date(1970, 1, 1)


def to_day(date: DateLike, setting: str = "as_of") -> int:
    try:
        return (datetime.datetime.fromisoformat(str(date)).date() - _EPOCH).days
    except ValueError:
        raise UserError(f"{setting}={date} is not a date. Write it as 2020-01-31.") from None


def to_date(day: int) -> datetime.date:
    return _EPOCH + datetime.timedelta(days=int(day))


def format_day(day: int) -> str:
    """`day` as `2020-01-31`, or as `undated`."""
    return "undated" if day == UNDATED else str(to_date(day))


def to_days(table: pa.Table, column: str, empty: int) -> np.ndarray:
    """A date column as days, with `empty` for each empty cell, and throughout if there is no such column."""
    if column not in table.column_names:
        return np.full(len(table), empty, np.int32)
    return table[column].cast(pa.int32()).fill_null(empty).to_numpy()


def to_dates(days: np.ndarray) -> pa.Array:
    return pa.array(days.astype(np.int32), mask=days == UNDATED).cast(pa.date32())


def _check_period(text: str, least: int = 1) -> str:
    if not re.fullmatch(r"\d{1,4}[ymd]", text) or int(text[:-1]) < least:
        raise PydanticCustomError("period", "is not a period. Write it as 1y, 3m or 30d")
    return text


#: The annotation of a setting that is a period, such as `1y`, `3m` or `30d`.
PeriodText = Annotated[str, AfterValidator(_check_period)]


@dataclass(frozen=True)
class Period:
    count: int
    unit: str

    @classmethod
    def parse(cls, text: str, setting: str = "period", allow_zero: bool = False) -> "Period":
        match = re.fullmatch(r"(\d{1,4})([ymd])", str(text))
        if not match or not (int(match[1]) or allow_zero):
            raise UserError(f"{setting}={text} is not a period. Write it as 1y, 3m or 30d.")
        return cls(int(match[1]), {"y": "years", "m": "months", "d": "days"}[match[2]])

    def __str__(self) -> str:
        return f"{self.count}{self.unit[0]}"

    def after(self, days: np.ndarray | int, times: int = 1) -> np.ndarray:
        """`days` moved on by the period, in calendar terms."""
        distinct, position = np.unique(days, return_inverse=True)
        dates = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
        moved = dates + pd.DateOffset(**{self.unit: self.count * times})
        return moved.to_numpy().astype("datetime64[D]").astype(np.int32)[position]

    def before(self, day: int) -> int:
        return int(self.after(day, -1))
