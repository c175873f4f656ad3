import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.folder import read_tables
from tests.tables.files import found, save


def read(folder, cells, separator=",", **settings):
    table = [["enterprise_id", "x"], *([f"e{n:03}", cell] for n, cell in enumerate(cells))]
    save(folder / "enterprises.csv", table, separator=separator)
    return read_tables(folder, **settings)


def values(*arguments, **settings):
    return read(*arguments, **settings).enterprises["x"].to_pylist()


SPELLINGS = {
    **dict.fromkeys(
        ["1,234.50", "1234,50", "1.234,5", "1\u00a0234,5", "１２３４．５", "¥1,234.5", "1.2345E+03"], 1234.5
    ),
    **dict.fromkeys(["500万", "500万元人民币", "500万(元)", "人民币500万元", "0.05亿", "5,000,000", "5.000.000"], 5e6),
    **dict.fromkeys(["(12.5)", "12.5-", "−12.5", "-12,5 €"], -12.5),
    **dict.fromkeys(["-", "无", "n/a", "NA", "#DIV/0!", "inf", "NaN"]),
    "1.1万": 11000,
    "12%": 0.12,
    "0,125": 0.125,
    "TRUE": 1,
}


def test_spellings(tmp_path):
    assert values(tmp_path, SPELLINGS) == list(SPELLINGS.values())


def test_a_few_odd_cells_are_listed_and_the_column_stays_numbers(tmp_path):
    tables = read(tmp_path, ["1", "2", "about 3", "4", "1,2,3"])
    assert tables.enterprises["x"].to_pylist() == [1, 2, None, 4, None]
    assert [value for _, value in found(tables, "set aside")] == ["1,2,3", "about 3"]
    assert values(tmp_path, [*map(str, range(30)), *["pending"] * 60])[29:31] == [29, None]


def test_codes_of_digits_and_letters_stay_categories(tmp_path):
    assert values(tmp_path, ["1", "2", "A", "3B"] * 5) == ["1", "2", "A", "3B"] * 5


def test_a_foreign_currency_is_noted(tmp_path):
    assert found(read(tmp_path, ["5万美元", "5万元"]), "noted") == [("foreign currency taken at face value", "5万美元")]


@pytest.mark.parametrize(
    ("cells", "separator", "first"),
    [
        (["1.234"], ",", 1.234),
        (["1.234"], "\t", 1.234),
        (["1,234", "800"], ",", 1234),
        (["1,234", "2,5"], ";", 1.234),
        (["1.234", "2,5"], ";", 1234),
        (["1.234", "2.5"], ";", 1.234),
        (["1,234", "2,5"], "\t", 1.234),
    ],
)
def test_three_digits_after_a_mark(tmp_path, cells, separator, first):
    assert values(tmp_path, cells, separator)[0] == first


@pytest.mark.parametrize(("cells", "separator"), [(["1,234"], ";"), (["1.234"], ";"), (["1.234", "2,5"], ",")])
def test_an_unsettled_mark_needs_the_setting(tmp_path, cells, separator):
    with pytest.raises(UserError, match=r"row 2.*data\.decimal"):
        read(tmp_path, cells, separator)
    both = {values(tmp_path, cells, separator, decimal=mark)[0] for mark in ("point", "comma")}
    assert both == {1.234, 1234}
