"""Running `gnn-tax` in a fresh process, for its wall time and peak memory."""

import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

_MAIN = "import sys; from gnn_tax.commands.main import main; sys.exit(main())"


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float  # peak resident memory on the host
    failure: str | None
    cpu_seconds: float


def gigabytes(max_rss: int) -> float:
    return max_rss * (1 if sys.platform == "darwin" else 1024) / 1e9


def run_command(arguments: list[str], cache: Path, budget: float) -> Measured:
    """A child's peak memory is at least its parent's, so call this before loading torch or any data."""
    environment = os.environ | {"GNN_TAX_CACHE": str(cache)}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-c", _MAIN, *arguments], env=environment, stdout=output, stderr=output
        )
        timer = threading.Timer(max(budget, 0), child.kill)
        timer.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            timer.cancel()
        seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        failure = f"exit code {child.returncode}: {output.read()[-400:].strip()}" if child.returncode else None
    if failure and seconds >= budget:
        failure = f"stopped by the budget after {seconds:.0f} s"
    return Measured(seconds, gigabytes(usage.ru_maxrss), failure, usage.ru_utime + usage.ru_stime)


def show(line: str) -> None:
    print(line, flush=True)


def machine() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} cores, {platform.machine()}, Python {platform.python_version()}"
