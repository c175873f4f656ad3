"""Writing into a run folder, so that a kill at any moment loses nothing finished and fakes nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.output.files import write_json
from gnn_tax.runs.folder import CONFIG, CONTENTS, ERROR, EXPLAIN, FORMAT, RECORD, REPORT
from gnn_tax.runs.identity import finished_key, holds_run
from gnn_tax.runs.job import Job

SUPERSEDED = ".superseded"
DAMAGED = "Files are missing or damaged in"


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Create `folder` and keep other jobs out of it. The system frees the lock if this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        echo(f"Waiting for the job that is working in {folder}.")
        held = lock.acquire()
    with held:
        yield


def supersede_run(folder: Path, why: str) -> None:
    """Keep the finished run in `folder` in a hidden subfolder, and say `why`, which "the run" follows."""
    (folder / SUPERSEDED).mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix="run-", dir=folder / SUPERSEDED))
    for path in _existing(folder, CONTENTS):
        (shutil.copytree if path.is_dir() else shutil.copy2)(path, kept / path.name)
    for path in _existing(folder, (EXPLAIN, REPORT)):
        path.rename(kept / path.name)
    echo(f"{why} the run in {folder}. That run is kept in {kept}.")


def start_run(job: Job, recorded: bool = False) -> None:
    """Make the folder of `job` an unfinished run that has only its config, and mark it if it is `recorded`."""
    for path in _existing(job.folder, CONTENTS):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_json(job.folder / RECORD, {"format": FORMAT} | ({"recorded": True} if recorded else {}))
    (job.folder / CONFIG).write_text(yaml.safe_dump(job.config, sort_keys=False, allow_unicode=True), "utf-8")


def record_failure(job: Job, details: str) -> None:
    """Leave the `details` of why `job` failed for reports to list, unless its folder holds something that must stay."""
    with suppress(UserError, OSError), lock_folder(job.folder):
        if not holds_run(job, finished_key(job)):
            if not (job.folder / RECORD).exists():
                start_run(job)
            (job.folder / ERROR).write_text(details, "utf-8")


def _existing(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]
