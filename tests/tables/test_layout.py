import re
from pathlib import Path

import openpyxl
import pytest

from gnn_tax.errors import UserError
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.folder import read_tables
from tests.tables.files import found, rows, write

EXPORT = """天眼查数据导出
公司名称,经营状态,法定代表人,注册资本,成立日期,所属省份,所属城市,统一社会信用代码,纳税人识别号,参保人数,可用电话,其他电话,邮箱,注册地址
甲商贸有限公司,存续,张三,500万人民币,2010-01-01,黑龙江省,哈尔滨市,A,old-a,9,13800138000,13900139000;-,a@x.com,和平路1号
乙食品有限公司,注销,李四,-,2011-01-01,黑龙江省,-,-,B,0,-,-,-,-
"""


def example(title):
    """A layout from the docs, by its first line."""
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text("utf-8")
    return re.search(rf"```yaml\n(# {title}.*?)```", page, re.S)[1]


def notices(folder, files):
    tables = read_tables(write(folder, {"导出.csv": EXPORT, **files}), "qichacha")
    return rows(tables.events, "enterprise_id", "date", "amount")


def test_a_ready_layout_takes_no_column_that_leaks(tmp_path):
    tables = read_tables(write(tmp_path, {"any name.csv": EXPORT, "~$lock.xlsx": "x", "read.txt": "x"}), "tianyancha")
    assert rows(tables.enterprises) == [
        ("A", "甲商贸有限公司", "2010-01-01", "哈尔滨市", 5e6),
        ("B", "乙食品有限公司", "2011-01-01", "黑龙江省", None),
    ]
    assert [kind for (kind,) in rows(tables.links, "kind")] == [
        "address",
        "email",
        *["legal_person"] * 2,
        *["phone"] * 2,
    ]
    assert found(tables, "noted") == [("column not used", "参保人数")]


def test_only_a_newly_arisen_amount_is_an_event(tmp_path):
    head = "纳税人名称,纳税人识别号,欠税税种,欠税余额（元）,当前新发生的欠税金额（元）,发布日期\n"
    first = (
        head + "甲,old-a,增值税,100,100,2020-03-31\n甲,A,房产税,5,5,2020-03-31\n乙食品有限公司,,增值税,9,0,2020-03-31\n"
    )
    second = head + "甲,A,增值税,100,-,2020-06-30\n乙,B,增值税,10,1,2020-06-30\n"
    files = {"欠税/1.csv": first, "欠税/2.csv": second, "欠税/2 (copy).csv": second, "欠税/3.csv": head}
    assert notices(tmp_path, files) == [("A", "2020-03-31", 105), ("B", "2020-06-30", 1)]


def test_without_that_column_a_first_or_rising_balance_is(tmp_path):
    text = "纳税人识别号,欠税税种,欠税余额（万元）,发布日期\n" + "".join(
        f"{firm},{tax},{balance},{year}-01-01\n"
        for firm, tax, balances in [("A", "x", "1,1,0.5,2"), ("A", "y", ",,0.1,0.1"), ("B", "x", "0,3,-,3")]
        for year, balance in enumerate(balances.split(","), 2017)
        if balance
    )
    assert notices(tmp_path, {"all.csv": text}) == [
        ("A", "2017-01-01", 10000),
        ("A", "2019-01-01", 1000),
        ("A", "2020-01-01", 15000),
        ("B", "2018-01-01", 30000),
    ]


def test_notices_of_old_debts_alone_give_no_event(tmp_path):
    assert notices(tmp_path, {"q.csv": "纳税人识别号,当前新发生的欠税金额,发布日期\nA,0,2020-01-01\n"}) == []


def test_a_taxpayer_merged_down_its_taxes(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["纳税人识别号", "发布日期", "欠税税种", "欠税余额"],
        ["A", "2020-01-01", "x", 1],
        [None, None, "y", 2],
    ):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "q.xlsx")
    assert notices(tmp_path, {}) == [("A", "2020-01-01", 3)]


def test_a_file_that_is_not_recognised_is_refused_unless_ignored(tmp_path):
    with pytest.raises(UserError, match=r"does not recognise q\.csv"):
        notices(tmp_path, {"q.csv": "税号,金额\nA,1\n"})
    write(tmp_path, {"layout.yaml": "include: qichacha\nignore: q.csv"})
    assert read_tables(tmp_path).enterprises.num_rows == 2


def test_what_the_commands_write_in_the_datas_folder_is_not_taken_for_data(tmp_path):
    files = {"export.csv": EXPORT, "runs/report/results.csv": "a,b\n1,2\n", "inspection/findings.csv": "a,b\n1,2\n"}
    assert len(read_tables(write(tmp_path, files), "qichacha").enterprises) == 2


