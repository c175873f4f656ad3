import pandas as pd
import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.settings import ReaderSettings
from tests.tables.files import build, content, found, rows

ANY = ReaderSettings(max_unknown=1)
REGISTER = pd.DataFrame(
    [
        ("91230100MA1B2C3D4E", "哈尔滨市鑫达科技有限公司", "2010-01-01", None, "哈尔滨旧名商贸有限公司；老字号商行"),
        ("first", "哈尔滨远航物流有限公司第一分公司", "2010-01-01", None, None),
        ("second", "哈尔滨远航物流有限公司第二分公司", "2010-01-01", None, None),
        ("young", "大庆新生食品有限公司", "2021-01-01", None, None),
        ("old", "大庆同名建材有限公司", "2000-01-01", "2015-01-01", None),
        ("heir", "大庆同名建材有限公司", "2016-01-01", None, None),
        ("twin1", "小王便利店", "2000-01-01", None, None),
        ("twin2", "小王便利店", "2001-01-01", None, None),
        ("acme", "Acme & Sons Limited", "2000-01-01", None, None),
        ("north", "佳木斯丰收（集团）粮油有限责任公司", "2000-01-01", None, None),
    ],
    columns=["enterprise_id", "name", "founded", "closed", "former_names"],
)
XINDA = "91230100MA1B2C3D4E"


def aligned(name, date="2020-01-01", enterprise_id=None, register=REGISTER):
    events = {"enterprise_id": [enterprise_id], "name": name, "kind": "x", "date": date}
    return build(ANY, enterprises=register, events=events)


def matched(*arguments, **options):
    return next(iter(aligned(*arguments, **options).events["enterprise_id"].to_pylist()), None)


@pytest.mark.parametrize(
    ("name", "enterprise"),
    [
        ("哈尔滨市 鑫达科技有限责任公司", XINDA),
        ("哈尔滨鑫达科技", XINDA),
        ("黑龙江省哈尔滨市鑫达科技公司", XINDA),
        ("哈尔滨鑫达科枝有限公司", XINDA),
        ("哈尔滨鑫达技科有限公司", XINDA),
        ("哈滨鑫达科技有限公司", XINDA),
        ("哈尔滨鑫达科技有限公可", XINDA),
        ("哈尔滨旧名商贸有限公司", XINDA),
        ("哈尔滨远航物流有限公司第2分公司", "second"),
        ("哈尔滨远航物留有限公司第一分公司", "first"),
        ("佳木斯丰收(集团)粮油有限公司", "north"),
        ("ACME and Sons, Ltd.", "acme"),
    ],
)
def test_a_clerks_spelling_is_merged_and_listed(name, enterprise):
    tables = aligned(name)
    assert tables.events["enterprise_id"].to_pylist() == [enterprise]
    assert [value for _, value in found(tables, "merged")] == [name]


@pytest.mark.parametrize(
    "name",
    [
        "哈尔滨远航物流有限公司第三分公司",
        "哈尔滨鑫达科技有限公司分公司",
        "哈尔滨鑫远科技有限公司",
        "哈尔滨鑫达科贸有限公司",
        "哈尔滨鑫达科技股份有限公司",
        "鑫达科技有限公司",
        "大庆新生食品有限公司",
        "小王便利店",
    ],
)
def test_a_doubtful_match_is_listed_and_not_merged(name):
    tables = aligned(name)
    assert tables.events.num_rows == 0
    assert [value for _, value in found(tables, "doubtful")] == [name]


@pytest.mark.parametrize(
    ("registered", "written"),
    [
        ("上海健康科技有限公司", "上海健安科技有限公司"),
        ("上海青机电器有限公司", "上海青禾电器有限公司"),
        ("上海白桦建材有限公司", "上海白桦建品有限公司"),
        ("上海白桦木业有限公司", "上海白桦铝业有限公司"),
        ("临沂国际商贸有限公司", "临沂国泰商贸有限公司"),
        ("上海青家电器有限公司", "上海青家乐电器有限公司"),
        ("南京白桦科技有限公司", "南通白桦科技有限公司"),
    ],
)
def test_another_brand_trade_or_city_is_no_slip(registered, written):
    tables = aligned(written, register={"enterprise_id": ["a"], "name": registered})
    assert (tables.events.num_rows, found(tables, "doubtful")) == (0, [("similar name", written)])


def test_accents_tell_firms_apart_only_where_both_exist():
    register = {"enterprise_id": ["a", "b", "c"], "name": ["Põld OÜ", "Pold OÜ", "Käbi OÜ"]}
    assert [matched(name, register=register) for name in ("PÕLD OÜ", "Pold OÜ", "KABI OU", "OÜ Käbi")] == list("abcc")


