"""Starting a sweep in a process of its own, and watching it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from gnn_tax.runs.folder import find_runs, open_run

PROBE = "model._target_=tests.runs.models.Probe device=cpu"


def finished(root):
    return [open_run(folder) for folder in find_runs(root) if (folder / "metrics.json").exists()]


def results(root):
    return {run.path.name: (run.metrics["test"], run.predictions().to_csv()) for run in finished(root)}


def wait_for(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def running(line):
    """The command in a process group of its own, as a shell starts it. It prints to the file `printed`."""
    command = [sys.executable, "-m", "gnn_tax", *shlex.split(line)]
    with Path("printed").open("w") as out, subprocess.Popen(command, stderr=out, start_new_session=True) as sweep:
        try:
            yield sweep
        finally:
            with suppress(ProcessLookupError):
                os.killpg(sweep.pid, signal.SIGKILL)


def ending(sweep, seconds=100):
    """Its exit status and what it printed."""
    return sweep.wait(seconds), Path("printed").read_text()


def hold(*seeds):
    Path("hold").mkdir(exist_ok=True)
    for seed in seeds:
        Path("hold", str(seed)).touch()


def release(*seeds):
    for seed in seeds:
        Path("hold", str(seed)).unlink()


def started(seed, sweep=None):
    """The environment and `pid` of the `Probe` with this seed. Given a running sweep, it waits for them."""
    path = Path("started", str(seed))
    wait_for(lambda: sweep is None or sweep.poll() is not None or path.exists())
    return json.loads(path.read_text())
