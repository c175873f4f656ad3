"""Spreading the jobs that run at one time over this machine's GPUs, through `CUDA_VISIBLE_DEVICES`."""

import importlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import environ, getpid
from pathlib import Path

from filelock import FileLock

from gnn_tax.runs.config import model_class
from gnn_tax.runs.job import Job

VISIBLE = "CUDA_VISIBLE_DEVICES"


def uses_gpu(job: Job) -> bool:
    """Whether `job` would take a GPU if there were one."""
    if job.config["device"] == "cpu":
        return False
    with suppress(Exception):  # a model that cannot be imported here fails, or works, in its own turn
        return not model_class(job.config).cpu_only
    return True


def visible_gpus(counted: bool = True) -> list[str]:
    """Their names in `CUDA_VISIBLE_DEVICES`, in the order of cuda:0, cuda:1 and so on.

    Args:
        counted: Whether to import torch and ask it. Otherwise only that variable is read.
    """
    count = importlib.import_module("torch").cuda.device_count() if counted else 0
    if VISIBLE not in environ:
        return [str(number) for number in range(count)]
    # CUDA stops reading at the first name that is no GPU, and a job given such a name would run on the CPU.
    return _names(environ[VISIBLE])[: count or None]


@dataclass(frozen=True)
class GpuPool:
    """Shared by the worker processes of one sweep.

    Args:
        gpus: The result of `visible_gpus`.
        folder: An empty folder. Each worker keeps a file there with its last GPU, and those that its job is using.
        users: The folders of the jobs for which `uses_gpu` holds.
    """

    gpus: list[str]
    folder: Path
    users: frozenset[Path]

    @contextmanager
    def assign(self, job: Job, environment: dict[str, str]) -> Iterator[dict[str, str]]:
        """Yield the `environment` of `job` with the least busy GPU added, unless the user has chosen its GPU."""
        chosen, busy = self._requested(job, environment), job.folder in self.users
        with FileLock(self.folder / "lock"):
            workers = {int(path.stem): json.loads(path.read_text()) for path in self.folder.glob("*.json")}
            gpu = workers.pop(getpid(), {}).get("last")
            if chosen is None:
                used = [name for worker in workers.values() for name in worker["using"]] if busy else []
                lasts, last = [worker["last"] for worker in workers.values()], gpu
                # A worker keeps its GPU where it can, because a change costs it its warm child.
                gpu = min(self.gpus, key=lambda name: (used.count(name), name != last, lasts.count(name)))
                chosen, environment = [gpu], environment | {VISIBLE: gpu}
            self._write_usage(gpu, chosen if busy else [])
        try:
            yield environment
        finally:
            with FileLock(self.folder / "lock"):
                self._write_usage(gpu, [])

    def _requested(self, job: Job, environment: dict[str, str]) -> list[str] | None:
        if VISIBLE in environment:
            return _names(environment[VISIBLE])
        if job.config["device"].startswith("cuda:"):
            return [name for number, name in enumerate(self.gpus) if job.config["device"] == f"cuda:{number}"]
        return None

    def _write_usage(self, last: str | None, using: list[str]) -> None:
        (self.folder / f"{getpid()}.json").write_text(json.dumps({"last": last, "using": using}))


def _names(visible: str) -> list[str]:
    return [name.strip() for name in visible.split(",") if name.strip()]
