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
from gnn_tax.errors import UserError
from gnn_tax.runs.failure import describe
from gnn_tax.runs.folder import ERROR, METRICS, RECORD
from gnn_tax.runs.job import Job


def run_apart(job: Job) -> str | None:
    """Why the job failed, or None if it did not."""
    child = get_reusable_executor(max_workers=1, timeout=60, initializer=_follow, initargs=(os.getpid(),))
    try:
        reason, is_sound = child.submit(_attempt, job).result()
    except BrokenProcessPool:
        reason, is_sound = "Its process was killed or crashed. The usual cause is too little memory.", False
    except KeyboardInterrupt:
        child.shutdown(kill_workers=True)
        raise
    if not is_sound:  # an error on a GPU can spoil the process for every later job
        child.shutdown(kill_workers=True)
    if reason:
        say(f"Failed: {reason}")
    return reason


def dismiss() -> None:
    """End the child now, as its working directory and environment may not suit a later sweep."""
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _attempt(job: Job) -> tuple[str | None, bool]:
    """The reason for a failure, and whether this process can be used again."""
    from gnn_tax.runs.execute import execute

    try:
        execute(job)
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            traceback.print_exc()
        if (job.folder / RECORD).exists() and not (job.folder / METRICS).exists():
            (job.folder / ERROR).write_text(traceback.format_exc(), "utf-8")
        return describe(error), isinstance(error, UserError)
    finally:
        gc.collect()
        sys.stdout.flush()
    return None, True


def _follow(parent: int) -> None:
    """Exit when the sweep does, even if it had no chance to say so."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
