"""Exports and notices under other headers, units and titles than those of the cases."""

import re

import openpyxl
import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.folder import read_tables
from tests.tables.files import content, found, rows, save, write

A, B = "91110101MA0000001A", "91110101MA0000002B"
REGISTER = {
    "企业名称": ["北京青禾科技有限公司", "北京白桦商贸有限公司"],
    "统一社会信用代码": [A, B],
    "成立日期": ["2010-01-01", "2011-01-01"],
    "注册资本": ["100万元", "50万元"],
    "法定代表人": ["张甲", "李乙"],
    "电话": ["13912340001", "010-81230001"],
    "更多电话": ["-", "13912340001；13912340002"],
    "邮箱": ["a@qinghe.cn", "b@baihua.cn"],
    "注册地址": ["北京市和平路1号", "北京市和平路2号"],
}
NOTICE = {
    "纳税人名称": REGISTER["企业名称"],
    "纳税人识别号": [A, B],
    "欠税税种": ["增值税", "房产税"],
    "欠税余额": ["900.00", "300.00"],
    "当期新发生的欠税金额": ["0.00", "100.00"],
    "发布日期": ["2020-01-31"] * 2,
}


def read(folder, register=REGISTER, notice=NOTICE, title=(), layout="qichacha", suffix="csv"):
    for name, table, above in (("export", register, ()), ("notice", notice, title)):
        save(folder / f"{name}.{suffix}", [*above, list(table), *zip(*table.values(), strict=True)])
    return read_tables(folder, layout)


def renamed(table, old, new):
    return {new if header == old else header: cells for header, cells in table.items()}


@pytest.mark.parametrize(
    ("table", "header"),
    [
        *(("register", header) for header in REGISTER if header != "注册资本"),
        *(("notice", header) for header in NOTICE),
    ],
)
def test_no_header_can_be_unknown_in_silence_and_the_remedy_gives_the_right_result(tmp_path, table, header):
    tables = {"register": REGISTER, "notice": NOTICE}
    expected = content(read(tmp_path))
    tables[table] = renamed(tables[table], header, "某栏")
    with pytest.raises(UserError, match="某栏") as refusal:
        read(tmp_path, **tables)
    offered = re.search("`(rename: .*?)`", str(refusal.value))
    write(tmp_path, {"layout.yaml": "include: qichacha\n" + (offered[1] if offered else f"rename: {{某栏: {header}}}")})
    assert content(read(tmp_path, **tables, layout=None)) == expected


@pytest.mark.parametrize(
    ("table", "header", "cells"),
    [
        ("register", "座机(年报)", ["81230001", "-"]),
        ("register", "吊销日期", ["2019-01-01", "-"]),
        ("register", "历史名称", ["北京旧名商行", "-"]),
        ("register", "欠缴地方税", ["10", "20"]),
        ("notice", "本季度新增", ["5", "0"]),
        ("notice", "欠税金额", ["5", "0"]),
        ("notice", "本季新增欠税", ["-", "-"]),
        ("notice", "本期新增欠税（截至公告日期）", ["5", "0"]),
    ],
)
def test_a_further_column_that_may_matter_is_refused_unless_declared_unused(tmp_path, table, header, cells):
    tables = {"register": REGISTER, "notice": {key: cells for key, cells in NOTICE.items() if "新" not in key}}
    expected = content(read(tmp_path, **tables))
    tables[table] = tables[table] | {header: cells}
    with pytest.raises(UserError, match="is not read") as refusal:
        read(tmp_path, **tables)
    write(tmp_path, {"layout.yaml": "include: qichacha\n" + re.search("`(unused: .*)`", str(refusal.value))[1]})
    assert content(read(tmp_path, **tables, layout=None)) == expected


def test_the_other_columns_of_exports_and_notices_change_nothing(tmp_path):
    notice = {key: cells for key, cells in NOTICE.items() if "新" not in key}
    others = """
        登记状态:存续 实缴资本:5万 核准日期:2020-01-01 营业期限:2010-01-01至无固定期限 工商注册号:110101012345678
        参保人数:3 组织机构代码:MA000000-1 英文名:Qinghe 网址:qinghe.cn 最新年报地址:和平路9号 通信地址:和平路8号
        经营范围:销售电话 登记机关:北京市监局 企业规模:小型 国标行业大类:批发业 天眼评分:77 参保人数所属年报:2020
    """
    more = """
        序号:1 法定代表人姓名:张甲 身份证件号码:110101********1234 经营地点:和平路1号 主管税务机关名称:某区税务局
    """
    extra = [{pair.split(":")[0]: [pair.split(":")[1]] * 2 for pair in text.split()} for text in (others, more)]
    assert content(read(tmp_path, REGISTER | extra[0], notice | extra[1])) == content(read(tmp_path, notice=notice))


