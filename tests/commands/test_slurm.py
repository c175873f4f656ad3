"""Sweeps on a real one-node Slurm. They take minutes, and run only under `pytest -m slurm`."""

import os
import signal
from pathlib import Path

import pytest

from tests.commands.private_slurm import empty_the_queue, private_slurm, slurm
from tests.commands.sweeping import PROBE, ending, finished, hold, release, results, running, started, wait_for

pytestmark = pytest.mark.slurm


@pytest.fixture(scope="module")
def cluster(request):
    if "slurm" not in request.config.getoption("markexpr"):
        pytest.skip("run with make test-slurm")
    with private_slurm():
        yield


@pytest.fixture
def line(cluster, cli, rule):
    """A sweep whose jobs each take the whole node, so that one runs and the others wait."""
    yield f"train -m {rule} {PROBE} hydra/launcher=slurm"
    empty_the_queue()


def queue():
    return dict(row.split() for row in slurm("squeue", "--noheader", "--array", "--format=%i %T").splitlines())


def pre_empt():
    slurm("sbatch", "--partition=high", "--cpus-per-task=4", "--mem=1G", "--wrap=true")


def test_an_array_gives_the_results_of_a_plain_sweep_under_any_directory(cli, rule, line, monkeypatch):
    odd = Path('a ${x}, it\'s "b"')
    odd.mkdir()
    Path("own").rename(odd / "own")
    monkeypatch.chdir(odd)
    env_set = "+hydra.job.env_set.MINE=${seed}-${oc.env:SLURM_ARRAY_TASK_ID} +hydra.job.env_set.ID=${hydra.job.id}"
    with running(f"{line} seed=5,6 {env_set} hydra.sweep.dir=array") as sweep:
        status, printed = ending(sweep)
    assert status == 0, printed
    assert (started(5)["MINE"], started(6)["MINE"]) == ("5-0", "6-1")
    assert started(6)["ID"] == f"{started(6)['SLURM_ARRAY_JOB_ID']}_1"
    cli(f"train -m {rule} {PROBE} seed=5,6 hydra.sweep.dir=plain")
    assert results("array") == results("plain")


def test_a_directory_that_slurm_would_read_as_a_pattern_is_refused(line):
    with running(f"{line} hydra.sweep.dir=top5%x") as sweep:
        assert "submitit_folder=DIR" in ending(sweep, 30)[1]
    with running(f"{line} hydra.sweep.dir=top5%x hydra.launcher.submitit_folder=logs") as sweep:
        assert ending(sweep)[0] == 0
    assert len(finished("top5%x")) == 1


@pytest.mark.parametrize("partition", ["low", "grace"])
def test_a_pre_empted_job_is_waited_for(line, partition):
    hold(0)
    with running(f"{line} seed=0,1 hydra.launcher.partition={partition}") as sweep:
        first = started(0, sweep)
        pre_empt()
        wait_for(lambda: sweep.poll() is not None or started(0)["pid"] != first["pid"])
        release(0)
        status, printed = ending(sweep)
    assert status == 0, printed
    assert started(0)["SLURM_RESTART_COUNT"] == "1"
    assert len(finished("runs")) == 2
    assert not list(Path("runs").rglob("error.txt"))


def test_a_pre_empted_job_that_is_not_requeued_is_called_that(line):
    hold(0)
    with running(f"{line} hydra.launcher.partition=cancel") as sweep:
        started(0, sweep)
        pre_empt()
        status, printed = ending(sweep)
    assert status == 1
    assert "pre-empted" in printed
    assert "memory" not in printed


@pytest.mark.parametrize(("tasks", "failed"), [("_0", 1), ("_2", 1), ("", 3)], ids=["running", "pending", "all"])
def test_cancelled_jobs_are_listed_and_cost_no_other(line, tasks, failed):
    hold(0)
    with running(f"{line} seed=0,1,2") as sweep:
        slurm("scancel", started(0, sweep)["SLURM_ARRAY_JOB_ID"] + tasks)
        if tasks == "_2":
            release(0)
        status, printed = ending(sweep, 60)
    assert status == 1
    assert printed.partition(f"{failed} of 3 jobs failed:")[2].count("cancelled") == failed
    assert len(finished("runs")) == 3 - failed


@pytest.mark.parametrize("warning", ["", "hydra.launcher.signal_delay_s=50"])
def test_a_job_past_its_time_limit_is_called_that(line, warning):
    hold(0)
    with running(f"{line} seed=0,1 hydra.launcher.timeout_min=1 {warning}") as sweep:
        status, printed = ending(sweep, 200)
    assert status == 1
    assert "1 of 2 jobs failed:\n  seed=0: It reached its time limit" in printed


def test_a_job_that_fails_before_python_starts_is_listed(line):
    with running(f"{line} \"hydra.launcher.setup=['exit 3']\"") as sweep:
        status, printed = ending(sweep, 60)
    assert status == 1
    assert Path(printed.strip().rpartition("See ")[2]).is_file()


def test_ctrl_c_cancels_the_array(line):
    hold(0)
    with running(f"{line} seed=0,1") as sweep:
        array = started(0, sweep)["SLURM_ARRAY_JOB_ID"]
        os.killpg(sweep.pid, signal.SIGINT)
        status, printed = ending(sweep)
    assert status == 130
    assert f"Cancelled Slurm job {array}" in printed
    wait_for(lambda: not queue(), 30)


def test_jobs_are_named_after_the_package(line):
    with running(line) as sweep:
        assert started(0, sweep)["SLURM_JOB_NAME"] == "gnn-tax"
