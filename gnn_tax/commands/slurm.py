"""Submitting a sweep to Slurm, and waiting for it.

Hydra's launcher takes the first result that a job writes, though Slurm may have requeued the job, and it learns of a
cancelled job only from `sacct`, which needs accounting. Here a job is over when `squeue` says so.
"""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import submitit
from hydra.core.singleton import Singleton
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher

from gnn_tax.console import echo
from gnn_tax.errors import UserError

OUT_OF_TIME = "It reached its time limit. Raise hydra.launcher.timeout_min."
# The states in which Slurm has ended a job for good. They outrank what the job wrote as it was being stopped.
_STOPPED = {
    "CANCELLED": "It was cancelled in Slurm.",
    "TIMEOUT": OUT_OF_TIME,
    "OUT_OF_MEMORY": "Slurm ended it for memory. Raise hydra.launcher.mem_gb.",
    "PREEMPTED": "It was pre-empted, and Slurm did not requeue it.",
    "NODE_FAIL": "Its node failed, and Slurm did not requeue it.",
    "BOOT_FAIL": "Its node did not boot.",
    "DEADLINE": "It could not finish before its deadline in Slurm.",
}
_GONE = "GONE"  # Slurm forgets a job some minutes after its end, and a cancelled task of an array at once if it waited
_OVER = {*_STOPPED, "COMPLETED", "FAILED", _GONE}
_LONGEST_PAUSE = 15  # seconds between two calls of squeue
_FILE_DELAY = 60  # seconds that a network file system may take to show a new file


def check_log_folder(launcher: SlurmLauncher, root: Path) -> None:
    """Refuse a `root` for the logs of `launcher` that Slurm would read as a pattern, failing each job silently."""
    if str(root) in launcher.params["submitit_folder"] and (found := re.search(r"%\d*[%AaJjNnstux]|\\", str(root))):
        raise UserError(
            f"Slurm cannot write logs under {root}, because of its {found[0]}. "
            "Put them elsewhere with hydra.launcher.submitit_folder=DIR."
        )


def run_array(launcher: SlurmLauncher, names: list[str]) -> list[str | None]:
    """Run a job for each of `names` through `launcher`, and return why each failed, or None. Ctrl-C cancels them."""
    tasks = _submit(launcher, len(names))
    array = tasks[0].job_id.partition("_")[0]
    try:
        echo(f"Submitted as Slurm job {array}. Ctrl-C or `scancel {array}` cancels it.")
        states = _wait(array, {task.job_id: name for task, name in zip(tasks, names, strict=True)})
    except KeyboardInterrupt:
        if subprocess.run(["scancel", array], env=_env_without_filters()).returncode == 0:
            echo(f"Cancelled Slurm job {array}. Repeat the command to resume.")
        else:
            echo(f"Slurm job {array} may still be running. Stop it with: scancel {array}")
        raise
    return [_failure_reason(task, states[task.job_id]) for task in tasks]


def _submit(launcher: SlurmLauncher, count: int) -> list[submitit.Job]:
    """What `launcher.launch` does before it waits."""
    common = BaseQueueConf.__dataclass_fields__
    params = {key if key in common else f"slurm_{key}": value for key, value in launcher.params.items()}
    folder = params.pop("submitit_folder")
    executor = submitit.AutoExecutor(folder, "slurm", slurm_max_num_timeout=params.pop("slurm_max_num_timeout"))
    executor.update_parameters(**params)
    state = Singleton.get_state()
    with executor.batch():
        return [executor.submit(launcher, [], "hydra.sweep.dir", number, "", state) for number in range(count)]


def _wait(array: str, names: dict[str, str]) -> dict[str, str]:
    """The last state of each of these job ids."""
    states, started = dict.fromkeys(names, "PENDING"), time.monotonic()
    while not _OVER.issuperset(states.values()):
        time.sleep(min(1 + (time.monotonic() - started) / 20, _LONGEST_PAUSE))
        if (queue := _query_states(array)) is None:
            echo("squeue does not answer. Still waiting.")
            continue
        for job_id, before in states.items():
            state = queue.get(job_id, before if before in _OVER else _GONE)
            if state not in (before, "COMPLETING", _GONE):
                echo(f"  {job_id} {'requeued' if state == 'PENDING' else state.lower()}: {names[job_id]}")
            states[job_id] = state
    return states


def _query_states(array: str) -> dict[str, str] | None:
    """The state of each task that Slurm remembers, or None if Slurm cannot be reached."""
    command = ["squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i %T", f"--jobs={array}"]
    answer = subprocess.run(command, capture_output=True, text=True, env=_env_without_filters())
    if answer.returncode and "Invalid job id" not in answer.stderr:
        return None
    return dict(re.findall(r"^(\S+) (\S+)$", answer.stdout, re.MULTILINE))


def _env_without_filters() -> dict[str, str]:
    """A default such as SQUEUE_PARTITION would hide jobs."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}


def _failure_reason(task: submitit.Job, state: str) -> str | None:
    if state in _STOPPED:
        return _STOPPED[state]
    deadline = time.monotonic() + (_FILE_DELAY if state == "COMPLETED" else 0)
    while not (written := task.paths.result_pickle.exists()) and time.monotonic() < deadline:
        time.sleep(1)
    if written:  # otherwise submitit would wait for good
        with contextlib.suppress(Exception):
            return task.results()[0].return_value
    elif state == _GONE:
        return "It left Slurm's queue without a result, as a cancelled job does."
    return f"It failed in Slurm. See {task.paths.stderr}"
