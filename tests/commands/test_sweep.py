import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from gnn_tax.commands.config import CommandLine
from gnn_tax.commands.help import CONF
from gnn_tax.commands.sweep import expand_sweep, is_sweep, sweep_config
from gnn_tax.runs.folder import find_runs, open_run
from tests.commands.files import write_csv
from tests.commands.sweeping import finished, is_gone, results, wait_for
from tests.toy import toy


def test_a_killed_sweep_resumes_to_the_results_of_an_undisturbed_one(cli, rule):
    line = f"train -m {rule} seed=0,1 model.trouble=none,hang"
    Path("hang").touch()
    with subprocess.Popen([sys.executable, "-m", "gnn_tax", *shlex.split(line)]) as sweep:
        try:
            wait_for(lambda: sweep.poll() is not None or (Path("hanging").exists() and Path("hanging").read_text()))
        finally:
            sweep.kill()
    wait_for(lambda: is_gone(int(Path("hanging").read_text())))
    Path("hang").unlink()
    assert len(find_runs("runs")) == 2
    (first,) = finished("runs")

    assert "4 jobs, 1 already finished" in cli(line).err
    assert open_run(first.path).metrics == first.metrics  # its seconds too, so it was not redone
    cli(f"{line} hydra.sweep.dir=undisturbed")
    assert len(results("runs")) == 4
    assert results("runs") == results("undisturbed")
    assert "4 jobs, 4 already finished" in cli(line.replace("seed=0,1", "seed=1,0")).err


def test_a_failed_job_is_listed_and_costs_no_other(cli, rule):
    printed = cli(f"train -m {rule} seed=oops,0 model.trouble=raise,die,none hydra.sweep.dir=sweep", status=1)
    listed = printed.err.partition("5 of 6 jobs failed:")[2]
    assert all(reason in listed for reason in ("seed=oops must be", "the rule broke", "too little memory"))
    assert [run.config["model"]["trouble"] for run in finished("sweep")] == ["none"]
    assert len(list(Path("sweep").glob("*/error.txt"))) == 2


@pytest.mark.parametrize("launcher", ["parallel", "submitit_local"])
def test_a_launcher_gives_the_result_of_a_single_run(cli, rule, launcher):
    cli(f"train {rule} hydra.run.dir=single")
    printed = cli(f"train -m {rule} model.trouble=raise,none hydra/launcher={launcher} hydra.sweep.dir=sweep", status=1)
    assert "model.trouble=raise: RuntimeError: the rule broke" in printed.err
    assert list(results("sweep").values()) == list(results("single").values())


def test_slurm_is_asked_for_one_array_of_the_unfinished_jobs(cli, rule, monkeypatch):
    cli(f"train {rule} hydra.run.dir=sweep/0")
    Path("bin").mkdir()
    for name in ("sbatch", "srun"):  # stand-ins that keep the script and refuse it
        Path("bin", name).write_text('#!/bin/sh\ncp "$1" script\nexit 1\n')
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)
    where = "hydra.sweep.dir=sweep hydra.sweep.subdir=${seed}"
    printed = cli(f"train -m {rule} seed=0,1,2 hydra/launcher=slurm hydra.launcher.partition=gpu {where}", status=1)
    assert "2 of 3 jobs failed" in printed.err
    for option in ("--array=0-1", "--partition=gpu", "--cpus-per-task=4", "--mem=16GB", "--time=240"):
        assert f"#SBATCH {option}" in Path("script").read_text()


def test_jobs_may_not_share_a_folder(cli, rule):
    assert "one folder" in cli(f"train -m {rule} seed=0,1 hydra.sweep.subdir=same", status=1).err


def jobs_of(*arguments):
    line = CommandLine("train", arguments)
    config = sweep_config(line)
    assert is_sweep(line, config)
    return line, expand_sweep(line, config)


def test_the_demo_is_three_feature_sets_and_the_gnn_for_each_seed():
    line, jobs = jobs_of("+experiment=demo", "seed=3,4")
    arms = [("lightgbm", "f1_f2"), ("lightgbm", "f1_f2_own"), ("lightgbm", "f1_f2_f3"), ("contagion", "f1_f2_f3")]
    found = [(config.model.name, config.features.name, config.seed) for config in map(line.compose, jobs)]
    assert found == [(*arm, seed) for arm in arms for seed in (3, 4)]


def test_a_setting_need_not_belong_to_the_default_model():
    line, jobs = jobs_of("-m", "model=sage,gat", "model.fanout=3")
    assert [line.compose(job).model.fanout for job in jobs] == [3, 3]


@pytest.mark.parametrize("study", sorted(path.stem for path in (CONF / "experiment").glob("*.yaml")))
def test_each_study_is_a_sweep_whose_last_job_composes(study):
    line, jobs = jobs_of(f"+experiment={study}")
    assert len(jobs) > 1
    assert line.compose(jobs[-1]).model._target_


def test_a_sweep_takes_its_kinds_and_dates_from_the_data(cli, rule):
    frames = toy()
    frames["links"] = frames["links"].query("kind != 'email'").replace({"kind": {"legal_person": "法人, 1"}})
    write_csv("data", frames)
    words = "features.links=all_but_one task.test_date=last_three"
    cli(f"train -m {rule} data.path=data {words} hydra.sweep.dir=sweep")
    configs = [open_run(folder).config for folder in find_runs("sweep")]
    assert sorted((config["features"]["links"], config["task"]["test_date"]) for config in configs) == [
        (links, f"{year}-01-01")
        for links in (["owns", "phone"], ["owns", "法人, 1"], ["phone", "法人, 1"])
        for year in (2018, 2019, 2020)
    ]
