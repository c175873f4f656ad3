"""What a job's process is given, and what becomes of it. `CUDA_VISIBLE_DEVICES` stands in for GPUs."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.commands.sweeping import PROBE, ending, finished, hold, is_gone, release, running, started, wait_for

GPU = "CUDA_VISIBLE_DEVICES"
ODD = 'a ${x}, it\'s "b"'


@pytest.fixture
def odd_directory(cli, rule, monkeypatch):
    Path(ODD).mkdir()
    Path("own").rename(Path(ODD, "own"))
    monkeypatch.chdir(ODD)


@pytest.mark.parametrize("launcher", ["basic", "parallel", "submitit_local"])
def test_each_job_gets_its_env_set_under_any_directory(cli, rule, odd_directory, launcher, monkeypatch):
    monkeypatch.setenv("OUTER", "x")
    monkeypatch.setenv(GPU, "8,9")
    values = {
        GPU: "${hydra.job.num}",
        "OMP_NUM_THREADS": "2",
        "NUM": "${hydra:job.num}",
        "SWEPT": "${seed}-${model.noise}",
        "OUTER": "${oc.env:OUTER}y",
        "FOLDER": "${hydra.runtime.output_dir}",
    }
    env_set = " ".join(f"+hydra.job.env_set.{name}={value}" for name, value in values.items())
    seeds = [5, 6, 7] if launcher == "parallel" else [5, 6]
    cli(f"train -m {rule} {PROBE} seed={','.join(map(str, seeds))} hydra/launcher={launcher} {env_set}")
    folders = {run.config["seed"]: str(run.path.resolve()) for run in finished("runs")}
    for number, seed in enumerate(seeds):
        assert [started(seed)[name] for name in values] == [
            f"{number}",
            "2",
            f"{number}",
            f"{seed}-0.5",
            "xy",
            folders[seed],
        ]
    assert launcher != "parallel" or started(5)["MKL_NUM_THREADS"] == "2"  # or torch would follow joblib's
    assert [path.name for path in Path("..").iterdir()] == [ODD]


def test_a_resumed_job_keeps_its_number(cli, rule):
    cli(f"train {rule} {PROBE} hydra.run.dir=sweep/0")
    where = "hydra.sweep.dir=sweep hydra.sweep.subdir=${hydra.job.num}"
    assert "1 already" in cli(f"train -m {rule} {PROBE} seed=0,1 {where} +hydra.job.env_set.N=${{hydra.job.num}}").err
    assert started(1)["N"] == "1"


def test_a_single_run_gets_its_env_set(cli, rule):
    env_set = "+hydra.job.env_set.SEED=${seed} +hydra.job.env_set.NUM=${hydra.job.num} +hydra.job.env_set.WORD=calm"
    cli(f"train {rule} {PROBE} seed=3 {env_set} model.trouble=${{oc.env:WORD,raise}}")
    assert (started(3)["SEED"], started(3)["NUM"]) == ("3", "0")
    assert "SEED" not in os.environ


def test_an_env_set_that_cannot_be_honoured_is_refused(cli, rule):
    for flag in ("", "-m"):
        assert "env_set cannot be resolved" in cli(f"train {flag} {rule} +hydra.job.env_set.A=${{sed}}", status=1).err
    Path("own/experiment").mkdir()
    Path("own/experiment/arms.yaml").write_text("# @package _global_\nvariants: [seed=1 +hydra.job.env_set.A=1]")
    assert "cannot be in variants" in cli(f"train {rule} +experiment=arms", status=1).err


def test_jobs_that_run_together_get_different_gpus(cli, rule, monkeypatch):
    """One job outlasts several, so that dealing the GPUs out in turn would put a second job beside it."""
    monkeypatch.setenv(GPU, "4,6,7")
    Path("torch.py").write_text("class cuda:\n    device_count, is_available = lambda: 3, lambda: True")
    hold(0, 1, 2)
    line = f"train -m {rule} {PROBE} device=auto seed=0,1,2,3,4,5"
    with running(f"{line} hydra/launcher=parallel") as sweep:
        assert sorted(started(seed, sweep)[GPU] for seed in (0, 1, 2)) == ["4", "6", "7"]
        release(1)
        assert started(3, sweep) == started(4, sweep) == started(5, sweep) == started(1)  # the same GPU and process
        release(0, 2)
        assert ending(sweep)[0] == 0
    monkeypatch.delenv(GPU)
    with running(line) as sweep:
        assert "6 already finished" in ending(sweep)[1]


@pytest.mark.parametrize("launcher", ["parallel hydra.launcher.n_jobs=3", "submitit_local"])
def test_no_process_outlives_a_killed_sweep(cli, rule, launcher):
    hold(0)
    with running(f"train -m {rule} {PROBE} seed=0 hydra/launcher={launcher}") as sweep:
        started(0, sweep)
        family = psutil.Process(sweep.pid).children(recursive=True)
        sweep.kill()
        wait_for(lambda: all(is_gone(process.pid) for process in family), 30)


def test_a_child_that_grows_is_kept(cli, rule):
    """loky's executor would call it a memory leak."""
    hold(1)
    with running(f"train -m {rule} {PROBE} +model.megabytes=330 seed=0,1,2 +hydra.job.env_set.SAME=1") as sweep:
        started(1, sweep)
        time.sleep(1)  # loky looks once a second at most
        release(1)
        assert ending(sweep)[0] == 0
    assert started(0)["pid"] == started(2)["pid"]


def test_a_healthy_parallel_sweep_warns_of_nothing(cli, rule):
    line = shlex.split(f"train -m {rule} seed=0,1 hydra/launcher=parallel")
    # A pipe is read until the last process has gone, and loky's resource tracker speaks last.
    printed = subprocess.run([sys.executable, "-m", "gnn_tax", *line], capture_output=True, text=True, check=True)
    assert "Warning" not in printed.stderr


def test_only_sigkill_is_put_down_to_memory(cli, rule):
    printed = cli(f"train -m {rule} model.trouble=SIGTERM", status=1).err
    assert "stopped from outside (SIGTERM)" in printed
    assert "memory" not in printed
