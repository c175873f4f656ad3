import datetime
import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from tensorboard.util.tensor_util import make_ndarray

from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.errors import UserError
from gnn_tax.runs.folder import FORMAT, find_runs, open_run
from gnn_tax.runs.train import train
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.sources.folder import Folder
from gnn_tax.sources.simulator import Simulated
from tests.commands.files import write_csv
from tests.runs.models import Rule
from tests.toy import toy


def test_the_run_folder_holds_what_the_metrics_come_from(cli, rule):
    printed = cli(f"train {rule} hydra.run.dir=run")
    run = open_run("run")
    rows = run.predictions()
    assert list(rows) == ["enterprise_id", "as_of", "split", "label", "raw_score", "score"]
    for split, part in rows.groupby("split"):
        assert run.metrics[split]["pr_auc"] == pytest.approx(average_precision_score(part.label, part.raw_score))
        assert f"{len(part)} samples" in printed.err
    assert len(pd.read_parquet("run/slices.parquet")) == len(rows)
    assert run.metrics["validation"]["false_alarm_rate"] <= 0.05
    assert f"{run.metrics['test']['pr_auc']:.3f}" in printed.out
    assert "tensorboard --logdir run" in printed.err
    assert "search" not in run.config["model"]
    assert (run.record["simulated"], run.record["device"]) == (False, "cpu")
    assert 0.5 <= run.record["facts"]["weight"] <= 1


def test_tensorboard_has_curves_and_the_same_columns_for_every_model(cli, rule):
    columns = []
    for name, arguments in {"rule": rule, "trees": "model=lightgbm model.trees=20 data.enterprises=2000"}.items():
        cli(f"train {arguments} hydra.run.dir={name}")
        events, test = EventAccumulator(f"{name}/tensorboard").Reload(), open_run(name).metrics["test"]
        assert {"train/loss", "validation/pr_auc"} <= set(events.Tags()["scalars"])
        assert events.Scalars("final/pr_auc_test")[0].value == pytest.approx(test["pr_auc"])
        curve = make_ndarray(events.Tensors("pr_curve/test")[0].tensor_proto)
        positives, negatives = test["positives"], test["rows"] - test["positives"]
        assert curve[:, 0] == pytest.approx([positives, negatives, 0, 0, test["chance"], 1])
        (start,) = events.PluginTagToContent("hparams").values()
        columns.append(set(parse_session_start_info_plugin_data(start).hparams))
    assert columns[0] == columns[1] >= {"model", "features", "seed"}


def test_tensorboard_keeps_apart_runs_whose_folders_share_a_name(cli, rule):
    groups = set()
    for number in range(3):
        cli(f"train {rule} seed={number} hydra.run.dir={number % 2}/run")
        Path(str(number % 2)).rename(f"moved{number}")
        (start,) = EventAccumulator(f"moved{number}/run/tensorboard").Reload().PluginTagToContent("hparams").values()
        groups.add(parse_session_start_info_plugin_data(start).group_name)
    assert len(groups) == 3


def test_runs_without_a_folder_never_share_one_and_one_seed_gives_one_result(cli, rule):
    for seed in (0, 0, 1):
        cli(f"train {rule} seed={seed}")
    runs = sorted(map(open_run, find_runs("runs")), key=lambda run: run.config["seed"])
    first, again, other = (run.predictions() for run in runs)
    assert first.equals(again)
    assert not first.equals(other)


def test_nothing_finished_or_foreign_is_overwritten(cli, rule):
    cli(f"train {rule} hydra.run.dir=run")
    before = Path("run/metrics.json").read_bytes()
    assert "already holds this run" in cli(f"train {rule} hydra.run.dir=run").err
    assert "another config" in cli(f"train {rule} seed=1 hydra.run.dir=run", status=1).err
    assert Path("run/metrics.json").read_bytes() == before
    assert "would be overwritten" in cli(f"train {rule} hydra.run.dir=own", status=1).err
    assert Path("own/model/rule.yaml").exists()


