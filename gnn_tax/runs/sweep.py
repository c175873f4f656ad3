"""Where a sweep's jobs go, and which of them are left to do."""

import contextlib
from dataclasses import replace
from pathlib import Path

from gnn_tax.errors import UserError
from gnn_tax.runs.config import build_source
from gnn_tax.runs.identity import config_digest, finished_key, holds_run, run_key, versions_of
from gnn_tax.runs.job import Config, Job, flatten_config, slug
from gnn_tax.sources.base import data_fingerprint


def job_folder(root: Path, name: str, config: Config) -> Path:
    """A job's folder, which ends in its config's digest and so is found again however the sweep is reordered.

    Args:
        root: The sweep's folder.
        name: The overrides that set the job apart. A new folder is named after them.
        config: The job's validated config.
    """
    suffix = config_digest(config)[:10]
    parts = (part.rpartition("/")[2].removeprefix("model=").removeprefix("features=") for part in name.split())
    return next(root.glob(f"*-{suffix}"), root / f"{slug('-'.join(parts)) or 'run'}-{suffix}")


def distinct_jobs(jobs: list[Job]) -> list[Job]:
    """The first of `jobs` with each config, with the keys that vary among them as its `swept`."""
    tables = [flatten_config(job.config) for job in jobs]
    swept = tuple(sorted(key for key in set().union(*tables) if _varies(key, tables)))
    distinct: dict[str, Job] = {}
    for job in jobs:
        distinct.setdefault(config_digest(job.config), replace(job, swept=swept))
    if len({job.folder for job in distinct.values()}) < len(distinct):
        raise UserError(
            "hydra.sweep.subdir gives several jobs one folder. Leave it out, or put ${hydra.job.num} in it."
        )
    return list(distinct.values())


def _varies(key: str, tables: list[Config]) -> bool:
    """Among the jobs that chose the same model or data set, since another choice implies other settings."""
    choice = f"{key.partition('.')[0]}.name"
    pairs = {(table.get(choice), repr(table.get(key))) for table in tables}
    return len(pairs) > len({name for name, _ in pairs})


def unfinished_jobs(jobs: list[Job]) -> list[Job]:
    """Those of `jobs` that are left to do. One that cannot be judged here is left to fail in its turn."""
    fingerprints: dict[str, str] = {}

    def is_finished(job: Job) -> bool:
        with contextlib.suppress(UserError, OSError):
            if finished_key(job):
                if (data := config_digest(job.config["data"])) not in fingerprints:
                    fingerprints[data] = data_fingerprint(build_source(job.config))
                return holds_run(job, run_key(job.config, fingerprints[data], versions_of(job.config)))
        return False

    return [job for job in jobs if not is_finished(job)]
