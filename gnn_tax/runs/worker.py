"""Each job of a sweep runs in a child process, so that one killed for memory, or crashed, costs no other.

The child is kept for the next job, which then pays for no import. A job with other environment variables gets a new
child, since CUDA and OpenMP read theirs once.
"""

import contextlib
import gc
import os
import sys
import threading
import time
import traceback
import warnings

import psutil
from joblib.externals.loky import BrokenProcessPool, get_reusable_executor

from gnn_tax.console import say
from gnn_tax.runs.collector import spare_the_collector
from gnn_tax.runs.failure import describe, describe_death
from gnn_tax.runs.job import Job
from gnn_tax.runs.writing import record_failure


def run_apart(job: Job, environment: dict[str, str]) -> str | None:
    """Why the job failed, or None if it did not. A failure is printed, and recorded in the job's folder."""
    if (failure := attempt(job, environment)) is None:
        return None
    reason, details = failure
    record_failure(job, details)
    say(details if os.environ.get("HYDRA_FULL_ERROR") == "1" else f"Failed: {reason}")
    return reason


def attempt(job: Job, environment: dict[str, str]) -> tuple[str, str] | None:
    """Run the job in a child that started with these variables added. A failure's reason and traceback."""
    # loky renews a child that has grown by 300 MB, and warns of a leak. Importing a second model is enough for that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
    child = get_reusable_executor(
        max_workers=1,
        timeout=60,
        kill_workers=True,
        initializer=_set_up,
        initargs=(os.getpid(), environment.get("PYTHONPATH")),
        env=environment,
    )
    try:
        failure = child.submit(_execute, job).result()
    except BrokenProcessPool as error:
        failure = describe_death(error), describe_death(error)
    except BaseException:  # Ctrl-C, or submitit's signal at a time limit
        dismiss()
        raise
    if failure:
        dismiss()  # an error on a GPU can spoil the process for every later job
    return failure


def dismiss() -> None:
    """End the child, so that the next job gets a fresh one."""
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def exit_with(pid: int) -> None:
    """End this process when that one ends, even if it had no chance to say so."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _set_up(parent: int, python_path: str | None) -> None:
    if python_path:  # loky has replaced sys.path with the parent's
        sys.path[:0] = python_path.split(os.pathsep)
    spare_the_collector()
    exit_with(parent)


def _execute(job: Job) -> tuple[str, str] | None:
    from gnn_tax.runs.execute import execute

    try:
        execute(job)
    except (Exception, SystemExit) as error:
        return describe(error), traceback.format_exc()
    finally:
        gc.collect()
        sys.stdout.flush()
    return None
