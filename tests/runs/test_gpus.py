from contextlib import ExitStack
from pathlib import Path

import pytest

from gnn_tax.runs.gpus import VISIBLE, GpuPool, uses_gpu, visible_gpus
from gnn_tax.runs.job import Job


def job_of(model="Probe", device="auto"):
    return Job({"device": device, "model": {"_target_": f"tests.runs.models.{model}"}}, Path(model, device))


@pytest.fixture
def assign(tmp_path, monkeypatch):
    """The GPUs given to jobs that start in this order, each in a worker of its own, and that are all still running."""

    def run(*jobs):
        pool = GpuPool(["4", "7"], tmp_path, frozenset(job.folder for job, _ in jobs if uses_gpu(job)))
        found = []
        with ExitStack() as stack, monkeypatch.context() as patch:
            for worker, (job, environment) in enumerate(jobs):
                patch.setattr("gnn_tax.runs.gpus.getpid", lambda worker=worker: worker)
                found.append(stack.enter_context(pool.assign(job, environment)).get(VISIBLE))
        return found

    return run


def test_more_jobs_than_gpus_share_them_evenly(assign):
    assert sorted(assign(*[(job_of(), {})] * 4)) == ["4", "4", "7", "7"]


@pytest.mark.parametrize("on_cpu", [job_of("Rule"), job_of(device="cpu")])
def test_a_job_on_the_cpu_leaves_its_gpu_free(assign, on_cpu):
    first, _, third = assign((job_of(), {}), (on_cpu, {}), (job_of(), {}))
    assert {first, third} == {"4", "7"}


@pytest.mark.parametrize(("device", "environment"), [("cuda:0", {}), ("auto", {VISIBLE: "4"})])
def test_a_chosen_gpu_is_kept_and_avoided(assign, device, environment):
    assert assign((job_of(device=device), environment), (job_of(), {})) == [environment.get(VISIBLE), "7"]


@pytest.mark.parametrize(
    ("variable", "count", "gpus"),
    [(None, 3, ["0", "1", "2"]), ("GPU-a, GPU-b", 2, ["GPU-a", "GPU-b"]), ("1,0,5", 2, ["1", "0"]), ("", 0, [])],
)
def test_the_gpus_are_those_that_cuda_sees(monkeypatch, variable, count, gpus):
    monkeypatch.setattr("torch.cuda.device_count", lambda: count)
    monkeypatch.delenv(VISIBLE, raising=False) if variable is None else monkeypatch.setenv(VISIBLE, variable)
    assert visible_gpus() == gpus
