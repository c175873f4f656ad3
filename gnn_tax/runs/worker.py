"""Each job of a sweep runs in a child process, so that one killed for memory, or crashed, costs no other.

The child is kept for the next job, which then pays for no import. A job with other environment variables gets a new
child, since CUDA and OpenMP read theirs once.
"""

import contextlib
import faulthandler
import gc
import os
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection

import psutil
from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend.utils import kill_process_tree

from gnn_tax.errors import UserError, describe_error
from gnn_tax.runs.collector import reduce_garbage_collection
from gnn_tax.runs.job import Job

_IDLE_SECONDS = 60  # after which a child leaves, freeing its memory and letting an idle joblib worker exit


class JobError(UserError):
    """A job failed in its child process, for this `reason`. Its `details` are the child's traceback, if it left one."""

    def __init__(self, reason: str, details: str) -> None:
        super().__init__(reason)
        self.details = details
        self.add_note(details)  # shown wherever this error's own traceback is


def run_in_child(job: Job, environment: dict[str, str]) -> None:
    """Run `job` in a child process that started with the variables in `environment` added, or raise `JobError`."""
    global _child
    if _child is None or not _child.is_reusable(environment):
        stop_child()
        _child = _Child(environment)
    try:
        if failure := _child.run(job):
            raise JobError(*failure)
    except BaseException:  # also Ctrl-C, or submitit's signal at a time limit
        stop_child()  # an error on a GPU can break the process for every later job
        raise


def stop_child() -> None:
    """End the child, so that the next job gets a fresh one."""
    global _child
    if _child:
        _child.kill()
    _child = None


def exit_with(pid: int) -> None:
    """End this process when the one with this `pid` ends, even if that one was killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Child:
    """A process and a pipe. loky's executor would take a second model's imports for a memory leak, and start anew."""

    def __init__(self, environment: dict[str, str]) -> None:
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        self.environment, self.idle_since = environment, time.monotonic()
        arguments = (theirs, os.getpid(), environment.get("PYTHONPATH"))
        self.process = context.Process(target=_serve, args=arguments, env=environment)
        self.process.start()
        theirs.close()

    def is_reusable(self, environment: dict[str, str]) -> bool:
        will_wait = time.monotonic() - self.idle_since < _IDLE_SECONDS / 2
        return environment == self.environment and will_wait and self.process.is_alive()

    def run(self, job: Job) -> tuple[str, str] | None:
        with contextlib.suppress(EOFError, ConnectionError):
            self.pipe.send(job)
            # Processes that the model forked may hold the pipe open after the child has died.
            while not self.pipe.poll(1) and self.process.is_alive():
                pass
            if self.pipe.poll():
                failure, self.idle_since = self.pipe.recv(), time.monotonic()
                return failure
        self.process.join()
        reason = _describe_exit(self.process.exitcode)
        return reason, reason

    def kill(self) -> None:
        if self.process.is_alive():
            kill_process_tree(self.process)
        self.pipe.close()


_child: _Child | None = None


def _describe_exit(exit_code: int) -> str:
    """A negative code is a signal's number. The kernel frees memory with SIGKILL only."""
    name = {-number: number.name for number in signal.Signals}.get(exit_code, f"exit code {exit_code}")
    if name == "SIGKILL":
        return "Its process was killed (SIGKILL). The usual cause is too little memory."
    if name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        return f"Its process was stopped from outside ({name})."
    return f"Its process crashed ({name})."


def _serve(pipe: Connection, parent: int, python_path: str | None) -> None:
    if python_path:  # loky has replaced sys.path with the parent's
        sys.path[:0] = python_path.split(os.pathsep)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends this process
    faulthandler.enable()
    reduce_garbage_collection()
    exit_with(parent)
    with contextlib.suppress(EOFError, ConnectionError):
        while pipe.poll(_IDLE_SECONDS):
            pipe.send(_execute(pipe.recv()))


def _execute(job: Job) -> tuple[str, str] | None:
    from gnn_tax.runs.execute import execute

    try:
        execute(job)
    except (Exception, SystemExit) as error:
        return describe_error(error), traceback.format_exc()
    finally:
        gc.collect()
        gc.freeze()  # what is left is mostly modules, and later collections need not visit it again
        sys.stdout.flush()
    return None
