"""Users' text stays text."""

import csv
from pathlib import Path

import pytest

from gnn_tax.commands.config import CommandLine, compose, resolve_config
from gnn_tax.commands.sweep import expand_sweep, sweep_config
from gnn_tax.errors import UserError
from gnn_tax.runs.folder import find_runs, open_run
from gnn_tax.tables.folder import read_tables
from tests.commands.files import write_csv
from tests.toy import toy

EVALUATED = ["${oc.env:HOME}", "a${seed}b", "${", "x\\${seed}", "${${seed}}'"]
TEXTS = ["007", "1e5", "true", "数据 (1)/a=b,c", "it's", "C:\\data\\", "'a' b", *EVALUATED]


def swept(*arguments):
    line = CommandLine("train", ["-m", *arguments])
    return [resolve_config(line.compose(job)) for job in expand_sweep(line, sweep_config(line))]


@pytest.mark.parametrize("text", [*TEXTS, "[2020]"])
def test_paths_and_ids_stay_as_typed(text):
    config = compose("explain", [f"{key}={text}" for key in ("run", "enterprise", "out", "data.path")])
    assert [config["run"], config["enterprise"], config["out"], config["data"]["path"]] == [text] * 4


@pytest.mark.parametrize("text", [text for text in TEXTS if "," not in text and not text.endswith("\\")])
def test_kinds_and_paths_stay_as_typed_in_lists_and_sweeps(text):
    assert compose("report", [f"runs=[a,{text}]"])["runs"] == ["a", text]
    (config,) = swept("data=tables", f"data.path={text}", f"task.target={text}", f"features.links=[{text}, b]")
    assert (config["data"]["path"], config["task"]["target"], config["features"]["links"]) == (text, text, [text, "b"])


def test_quotes_keep_text_too_and_hydras_own_settings_still_interpolate():
    assert compose("explain", ["run='${seed}, a'"])["run"] == "${seed}, a"
    configs = swept("features.links=null,[],['a]','${seed}'],[电话]", "seed=3", "data.seed=${seed}")
    assert [config["features"]["links"] for config in configs] == [None, [], ["a]", "${seed}"], ["电话"]]
    assert configs[0]["data"]["seed"] == 3
    line = CommandLine("train", ["seed=3", "hydra.run.dir=runs/${seed}/\\${seed}"])
    assert line.compose(line.overrides).hydra.run.dir == "runs/3/${seed}"


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        ("a,b", ["a", "b"]),
        ("Firms, 2020", ["Firms, 2020"]),
        ("a\\,b", ["a,b"]),
        ("c,'a,b'", ["c", "a,b"]),
        ('"a,b",数据 (1)', ["a,b", "数据 (1)"]),
    ],
)
def test_a_sweep_keeps_a_path_with_a_comma_whole(tmp_path, monkeypatch, typed, paths):
    monkeypatch.chdir(tmp_path)
    Path("Firms, 2020").mkdir()
    assert [config["data"]["path"] for config in swept("data=tables", f"data.path={typed}")] == paths


def test_a_comma_that_may_mean_either_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b", "a,b"):
        Path(name).mkdir()
    with pytest.raises(UserError, match="one path, and also several"):
        swept("data=tables", "data.path=a,b")


def test_kinds_from_the_data_are_not_evaluated(cli, rule):
    frames, kinds = toy(), {"phone": "${oc.env:HOME}", "email": "inf", "legal_person": "007"}
    write_csv(
        "a,${b}", frames | {"links": frames["links"].replace({"kind": kinds}), "relations": frames["relations"][:0]}
    )
    cli(f"train -m {rule} data.path=a,${{b}} features.links=all_but_one hydra.sweep.dir=sweep")
    found = [set(open_run(folder).config["features"]["links"]) for folder in find_runs("sweep")]
    assert sorted((set(kinds.values()) - links).pop() for links in found) == sorted(kinds.values())


def test_no_exported_header_is_a_live_formula(cli):
    frames = toy(50)
    frames["enterprises"] = frames["enterprises"].rename(columns={"debt": "=1+1", "capital": "@sum(a1)"})
    frames["enterprises"]["-code"] = ["x", "01"] * 25
    write_csv("data", frames)
    cli("export what=tables format=csv data=tables data.path=data out=out")
    with Path("out/enterprises.csv").open(encoding="utf-8") as stream:
        assert {"'=1+1", "'@sum(a1)", "'-code"} < set(next(csv.reader(stream)))
    assert read_tables("out").enterprises.equals(read_tables("data").enterprises)
