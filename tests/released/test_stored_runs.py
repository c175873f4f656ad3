"""Run folders that a release wrote. scripts/store_runs.py made each archive, which must never be made again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gnn_tax.commands.main import main
from gnn_tax.errors import UserError
from gnn_tax.graph.days import UNDATED, to_day
from gnn_tax.runs.folder import open_run
from gnn_tax.samples.rows import Rows
from gnn_tax.sources.folder import Folder

MODELS = [
    *("contagion", "mlp", "sage", "gat", "rgcn", "han", "hgt", "lightgbm", "lightgbm_weighted", "lightgbm_strong"),
    *("cnn", "resnet", "lstm", "seq2seq", "random_forest", "svm", "logistic"),
]
OTHERS = ["paper", "dated_labels", "undated_labels", "published_attribute", "simulated"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    root = tmp_path_factory.mktemp("format1")
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), root)
    return root


def moved_data(stored, run):
    return {"path": str(stored / "data" / Path(path).name)} if (path := run.config["data"].get("path")) else {}


@pytest.mark.parametrize("folder", [*(f"runs/{name}" for name in MODELS), *(f"others/{name}" for name in OTHERS)])
def test_a_stored_model_gives_its_stored_scores(stored, folder):
    run = open_run(stored / folder)
    fitted, expected = run.fitted("cpu"), run.predictions()
    inputs = fitted.inputs(run.source(moved_data(stored, run)))
    enterprise = pd.Index(inputs.timeline.ids.to_pylist()).get_indexer(expected.enterprise_id)
    day = np.array([UNDATED if pd.isna(date) else to_day(date) for date in expected.as_of], np.int32)
    raw = fitted.raw_scores(inputs, Rows(enterprise.astype(np.int32), day))
    assert expected.raw_score.std() > 0.005
    assert raw == pytest.approx(expected.raw_score.to_numpy(), abs=1e-5)
    assert fitted.calibration(raw) == pytest.approx(expected.score.to_numpy(), abs=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_predict_and_explain_take_a_stored_run(stored, tmp_path, capsys, name):
    where = [f"run={stored}/runs/{name}", f"data.path={stored}/data/events", "device=cpu"]
    tested = open_run(stored / "runs" / name).predictions().query("split == 'test'").set_index("enterprise_id").score
    assert main(["predict", *where, "as_of=2020-01-01", f"out={tmp_path}/risk.csv"]) == 0
    risk = pd.read_csv(tmp_path / "risk.csv", index_col="enterprise_id").score
    assert risk[tested.index].to_numpy() == pytest.approx(tested.to_numpy(), abs=1e-5)

    brief = ["contact_weight=false", "background=2", "candidates=2", "top=2", f"out={tmp_path}"]
    assert main(["explain", *where, f"enterprise={tested.idxmax()}", *brief]) == 0
    assert f"scores {tested.max():.2%}" in capsys.readouterr().out


@pytest.mark.parametrize(("folder", "first"), [("runs/lightgbm", "2019-01-01"), ("others/paper", "2021-01-01")])
def test_a_stored_run_knows_which_outcomes_it_has_seen(stored, folder, first):
    with pytest.raises(UserError, match=f"Choose {first} or later"):
        open_run(stored / folder).predict("2018-12-31", Folder(stored / "data/events"))


def test_a_stored_run_is_redone_by_its_own_settings_and_kept(stored, tmp_path):
    shutil.copytree(stored / "others/simulated", tmp_path / "run")
    line = ["train", "model=logistic", "data.enterprises=2000", "device=cpu", "task.macro_lag=0"]
    assert main([*line, f"hydra.run.dir={tmp_path}/run"]) == 0
    (kept,) = (tmp_path / "run/.superseded").iterdir()
    assert open_run(tmp_path / "run").metrics["test"]["pr_auc"] == pytest.approx(
        open_run(kept).metrics["test"]["pr_auc"], abs=1e-3
    )


def test_explain_finds_a_stored_runs_own_data_unchanged(stored, tmp_path):
    assert main(["explain", f"run={stored}/others/simulated", f"out={tmp_path}"]) == 0
    assert (tmp_path / "contact_weight.csv").exists()


@pytest.mark.parametrize("name", MODELS)
def test_half_a_stored_file_is_named_without_a_checksum(stored, tmp_path, name):
    shutil.copytree(stored / "runs" / name, tmp_path, dirs_exist_ok=True)
    for path in [tmp_path / "predictions.parquet", *tmp_path.glob("model/*")]:
        if path.name != "weight_search.csv":  # a record of the search, which no score depends on
            whole = path.read_bytes()
            path.write_bytes(whole[: len(whole) // 2])
            with pytest.raises(UserError, match="damaged"):
                open_run(tmp_path).fitted("cpu")
            path.write_bytes(whole)


def test_report_takes_the_stored_runs(stored, tmp_path):
    assert main(["report", f"runs={stored}", f"out={tmp_path}", "resamples=100", "figures=[]"]) == 0
    assert not (tmp_path / "not_counted.csv").exists()
    table = pd.read_csv(tmp_path / "results.csv")
    expected = [open_run(folder).metrics["test"]["pr_auc"] for folder in stored.glob("[ro]*/*")]
    assert len(expected) == len(MODELS) + len(OTHERS)
    assert sorted(table.pr_auc) == pytest.approx(sorted(expected))
