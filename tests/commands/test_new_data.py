"""A fitted run on files that it has not seen, as CSV, where every type is a guess."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gnn_tax.commands.main import main
from gnn_tax.runs.config import override_data
from gnn_tax.runs.folder import open_run
from tests.commands.files import write_csv
from tests.toy import TEST_DATE, toy, with_other_future

MODELS = {"trees": ["model=lightgbm", "model.trees=20"], "network": ["model=contagion", "model.steps=20"]}


def past():
    """`code` is text only through the enterprises of the future, and `grade` has few distinct numbers."""
    frames = toy()
    enterprises, history = frames["enterprises"], frames["history"]
    enterprises.loc[::6, "founded"] = TEST_DATE
    risky = enterprises.pop("debt") > 0.8
    enterprises["code"] = np.where(enterprises["founded"] >= TEST_DATE, "X", np.where(risky, "01", "02"))
    history["grade"] = np.tile(risky + np.arange(len(risky)) % 2, len(history) // len(risky))
    return frames


@pytest.fixture(scope="module", params=MODELS)
def run(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("fitted")
    write_csv(root / "data", past())
    places = [f"data.path={root}/data", f"hydra.run.dir={root}/run"]
    assert main(["train", *MODELS[request.param], "data=tables", "device=cpu", *places]) == 0
    return open_run(root / "run")


@pytest.fixture
def predict(cli, run):
    def predict(frames, status=0):
        write_csv(folder := f"new{len(list(Path().iterdir()))}", frames)
        printed = cli(f"predict run={run.path} data.path={folder} as_of=2020-01-01 out={folder}.csv device=cpu", status)
        return printed.err if status else pd.read_csv(f"{folder}.csv", index_col=0).score.sort_index()

    return predict


def assert_unmoved(scores, run):
    tested = run.predictions().query("split == 'test'")
    assert scores[tested.enterprise_id].to_numpy() == pytest.approx(tested.score.to_numpy(), abs=1e-5)


def test_another_future_in_another_order_moves_no_score(run, predict):
    frames = with_other_future(past(), TEST_DATE)
    assert_unmoved(predict({name: frame.iloc[::-1, ::-1] for name, frame in frames.items()}), run)


def test_categories_stay_categories_when_only_digits_are_left(run, predict):
    frames = past()
    frames["enterprises"]["code"] = frames["enterprises"]["code"].replace("X", "03")
    assert_unmoved(predict(frames), run)


def test_numbers_stay_numbers_when_the_future_is_full_of_words(run, predict):
    frames = past()
    history = frames["history"]
    later = history[history["date"] >= TEST_DATE]
    frames["history"] = pd.concat([history, later.assign(date=pd.Timestamp("2021-06-30"), grade="pending")])
    assert_unmoved(predict(frames), run)


def test_a_column_that_is_gone_or_all_text_is_refused_by_name(predict):
    frames = past()
    assert "capital" in predict(frames | {"enterprises": frames["enterprises"].drop(columns="capital")}, status=1)
    assert "grade held numbers" in predict(frames | {"history": frames["history"].assign(grade="good")}, status=1)


@pytest.mark.parametrize("name", ["links", "relations", "events", "macro", "history"])
def test_a_table_may_be_empty_but_not_missing(predict, name):
    frames = past()
    unknown = {"macro": {"year": 2100}, "events": {"date": "2100-01-01"}, "history": {"date": "2100-01-01"}}
    future = frames[name].iloc[:1].assign(**unknown.get(name, {"valid_from": "2100-01-01", "valid_to": None}))
    assert predict(frames | {name: future.iloc[:0]}).equals(predict(frames | {name: future}))
    del frames[name]
    assert f"fitted with {name}" in predict(frames, status=1)


def test_an_empty_column_is_scored_as_unknown(predict):
    frames = past()
    empty = frames["enterprises"].assign(industry=None, capital=None)
    new = frames["enterprises"].assign(industry="never seen", capital=None)
    assert predict(frames | {"enterprises": empty}).equals(predict(frames | {"enterprises": new}))


def test_a_run_on_dated_samples_needs_a_date_whatever_its_features(cli, rule):
    cli(f"train {rule} features=f1_f2 hydra.run.dir=run")
    assert "as_of=" in cli("predict run=run out=risk.csv", status=1).err


@pytest.mark.parametrize("command", ["predict out=risk.csv", "explain contact_weight=false enterprise=e00001"])
def test_the_setting_that_new_data_asks_for_can_be_given(cli, rule, command):
    cli(f"train {rule} hydra.run.dir=run")
    frames = toy()
    frames["enterprises"]["founded"] = "01/02/2003"
    write_csv("new", frames)
    line = f"{command} run=run data.path=new as_of=2021-01-01"
    assert "data.date_order=day_first" in cli(line, status=1).err
    cli(f"{line} data.date_order=day_first")


def test_tables_are_read_as_tables_whatever_the_run_was_fitted_on(tmp_path, toy_folder):
    smesd = {"name": "smesd", "_target_": "gnn_tax.sources.smesd.Smesd", "path": "gone"}
    assert override_data(smesd, {"path": str(toy_folder)})["_target_"] == "gnn_tax.sources.folder.Folder"
    assert override_data(smesd, {"path": str(tmp_path), "layout": None}) == smesd | {"path": str(tmp_path.resolve())}
