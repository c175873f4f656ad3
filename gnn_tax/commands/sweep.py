"""A sweep: Hydra expands and launches it, and only the jobs that have not finished are launched."""

import shlex
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from gnn_tax.commands.config import CommandLine, resolve_job, short_errors
from gnn_tax.commands.quoting import quote_text, select_overrides
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.runs.job import Job, slug


def sweep_config(line: CommandLine) -> DictConfig:
    """The config of `line` that says whether and how to sweep. For a single run it is that run's config."""
    study = select_overrides(line.overrides, "hydra", "experiment", "variants")
    if any("experiment=" in override and "," in override for override in study):
        raise UserError("Run one +experiment at a time.")
    try:
        return line.compose(line.overrides, line.flags.multirun)
    except UserError:
        # A setting may belong to a swept model or data set and not to the default one. Each job checks its own.
        config = line.compose(study, sweep=True)
        if line.flags.cfg or not is_sweep(line, config):
            raise
        return config


def is_sweep(line: CommandLine, config: DictConfig) -> bool:
    """Whether `line` has -m, or its `config` is a study."""
    study = config.hydra.mode == RunMode.MULTIRUN or config.variants or config.hydra.sweeper.get("params")
    return bool(line.flags.multirun or study)


def chosen_folder(config: DictConfig, *kinds: str) -> Path | None:
    """The first `hydra.KIND.dir` of these `kinds` that `config` sets, since a study sweeps without -m."""
    with short_errors():
        folders = [config.hydra[kind].dir for kind in kinds]
    return next((Path(folder).expanduser() for folder in folders if folder != "auto"), None)


def run_sweep(line: CommandLine, config: DictConfig) -> tuple[Path, list[Path], list[tuple[str, str]]]:
    """Run the unfinished jobs of the sweep that `line` and its `config` describe.

    Returns:
        The sweep's folder, its finished runs, and the name and reason of each job that failed.
    """
    from gnn_tax.commands.launch import launch
    from gnn_tax.runs.config import validate_config
    from gnn_tax.runs.sweep import distinct_jobs, job_folder, unfinished_jobs

    root = _sweep_folder(config, line)
    grid = expand_sweep(line, config)
    shared = set.intersection(*map(set, grid))
    hydra_overrides = select_overrides(line.overrides, "hydra")
    jobs, failures = [], []
    for number, own in enumerate(grid):
        name = " ".join(override for override in own if override not in shared or len(grid) == 1)
        try:
            composed = line.compose(own + hydra_overrides)
            settings = validate_config(resolve_job(composed, number))
            folder = root / subdir if (subdir := _subdir(composed, number)) else job_folder(root, name, settings)
            overrides = own + hydra_overrides if composed.hydra.job.env_set else None
            jobs.append(Job(settings, folder, name or settings["model"]["name"], number=number, overrides=overrides))
        except UserError as error:
            failures.append((name, str(error)))
    if not jobs and len({reason for _, reason in failures}) == 1:
        raise UserError(failures[0][1])
    for name, reason in failures:
        echo(f"Cannot run {name}: {reason}")
    jobs = distinct_jobs(jobs)
    waiting = unfinished_jobs(jobs)
    echo(f"Sweep in {root}: {len(jobs)} jobs, {len(jobs) - len(waiting)} already finished and skipped.")
    reasons = launch(line, config, root, waiting) if waiting else {}
    failures += [(job.name, why) for job in waiting if (why := reasons.get(job.folder))]
    return root, [job.folder for job in jobs if not reasons.get(job.folder)], failures


def expand_sweep(line: CommandLine, config: DictConfig) -> list[list[str]]:
    """Each job's overrides under `config`. The command `line` wins over a study's variants, and those over its grid."""
    from gnn_tax.commands.from_data import expand_placeholders

    if "BasicSweeper" not in config.hydra.sweeper._target_:
        raise UserError("train sweeps with Hydra's basic sweeper only. To search settings, use gnn-tax tune.")
    parser = OverridesParser.create(line.loader)
    typed = [quote_text(override, sweep=True) for override in line.flags.overrides]
    grid: list[list[str]] = []
    with short_errors("train"):
        params = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
        for variant in config.variants or [""]:
            arm = [quote_text(word, sweep=True) for word in shlex.split(str(variant))]
            if own := select_overrides(params + arm, "hydra.job.env_"):
                raise UserError(
                    f"{own[0]} cannot be in variants or hydra.sweeper.params. Set it once under hydra.job.env_set in "
                    "the study's file, where it may follow a setting, as in ${seed}."
                )
            overrides = parser.parse_overrides([*params, *arm, *typed])
            # Hydra has no public way to expand a grid without launching all of it.
            grid += BasicSweeper.split_arguments([item for item in overrides if not item.is_hydra_override()], None)[0]
    if not (grid := [job for overrides in grid for job in expand_placeholders(line, overrides)]):
        raise UserError("The sweep has no jobs: one of its ranges or globs is empty.")
    return grid


def _sweep_folder(config: DictConfig, line: CommandLine) -> Path:
    if chosen := chosen_folder(config, "sweep", "run"):
        return chosen
    # More seeds, or another launcher, continue the same sweep.
    command = sorted(override for override in line.overrides if not override.lstrip("+").startswith(("seed=", "hydra")))
    return Path("runs") / f"{slug(config.hydra.runtime.choices.get('experiment') or 'sweep')}-{digest(command)[:8]}"


def _subdir(config: DictConfig, number: int) -> str | None:
    config.hydra.job.num, config.hydra.job.id = number, str(number)
    with short_errors():
        return None if config.hydra.sweep.subdir == "auto" else config.hydra.sweep.subdir
