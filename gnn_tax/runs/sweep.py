"""Where a sweep's jobs go, and which of them are left to do."""

import contextlib
from pathlib import Path

from gnn_tax.errors import UserError
from gnn_tax.runs.config import source_of
from gnn_tax.runs.identity import config_digest, run_key, versions_of
from gnn_tax.runs.job import Config, Job, flatten_config, slug
from gnn_tax.runs.writing import finished_key
from gnn_tax.sources.base import data_fingerprint


def place_jobs(planned: list[tuple[str, Config, str | None]], root: Path) -> list[Job]:
    """One job for each distinct config, given its name and the subfolder that the user chose, if any.

    A folder ends in its config's digest, so it is found again however the sweep is reordered or extended.
    """
    tables = [flatten_config(config) for _, config, _ in planned]
    keys = {key for table in tables for key in table}
    swept = tuple(sorted(key for key in keys if _varies(key, tables)))
    jobs: dict[str, Job] = {}
    for name, config, subfolder in planned:
        mark = config_digest(config)[:10]
        label = "-".join(
            word.rpartition("/")[2].removeprefix("model=").removeprefix("features=") for word in name.split()
        )
        folder = (
            root / subfolder if subfolder else next(root.glob(f"*-{mark}"), root / f"{slug(label) or 'run'}-{mark}")
        )
        jobs.setdefault(mark, Job(config, folder, name or config["model"]["name"], swept))
    if len({job.folder for job in jobs.values()}) < len(jobs):
        raise UserError(
            "hydra.sweep.subdir gives several jobs one folder. Leave it out, or put ${hydra.job.num} in it."
        )
    return list(jobs.values())


def _varies(key: str, tables: list[Config]) -> bool:
    """Among the jobs that chose the same model or data set, since another choice implies other settings."""
    choice = f"{key.partition('.')[0]}.name"
    pairs = {(table.get(choice), repr(table.get(key))) for table in tables}
    return len(pairs) > len({name for name, _ in pairs})


def unfinished(jobs: list[Job]) -> list[Job]:
    """A job that cannot be judged here is left to fail in its turn."""
    fingerprints: dict[str, str] = {}

    def is_finished(job: Job) -> bool:
        with contextlib.suppress(UserError, OSError):
            if key := finished_key(job):
                if (data := config_digest(job.config["data"])) not in fingerprints:
                    fingerprints[data] = data_fingerprint(source_of(job.config))
                return key == run_key(job.config, fingerprints[data], versions_of(job.config))
        return False

    return [job for job in jobs if not is_finished(job)]
