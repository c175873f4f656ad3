"""Dates, however they are spelt. The day as written counts; times and zones are dropped."""

# ruff: noqa: SIM905

import re
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.settings import Settings
from gnn_tax.tables.words import pattern

EARLIEST, LATEST = date(1600, 1, 1), date(2200, 1, 1)
EXCEL_EPOCHS = {"1900": date(1899, 12, 30), "1904": date(1904, 1, 1)}
MONTHS = "january february march april may june july august september october november december".split()
TIME = r"(?i),?[T\s]*(上午|下午)?\s*\d{1,2}[:时].*$"

YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号.]?")
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T?\d{6}Z?|\.0+)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})\.?")
DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)[-/. ]*(?P<month>[A-Za-z]{3,9})[-/., ]*(?P<year>\d{4})")
NAME_THEN_DAY = re.compile(r"(?P<month>[A-Za-z]{3,9})[-/. ]*(?P<day>\d\d?)[-/., ]+(?P<year>\d{4})")
SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")


def to_dates(column: c.Column, settings: Settings) -> pa.Array:
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        return c.local_dates(c.one_chunk(column))
    cells = c.as_string(column)
    if not settings.date_format and (dates := c.try_cast(cells, pa.date32())) is not None:
        return dates
    coded = c.on_distinct(cells, lambda distinct: _bare(distinct, settings)).dictionary_encode()
    try:
        dates = _read(coded.dictionary.to_pylist(), settings)
    except c.BadCell as bad:
        raise c.BadCell(c.first(pc.equal(coded.indices, bad.index)), str(bad)) from None
    return pa.array(dates, pa.date32()).take(coded.indices)


def plausible(dates: pa.Array, column: str) -> pa.Array:
    """Read 0001-01-01 and 9999-12-31 as the open bounds that databases mean by them, and refuse other strays."""
    early, late = c.flags(pc.less(dates, EARLIEST)), c.flags(pc.greater(dates, LATEST))
    if column in ("founded", "valid_from"):
        dates, early = c.without(dates, early), np.zeros_like(early)
    if column in ("closed", "valid_to"):
        dates, late = c.without(dates, late), np.zeros_like(late)
    if (stray := early | late).any():
        raise c.BadCell(int(stray.argmax()), f"is not between {EARLIEST.year} and {LATEST.year}. Correct it")
    return dates


def impossible(cells: pa.Array, settings: Settings) -> np.ndarray:
    """The cells that are written like a date and are none, such as 2021221 or 2020-02-30. Open bounds aside."""

    def is_stray(spelling: str) -> bool:
        shaped = re.fullmatch(r"\d{7,9}", spelling) or YEAR_FIRST.fullmatch(spelling) or YEAR_LAST.fullmatch(spelling)
        years = [day.year for day in _readings(spelling, settings) if day]
        return bool(shaped) and not any(EARLIEST.year <= year < LATEST.year or year in (1, 9999) for year in years)

    coded = c.on_distinct(cells, lambda distinct: _bare(distinct, settings)).dictionary_encode()
    return c.flags(pa.array(map(is_stray, coded.dictionary.to_pylist()), pa.bool_()).take(coded.indices))


def days(dates: c.Column, missing: int) -> np.ndarray:
    """Days since 1970."""
    return dates.cast(pa.int32()).fill_null(missing).to_numpy()


def _bare(cells: pa.Array, settings: Settings) -> pa.Array:
    cells = c.half_width(c.text(cells, c.BLANK_WORDS))
    if "%H" not in (settings.date_format or ""):
        cells = c.rewrite(cells, (TIME, ""))
    return c.without(cells, c.matches(cells, pattern("NO_DATE")))


def _read(spellings: list[str], settings: Settings) -> list[date | None]:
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


def _readings(spelling: str, settings: Settings) -> tuple[date | None, date | None]:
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
        day = EXCEL_EPOCHS[str(settings.date_system)] + timedelta(int(found[1]))
    return day, day


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