def test_the_docs_brazil_example(tmp_path):
    def line(width, **cells):
        return ";".join(f'"{cells.get(f"c{n}", "")}"' for n in range(1, width + 1)) + "\n"

    office = {"c4": "1", "c7": "20200501", "c11": "20100131", "c12": "0111301", "c20": "SP", "c22": "11"}
    files = {
        "K1.EMPRECSV": line(7, c1="01234567", c2="CONSTRUÇÃO SÃO JOÃO LTDA", c5="1000,50")
        + line(7, c1="87654321", c2="AÇÚCAR E CAFÉ SA", c5="0,00"),
        "K1.ESTABELE": line(30, c1="01234567", c6="02", c23="34567890", c28="A@X.BR", **office)
        + line(30, c1="87654321", c6="08", c23="34567890", **office),
        "K1.SOCIOCSV": line(11, c1="01234567", c3="JOSÉ", c4="***123456**", c6="20100131"),
        "pgfn/sp.csv": "CPF_CNPJ;TIPO_PESSOA;NUMERO_INSCRICAO;DATA_INSCRICAO;VALOR_CONSOLIDADO\n"
        "01.234.567/0001-90;Pessoa jurídica;801;01/02/2020;10.5\nXXX.1XX;Pessoa física;802;01/02/2020;1\n",
        "layout.yaml": example("Brazil"),
    }
    tables = read_tables(write(tmp_path, {name: text.encode("latin-1") for name, text in files.items()}))
    assert rows(tables.enterprises) == [
        ("01234567", "CONSTRUÇÃO SÃO JOÃO LTDA", "2010-01-31", None, "SP", "0111301", 1000.5),
        ("87654321", "AÇÚCAR E CAFÉ SA", "2010-01-31", "2020-05-01", "SP", "0111301", 0),
    ]
    assert rows(tables.links, "value") == [("1134567890",), ("1134567890",), ("JOSÉ123456",), ("a@x.br",)]
    assert rows(tables.events) == [("01234567", "tax_arrears", "2020-02-01", "801")]


def test_the_docs_estonia_example(tmp_path):
    files = {
        "enterprises.csv": "enterprise_id\n10000001\n",
        "debtors/2020-01-01.csv": "Registrikood;Nimi;Maksuvõlg\n10000001;Põld OÜ;1 200,50\n",
        "debtors/2020-04-01.csv": "Registrikood;Nimi;Maksuvõlg\n10000001;Põld OÜ;1 300,00\n",
        "layout.yaml": example("Estonia"),
    }
    events = read_tables(write(tmp_path, files)).events
    assert rows(events, "date", "amount") == [("2020-01-01", 1200.5), ("2020-04-01", 99.5)]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("sources: [", "Layout layout.yaml"),
        ("source: []", "no key `source`"),
        ("", "layout.yaml: it must be a mapping"),
        ("sources: [{table: links}]", r"layout.yaml: sources\[0\].files is required"),
        ("sources: [{table: links, files: a, settings: x}]", r"sources\[0\] .* no key `settings`; its keys .*decimal"),
        ("sources: [{table: links, files: a, header: maybe}]", r"sources\[0\].header=maybe must be true or false"),
        ("sources: {table: links, files: a, links: {phone: x}}", "elsewhere use `table: links`"),
        ("sources: {table: links, files: a, columns: {size: x}}", "no column `size`; its columns are enterprise_id"),
        ("sources: {table: macro, files: a, columns: {x: {colum: y}}}", "columns.x .* no key `colum`; its keys"),
        ("sources: {table: macro, files: a, columns: {x: {value: y, type: z}}}", "x.type=z must be 'text' or 'number'"),
        ("sources: {table: macro, files: a, likely: {x: {cell: y}}}", "no key `cell`; its keys are header, cells"),
        ("sources: {table: macro, files: a, decimal: dot}", "layout.yaml: data.decimal=dot must be 'point' or 'comma'"),
        ("rename: {a: [b, c]}", "rename.a=.* must be text"),
        ("include: layout.yaml", "includes itself"),
        ("include: qcc", "ready layout .*qichacha"),
        ("sources: {table: firms, files: a.csv}", "sources.table=firms must be one of enterprises, links"),
        ("sources: {table: enterprises, files: b*.csv}", "No file"),
        ("sources: {table: enterprises, files: /a.csv}", "within the data's folder"),
        ("sources: {table: events, files: a.csv, columns: {enterprise_id: id}}", "must include `kind`"),
        ("sources: {table: enterprises, files: a.csv, columns: {enterprise_id: id, closed: end}}", "`closed`.*'end'"),
        ("sources: {table: enterprises, files: a.csv, columns: {enterprise_id: {remove: x}}}", "exactly one"),
        ("sources: {table: enterprises, files: a.csv, columns: {name: {column: id, remove: (}}}", "missing \\)"),
    ],
)
def test_mistakes_in_a_layout_are_named(tmp_path, layout, message):
    with pytest.raises(UserError, match=message):
        read_tables(write(tmp_path, {"a.csv": "id\n1\n", "layout.yaml": layout}))


def test_the_fingerprint_follows_content_and_settings_but_not_the_place(tmp_path):
    def fingerprint(name, text=EXPORT, extra="", **settings):
        files = {"a.csv": text, "layout.yaml": "include: qichacha\n" + extra}
        return Folder(write(tmp_path / name, files), **settings).fingerprint()

    assert fingerprint("a") == fingerprint("b")
    others = fingerprint("c", EXPORT + "\n"), fingerprint("d", extra="decimal: comma"), fingerprint("e", max_unknown=1)
    assert len({fingerprint("a"), *others}) == 4