def test_an_id_that_passed_to_a_later_firm_is_the_older_ones_until_then():
    register = {"enterprise_id": ["a", "x1"], "other_ids": ["x1", None], "founded": ["2000-01-01", "2021-01-01"]}
    assert [matched(None, date, "x1", register) for date in ("2020-01-01", "2022-01-01")] == ["a", "x1"]
    assert matched(None, "2020-01-01", "x1", register | {"other_ids": [None, None]}) == "x1"
    assert matched(None, "2020-01-01", "x2", register | {"other_ids": [None, "x2"]}) is None


def test_a_name_belongs_to_the_firm_that_bore_it_then():
    assert [matched("大庆同名建材有限公司", date) for date in ("2012-01-01", "2020-01-01")] == ["old", "heir"]


@pytest.mark.parametrize("name", ["哈尔滨市鑫达科技有限公司", "哈尔滨鑫达科技", "哈尔滨鑫达科枝有限公司", "老字号商行"])
def test_firms_founded_later_neither_take_nor_spoil_a_match(name):
    later = pd.DataFrame({"enterprise_id": [f"0{n}" for n in range(20)], "name": name, "founded": "2020-01-02"})
    assert matched(name, register=pd.concat([REGISTER, later])) == XINDA


def test_the_id_comes_before_the_name():
    assert matched("哈尔滨市鑫达科技有限公司", enterprise_id="acme") == "acme"
    assert matched("哈尔滨市鑫达科技有限公司", enterprise_id="9123**********3D4E") == XINDA
    assert matched("哈尔滨市鑫达科技有限公司", enterprise_id="91230100MA9Z9Z9Z9Z") is None
    assert matched(None, enterprise_id="哈尔滨市鑫达科技有限公司") == XINDA


@pytest.mark.parametrize("written", [XINDA.lower(), f" {XINDA}\t", f'="{XINDA}"', "91230100-MA1B2C3D4E", XINDA[2:17]])
def test_other_forms_of_an_official_code(written):
    assert matched(None, enterprise_id=written) == XINDA


def test_the_same_enterprise_twice_is_merged_whatever_the_order():
    register = pd.DataFrame(
        [
            ("1", "大庆甲商贸有限公司", "2000-01-01", 5, "13800138000"),
            ("1", None, None, 7, "13900139000"),
            (None, "大庆甲商贸有限责任公司", None, None, "13700137000"),
            (None, "乙（大庆）商行", "2001-01-01", 1, None),
            ("-", "乙(大庆)商行", None, None, None),
            (None, "乙(大庆)商行", "2019-01-01", 2, None),
        ],
        columns=["enterprise_id", "name", "founded", "size", "phone"],
    )
    tables = build(enterprises=register)
    assert rows(tables.enterprises, "enterprise_id", "size") == [
        ("1", 5),
        ("乙(大庆)商行 2019-01-01", 2),
        ("乙(大庆)商行", 1),
    ]
    assert tables.links["enterprise_id"].to_pylist() == ["1"] * 3
    assert ("rows of one id disagree", "1") in found(tables, "doubtful")
    assert content(build(enterprises=register[::-1])) == content(tables)


def test_unknown_enterprises_are_set_aside_counted_and_listed(capsys):
    tables = build(relations={"source_id": list("aabz"), "target_id": list("bccb"), "kind": "owns"})
    assert tables.relations.num_rows == 3
    assert found(tables, "set aside") == [("unknown enterprise", "z")]
    assert "relations: 1 set aside (unknown enterprise)" in capsys.readouterr().err


def test_evidently_different_ids_are_refused():
    with pytest.raises(UserError, match=r"2 of 3 rows.*'x'.*data\.max_unknown"):
        build(events={"enterprise_id": list("axy"), "kind": "x", "date": "2020-01-01"})


@pytest.mark.parametrize(("registered", "written"), [("00123", "123"), ("123", "00123")])
def test_one_id_that_lost_its_zeros_in_either_table_is_refused(registered, written):
    events = {"enterprise_id": [written, "7", "7"], "kind": "x", "date": "2020-01-01"}
    with pytest.raises(UserError, match="leading zeros"):
        build(enterprises={"enterprise_id": [registered, "7"]}, events=events)


def test_lost_leading_zeros_are_refused():
    ids = [f"{number:03}" for number in range(97, 120)]
    events = {"enterprise_id": [int(id_) for id_ in ids], "kind": "x", "date": "2020-01-01"}
    with pytest.raises(UserError, match="leading zeros"):
        build(enterprises={"enterprise_id": ids}, events=events)
