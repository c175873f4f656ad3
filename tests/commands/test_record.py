"""Scores from a loop of one's own become a run folder that reports treat as any other."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gnn_tax
from gnn_tax import UserError
from gnn_tax.report.comparison import compare
from gnn_tax.report.options import Options
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.build import make_tables
from tests.runs.models import Rule
from tests.toy import toy


@pytest.fixture(scope="module")
def task():
    return gnn_tax.prepare(make_tables(**toy()))


@pytest.fixture(scope="module")
def trained(toy_folder, tmp_path_factory):
    return gnn_tax.train(Rule(), Folder(toy_folder), tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="module")
def scores(trained):
    return {split: rows["raw_score"].to_numpy().copy() for split, rows in trained.predictions().groupby("split")}


def record(task, folder, scores, power=1, name="mine", **more):
    return gnn_tax.record(task, folder, name=name, **{split: raw**power for split, raw in scores.items()}, **more)


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def names(*roots):
    comparison = compare(roots, Options(resamples=100))
    assert not comparison.excluded
    return {group.title: [row.name for row in group.rows] for group in comparison.groups}


def final_figures(run):
    events = EventAccumulator(str(run.path / "tensorboard")).Reload()
    finals = {tag: events.Scalars(tag)[0].value for tag in events.Tags()["scalars"] if tag != "train/loss"}
    return finals, {tag: events.Tensors(tag)[0].tensor_proto for tag in ("pr_curve/validation", "pr_curve/test")}


def test_a_trained_runs_scores_give_that_runs_results(task, trained, scores, tmp_path):
    run = record(task, tmp_path, scores)
    assert run.is_recorded and not trained.is_recorded
    for name in ("predictions.parquet", "slices.parquet"):
        assert (run.path / name).read_bytes() == (trained.path / name).read_bytes()
    assert [run.metrics[split] for split in scores] == [trained.metrics[split] for split in scores]
    assert run.record["caveats"] == trained.record["caveats"] != []
    assert final_figures(run) == final_figures(trained)


def test_a_report_pairs_it_with_a_run_from_the_command_line(cli, rule, task, scores, toy_folder, tmp_path):
    cli(f"train {rule} hydra.run.dir=runs/rule")
    from_source = gnn_tax.prepare(Folder(toy_folder))
    cached = gnn_tax.prepare(Folder(toy_folder), cache=tmp_path / "cache")
    for seed, same_task in enumerate([task, from_source, cached]):
        record(same_task, f"runs/mine{seed}", scores, power=seed + 1, seed=seed)
    printed = cli("report runs=runs out=report reference=rule resamples=100 figures=[]").out
    assert "Unless a name" not in printed and "nan" not in printed
    assert names("runs") == {"data=tables": ["mine", "rule"]}
    results = pd.read_csv("report/results.csv").set_index("name")
    assert results["seeds"].to_dict() == {"mine": 3, "rule": 1}
    assert results["seconds_fit"].isna().to_dict() == {"mine": True, "rule": False}
    paired = pd.read_csv("report/differences.csv").set_index("name").loc["mine"]
    assert paired[["pr_auc_difference", "pr_auc_difference_low", "pr_auc_difference_high"]].abs().max() < 1e-12


def test_rows_are_told_apart_by_settings_features_and_a_name_that_is_taken(task, trained, scores, tmp_path):
    for layers in (1, 2):
        record(task, tmp_path / f"{layers}", scores, settings={"layers": np.int64(layers), "rate": 0.1})
    assert names(tmp_path) == {"data=in_memory": ["mine, layers=1", "mine, layers=2"]}
    record(task, tmp_path / "namesake", scores, name="Rule")
    assert names(tmp_path, trained.path) == {
        "data=tables": ["Rule", "Rule (recorded)", "mine, layers=1", "mine, layers=2"]
    }
    record(gnn_tax.prepare(make_tables(**toy()), "f1_f2"), tmp_path / "flat", scores)
    assert names(tmp_path / "flat", trained.path) == {"data=tables": ["Rule, f1_f2_f3", "mine, f1_f2"]}


def test_seeds_on_other_data_make_no_common_row(task, scores, tmp_path):
    frames = toy()
    record(task, tmp_path / "0", scores)
    record(gnn_tax.prepare(make_tables(**frames | {"links": frames["links"][1:]})), tmp_path / "1", scores, seed=1)
    assert [name[:10] for name in names(tmp_path)["data=in_memory"]] == ["mine, data"] * 2


def test_its_source_is_claimed_only_where_there_is_no_doubt(task, trained, scores, toy_folder, tmp_path):
    shutil.copytree(toy_folder, tmp_path / "other")
    links = pd.read_parquet(tmp_path / "other/links.parquet")
    links[1:].to_parquet(tmp_path / "other/links.parquet")
    gnn_tax.train(Rule(), Folder(tmp_path / "other"), tmp_path / "runs/other")
    record(task, tmp_path / "runs/memory", scores, name="memory")
    record(gnn_tax.prepare(Folder(toy_folder), cache=tmp_path / "cache"), tmp_path / "runs/cached", scores)
    rows = {row.settings["model.name"]: row for row in compare([tmp_path, trained.path], Options(resamples=100)).rows}
    assert rows["mine"].settings["data.path"] == str(toy_folder)
    assert rows["memory"].name == "memory, data=in_memory"


FORMS = {
    "list": np.ndarray.tolist,
    "series": lambda raw: pd.Series(raw, np.arange(len(raw))[::-1], "Float64"),
    "column": lambda raw: raw[:, None],
    "gradients": lambda raw: torch.tensor(raw, dtype=torch.float32, requires_grad=True) * 1,
    "bfloat16": lambda raw: torch.tensor(raw, dtype=torch.bfloat16),
    "tensors": lambda raw: list(torch.tensor(raw, requires_grad=True)),
}
ON_GPU = pytest.param(lambda raw: torch.tensor(raw, device="cuda", requires_grad=True), marks=pytest.mark.cuda)


@pytest.mark.parametrize("form", [*FORMS.values(), ON_GPU], ids=[*FORMS, "cuda"])
def test_scores_come_in_any_form(task, scores, tmp_path, form):
    exact = {split: np.round(scores[split] * 128) / 128 for split in ("validation", "test")}
    run = gnn_tax.record(task, str(tmp_path), name="mine", **{split: form(raw) for split, raw in exact.items()})
    np.testing.assert_array_equal(run.predictions()["raw_score"], np.concatenate(list(exact.values())))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda raw: {"test": raw["test"][1:]}, r"test must hold one .* \d+ samples in task.splits.test, but has \d+"),
        (lambda raw: {"validation": raw["test"]}, "That is the length of task.splits.test"),
        (lambda raw: {"test": raw["test"] * 8 - 4}, "test must hold probabilities.*logits, apply a sigmoid"),
        (lambda raw: {"test": np.r_[raw["test"][1:], np.inf]}, "to inf"),
        (lambda raw: {"validation": [0.5, None, *raw["validation"][2:]]}, "validation has NaN for 1 .* position 1"),
        (lambda raw: {"test": pd.Series([pd.NA, *raw["test"][1:]], dtype="Float64")}, "test has NaN"),
        (lambda raw: {"test": np.c_[raw["test"], raw["test"]]}, r"as in scores\[:, 1\]"),
        (lambda raw: {"test": list(torch.tensor(raw["test"]).split(100))}, "concatenate"),
        (lambda raw: {"test": None}, "but is None"),
        (lambda raw: {"name": " "}, "name= +must be one line of text"),
        (lambda raw: {"seed": -1}, "seed=-1 must be"),
        (lambda raw: {"settings": {"name": "x"}}, "cannot have the key name"),
        (lambda raw: {"settings": {"layer": torch.nn.ReLU()}}, "but has a ReLU"),
        (lambda raw: {"task": toy(20)}, "gnn_tax.prepare"),
    ],
)
def test_bad_input_is_refused_by_name_before_anything_is_written(task, scores, tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        gnn_tax.record(**{"task": task, "folder": tmp_path / "run", "name": "mine"} | scores | change(scores))
    assert not (tmp_path / "run").exists()


def test_recording_again_keeps_the_earlier_scores(task, scores, tmp_path):
    first = record(task, tmp_path, scores).predictions()
    (tmp_path / "notes.txt").write_text("mine")
    before = files(tmp_path)
    record(task, tmp_path, scores)
    assert files(tmp_path) == before
    assert record(task, tmp_path, scores, power=2).predictions()["raw_score"].equals(first["raw_score"] ** 2)
    (kept,) = (tmp_path / ".superseded").iterdir()
    assert gnn_tax.open_run(kept).predictions().equals(first)
    assert gnn_tax.find_runs(tmp_path) == [tmp_path] and (tmp_path / "notes.txt").read_text() == "mine"
    for lost in ("slices.parquet", "metrics.json"):
        (tmp_path / lost).unlink()
        assert (record(task, tmp_path, scores, power=2).path / lost).exists()


def test_nothing_else_is_ever_replaced(task, trained, scores, toy_folder, tmp_path):
    for name in ("trained", "unfinished"):
        shutil.copytree(trained.path, tmp_path / name)
    (tmp_path / "unfinished/metrics.json").unlink()
    record(task, tmp_path / "other_seed", scores, seed=1)
    record(task, tmp_path / "checkpoint", scores)
    for name in ("checkpoint/model/last.pt", "own/config.yaml", "own_record/run.json", "file"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("{}")
    before = files(tmp_path)
    refusals = {
        "trained": "holds a trained run",
        "unfinished": "holds a trained run",
        "other_seed": "another config",
        "checkpoint": "model is not part of the recorded run",
        "own": "config.yaml would be overwritten",
        "own_record": "was not written by gnn-tax",
        "file": "is a file",
    }
    for name, message in refusals.items():
        with pytest.raises(UserError, match=message):
            record(task, tmp_path / name, scores, power=2)
    with pytest.raises(UserError, match="another config"):
        gnn_tax.train(Rule(), Folder(toy_folder), tmp_path / "other_seed", seed=1)
    assert files(tmp_path) == before


def test_predict_and_explain_say_that_it_holds_no_model(cli, task, scores, toy_folder):
    run = record(task, "run", scores)
    for line in ("predict run=run as_of=2021-01-01 out=risk.csv", "explain run=run enterprise=e00001"):
        assert "holds no model" in cli(line, status=1).err
    with pytest.raises(UserError, match="holds no model"):
        run.predict("2021-01-01", Folder(toy_folder))
