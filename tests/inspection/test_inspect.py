import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from gnn_tax.commands.main import main
from gnn_tax.errors import UserError
from gnn_tax.inspection.neighbourhood import MOST_TIES
from gnn_tax.inspection.summary import summarise
from gnn_tax.tables.build import make_tables
from tests.toy import toy

OFFICE, MOBILE = "13702468135", "13913572468"


def small():
    """a, b and 007 share a phone, a and b another too; `late` joins in 2020; b owns a, and a owns b."""
    enterprises = [("a", "甲公司", "2010-01-01"), ("b", "[b]乙 $x$", "2010-01-01"), ("007", "同名", "2010-01-01")]
    enterprises.append(("late", "同名", "2020-01-01"))
    links = [(enterprise, "phone", OFFICE) for enterprise, *_ in enterprises] + [
        ("a", "phone", MOBILE),
        ("b", "phone", MOBILE),
    ]
    events = [("b", "2015-03-01"), ("b", "2016-03-01"), ("007", "2020-03-01")]
    return {
        "enterprises": pd.DataFrame(enterprises, columns=["enterprise_id", "name", "founded"]),
        "links": pd.DataFrame(links, columns=["enterprise_id", "kind", "value"]),
        "relations": pd.DataFrame({"source_id": ["a", "b"], "target_id": ["b", "a"], "kind": "owns"}),
        "events": pd.DataFrame(events, columns=["enterprise_id", "date"]).assign(kind="tax_arrears"),
    }


def save(frames, folder):
    folder.mkdir()
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return ["data=tables", f"data.path={folder}", f"out={folder.parent / 'out'}"]


@pytest.mark.parametrize(
    ("as_of", "sizes", "derived", "hub"),
    [
        (None, [[4, 0], [2, 6], [0, 2], [3, 3]], [[12, 9], [2, 2]], 4),
        ("2016-03-01", [[3, 0], [2, 5], [0, 2], [1, 1]], [[6, 2], [2, 1]], 3),
    ],
)
def test_counts_equal_those_made_by_hand(as_of, sizes, derived, hub):
    summary = summarise(make_tables(**small()), as_of=as_of)
    assert summary.sizes[["nodes", "edges"]].to_numpy().tolist() == sizes
    assert summary.derived.to_numpy().tolist() == derived
    assert summary.hubs.to_numpy().tolist() == [["phone", OFFICE, hub], ["phone", MOBILE, 2]]


def test_a_neighbourhood_shows_the_worst_first_and_only_the_past():
    neighbourhood = summarise(make_tables(**small()), as_of="2019-01-01", enterprise="甲公司", top=1).neighbourhood
    assert [(tie.value, tie.related) for tie in neighbourhood.ties] == [
        (OFFICE, 2),
        (MOBILE, 1),
        ("outgoing", 1),
        ("incoming", 1),
    ]
    assert [(enterprise.enterprise_id, enterprise.events) for enterprise in neighbourhood.ties[0].shown] == [
        ("b", {"tax_arrears": 2})
    ]


def test_of_many_ties_those_with_events_are_kept():
    frames = small()
    spare = pd.DataFrame({"enterprise_id": "a", "kind": "account", "value": [f"no. {n}" for n in range(30)]})
    frames["links"] = pd.concat([frames["links"], spare])
    neighbourhood = summarise(make_tables(**frames), enterprise="a").neighbourhood
    assert (len(neighbourhood.ties), neighbourhood.ties_left_out) == (MOST_TIES, 34 - MOST_TIES)
    assert {OFFICE, MOBILE} < {tie.value for tie in neighbourhood.ties}


@pytest.mark.parametrize(
    ("enterprise", "message"), [("z", "No enterprise"), ("同名", "2 enterprises"), ("late", "2020")]
)
def test_an_enterprise_that_cannot_be_drawn_is_explained(enterprise, message):
    with pytest.raises(UserError, match=message):
        summarise(make_tables(**small()), as_of="2019-01-01", enterprise=enterprise)


def test_settings_are_checked_and_converted_from_python():
    tables = make_tables(**small())
    assert len(summarise(tables, top=np.int64(1)).hubs) == 1
    for name, value in {"top": 0, "protocol": "random"}.items():
        with pytest.raises(UserError, match=f"{name}={value} must be"):
            summarise(tables, **{name: value})


def test_the_command_shows_findings_samples_and_leaks(tmp_path, capsys):
    frames = toy(2000)
    enterprises, events = frames["enterprises"], frames["events"]
    enterprises["status"] = enterprises.enterprise_id.isin(events.query("kind == 'tax_arrears'").enterprise_id).astype(
        int
    )
    frames["events"] = pd.concat([events, events.iloc[:3].assign(enterprise_id="=nobody")])
    assert main(["inspect", *save(frames, tmp_path / "data")]) == 0
    printed = capsys.readouterr().out
    samples = enterprises.query("founded <= '2019-01-01'").enterprise_id
    positives = samples.isin(events.query("kind == 'tax_arrears' and date >= '2020-01-01'").enterprise_id).sum()
    assert re.search(rf"test +2020-01-01 +{len(samples):,} +{positives} ", printed)
    assert re.search(r"events .* 3 .*=nobody", printed)
    assert "Suspect column: status" in printed and "Undated links" in printed
    assert "'=nobody" in pd.read_csv(tmp_path / "out/findings.csv").value.tolist()


@pytest.mark.parametrize("absent", [(), ("links", "relations")])
def test_data_too_small_to_train_on_is_still_shown_and_drawn(tmp_path, capsys, absent):
    frames = {name: frame for name, frame in small().items() if name not in absent}
    assert main(["inspect", *save(frames, tmp_path / "data"), "enterprise=007"]) == 0
    printed = capsys.readouterr().out
    assert "cannot be trained on" in printed and "Around 007 同名 (1 tax_arrears)" in printed
    assert ("[b]乙 $x$ (2 tax_arrears)" in printed) == (not absent)
    assert ElementTree.parse(tmp_path / "out/neighbourhood.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "out/neighbourhood.png").read_bytes().startswith(b"\x89PNG")
