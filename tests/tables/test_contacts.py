import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.settings import ReaderSettings
from tests.tables.files import build, found, rows


def cleaned(kind, values, **settings):
    links = {"enterprise_id": "a", "kind": kind, "value": values}
    return build(ReaderSettings(**settings), links=links).links["value"].to_pylist()


@pytest.mark.parametrize(
    ("kind", "value", "spellings"),
    [
        ("phone", "13800138000", ["+86 138-0013-8000", "13800138000.0", "008613800138000", "8613800138000"]),
        (
            "phone",
            "13800138000",
            ["(+86) 138 0013 8000", "１３８００１３８０００", "手机：13800138000", "13800138000(张)"],
        ),
        ("phone", "45186402913", ["0451-86402913", "(0451)86402913", "+86 451 8640 2913", "0451-86402913转801"]),
        ("phone", "13800138000", ["13,800,138,000", "1.3800138000E+10", "13800138000, 801"]),
        ("legal_person", "Zoë Lee", ["Zoe\u0308 Lee", "Zoë\u00a0Lee"]),
        ("phone", "37251234567", ["+372 5123 4567", "0037251234567"]),
        ("email", "a@x.com", ["A@X.com ", "ａ＠ｘ．ｃｏｍ", "mailto:a@x.com", "Ann <a@x.com>", "a @x.com."]),
        ("address", "和平路1-23号", ["和平路 1－23 号", "和平路１-２３号。"]),
    ],
)
def test_spellings_are_one_contact(kind, value, spellings):
    assert cleaned(kind, [value, *spellings]) == [value] * (1 + len(spellings))


def test_the_home_country_is_a_setting():
    assert cleaned("phone", ["+372 5123 4567", "5123 4567"], country_code=372) == ["51234567"] * 2


@pytest.mark.parametrize("kind", ["phone", "email", "legal_person", "address", "bank_account"])
def test_placeholders_make_no_link(kind):
    assert cleaned(kind, [None, "", " ", "-", "—", "无", "暂无", "N/A", "138****8000", "00000000", "k1"]) == ["k1"]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            "phone",
            ["13800000000", "11111111", "12345678", "0451-00000000", "1.38E+10", "无电话", "138xxxx8000", "null"],
        ),
        ("phone", ["+86 138-0000-0000", "000-0000-0000", "0000-0000000", "登录后查看", "Not available", "-;-"]),
        ("email", ["无@163.com", "123@qq.com", "a***@x.com", "暂无邮箱", "None"]),
        ("legal_person", ["张*", "王某", "未公示", "张\ufffd", "不适用"]),
        ("address", ["黑龙江省哈尔滨市", "同上"]),
    ],
)
def test_fillers_of_each_kind_make_no_link(kind, values):
    assert cleaned(kind, values) == []


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("phone", ["k1", "K1", "0", "1", "11", "111", "p17", "p_17", "13800000001", "555-01", "a.b", "tel:1a"]),
        ("email", ["k1", "K1", "0", "1@x.com"]),
        ("address", ["和平路1-23号", "和平路12-3号", "a1", "A1"]),
        ("legal_person", ["Smith, John", "买买提•艾力", "007", "7", "110101199003071234"]),
        ("investor", ["北京未知科技有限公司"]),
        ("country", ["NA", "na", "a;b"]),
    ],
)
def test_distinct_values_stay_as_they_are(kind, values):
    assert cleaned(kind, values) == values


@pytest.mark.parametrize("kind", ["phone", "email", "legal_person", "address", "bank_account"])
def test_null_words_and_control_characters_make_no_link_of_any_kind(kind):
    nothing = [
        "NULL",
        "nan",
        "None",
        "undefined",
        "(null)",
        "未提供",
        "\x00",
        "\x1a",
        "\ufffd\ufffd",
        "_x000D_",
        "\u200b-",
    ]
    assert cleaned(kind, [*nothing, "k1", "k\x001\u200b"]) == ["k1", "k1"]


@pytest.mark.parametrize(
    ("kind", "real"),
    [("phone", "13912340001"), ("email", "a@x.com"), ("legal_person", "张甲"), ("bank", "6222020012345")],
)
def test_short_fillers_among_real_values_make_no_link(kind, real):
    assert cleaned(kind, ["0", "0", "0", *["1", "123456", "-1"] * (kind == "phone"), real]) == [real]


def test_a_filler_number_makes_no_mailbox():
    assert cleaned("email", ["11111111@qq.com", "123456789@163.com", "13800000000@139.com", "284466193@qq.com"]) == [
        "284466193@qq.com"
    ]


def test_contact_columns_are_links_and_not_attributes():
    enterprises = {
        "enterprise_id": ["b", "a", "c"],
        "phone": ["13800138000；0451-86402913, -", "13800138000/13900139000", "0"],
        "email": ["A@x.com;b@x.com", None, "-"],
        "legal_person": ["张 三", "张三、李四", "Smith, John"],
    }
    tables = build(enterprises=enterprises)
    assert tables.enterprises.column_names == ["enterprise_id"]
    assert rows(tables.links, "enterprise_id", "value") == [
        *[("a", value) for value in ("13800138000", "13900139000", "张三", "李四")],
        *[("b", value) for value in ("13800138000", "45186402913", "a@x.com", "b@x.com", "张三")],
        ("c", "Smith, John"),
    ]
    assert [value for _, value in found(tables, "set aside")] == ["-", "-", "0"]


def test_a_person_id_parts_namesakes():
    people = {"enterprise_id": ["a", "b", "c"], "legal_person": "张三", "legal_person_id": ["1", "2", None]}
    assert build(enterprises=people).links["value"].to_pylist() == ["1", "2", "张三"]


def test_a_rounded_person_id_is_refused():
    with pytest.raises(UserError, match=r"row 2.*Excel"):
        cleaned("legal_person", ["1", "1.10101E+17"])
