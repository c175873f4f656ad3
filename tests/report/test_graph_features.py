"""The table and the figure of graph features: each row against its own baseline."""

import pandas as pd
import pytest

from gnn_tax.evaluation.paired import paired_difference
from gnn_tax.features.feature_set import BUILT_IN
from gnn_tax.report.comparison import compare
from gnn_tax.report.options import Options
from gnn_tax.report.output import write_report
from tests.report.folders import write_run

OWN = {"f3_ties": False}


def write(root, model="lightgbm", noise=1.0, versions=None, **features):
    costs = {name: {"columns": 2, "seconds": 1.5} for name in features.get("extra", [])}
    config = {f"features.{key}": value for key, value in {"links": None, "shuffle_links": False, **features}.items()}
    folder = root / str(len(list(root.glob("*"))))
    return write_run(folder, model, 0, noise, config=config, versions=versions or {}, **{"f4": costs} if costs else {})


def pairs(root):
    return [(gain.added, gain.over) for gain in compare([root], Options(resamples=100)).groups[0].gains]


def test_each_model_s_features_are_paired_with_its_own_baseline(tmp_path):
    runs = {}
    for model, noise in (("lightgbm", 3.0), ("contagion", 1.0)):
        runs[model] = write(tmp_path, model, noise, **OWN), write(tmp_path, model, 0.2, **OWN, extra=["pagerank"])
        write(tmp_path, model, 0.5)
        write(tmp_path, model, 0.1, extra=sorted(BUILT_IN))
        write(tmp_path, model, noise, **OWN, extra=sorted(BUILT_IN), shuffle_links=True)
    write_report(tmp_path, tmp_path / "out", Options(resamples=200, figures=["svg"]))
    table = pd.read_csv(tmp_path / "out/graph_features.csv")
    for model, (own, ranked) in runs.items():
        ours = table[(table["model"] == model) & table["added"].notna()]
        assert ours["added"].tolist() == ["F3", "pagerank", "all, shuffled links", "all"]
        assert ours["baseline"].str.startswith(model).all()
        assert ours["baseline"].str.contains("f3_ties=false").tolist() == [True, True, True, False]
        test = own["split"] == "test"
        scores = ([one["raw_score"][test].to_numpy()] for one in (ranked, own))
        expected = paired_difference(own["label"][test].to_numpy(), test.index[test].to_numpy(), *scores, "pr_auc")
        found = ours.iloc[1]
        assert found["pr_auc_difference"] == pytest.approx(expected.estimate)
        assert found["pr_auc_difference_low"] == pytest.approx(expected.low, abs=0.02)
        assert ours["seconds_f4"].tolist()[1:] == [1.5, 13.5, 13.5] and found["f4_columns"] == 2
    assert (tmp_path / "out/figures/graph_features.svg").stat().st_size > 1000


def test_a_feature_of_one_s_own_finds_the_baselines_of_the_ready_study(tmp_path):
    write(tmp_path, name="f1_f2_own", links=[], versions={"code": "a"})
    write(tmp_path, **OWN, extra=["mine.feature"], versions={"code": "a", "feature_code": "b"})
    write(tmp_path, name="f1_f2_own", links=[], versions={"code": "older"})
    assert pairs(tmp_path) == [("mine.feature", "own history")]


@pytest.mark.parametrize(
    "other", [{"window": "1y"}, {"links": ["phone"]}, {"model": "sage"}, {"versions": {"code": "x"}}]
)
def test_a_row_that_differs_in_anything_else_is_no_baseline(tmp_path, other):
    write(tmp_path, window=None, extra=["core"])
    write(tmp_path, **{"window": None} | other)
    assert pairs(tmp_path) == []


def test_an_edited_model_is_not_taken_for_a_feature_s_gain(tmp_path, capsys):
    write(tmp_path, versions={"own_code": "before"})
    write(tmp_path, extra=["core"], versions={"own_code": "after"})
    assert not write_report(tmp_path, tmp_path / "out", Options(resamples=100, figures=[])).groups[0].gains
    assert "No gain is given, since no row has the same settings, data and code" in capsys.readouterr().out


def test_f3_and_shuffled_rows_are_held_against_a_baseline_without_ties(tmp_path):
    write(tmp_path, name="f1_f2", f3=False)
    write(tmp_path, name="f1_f2", f3=False, extra=["core"])
    write(tmp_path, f3=True)
    write(tmp_path, f3=True, extra=["core"], shuffle_links=True)
    write(tmp_path, name="f1_f2", f3=False, extra=["my.x"])
    added = [
        "F3, with own events",
        "core",
        "my.x, which may read own events",
        "F3, core, with own events, shuffled links",
    ]
    assert pairs(tmp_path) == [(name, "attributes") for name in added]


def test_no_two_gains_have_one_name(tmp_path):
    for features in ({"name": "f1_f2_f3", "f1": True}, {"name": "f2_f3", "f1": False}):
        write(tmp_path, **features)
        for version in "ab":
            write(tmp_path, **features, extra=["mine.feature"], versions={"feature_code": version})
    gains = compare([tmp_path], Options(resamples=100)).groups[0].gains
    assert len({(gain.model, gain.added) for gain in gains}) == 4
    assert {gain.model for gain in gains} == {"lightgbm", "lightgbm, no F1"}


def test_without_f4_there_is_no_such_table(tmp_path):
    write(tmp_path, **OWN)
    write(tmp_path)
    assert pairs(tmp_path) == []
