"""No file that is damaged, or left from another run or other data, passes for today's result."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch

from gnn_tax.runs.folder import open_run
from tests.commands.files import write_csv
from tests.toy import toy

TRAIN = "train model=lightgbm model.trees=10 data=tables data.path=data"


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("harm", [halve, Path.unlink])
@pytest.mark.parametrize("name", ["model/trees.txt", "model/model.json", "predictions.parquet", "slices.parquet"])
def test_a_run_with_a_damaged_file_is_refused_by_name_and_redone(cli, name, harm):
    write_csv("data", toy(200))
    cli(f"{TRAIN} hydra.run.dir=run")
    whole = Path("run", name).read_bytes()
    harm(Path("run", name))
    for line in ("predict run=run as_of=2021-01-01 out=risk.csv", "explain run=run", "report runs=run"):
        assert f"{name} is missing or damaged" in cli(line, status=1).err
    assert "another config" in cli(f"{TRAIN} seed=1 hydra.run.dir=run", status=1).err
    assert "missing or damaged" in cli(f"{TRAIN} hydra.run.dir=run").err
    assert Path("run", name).read_bytes() == whole


def test_a_sweep_redoes_only_its_damaged_runs(cli, rule):
    line = f"train -m {rule} seed=0,1,2,3 hydra.sweep.dir=sweep"
    cli(line)
    first, second, third, _ = folders = sorted(Path("sweep").glob("seed*"))
    halve(first / "predictions.parquet")
    halve(second / "metrics.json")
    shutil.rmtree(third / "model")
    assert "rule" in cli(f"report runs={third} resamples=100 figures=[]").out
    assert "4 jobs, 1 already finished" in cli(line).err
    assert all(len(open_run(folder).predict("2021-01-01")) == 400 for folder in folders)


def test_explain_holds_its_data_to_the_runs_scores_and_goes_with_the_run(cli):
    frames = toy(200)
    write_csv("data", frames)
    cli(f"{TRAIN} hydra.run.dir=run")
    riskiest = open_run("run").predictions().query("split == 'test'").nlargest(1, "score").iloc[0]
    explain = f"explain run=run enterprise={riskiest.enterprise_id} contact_weight=false"

    frames["events"].iloc[::-1].to_csv("data/events.csv", index=False, sep=";")
    assert f"scores {riskiest.score:.2%}" in cli(explain).out
    cli("report runs=run resamples=100 figures=[]")

    frames["enterprises"].assign(debt=-frames["enterprises"]["debt"]).to_csv("data/enterprises.csv", index=False)
    assert "The data has changed since the run" in cli(explain, status=1).err
    said = f"differs from the run's own, on which the score was {riskiest.score:.2%}"
    assert said in cli(f"{explain} data.path=data").out
    assert said in next(Path("run/explain").glob("*.txt")).read_text()

    cli(f"{TRAIN} hydra.run.dir=run")
    (kept,) = Path("run/.superseded").iterdir()
    for name in ("explain", "report"):
        assert (kept / name).is_dir() and not Path("run", name).exists()


def test_inspect_leaves_no_earlier_findings_or_drawing(cli):
    clean = {"enterprises": toy(50)["enterprises"], "events": toy(50)["events"]}
    write_csv("clean", clean)
    write_csv("messy", clean | {"enterprises": pd.concat([clean["enterprises"]] * 2)})
    cli("inspect data=tables data.path=messy enterprise=e00001")
    Path("inspection/mine.txt").touch()
    assert len(list(Path("inspection").iterdir())) == 4
    cli("inspect data=tables data.path=clean")
    assert [path.name for path in Path("inspection").iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_simulated_tables_stay_marked_through_an_export(cli, format):
    cli(f"export what=tables format={format} data.enterprises=2000 out=first")
    assert "simulated" in cli("export what=tables data=tables data.path=first out=data").err
    assert "SIMULATED" in cli(f"{TRAIN} hydra.run.dir=run").out
    assert "Simulated data" in cli("inspect data=tables data.path=data").out
    Path("data/SIMULATED").unlink()
    assert "SIMULATED" not in cli(f"{TRAIN} hydra.run.dir=run").out
    assert "are simulated" in cli("predict run=run data.path=first as_of=2021-07-01 out=risk.csv").err


def test_every_other_export_of_simulated_data_is_marked(cli):
    for what, date in {"features": "", "graph": "as_of=2020-01-01", "neo4j": "as_of=2020-01-01"}.items():
        cli(f"export what={what} {date} data.enterprises=2000 out={what}")
    assert pq.read_schema("features").metadata == {b"simulated": b"true"}
    assert torch.load("graph")["_global_store"]["simulated"] is True
    assert Path("neo4j/SIMULATED").is_file()
