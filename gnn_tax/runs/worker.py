"""Each job of a sweep runs in a child process, so that one killed for memory, or crashed, costs no other.

The child is kept for the next job, which then pays for no import.
"""

import gc
import os
import sys
import threading
import time
import traceback

from joblib.externals.loky import BrokenProcessPool, get_reusable_executor

from gnn_tax.console import say
from gnn_tax.runs.collector import spare_the_collector
from gnn_tax.runs.failure import describe
from gnn_tax.runs.job import Job
from gnn_tax.runs.writing import record_failure

_CRASHED = "Its process was killed or crashed. The usual cause is too little memory."


def run_apart(job: Job) -> str | None:
    """Why the job failed, or None if it did not."""
    child = get_reusable_executor(max_workers=1, timeout=60, initializer=_follow, initargs=(os.getpid(),))
    try:
        failure = child.submit(_attempt, job).result()
    except BrokenProcessPool:
        failure = _CRASHED, _CRASHED
    except KeyboardInterrupt:
        dismiss()
        raise
    if failure is None:
        return None
    dismiss()  # an error on a GPU can spoil the process for every later job
    reason, details = failure
    record_failure(job, details)
    say(details if os.environ.get("HYDRA_FULL_ERROR") == "1" else f"Failed: {reason}")
    return reason


def dismiss() -> None:
    """End the child, so that the next job gets a fresh one."""
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _attempt(job: Job) -> tuple[str, str] | None:
    """A failure's reason and traceback."""
    from gnn_tax.runs.execute import execute

    try:
        execute(job)
    except Exception as error:
        return describe(error), traceback.format_exc()
    finally:
        gc.collect()
        sys.stdout.flush()
    return None


def _follow(parent: int) -> None:
    """Exit when the sweep does, even if it had no chance to say so."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    spare_the_collector()
    threading.Thread(target=watch, daemon=True).start()