def test_a_list_of_events_with_a_registers_columns_is_no_register(tmp_path):
    listed = {key: REGISTER[key] for key in ("企业名称", "法定代表人")} | {"未缴税款": ["5", "7"]}
    with pytest.raises(UserError, match=r"notice\.csv: the column '未缴税款'"):
        read(tmp_path, notice=listed)


def test_a_sheet_with_unknown_headers_is_not_passed_over(tmp_path):
    read(tmp_path, suffix="xlsx")
    book = openpyxl.load_workbook(tmp_path / "notice.xlsx")
    sheet = book.create_sheet("个体")
    for row in (["户名", "号码", "欠缴"], ["小王便利店", "110101********1234", "5"]):
        sheet.append(row)
        book.create_sheet("说明").append(["栏目", "含义", "来源"])
    book.save(tmp_path / "notice.xlsx")
    with pytest.raises(UserError, match=r"does not recognise notice\.xlsx, sheet 个体"):
        read_tables(tmp_path, "qichacha")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("title", "unit", "amount"),
    [
        ([["欠税公告"], ["", "金额单位: 万元"]], "", 1e6),
        ([["欠税公告（万元）"]], "", 1e6),
        ([["单位：", "人民币千元"]], "", 1e5),
        ([["单位：万元"]], "（元）", 100),
        ([["公告单位：万山区税务局"], ["单位：元"]], "", 100),
        ([["注：本表金额以万元为单位"]], "", 1e6),
        ([["欠税200万元以上及十万元以下企业"]], "", 100),
        ([["欠税总额3200余万元"]], "", 100),
        ([["单位：元"], ["不含万元以下"]], "", 100),
        ([["单位：万"], ["2020"]], "", 1e6),
        ([], "(万)", 1e6),
        ([], "（万元人民币）", 1e6),
        ([], "/万元", 1e6),
        ([], "_万元", 1e6),
    ],
)
def test_a_unit_in_the_title_or_the_header(tmp_path, title, unit, amount, suffix):
    notice = renamed(NOTICE, "当期新发生的欠税金额", f"其中：当期新发生欠税金额{unit}")
    assert rows(read(tmp_path, notice=notice, title=title, suffix=suffix).events, "amount") == [(amount,)]


def test_the_day_of_publication_dates_a_notice_and_the_day_of_its_figures_does_not(tmp_path):
    undated = {key: cells for key, cells in NOTICE.items() if key != "发布日期"}
    title = [["截至2019年12月31日"], ["发布时间", "2020/2/3"]]
    assert rows(read(tmp_path, notice=undated, title=title).events, "date") == [("2020-02-03",)]
    assert rows(read(tmp_path, title=title).events, "date") == [("2020-01-31",)]
    with pytest.raises(UserError, match="no column for `date`"):
        read(tmp_path, notice=undated, title=title[:1])
    with pytest.raises(UserError, match=r"title .* has '2019-10-31', '2020/2/3'"):
        read(tmp_path, notice=undated, title=[["上次公告日期：2019-10-31"], *title])
    with pytest.raises(UserError, match="'公布日期' is not read"):
        read(tmp_path, notice=renamed(NOTICE, "发布日期", "公布日期"), title=title)


def test_a_new_debt_in_few_rows_is_found_and_keeps_its_unit_when_renamed(tmp_path):
    notice = {key: cells * 500 for key, cells in NOTICE.items() if "新" not in key} | {
        "某栏（万元）": ["-"] * 999 + ["2"]
    }
    with pytest.raises(UserError, match="may hold `amount`") as refusal:
        read(tmp_path, notice=notice)
    write(tmp_path, {"layout.yaml": "include: qichacha\n" + re.search("`(rename: .*?)`", str(refusal.value))[1]})
    assert rows(read_tables(tmp_path).events, "enterprise_id", "amount") == [(B, 20000)]