def test_changed_data_is_redone_and_the_old_run_kept(cli, rule, toy_folder):
    shutil.copytree(toy_folder, "tables")
    cli(f"train {rule} data.path=tables hydra.run.dir=run")
    old = open_run("run").record["fingerprint"]
    Path("tables/relations.parquet").unlink()
    assert "has changed" in cli(f"train {rule} data.path=tables hydra.run.dir=run").err
    (kept,) = Path("run/.superseded").iterdir()
    assert open_run(kept).record["fingerprint"] == old != open_run("run").record["fingerprint"]
    assert find_runs(".") == [Path("run")]


def test_checksums_are_read_only_for_a_run_that_may_be_kept(cli, rule, toy_folder, monkeypatch):
    shutil.copytree(toy_folder, "tables")
    line = f"train {rule} data.path=tables hydra.run.dir=run"
    cli(line)
    verify = Mock(return_value=[])
    monkeypatch.setattr("gnn_tax.runs.folder.find_damaged", verify)
    Path("tables/relations.parquet").unlink()
    cli(line)
    assert verify.call_count == 1  # the new run, for the summary
    cli(line)
    assert verify.call_count == 3


def test_python_and_the_command_line_make_the_same_run(cli):
    cli("train model=lightgbm model.trees=5 features=f1_f2_own data.enterprises=2000 device=cpu hydra.run.dir=typed")
    run, typed = train(LightGBM(trees=5), Simulated(2000), "coded", "f1_f2_own", device="cpu"), open_run("typed")
    assert (run.config, run.record) == (typed.config, typed.record)
    assert run.predictions().equals(typed.predictions())


def test_python_takes_numpy_scalars_and_dates_in_any_form(cli, toy_folder):
    task = TaskSettings(test_date="2020-01-01")
    plain = train(Rule(noise=0.25), Folder(toy_folder), Path("plain"), task=task, seed=1, false_alarm_rate=0.25)
    task = TaskSettings(test_date=datetime.date(2020, 1, 1))
    model, numbers = Rule(noise=np.float64(0.25)), {"seed": np.int32(1), "false_alarm_rate": np.float32(0.25)}
    run = train(model, Folder(str(toy_folder)), "other", task=task, **numbers)
    assert (run.config, run.record) == (plain.config, plain.record)


def test_a_failed_run_does_not_pass_for_a_finished_one(cli, rule):
    assert "the rule broke" in cli(f"train {rule} model.trouble=raise hydra.run.dir=run", status=1).err
    with pytest.raises(UserError, match="did not finish"):
        open_run("run")


def test_a_newer_format_is_neither_read_nor_replaced(cli, rule):
    cli(f"train {rule} hydra.run.dir=run")
    Path("run/run.json").write_text(json.dumps({"format": FORMAT + 1}))
    for line in (f"train {rule} hydra.run.dir=run", "predict run=run as_of=2021-01-01 out=a.csv"):
        assert "Upgrade gnn-tax" in cli(line, status=1).err


def test_what_was_set_aside_is_counted_from_a_warm_cache_too(cli, rule):
    frames = toy()
    frames["events"].loc[:2, "enterprise_id"] = "nobody"
    write_csv("strangers", frames)
    for seed in (0, 1):
        assert cli(f"train {rule} data.path=strangers seed={seed}").err.count("events: 3 set aside") == 1


def test_python_trains_on_a_folder_with_its_settings(cli, toy_folder):
    run = train(LightGBM(trees=5), Folder(toy_folder, decimal="point"), "run")
    assert (run.config["data"]["name"], run.config["data"]["decimal"]) == ("tables", "point")
    cli("predict run=run as_of=2021-01-01 out=risk.csv")


def test_a_tree_model_never_imports_torch(tmp_path):
    line = ["train", "model=lightgbm", "model.trees=5", "data.enterprises=2000"]
    code = f"import sys; from gnn_tax.commands.main import main; sys.exit(main({line}) or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
