"""Dates, however they are spelt. The day as written counts; times and zones are dropped."""

# ruff: noqa: SIM905

import re
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.settings import ReaderSettings
from gnn_tax.tables.words import pattern

EARLIEST, LATEST = date(1600, 1, 1), date(2200, 1, 1)
# As days since 1970: the open bounds of a lifetime, and the day of a row without a date.
ALWAYS, NEVER, ANY_DATE = -(2**31), 2**31 - 1, 2**31 - 2
EXCEL_EPOCHS = {1900: date(1899, 12, 30), 1904: date(1904, 1, 1)}
MONTHS = "january february march april may june july august september october november december".split()
TIME = r"(?i),?[T\s]*(上午|下午)?\s*\d{1,2}[:时].*$"

YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号.]?")
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T?\d{6}Z?|\.0+)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})\.?")
DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)[-/. ]*(?P<month>[A-Za-z]{3,9})[-/., ]*(?P<year>\d{4})")
NAME_THEN_DAY = re.compile(r"(?P<month>[A-Za-z]{3,9})[-/. ]*(?P<day>\d\d?)[-/., ]+(?P<year>\d{4})")
SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")


def read_dates(column: c.Column, settings: ReaderSettings) -> pa.Array:
    """Read `column` as date32 under `settings`. Raises `BadCell` for a cell that is no date, or is ambiguous."""
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        return c.local_dates(c.one_chunk(column))
    cells = c.as_string(column)
    if not settings.date_format and (dates := c.try_cast(cells, pa.date32())) is not None:
        return dates
    coded = _spellings(cells, settings)
    try:
        dates = _read(coded.dictionary.to_pylist(), settings)
    except c.BadCell as bad:
        raise c.BadCell(c.first(pc.equal(coded.indices, bad.index)), str(bad)) from None
    return pa.array(dates, pa.date32()).take(coded.indices)


def check_date_range(dates: pa.Array, column: str) -> pa.Array:
    """Refuse `dates` far out of range. If `column` is a bound, 0001-01-01 or 9999-12-31 is open, and so null."""
    if column in ("founded", "valid_from"):
        dates = c.null_where(dates, c.to_mask(pc.less(dates, EARLIEST)))
    if column in ("closed", "valid_to"):
        dates = c.null_where(dates, c.to_mask(pc.greater(dates, LATEST)))
    outside = pc.or_(pc.less(dates, EARLIEST), pc.greater(dates, LATEST))
    c.refuse_cells(outside, f"is not between {EARLIEST.year} and {LATEST.year}. Correct it")
    return dates


def find_impossible(cells: pa.Array, settings: ReaderSettings) -> np.ndarray:
    """A mask of the `cells` that are written like a date and are none under `settings`, such as 2020-02-30."""

    def is_impossible(spelling: str) -> bool:
        shaped = re.fullmatch(r"\d{7,9}", spelling) or YEAR_FIRST.fullmatch(spelling) or YEAR_LAST.fullmatch(spelling)
        years = [day.year for day in _readings(spelling, settings) if day]
        return bool(shaped) and not any(EARLIEST.year <= year < LATEST.year or year in (1, 9999) for year in years)

    coded = _spellings(cells, settings)
    return c.to_mask(pa.array(map(is_impossible, coded.dictionary.to_pylist()), pa.bool_()).take(coded.indices))


def to_days(table: pa.Table, column: str, empty: int) -> np.ndarray:
    """A column of dates as int32 days since 1970, `[num_rows]`.

    Args:
        table: Any table.
        column: The name of a date32 column, which the table need not have.
        empty: The day of each empty cell, and of every row if there is no such column.
    """
    if column not in table.column_names:
        return np.full(len(table), empty, np.int32)
    return table[column].cast(pa.int32()).fill_null(empty).to_numpy()


def _spellings(cells: pa.Array, settings: ReaderSettings) -> pa.DictionaryArray:
    """The cells without their times, and null where they say that there is no date."""
    coded = cells.dictionary_encode()
    distinct = c.half_width(c.text(coded.dictionary, c.BLANK_WORDS))
    if "%H" not in (settings.date_format or ""):
        distinct = c.rewrite(distinct, (TIME, ""))
    return c.null_where(distinct, c.matches(distinct, pattern("NO_DATE"))).dictionary_encode().take(coded.indices)


def _read(spellings: list[str], settings: ReaderSettings) -> list[date | None]:
    readings = [_readings(spelling, settings) for spelling in spellings]
    for index, pair in enumerate(readings):
        if pair == (None, None):
            raise c.BadCell(index, "is not a date. Write it as 2020-01-31, or set data.date_format")
    day_first, month_first = [pair[0] for pair in readings], [pair[1] for pair in readings]
    if settings.date_order:
        chosen = day_first if settings.date_order == "day_first" else month_first
        if None in chosen:
            raise c.BadCell(chosen.index(None), f"is not a date under data.date_order={settings.date_order}")
        return chosen
    if None in day_first and None in month_first:
        other = spellings[month_first.index(None)]
        raise c.BadCell(day_first.index(None), f"has the month first, but {other!r} has the day first")
    if None not in day_first and None not in month_first and day_first != month_first:
        index = next(index for index, pair in enumerate(readings) if pair[0] != pair[1])
        remedy = "Set data.date_order=day_first or data.date_order=month_first"
        raise c.BadCell(index, f"fits both day-first and month-first, as does the whole column. {remedy}")
    _refuse_half_converted(spellings, readings)
    return month_first if None in day_first else day_first


def _refuse_half_converted(spellings: list[str], readings: list[tuple[date | None, date | None]]) -> None:
    """Excel in the wrong locale swaps day and month where it can, and leaves the other dates as text."""
    as_text = [index for index, spelling in enumerate(spellings) if YEAR_LAST.fullmatch(spelling)]
    converted = [pair[0] for pair, s in zip(readings, spellings, strict=True) if YEAR_FIRST.fullmatch(s)]
    swappable = {day.day for day in converted if day}
    if as_text and len(swappable) > 5 and max(swappable) <= 12 and all(None in readings[i] for i in as_text):
        why = "is text among dates that never pass the 12th: Excel has swapped their day and month"
        raise c.BadCell(as_text[0], f"{why}. Use the original file")


def _readings(spelling: str, settings: ReaderSettings) -> tuple[date | None, date | None]:
    """The date if days come first, and if months do."""
    if date_format := settings.date_format:
        try:
            return (datetime.strptime(spelling, date_format).date(),) * 2
        except ValueError:
            pass  # Other columns of the file, and a workbook's real dates, need not follow the format.
    if found := YEAR_LAST.fullmatch(spelling):
        one, other, year = map(int, found.groups())
        return _date(year, other, one), _date(year, one, other)
    day = None
    if found := YEAR_FIRST.fullmatch(spelling) or COMPACT.fullmatch(spelling):
        day = _date(*map(int, found.groups()))
    elif found := DAY_THEN_NAME.fullmatch(spelling) or NAME_THEN_DAY.fullmatch(spelling):
        month = next((n for n, name in enumerate(MONTHS, 1) if name.startswith(found["month"].lower())), 0)
        day = _date(int(found["year"]), month, int(found["day"]))
    elif found := SERIAL.fullmatch(spelling):
        day = EXCEL_EPOCHS[settings.date_system] + timedelta(int(found[1]))
    return day, day


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
