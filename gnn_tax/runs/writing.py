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
from gnn_tax.runs.folder import (
    CONFIG,
    ERROR,
    EXPLAIN,
    FORMAT,
    METRICS,
    MODEL,
    PREDICTIONS,
    RECORD,
    REPORT,
    SLICES,
    TENSORBOARD,
    Damaged,
    open_run,
    read_config,
    read_record,
)
from gnn_tax.runs.job import Job

# metrics.json is the first to go and run.json the last: between the two, the folder is an unfinished run.
_CONTENTS = (METRICS, PREDICTIONS, SLICES, MODEL, TENSORBOARD, ERROR, CONFIG, RECORD)
SUPERSEDED = ".superseded"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        echo(f"Waiting for the job that is working in {folder}.")
        held = lock.acquire()
    with held:
        yield


def finished_key(job: Job) -> str | None:
    """The key of the finished run in the job's folder, if it is whole. A folder that is not the job's is refused."""
    folder, remedy = job.folder, "Choose another folder, or move it away."
    if folder.is_file():
        raise UserError(f"{folder} is a file, and a run needs a folder. {remedy}")
    if not (folder / RECORD).exists():
        if taken := [name for name in _CONTENTS if (folder / name).exists()]:
            raise UserError(f"{folder} is not a run folder, and its {taken[0]} would be overwritten. {remedy}")
        return None
    record = read_record(folder)
    if not (folder / METRICS).exists():
        return None
    if read_config(folder) != job.config:
        raise UserError(f"{folder} holds a finished run with another config. {remedy}")
    return record["key"] if _is_whole(folder) else None


def _is_whole(folder: Path) -> bool:
    try:
        open_run(folder)
    except Damaged:
        return False
    return (folder / MODEL).exists()


def begin(job: Job) -> None:
    """Make the folder an unfinished run of this job. A finished run there is kept in a hidden subfolder."""
    folder = job.folder
    present = [folder / name for name in _CONTENTS if (folder / name).exists()]
    if (folder / METRICS).exists():
        (folder / SUPERSEDED).mkdir(exist_ok=True)
        kept = Path(tempfile.mkdtemp(prefix="run-", dir=folder / SUPERSEDED))
        for path in present:
            (shutil.copytree if path.is_dir() else shutil.copy2)(path, kept / path.name)
        for name in (EXPLAIN, REPORT):
            if (folder / name).exists():
                (folder / name).rename(kept / name)
        why = "The data or the code has changed since" if _is_whole(folder) else "Files are missing or damaged in"
        echo(f"{why} the run in {folder}. That run is kept in {kept}.")
    for path in present:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_json(folder / RECORD, {"format": FORMAT})
    (folder / CONFIG).write_text(yaml.safe_dump(job.config, sort_keys=False, allow_unicode=True), "utf-8")


def record_failure(job: Job, details: str) -> None:
    """Leave an unfinished run for reports to list, unless the folder holds something that must stay."""
    with suppress(UserError, OSError), locked(job.folder):
        if finished_key(job) is None:
            if not (job.folder / RECORD).exists():
                begin(job)
            (job.folder / ERROR).write_text(details, "utf-8")
