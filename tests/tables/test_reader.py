from datetime import datetime

import openpyxl
import pytest

from gnn_tax.errors import UserError
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.folder import read_tables
from tests.tables.files import rows, save, write

HEADER = ["enterprise_id", "name", "founded", "capital"]
BODY = [
    ["00123", "哈尔滨𠮷祥商贸有限公司", "2020-01-31", "1234.5"],
    ["110101199003071234", '大庆"远航", 物流;有限\n公司', "2019-02-01", ""],
    ["NA", "齐齐哈尔市第一建筑工程公司", "2018-03-02", "7"],
]
EXPECTED = [(*row[:3], float(row[3]) if row[3] else None) for row in BODY]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_encodings_and_separators(tmp_path, encoding, separator):
    save(tmp_path / "enterprises.csv", [["企业名单"], [], HEADER, *BODY], encoding, separator, "\r\n")
    assert rows(read_tables(tmp_path).enterprises) == EXPECTED


@pytest.mark.parametrize("name", ["Enterprises.CSV", "enterprises.xlsx", "enterprises.xls"])
@pytest.mark.parametrize(
    "table",
    [
        [["Export", "", "", ""], ["name:", "Ann", "", ""], HEADER, *BODY],
        [["Enterprise ID ", " NAME", "Founded", "Capital"], *BODY],
        [HEADER, BODY[0], [], [""] * 4, HEADER, *BODY[1:], [""] * 4],
        [HEADER, *BODY, ["合计", "", "", "1241.5"], ["注：数据仅供参考"]],
        [HEADER, *([*row, ""] for row in BODY)],
        [["", *HEADER], *([number, *row] for number, row in enumerate(BODY))],
    ],
)
def test_what_surrounds_the_table(tmp_path, name, table):
    save(tmp_path / name, table)
    assert rows(read_tables(tmp_path).enterprises) == EXPECTED


def test_the_encoding_is_found_however_late_the_text_stops_being_ascii(tmp_path):
    plain = [[f"e{number}", "plain", "", ""] for number in range(20_000)]
    save(tmp_path / "enterprises.csv", [HEADER, *plain, *BODY], "gb18030")
    assert set(EXPECTED) < set(rows(read_tables(tmp_path).enterprises))


def test_a_workbooks_true_numbers_have_no_thousands_mark(tmp_path):
    save(tmp_path / "enterprises.xlsx", [["enterprise_id", "x"], ["a", 1.234], ["b", "1.234"], [5.678, "2,5"]])
    assert rows(read_tables(tmp_path, decimal="comma").enterprises) == [("5.678", 2.5), ("a", 1.234), ("b", 1234)]


def test_a_workbooks_own_dates_and_numbers(tmp_path):
    save(tmp_path / "enterprises.xlsx", [[*HEADER, "phone"], [123, "x", datetime(2020, 1, 31, 9), 1.234, 13800138000]])
    tables = read_tables(tmp_path)
    assert rows(tables.enterprises) == [("123", "x", "2020-01-31", 1.234)]
    assert tables.links["value"].to_pylist() == ["13800138000"]


@pytest.mark.parametrize(("name", "cell"), [("enterprises.csv", "9.12301E+17"), ("enterprises.xlsx", 1e15)])
def test_an_id_that_excel_rounded_is_refused_by_file_and_row(tmp_path, name, cell):
    save(tmp_path / name, [["title"], HEADER, BODY[0], [], [cell, "x", "", ""]])
    with pytest.raises(UserError, match=f"{name}, row 5: `enterprise_id`.*Excel"):
        read_tables(tmp_path)


def test_the_sheet_with_the_header_is_found_and_two_need_the_setting(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title, row in (("north", BODY[0]), ("south", BODY[2])):
        sheet = book.create_sheet(title)
        sheet.append(HEADER)
        sheet.append(row)
        book.save(tmp_path / "enterprises.xlsx")
        if title == "north":
            assert rows(read_tables(tmp_path).enterprises) == EXPECTED[:1]
    with pytest.raises(UserError, match=r"north, south.*data\.sheet"):
        read_tables(tmp_path)
    assert rows(read_tables(tmp_path, sheet="south").enterprises) == EXPECTED[2:]
    assert rows(read_tables(tmp_path, sheet="*").enterprises) == EXPECTED[::2]


def test_an_old_xls_workbook(real_data):
    from gnn_tax.tables.reader import read_sheets
    from gnn_tax.tables.settings import ReaderSettings

    (sheet,) = read_sheets("x", next((real_data / "uci-credit").glob("*.xls")), {"id", "age"}, ReaderSettings())
    assert sheet.headers[:2] == ["ID", "LIMIT_BAL"]
    assert (sheet.rows[0], sheet.columns[0][-1].as_py()) == (3, "30000")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no `enterprises` table"),
        ({"enterprises.csv": ""}, "enterprises.csv is empty"),
        ({"enterprises.csv": "enterprise_id"}, "no rows"),
        ({"enterprises.csv": "id,size\na,1\n"}, "no column `enterprise_id`; it has 'id', 'size'"),
        ({"enterprises.csv": "enterprise_id,x,y\na,1,2\nb,1"}, "Expected 3 columns, got 2: b,1"),
        ({"enterprises.csv": 'enterprise_id,x\na,"1\nb,2\n'}, "unclosed quote"),
        ({"enterprises.csv": 'enterprise_id,x,y\na,1,2\nb,"1,2\nc,1",2\n'}, "row 3 .*unclosed quote"),
        ({"enterprises.csv": 'enterprise_id,x\na,"1\n\nb,"2"\n'}, "row 2 .*unclosed quote"),
        ({"enterprises.csv": 'enterprise_id, x\na, "1"\n'}, "row 2 has a space before a quoted cell"),
        ({"enterprises.csv": b"enterprise_id,x\n" + "a,é\n".encode() * 40_000 + b"b,\xe9\n"}, "data.encoding"),
        ({"enterprises.csv": 'enterprise_id,x,y\ra,"1,2\rb,1",2\r'}, "row 2 .*unclosed quote"),
        ({"enterprises.xls": '<?xml version="1.0"?><Workbook/>'}, "save it as xlsx"),
        ({"enterprises.csv": bytes(range(256)) * 9}, "enterprises.csv"),
        ({"enterprises.xlsx": b"PK\x03\x04 cut off"}, "enterprises.xlsx cannot be read"),
        ({"enterprises.parquet": "text"}, "enterprises.parquet cannot be read"),
        ({"enterprises.csv": "", "enterprises.tsv": ""}, "both enterprises.csv and enterprises.tsv"),
    ],
)
def test_bad_files_are_named(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read_tables(write(tmp_path, files))


@pytest.mark.parametrize("setting", ["encoding", "separator", "decimal", "date_order", "max_unknown", "colour"])
def test_bad_settings_are_named(tmp_path, setting):
    for read in (read_tables, Folder):
        with pytest.raises(UserError, match=rf"data\.{setting}(=blue must be| is not a setting)"):
            read(tmp_path, **{setting: "blue"})
