import datetime
import pickle
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from gnn_tax.runs import risk_list
from gnn_tax.runs.folder import open_run
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.write import write_tables
from tests.toy import toy, with_labels


def refuse(*arguments, **keywords):
    raise AssertionError("something was unpickled")


@pytest.mark.parametrize("model", ["model=lightgbm model.trees=10", "model=contagion model.steps=10"])
def test_a_moved_run_predicts_its_own_test_scores_without_unpickling(cli, toy_folder, monkeypatch, model):
    shutil.copytree(toy_folder, "tables")
    cli(f"train {model} data=tables data.path=tables device=cpu hydra.run.dir=run")
    Path("elsewhere").mkdir()
    Path("run").rename("elsewhere/移动 (2)")
    monkeypatch.chdir("elsewhere")
    monkeypatch.setattr(pickle, "load", refuse)
    monkeypatch.setattr(pickle, "loads", refuse)
    cli("predict 'run=移动 (2)' as_of=2020-01-01 out=risk.parquet device=cpu")
    risk, tested = pd.read_parquet("risk.parquet"), open_run("移动 (2)").predictions().query("split == 'test'")
    assert list(risk) == ["enterprise_id", "as_of", "score"]
    assert risk.score.is_monotonic_decreasing
    scores = risk.set_index("enterprise_id").score[tested.enterprise_id]
    assert scores.to_numpy() == pytest.approx(tested.score.to_numpy(), abs=1e-6)


@pytest.mark.cuda
def test_a_run_fitted_on_a_gpu_predicts_on_a_cpu(cli, toy_folder):
    cli(f"train model.steps=20 data=tables data.path={toy_folder} hydra.run.dir=run")
    run = open_run("run")
    tested = run.predictions().query("split == 'test'")
    scores = run.predict("2020-01-01", device="cpu").set_index("enterprise_id").score[tested.enterprise_id]
    assert run.record["device"] == "cuda"
    assert scores.to_numpy() == pytest.approx(tested.score.to_numpy(), abs=1e-3)


def test_new_data_needs_no_labels_and_lists_all_that_exist(cli, rule):
    write_tables(make_tables(**with_labels(toy())), "labelled")
    cli(f"train {rule} data.path=labelled task.horizon=1y hydra.run.dir=run")
    new = toy(300, seed=1)
    write_tables(make_tables(**new), "new")
    shutil.rmtree("labelled")
    line = "predict run=run as_of=2022-06-01 out=risk.csv"
    assert "data.path=DIR" in cli(line, status=1).err
    cli(f"{line} data.path=new")
    existing = new["enterprises"].query("not closed < '2022-06-01'")
    everyone = pd.read_csv("risk.csv")
    assert sorted(everyone.enterprise_id) == sorted(existing.enterprise_id)
    assert "overwrite=true" in cli(f"{line} data.path=new", status=1).err
    cli(f"{line} data=tables data.path=new top=5 overwrite=true")
    assert pd.read_csv("risk.csv").equals(everyone.head(5))


@pytest.mark.parametrize("as_of", [datetime.date(2021, 7, 1), None])
def test_ids_stay_text_in_every_format(tmp_path, monkeypatch, as_of):
    ids = ["=1+1", "00123", "110101199003071234", "企业,一"]
    ranked = pd.DataFrame({"enterprise_id": ids, "as_of": as_of, "score": [0.9, 0.5, 0.25, 0.125]})
    monkeypatch.setattr(risk_list, "_SHEET_ROWS", 3)
    for suffix in ("csv", "xlsx", "parquet"):
        risk_list.write_risk_list(ranked, tmp_path / f"risk.{suffix}")
    assert list(pd.read_parquet(tmp_path / "risk.parquet").enterprise_id) == ids
    assert list(pd.read_csv(tmp_path / "risk.csv", dtype=str).enterprise_id) == ["'=1+1", *ids[1:]]
    assert (tmp_path / "risk.csv").read_text("utf-8").startswith("\ufeffenterprise_id,as_of,score\n")
    rows = [row for sheet in openpyxl.load_workbook(tmp_path / "risk.xlsx") for row in sheet.iter_rows(min_row=2)]
    assert [(row[0].value, row[0].data_type) for row in rows] == [(text, "s") for text in ids]
    assert [(row[1].value and row[1].value.date(), row[2].value) for row in rows] == [(as_of, s) for s in ranked.score]