@pytest.mark.parametrize(("name", "tax"), [("", "合计"), ("", "小 计："), ("", "共计（元）"), ("（小计）", "-")])
def test_a_taxpayers_total_counts_only_where_it_stands_alone(tmp_path, name, tax):
    notice = {key: [cells[0], cells[0], cells[0], cells[1]] for key, cells in NOTICE.items()}
    notice |= {"欠税税种": ["增值税", "印花税", tax, "合计"], "当期新发生的欠税金额": ["1", "2", "3", "7"]}
    notice["纳税人名称"][2] += name
    assert rows(read(tmp_path, notice=notice).events, "enterprise_id", "amount") == [(A, 3), (B, 7)]


def test_capitals_are_read_or_refused_but_not_emptied(tmp_path):
    def capitals(*cells):
        return read(tmp_path, REGISTER | {"注册资本": cells}).enterprises["registered_capital"].to_pylist()

    assert capitals("1.5（亿元）", "30 [万元 人民币]") == [1.5e8, 3e5]
    assert capitals("20万瑞士法郎", "7(人民币万元)") == [2e5, 7e4]
    with pytest.raises(UserError, match="row 2: `registered_capital` is '5kk', which is no number"):
        capitals("5kk", "6kk")


def test_a_few_impossible_dates_are_listed_and_an_unknown_format_is_refused(tmp_path):
    tables = read(tmp_path, REGISTER | {"成立日期": ["2010-02-30", "2011-01-01"], "注销日期": ["-", "0202-01-01"]})
    assert rows(tables.enterprises, "founded", "closed") == [("2010-12-31", None), ("2011-01-01", None)]
    assert [value for why, value in found(tables, "set aside") if "date" in why] == ["0202-01-01", "2010-02-30"]
    with pytest.raises(UserError, match=r"data\.date_format"):
        read(tmp_path, REGISTER | {"成立日期": ["01/02/10", "2011-01-01"]})
    save(tmp_path / "many/enterprises.csv", [["enterprise_id", "closed"], *([n, f"202122{n}"] for n in range(1, 6))])
    with pytest.raises(UserError, match="row 2: `closed`"):
        read_tables(tmp_path / "many")


def test_where_is_blind_to_spelling_and_lists_what_it_leaves_out(tmp_path):
    text = "id,type,status\na,Pessoa JURIDICA,8\nb,pessoa  jurídica,08\nc,Pessoa física,08\n"
    layout = "sources: {table: enterprises, files: a.csv, columns: {enterprise_id: id}, where: "
    tables = read_tables(
        write(tmp_path, {"a.csv": text, "layout.yaml": layout + "{type: Pessoa jurídica, status: 08}}"})
    )
    assert rows(tables.enterprises) == [("a",), ("b",)]
    assert found(tables, "set aside") == [("not kept by `where`", "Pessoa física")]


def test_a_true_number_stays_true_under_a_rule_of_several_headers(tmp_path):
    save(tmp_path / "a.xlsx", [["id", "x", "y"], ["a", 1.234, None], ["b", None, "12,50"]])
    layout = "sources: {table: enterprises, files: a.xlsx, decimal: comma, columns: {enterprise_id: id, size: [x, y]}}"
    assert rows(read_tables(write(tmp_path, {"layout.yaml": layout})).enterprises) == [("a", 1.234), ("b", 12.5)]


def test_a_town_alone_is_no_address(tmp_path):
    layout = (
        "sources: {table: enterprises, files: a.csv, columns: {enterprise_id: id}, links: {address: {join: [t, s]}}}"
    )
    tables = read_tables(write(tmp_path, {"a.csv": "id,t,s\nx,London,\ny,London,Oak Lane\n", "layout.yaml": layout}))
    assert rows(tables.links, "enterprise_id") == [("y",)]


def test_an_area_code_alone_is_no_phone(tmp_path):
    layout = "sources: {table: enterprises, files: a.csv, columns: {enterprise_id: id}, links: {phone: {join: [a, n]}}}"
    tables = read_tables(
        write(tmp_path, {"a.csv": "id,a,n\nx,0755-,\ny,0755-,\nz,21,34567891\n", "layout.yaml": layout})
    )
    assert rows(tables.links, "enterprise_id", "value") == [("z", "2134567891")]
    assert found(tables, "set aside") == [("a part to be joined is empty", "0755-")]
