from pathlib import Path

import pandas as pd
import pytest

from gnn_tax.commands.main import main
from gnn_tax.runs.folder import find_runs, open_run
from tests.report.folders import write_run


def test_a_report_on_a_real_sweep_agrees_with_its_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = ["model=lightgbm", "features=f1_f2,f1_f2_f3", "data.enterprises=3000", "hydra.sweep.dir=研究"]
    assert main(["train", "-m", *sweep]) == 0
    assert main(["report", "runs=研究", "reference=lightgbm+f1_f2", "out=paper", "figures=[]"]) == 0
    runs = pd.read_csv("paper/runs.csv").set_index("features")
    for run in map(open_run, find_runs("研究")):
        row = runs.loc[run.config["features"]["name"]]
        assert row[list(run.metrics["test"])].to_dict() == pytest.approx(run.metrics["test"])
    gap = pd.read_csv("paper/differences.csv").pr_auc_difference[1]
    assert gap == pytest.approx(runs.pr_auc["f1_f2_f3"] - runs.pr_auc["f1_f2"])
    assert runs.simulated.all()


def test_several_folders_and_a_failed_job(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_run(Path("a/0"))
    write_run(Path("b/0"), "contagion")
    write_run(Path("b/1"), "sage")
    Path("b/1/metrics.json").unlink()
    Path("b/1/error.txt").write_text('Traceback:\n  File "x.py"\n    fit()\nMemoryError: 9 GB\nmore\n')
    assert main(["report", "runs=[a,b,a/0]", "metrics=recall_top_5", "figures=[]"]) == 0
    assert "failed: MemoryError: 9 GB)" in capsys.readouterr().out
    assert pd.read_csv("a/report/differences.csv").recall_top_5_difference.count() == 1
    assert pd.read_csv("a/report/not_counted.csv").folder.tolist() == ["b/1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "runs is required"),
        (["runs=nowhere"], "nowhere is not a folder"),
        (["runs=empty"], "No finished run"),
        (["runs=a", "split=train"], "split=train must be 'test' or 'validation'"),
        (["runs=a", "metrics=[f1]"], "pr_auc"),
        (["runs=a", "confidence=95"], "confidence=95 must be less than 1"),
        (["runs=a", "confidence=0"], "confidence=0 must be greater than 0"),
        (["runs=a", "metrics=[]"], "metrics=[] must"),
        (["runs=a", "resamples=99"], "resamples=99 must"),
        (["runs=a", "resamples=20001"], "resamples=20001 must"),
        (["runs=a", "digits=2.5"], "digits=2.5 must be a whole number"),
        (["runs=a", "figures=[gif]"], "'pdf', 'svg' or 'png'"),
        (["runs=a", "figures=[]", "out=a/run.json"], "Cannot write"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_run(Path("a"))
    Path("empty").mkdir()
    assert main(["report", *arguments]) == 1
    assert message in capsys.readouterr().err
