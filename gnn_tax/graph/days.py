"""Dates as whole days since 1970, and periods such as `1y`."""

import datetime
import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator, PlainValidator
from pydantic_core import PydanticCustomError

from gnn_tax.errors import UserError

# The open bounds of an interval. Both leave room for arithmetic in int32.
PAST, FUTURE = -(2**29), 2**29
# The day of a sample that has no date and sees everything.
UNDATED = FUTURE - 1
_EPOCH = datetime.date(1970, 1, 1)
_NOT_A_DATE = "is not a date. Write it as 2020-01-31"


def _check_date(date: object) -> str | int:
    """Text and whole numbers stay as they were given. Other dates become ISO text, which a config can hold."""
    try:
        datetime.datetime.fromisoformat(str(date))
    except ValueError:
        raise PydanticCustomError("date", _NOT_A_DATE) from None
    return date if isinstance(date, str | int) else str(date)


def _check_period(text: str, least: int = 1) -> str:
    if not re.fullmatch(r"\d{1,4}[ymd]", text) or int(text[:-1]) < least:
        raise PydanticCustomError("period", "is not a period. Write it as 1y, 3m or 30d")
    return text


#: A date: text such as `2020-01-31`, the number 20200131, or a date or time of Python, pandas or NumPy.
DateLike = Annotated[str | int | datetime.date | np.datetime64, PlainValidator(_check_date)]
#: A period of years, months or days, such as `1y`, `3m` or `30d`.
PeriodText = Annotated[str, AfterValidator(_check_period)]
#: A period that may be `0d`.
PeriodOrZeroText = Annotated[str, AfterValidator(partial(_check_period, least=0))]


def to_day(date: DateLike, setting: str = "as_of") -> int:
    """The day number of `date`, the value of the named `setting`. A number is read as a date too, as in 20200131."""
    try:
        return (datetime.datetime.fromisoformat(str(date)).date() - _EPOCH).days
    except ValueError:
        raise UserError(f"{setting}={date} {_NOT_A_DATE}.") from None


def as_day(day: DateLike) -> int:
    """`day` itself if it is a day number already, and otherwise that date's. A number of eight digits is a date."""
    return int(day) if isinstance(day, int | np.integer) and not 10**7 <= day < 10**8 else to_day(day, "day")


def to_date(day: int) -> datetime.date:
    """The date of `day`, a number of days since 1970."""
    return _EPOCH + datetime.timedelta(days=int(day))


def format_day(day: int) -> str:
    """The day number `day` as `2020-01-31`, or as `undated`."""
    return "undated" if day == UNDATED else str(to_date(day))


def to_dates(days: np.ndarray) -> pa.Array:
    """The day numbers `days` as Arrow dates, with null for `UNDATED`."""
    return pa.array(days.astype(np.int32), mask=days == UNDATED).cast(pa.date32())


@dataclass(frozen=True)
class Period:
    """A span of the calendar. A month after 31 January is the last day of February.

    Args:
        count: The number of units.
        unit: `years`, `months` or `days`.
    """

    count: int
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Period":
        """The period written as `text`, a setting that has been checked as a `PeriodText`."""
        return cls(int(text[:-1]), {"y": "years", "m": "months", "d": "days"}[text[-1]])

    def __str__(self) -> str:
        return f"{self.count}{self.unit[0]}"

    def after(self, days: np.ndarray | int, times: int = 1) -> np.ndarray:
        """The day numbers `days`, each moved on by `times` periods. A negative `times` moves them back."""
        distinct, position = np.unique(days, return_inverse=True)
        dates = pd.DatetimeIndex(distinct.astype("datetime64[D]"))
        moved = dates + pd.DateOffset(**{self.unit: self.count * times})
        return moved.to_numpy().astype("datetime64[D]").astype(np.int32)[position]

    def before(self, day: int) -> int:
        """The day number one period before `day`."""
        return int(self.after(day, -1))
