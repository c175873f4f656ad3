from datetime import date

import pandas as pd
import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.settings import ReaderSettings
from tests.tables.files import build


def read(cells, column="date", **settings):
    if column == "date":
        table = {"enterprise_id": "a", "kind": "x", "date": cells}
        return build(ReaderSettings(**settings), events=table).events[column].to_pylist()
    table = {"enterprise_id": "a", "kind": "x", "value": "1", column: cells}
    return build(ReaderSettings(**settings), links=table).links[column].to_pylist()


@pytest.mark.parametrize(
    "cell",
    [
        *["2020-01-31", "2020/1/31", "2020.1.31", "20200131", "20200131.0", "20200131235959", "2020年1月31日"],
        *["31.01.2020", "31/1/2020", "1/31/2020", "31 Jan 2020", "31-JAN-2020", "January 31, 2020", "43861", "43861.9"],
        *["2020-01-31 23:59:59", "2020-01-31T23:30:00-05:00", "1/31/2020 1:05 PM", "2020年1月31日 下午3:00"],
        *["２０２０－０１－３１", " 2020-01-31\t", 20200131, 43861, 20200131.0, date(2020, 1, 31)],
        pd.Timestamp("2020-01-31 23:59"),
        pd.Timestamp("2020-01-31 00:30", tz="Asia/Shanghai"),
    ],
)
def test_spellings_of_one_day(cell):
    assert read([cell]) == [date(2020, 1, 31)]


def test_a_time_before_1970_keeps_its_day():
    assert read([pd.Timestamp("1965-03-02 12:00")]) == [date(1965, 3, 2)]


def test_one_cell_settles_the_order_of_its_column_and_leaves_iso_dates_alone():
    assert read(["01/02/2020", "13/02/2020", "2020-01-02"]) == [date(2020, 2, 1), date(2020, 2, 13), date(2020, 1, 2)]
    assert read(["01/02/2020", "02/13/2020"]) == [date(2020, 1, 2), date(2020, 2, 13)]


def test_settings_settle_what_the_column_does_not():
    assert read(["01/02/2020"], date_order="day_first") == [date(2020, 2, 1)]
    assert read(["01/02/2020"], date_order="month_first") == [date(2020, 1, 2)]
    assert read(["01/02/20", "2020-03-04"], date_format="%d/%m/%y") == [date(2020, 2, 1), date(2020, 3, 4)]


def test_open_bounds():
    assert read(["-", "", "9999-12-31", "长期", "0000-00-00", "NULL"], "valid_to") == [None] * 6


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2020", "03/04/2020"], r"row 1.*data\.date_order"),
        (["13/02/2020", "02/13/2020"], "row 2.*month first"),
        (["2020-01-01", "2020-02-30"], "row 2: `date` is '2020-02-30', which is not a date"),
        (["01/02/20"], r"data\.date_format"),
        (["2020"], "not a date"),
        (["0202-01-01"], "not between"),
        ([*(f"2020-03-{day:02}" for day in range(1, 13)), "25/03/2020"], "swapped"),
    ],
)
def test_doubtful_dates_are_refused(cells, message):
    with pytest.raises(UserError, match=message):
        read(cells)
