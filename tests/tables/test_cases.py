"""Invented files in the forms of real exports, registers and notices. Each folder of cases/ is a `data.path`."""

from pathlib import Path

import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.folder import read_tables
from tests.tables.files import found, rows

CASES = Path(__file__).with_name("cases")
A, B = "91110101MA0000001A", "91110101MA0000002B"
NOTICES, EVENTS = "events enterprise_id date amount", "events enterprise_id kind"

# The table and its columns, their right rows, and a value that must be listed.
READ = {
    "notice-new-amount-header": (NOTICES, [(B, "2020-01-31", 900), (B, "2021-01-31", 300)], A),
    "qcc-2019-headers": (
        "links enterprise_id value",
        [(A, "13912340001"), (A, "张甲"), (B, "13912340001"), (B, "13912340002"), (B, "53281230001"), (B, "李乙")],
        None,
    ),
    "batch-query-name": (NOTICES, [(A, "2020-01-31", 10), (B, "2020-01-31", 20)], "北京白桦商贸有限公司"),
    "notice-id-header": (NOTICES, [(A, "2020-01-31", 100)], None),
    "join-empty-part": ("links value", [("1millroadzz1-1zz",)] * 2 + [("2oaklaneunit4zz2-2zz",)], None),
    "capital-bracket-unit": ("enterprises registered_capital", [(12e6,), (2e5,), (3e5,)], "20(万美元)"),
    "notice-unit-in-title": (NOTICES, [(A, "2020-01-31", 15000)], None),
    "notice-subtotal": (NOTICES, [(A, "2020-01-31", 120)], "北京青禾科技有限公司"),
    "dates-1904": ("events date", [("2020-03-01",)], None),
    "brand-slip": (EVENTS, [("a", "trust_breaking"), ("b", "trust_breaking")], "上海白桦家饰有限公司"),
    "name-taken-later": (EVENTS, [("b", "trust_breaking")] * 2, "哈尔滨青禾商贸有限公司"),
    "id-reused-later": (EVENTS, [("a", "tax_arrears"), *[("b", "trust_breaking")] * 2], "230102123456789"),
    "names-accents": ("events enterprise_id", [("a",), ("b",), ("c",), ("c",)], "CONSTRUCAO IPE LTDA"),
    "null-keys-words": ("links value", [], "nan"),
    "zero-phone": ("links enterprise_id", [("c",), ("d",)], "0"),
    "filler-contacts": ("links kind", [("phone",)] * 2, "1666666666@163.com"),
    "batch-query-unmatched": ("enterprises enterprise_id", [(A,)], "row 4"),
    "notice-date-in-title": (NOTICES, [(A, "2020-01-31", 900)], None),
    "cnpj-bad-date": ("enterprises enterprise_id closed", [("11111111", None), ("22222222", None)], "2021221"),
}
REFUSED = {
    "notice-as-register": r"`notices` are about unknown enterprises.*n\.csv",
    "stray-quotes": r"enterprises\.csv, row 2 .*unclosed quote",
    "where-matches-nothing": r"keeps no row of pgfn/b\.csv",
    "formula-no-cache": "Open it in Excel and save it",
    "thousands-point-xlsx": r"row 3: `employees` is '1\.200'.*data\.decimal",
    "register-lost-zeros": "01230001.*1230001.*leading zeros",
    "html-xls": "web page.*save it as xlsx",
}


def read(case, **settings):
    exported = any((CASES / case).glob("export.*"))
    layout = "qichacha" if exported else "arrears_notices" if case.startswith("notice") else None
    return read_tables(CASES / case, layout, **settings)


def test_every_case_is_listed():
    assert sorted(path.name for path in CASES.iterdir()) == sorted(READ | REFUSED)


@pytest.mark.parametrize("case", READ)
def test_it_is_read_rightly(case):
    (table, *columns), expected, listed = READ[case][0].split(), *READ[case][1:]
    tables = read(case)
    assert rows(getattr(tables, table), *columns) == expected
    assert listed is None or listed in tables.findings["value"].to_pylist()


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused_with_its_cause(case):
    with pytest.raises(UserError, match=REFUSED[case]):
        read(case)


def test_what_the_other_columns_and_the_remedies_give():
    assert rows(read("qcc-2019-headers").enterprises, "region") == [("青岛市",)] * 2
    assert rows(read("batch-query-name").enterprises, "name") == [("北京白桦商贸有限公司",), ("北京青禾科技有限公司",)]
    assert len(found(read("brand-slip"), "doubtful")) == 2
    assert rows(read("notice-as-register", max_unknown=1).enterprises, "enterprise_id") == [(A,)]
    assert rows(read("thousands-point-xlsx", decimal="comma").enterprises) == [
        ("a", 1500.5, 12),
        ("b", 250000.75, 1200),
    ]
